/** Vets a scenario against its subject, before anything is started. */

import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { validateOptions } from "../../../checkers/check.ts";
import type { CheckOptions } from "../../../checkers/options.ts";
import { AlibiError, messageOf } from "../../../histories/errors.ts";
import { brief } from "../../../histories/json.ts";
import { cuesOf, NAME, type Plan, planOf, type Scenario } from "../../contracts/scenario.ts";
import { vet } from "../../settings-file.ts";
import { simulationNamed } from "../../simulator/models.ts";
import { requireProgram } from "../cluster/programs.ts";
import type { Tracking } from "../disk/tracker.ts";
import { variablesOf, withoutSecrets, withSecrets } from "../secrets/variables.ts";
import { discreet } from "../subject/discreet.ts";
import type { SiteNode, Subject } from "../subject/subject.ts";
import { commandSubject } from "../subjects/commands/commands.ts";
import { SUBJECTS } from "../subjects/subjects.ts";
import { Budget } from "./budget.ts";
import { type FaultType, faultTypesOf, trackingFor } from "./fault-types.ts";

export interface Prepared {
  /** Without its secrets, so it may be saved and sent. The plan and the nodes have them. */
  readonly scenario: Scenario;
  readonly plan: Plan;
  readonly subject: Subject;
  readonly settings: unknown;
  readonly nodes: readonly SiteNode[];
  readonly check: CheckOptions & { readonly model: string };
  readonly faults: readonly FaultType[];
  readonly budget: Budget;
  readonly tracking: Tracking | undefined;
}

const DEFAULT_ZONE = "default";

export async function prepare(given: Scenario): Promise<Prepared> {
  const plan = planOf(withSecrets(given));
  const { model, keys } = plan.workload;
  const loaded = await subjectOf(plan.subject);
  const subject = plan.subject.attach || variablesOf(given).size > 0 ? discreet(loaded) : loaded;
  if (!subject.models.includes(model)) {
    throw new AlibiError("usage", `${subject.name} has no ${model} workload; it has ${subject.models.join(", ")}`);
  }
  if ((plan.workload.scans || plan.workload.deletes) && !subject.hasScans) {
    throw new AlibiError("usage", `${subject.name} has no scans or deletes`);
  }
  if (plan.subject.attach && !subject.attach) throw new AlibiError("usage", `${subject.name} cannot attach`);
  const settings = loaded.settings
    ? vet(loaded.settings, plan.subject.settings, "subject.settings")
    : plan.subject.settings;
  const obstacle = subject.obstacle?.(plan, settings) ?? blindPattern(plan, subject);
  if (obstacle) throw new AlibiError("usage", obstacle);
  if (subject.virtual && plan.outsideWorkloads.length > 0) {
    throw new AlibiError("usage", `the ${subject.name} runs in virtual time, where no outside workload can reach it`);
  }
  const nodes = nodesOf(plan.subject, subject);
  const check = { model, ...simulationNamed(model).checkOptions?.({ keys }), ...plan.check };
  await validateOptions(check);
  const budget = new Budget(nodes, plan.faults);
  const faults = faultTypesOf(plan, subject, budget, settings);
  const tracking = trackingFor(faults, plan.faults, subject);
  return { scenario: withoutSecrets(given), plan, subject, settings, nodes, check, budget, faults, tracking };
}

/** Asked before any fault, so that none is injected which cannot be healed. */
export function requirePrograms({ subject, faults, outsideWorkloads }: Plan): void {
  const require = (field: string, program: string | undefined): void => {
    if (program !== undefined && !program.includes("{")) requireProgram(program, field);
  };
  for (const [name, { inject, heal }] of Object.entries(faults.commands)) {
    for (const words of [inject, heal]) require(`faults.commands.${name}`, words?.[0]);
  }
  for (const { name, command } of outsideWorkloads) require(`the outside workload ${name}`, command[0]);
  if (subject.upgrade !== undefined && !existsSync(subject.upgrade)) {
    throw new AlibiError("usage", `subject.upgrade: ${subject.upgrade} is missing`);
  }
}

/** A pattern with no log to match would pass for one that never matched. */
function blindPattern({ tripwires: [first], faults, subject: { attach } }: Plan, subject: Subject): string | undefined {
  const awaitsLine = cuesOf(faults).some((when) => typeof when === "object");
  if (!(first || awaitsLine) || !(subject.virtual || (attach && subject.attachesWithoutLogs))) return undefined;
  const what = first ? `the tripwire ${first.name}` : "a trigger on a log line";
  return `${what} could never fire, since ${attach ? "an attached" : "the"} ${subject.name} has no log to watch`;
}

async function subjectOf({ type, module, commands, nodes }: Plan["subject"]): Promise<Subject> {
  if (commands) return commandSubject(commands, nodes);
  if (type !== undefined) {
    if (Object.hasOwn(SUBJECTS, type)) return SUBJECTS[type]!();
    throw new AlibiError("usage", `there is no subject ${brief(type)}; there are ${Object.keys(SUBJECTS).join(", ")}`);
  }
  const loaded = await import(pathToFileURL(module!).href).catch((error: unknown) => {
    throw new AlibiError("unreadable", `cannot load the subject ${module}: ${messageOf(error)}`);
  });
  const { name, models, start }: Partial<Subject> = loaded.default ?? {};
  if (NAME.safeParse(name).success && Array.isArray(models) && typeof start === "function") return loaded.default;
  throw new AlibiError("usage", `${module} must export by default a subject: a one-word name, models and start`);
}

function nodesOf({ nodes: given, program, attach }: Plan["subject"], subject: Subject): SiteNode[] {
  const nodes = given.map((node, ordinal) => ({
    ...node,
    name: node.name ?? subject.nodeName?.(ordinal) ?? `n${ordinal + 1}`,
    zone: node.zone ?? DEFAULT_ZONE,
    program: node.program ?? program,
  }));
  const twin = nodes.find(({ name }, ordinal) => nodes.findIndex((other) => other.name === name) < ordinal);
  if (twin) throw new AlibiError("usage", `two nodes are named ${twin.name}`);
  if (!attach && nodes.some(({ address }) => address !== undefined)) {
    throw new AlibiError("usage", "a node has an address only with subject.attach: true");
  }
  return nodes;
}
