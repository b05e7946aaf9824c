/**
 * What an agent or a model may run. It names a scenario that the operator has declared, and may change the few fields
 * listed here. The list is of what is allowed, so a field that scenarios gain later stays the operator's.
 */

import { z } from "zod";
import { measureNamed } from "../../checkers/engine/demand-options.ts";
import { DISTRIBUTIONS } from "../../checkers/simulation/workload.ts";
import { AlibiError } from "../../histories/errors.ts";
import { plainName } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import { type Plan, planOf, type Scenario } from "../contracts/scenario.ts";
import { vet } from "../settings-file.ts";
import { parseMillis } from "../units.ts";
import type { Limits } from "./policy-limits.ts";

const MIN_MILLIS = 10;
const MAX_KEYS = 1000;
const MAX_STEPS = 20;

const WORD = z.string().max(64);
const TIME = WORD.refine((text) => parseMillis(text) >= MIN_MILLIS, "must be a time such as 500ms, of at least 10ms");
const SPAN = z.union([TIME, z.array(TIME).length(2)], "must be a time such as 500ms, or a list of the least and most");

export const SEED = z
  .int()
  .min(0)
  .max(2 ** 48);

export const CHANGES = z.strictObject({
  duration: TIME.optional().describe("Such as 30s"),
  subject: z.strictObject({ nodes: z.int().min(1).optional() }).optional(),
  workload: z
    .strictObject({
      clients: z.int().min(1),
      rate: z.number().min(1).describe("Operations a second"),
      keys: z.int().min(1).max(MAX_KEYS),
      distribution: z.enum(DISTRIBUTIONS),
      reads: z.number().min(0).max(1).describe("The share of reads"),
      maxLength: z.int().min(1).max(MAX_STEPS).describe("Steps in a transaction"),
    })
    .partial()
    .optional(),
  faults: z
    .strictObject({
      types: z.array(WORD).max(64).describe("From among the scenario's own"),
      together: z.int().min(1).describe("How many at once, up to the scenario's own number"),
      quiet: SPAN.describe("Between faults: a time, or the least and the most"),
      hold: SPAN.describe("How long a fault lasts: a time, or the least and the most"),
    })
    .partial()
    .optional(),
});
export type Changes = z.output<typeof CHANGES>;

export const PROPOSAL = z.strictObject({ scenario: WORD, ...CHANGES.shape });
export type Proposal = z.output<typeof PROPOSAL>;

type Fields = { readonly [field: string]: unknown };

export class Policy {
  readonly limits: Limits;
  /** Read once, so that whoever can write to a scenario's file gains nothing by it. */
  private readonly declared = new Map<string, Scenario>();

  constructor(scenarios: readonly Scenario[], limits: Limits) {
    this.limits = limits;
    for (const scenario of scenarios) {
      const name = plainName(scenario.name);
      if (this.declared.has(name)) throw new AlibiError("usage", `two scenarios are named ${scenario.name}`);
      this.declared.set(name, scenario);
    }
  }

  /** What is declared, with no path, command, address or setting. */
  describe(): object[] {
    return [...this.declared.values()].map((scenario) => {
      const { name, description, subject, workload, faults, duration } = planOf(scenario);
      const { model, clients, rate, keys, distribution, reads } = workload;
      return {
        scenario: name,
        description: description || undefined,
        duration: timeText(duration),
        subject: { type: subject.type, nodes: subject.nodes.length },
        workload: { model, clients, rate, keys, distribution, reads },
        faults: {
          types: faults.types,
          together: faults.together,
          quiet: faults.quiet.map(timeText),
          hold: faults.hold.map(timeText),
        },
      };
    });
  }

  describeLimits(): object {
    return { ...this.limits, duration: timeText(this.limits.duration) };
  }

  /** The declared scenario that a run was made from, with the nodes and the workload that the run had. */
  readmit(ran: Scenario): Scenario {
    const [declared, { subject, workload }] = [planOf(this.admit({ scenario: ran.name })), planOf(ran)];
    const fields = Object.keys(CHANGES.shape.workload.unwrap().shape) as (keyof Plan["workload"])[];
    const differing = fields.filter((name) => workload[name] !== declared.workload[name]);
    return this.admit({
      scenario: ran.name,
      subject: { nodes: subject.nodes.length },
      workload: Object.fromEntries(differing.map((name) => [name, workload[name]])),
    });
  }

  /** The scenario that a proposal stands for. Anything undeclared or past a limit throws. */
  admit(data: unknown): Scenario {
    const { scenario: name, ...changes } = vet(PROPOSAL, data, "the proposal");
    const base = this.declared.get(plainName(name));
    if (!base) {
      const names = [...this.declared.values()].map((one) => one.name).join(", ");
      throw refusal(`there is no declared scenario ${brief(name)}; there are ${names}`);
    }
    requireWithin(planOf(base), changes, this.limits);
    const scenario = changed(base, changes);
    planOf(scenario);
    return scenario;
  }
}

/** It asks no policy. */
export function changed(base: Scenario, { duration, subject, workload, faults }: Changes): Scenario {
  const over = (part: string, fields: Fields | undefined): Fields =>
    fields ? { [part]: { ...(base[part] as Fields), ...fields } } : {};
  const types = faults?.types && [...new Set(faults.types.map(plainName))];
  return {
    ...base,
    ...(duration && { duration }),
    // The same number must not replace a list of nodes, with their zones and programs.
    ...over("subject", subject?.nodes === planOf(base).subject.nodes.length ? undefined : subject),
    ...over("workload", workload),
    ...over("faults", faults && { ...faults, ...(types && withTypes(base.faults, types)) }),
    ...(types?.length === 0 && base.check !== undefined && { check: withoutFaultDemands(planOf(base).check) }),
  };
}

/** A schedule keeps only the faults of those types. With no types there are no faults, so no triggers either. */
function withTypes(declared: unknown, types: readonly string[]): Fields {
  const { schedule, rounds, triggers } = (declared ?? {}) as {
    schedule?: { type: string }[];
    rounds?: number;
    triggers?: unknown;
  };
  const steps = schedule?.filter(({ type }) => types.includes(plainName(type)));
  if (steps)
    return steps.length > 0
      ? { types, schedule: steps, rounds }
      : { types, schedule: undefined, rounds: undefined, triggers: [] };
  return triggers && types.length === 0 ? { types, triggers: [] } : { types };
}

/** A run with no faults could never meet these, and would always be `unknown`. */
function withoutFaultDemands({ require = {}, maxRecovery: _maxRecovery, ...check }: Plan["check"]): Plan["check"] {
  const others = Object.entries(require).filter(([name]) => !measureNamed(name)?.endsWith("faults"));
  return others.length > 0 ? { ...check, require: Object.fromEntries(others) } : check;
}

/** What the operator declared is itself always allowed, even where it is past a limit. */
function requireWithin(plan: Plan, { duration, subject, workload, faults }: Changes, limits: Limits): void {
  const atMost = (
    field: string,
    asked: number | undefined,
    most: number,
    spell: (n: number) => string = String,
  ): void => {
    if (asked !== undefined && asked > most)
      throw refusal(`${field} may be at most ${spell(most)}, not ${spell(asked)}`);
  };
  const longest = (span: string | readonly string[] | undefined): number | undefined =>
    span === undefined ? undefined : Math.max(...[span].flat().map(parseMillis));
  const { nodes, attach } = plan.subject;
  const maxMillis = Math.max(limits.duration, plan.duration);
  atMost("duration", longest(duration), maxMillis, timeText);
  atMost("subject.nodes", subject?.nodes, Math.max(limits.nodes, nodes.length));
  atMost("workload.clients", workload?.clients, Math.max(limits.clients, plan.workload.clients));
  atMost("workload.rate", workload?.rate, Math.max(limits.rate, plan.workload.rate));
  atMost("faults.together", faults?.together, plan.faults.together);
  atMost("faults.quiet", longest(faults?.quiet), Math.max(maxMillis, plan.faults.quiet[1]), timeText);
  atMost("faults.hold", longest(faults?.hold), Math.max(maxMillis, plan.faults.hold[1]), timeText);
  const asked = subject?.nodes ?? nodes.length;
  if (asked !== nodes.length && (attach || nodes.some((node) => Object.keys(node).length > 0))) {
    throw refusal(`${plan.name} lists its nodes, so their number is fixed`);
  }
  // The budget of nodes that may be down was set for the declared number, and would be a larger share of fewer.
  if (asked < nodes.length) throw refusal(`subject.nodes must be at least ${nodes.length}, not ${asked}`);
  const stranger = faults?.types?.find((type) => !plan.faults.types.includes(plainName(type)));
  if (stranger !== undefined) {
    throw refusal(
      `${plan.name} declares no fault ${brief(stranger)}; it has ${plan.faults.types.join(", ") || "none"}`,
    );
  }
}

function refusal(message: string): AlibiError {
  return new AlibiError("refused", message);
}

function timeText(millis: number): string {
  return millis % 1000 === 0 ? `${millis / 1000}s` : `${millis}ms`;
}
