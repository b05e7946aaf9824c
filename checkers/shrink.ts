/** Cuts a failing history down to a few operations that show the same violation. docs/shrink.md gives the steps. */

import { AlibiError, invariant } from "../histories/errors.ts";
import { type Event, type History, plainName } from "../histories/history.ts";
import { brief } from "../histories/json.ts";
import { historyOf } from "../histories/objects.ts";
import { isMap, isScalar } from "../histories/tokens.ts";
import { itemsAt, type Values } from "../histories/values.ts";
import { prepareCheck } from "./check.ts";
import { buildReport, withoutGuesses } from "./engine/check.ts";
import type { Judgement, PreparedCheck } from "./engine/model.ts";
import { RUN_OPTIONS } from "./engine/options.ts";
import type { Anomaly, Report, Verdict } from "./engine/report.ts";
import type { Model } from "./models/model.ts";
import type { CheckOptions } from "./options.ts";
import { eventsOf, namesOf, type Op, type Placed } from "./shrink/op.ts";
import { reduce } from "./shrink/reduce.ts";
import { twinOf } from "./shrink/twin.ts";

export interface Shrunk {
  /** The smaller history. Each event has the `index` that names it in the original. */
  readonly events: readonly Event[];
  /** What checking those events gives. */
  readonly report: Report;
  /** The anomaly of that report which the original history has too. */
  readonly anomaly: Anomaly;
  /** False if the budget ran out while a step might still have taken something out. */
  readonly minimal: boolean;
  /** The nearest history found that is not `invalid`. It is made up, and `change` says how it differs. */
  readonly twin?: { readonly events: readonly Event[]; readonly change: string; readonly verdict: Verdict };
}

/** Work is counted in the tokens and operations of the histories that are tried, so it is the same on any machine. */
const BASE_BUDGET = 20_000_000;
const BUDGET_PER_SEED_UNIT = 8;
const COST_PER_OPERATION = 10;
/** A try that needs a longer search than this is given up, which only leaves the result larger. */
const BASE_STEPS = 200_000;
const STEPS_PER_OPERATION = 500;
const MAX_DOUBLINGS = 4;

export function withoutRunDemands(options: CheckOptions): CheckOptions {
  return Object.fromEntries(Object.entries(options).filter(([name]) => !(name in RUN_OPTIONS)));
}

/** The anomaly to shrink: the first of the given type, or else of all. */
export function chooseAnomaly(report: Report, type: string | undefined): Anomaly {
  const anomaly = report.anomalies.find((one) => type === undefined || plainName(one.type) === plainName(type));
  if (anomaly) return anomaly;
  const why =
    report.verdict === "invalid"
      ? `has no anomaly of the type ${brief(type)}, only ${report.anomalyTypes.join(", ")}`
      : report.verdict === "valid"
        ? "is valid"
        : `is not known to be invalid (${report.reason})`;
  throw new AlibiError("nothing-to-shrink", `the history ${why}, so there is nothing to shrink`);
}

/** `anomaly` is one that checking the history with these options gives. `own` is as for `prepareCheck`. */
export async function shrinkHistory(
  history: History,
  given: CheckOptions,
  anomaly: Anomaly,
  own?: Model,
): Promise<Shrunk> {
  const prepared = await prepareCheck(history, given, undefined, own);
  // The operations that told pairs from other values may be on another key.
  const shaped = prepared.model.takes ? { independent: prepared.shape === "pairs", ...given } : given;
  const shrinker = await prepared.model.shrinker(prepared.input);
  const isSame = (found: Anomaly): boolean => found.type === anomaly.type && shrinker.sameReason(anomaly, found);
  for (const { ops: seed, gap } of shrinker.seeds(anomaly)) {
    const trials = new Trials(own, isSame, gap);
    const failsAsGiven = await trials.fails(seed, given);
    if (!failsAsGiven && (shaped === given || !(await trials.fails(seed, shaped)))) continue;
    const options = failsAsGiven ? given : shaped;
    let least = 0;
    const hurried = ({ length }: readonly Op[]): CheckOptions => ({
      ...options,
      ...(anomaly.at !== undefined && {
        maxSteps: options.maxSteps ?? Math.max(least, BASE_STEPS + STEPS_PER_OPERATION * length),
      }),
    });
    // Proving the violation itself may take a longer search, and then every try must be allowed as much.
    for (let doublings = 0; anomaly.at !== undefined && doublings < MAX_DOUBLINGS; doublings++) {
      if (await trials.fails(seed, hurried(seed))) break;
      least = 2 * hurried(seed).maxSteps!;
    }
    let budget = BASE_BUDGET + BUDGET_PER_SEED_UNIT * trials.work;
    const named = seed.filter((op) => namesOf(op).some((name) => anomaly.ops.includes(name)));
    const suspects = new Set([...named.map(({ id }) => id), ...(shrinker.suspects?.(anomaly) ?? [])]);
    // A failure that the anomaly names is why a value should not have been seen.
    const pinned = named.filter(({ outcome }) => outcome === "fail");
    let size = seed.length;
    const ops = await reduce(seed, shrinker.steps, suspects, {
      async fails(tried) {
        if (!pinned.every(({ id }) => tried.some((op) => op.id === id))) return false;
        const fails = await trials.fails(tried, hurried(tried));
        if (fails) size = tried.length;
        return fails;
      },
      hasBudget() {
        budget -= size;
        return trials.work < budget;
      },
      isLeast: (left) => shrinker.isLeast?.(left, anomaly) ?? false,
    });
    const minimal = trials.work < budget;
    const report = buildReport(...(await trials.judge(ops, options, false))!);
    const shown = report.anomalies.find(isSame);
    invariant(shown, "a violation that a short search finds is found by a longer one");
    const twin = await twinOf(ops, shown, (tried) => trials.verdict(tried, options));
    return {
      events: eventsOf(ops, gap),
      report,
      anomaly: shown,
      minimal,
      ...(twin && { twin: { events: eventsOf(twin.ops, gap), change: twin.change, verdict: twin.verdict } }),
    };
  }
  invariant(hasOtherMapKeys(prepared.input.values), "the whole history shows its own anomaly");
  const why = "the anomaly rests on map keys that are not strings, and shrinking turns those into their text";
  throw new AlibiError("nothing-to-shrink", why);
}

function hasOtherMapKeys(values: Values): boolean {
  const { tape, fieldsAt, length } = values.history;
  const isString = (token: number): boolean => isScalar(token) && typeof values.scalar(token) === "string";
  return tape
    .subarray(0, fieldsAt[length])
    .some((token, at) => isMap(token) && itemsAt(tape, at).some((item, i) => i % 2 === 0 && !isString(tape[item]!)));
}

/** Checks smaller histories as the user will, so without `--model` each must still tell its model. */
class Trials {
  work = 0;
  private readonly own: Model | undefined;
  private readonly isSame: (found: Anomaly) => boolean;
  private readonly gap: readonly Placed[];

  constructor(own: Model | undefined, isSame: (found: Anomaly) => boolean, gap: readonly Placed[]) {
    this.own = own;
    this.isSame = isSame;
    this.gap = gap;
  }

  async fails(ops: readonly Op[], options: CheckOptions): Promise<boolean> {
    const [, judgement] = (await this.judge(ops, options)) ?? [];
    return judgement?.anomalies.some(this.isSame) ?? false;
  }

  async verdict(ops: readonly Op[], options: CheckOptions): Promise<Verdict | undefined> {
    const judged = await this.judge(ops, options);
    return judged && (judged[1].verdict === "valid" ? buildReport(...judged) : judged[1]).verdict;
  }

  /** Undefined if the operations are refused. It stops short of a report, whose context a try has no use for. */
  async judge(
    ops: readonly Op[],
    options: CheckOptions,
    isTrial = true,
  ): Promise<[PreparedCheck, Judgement] | undefined> {
    try {
      const history = historyOf(eventsOf(ops, this.gap));
      this.work += history.fieldsAt[history.length]! + COST_PER_OPERATION * ops.length;
      const prepared = await prepareCheck(history, options, undefined, this.own);
      const judgement = withoutGuesses(prepared, prepared.checker.check({ ...prepared.input, isTrial }));
      if (judgement.coverage?.undecidedKeys) this.work += options.maxSteps ?? 0;
      return [prepared, judgement];
    } catch (error) {
      if (error instanceof AlibiError) return undefined;
      throw error;
    }
  }
}
