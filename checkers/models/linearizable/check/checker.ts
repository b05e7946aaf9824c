/**
 * Makes a `Checker` of a specification. It decides linearizability (Herlihy and Wing, 1990) exactly, key by key,
 * unless a key's budget runs out. It takes the order of the file for real time, and checks nothing after a gap.
 */

import { AlibiError } from "../../../../histories/errors.ts";
import { eventName, plainName, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { type Activity, combinedActivity, noActivity, SAW_WRITE } from "../../../engine/activity.ts";
import type { CheckInput } from "../../../engine/input.ts";
import {
  eachKey,
  gatherKeys,
  type KeyNumbers,
  type Keys,
  keysExcept,
  numberKeys,
  splitByKey,
} from "../../../engine/keys.ts";
import type { Checker, Judgement } from "../../../engine/model.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import { Anomalies, type Anomaly } from "../../../engine/report.ts";
import { shardsOfGroups } from "../../../engine/shards.ts";
import { noteActivity } from "../spec/activity.ts";
import { CallReader, KeyHistory } from "../spec/key-history.ts";
import type { Spec, SpecFor } from "../spec/spec.ts";
import { causeOf, NONLINEARIZABLE } from "../spec/witness.ts";
import { describeViolation, Firsts, onKey } from "./explain.ts";
import { explainsAtFirstTry } from "./first-try.ts";
import { budgetFor, checkKey, findOrder } from "./key-check.ts";
import type { Undecided } from "./key-search.ts";
import { checkSessions } from "./sessions.ts";

export interface LinearizableChecker<State = unknown, Op = unknown> extends Checker {
  readonly specFor: SpecFor<State, Op>;
}

/** What a run of keys came to. It is plain data. */
interface Findings {
  keys: number;
  readonly activity: Activity;
  /** With the position that orders them. Those that no report would show are cut down to their group. */
  readonly violations: {
    readonly position: number;
    readonly type: string;
    readonly variant: string;
    anomaly?: Anomaly;
  }[];
  readonly undecided: { readonly key: Value | undefined; readonly outcome: Undecided; readonly budget: number }[];
  error?: Pick<AlibiError, "code" | "message" | "line">;
}

export const LEVEL = "linearizable";
/** On single objects these mean the same. */
const LEVEL_NAMES = [LEVEL, "strict-serializable", "strong-serializable"];
const UNDECIDED_KEYS_NAMED = 3;
/** A key with fewer operations is searched sooner than a first try is set up. */
const MIN_FIRST_TRIED = 32;

/** By key, 1 if it is linearizable. It gives nothing for a history that is malformed or has tested nothing. */
export type Sieve<State, Op> = (model: Spec<State, Op>, input: CheckInput, keys: KeyNumbers) => Uint8Array | undefined;

/** `specFor` is called once for each check on each thread. */
export function linearizableChecker<State, Op>(
  specFor: SpecFor<State, Op>,
  sieve?: Sieve<State, Op>,
): LinearizableChecker<State, Op> {
  const keysOf = (input: CheckInput) => keysToSearch(specFor(input.options), input, sieve);
  const check = (input: CheckInput, keys?: Keys): Findings => {
    const work = keys ? { keys, decided: noFindings() } : keysOf(input);
    return checkKeys(specFor(input.options), input, work.keys, work.decided);
  };
  return {
    specFor,
    validate(options) {
      validateLevels(options);
      specFor(options);
    },
    check: (input) => judge(input, [check(input)]),
    sharding: {
      keysOf,
      split(input, count) {
        const { keyOf, keyAt } = numberKeys(input, specFor(input.options).appliesToEveryKey);
        return shardsOfGroups(keyOf, keyAt.length, count);
      },
      check,
      relocate: (result, positions) => relocated(result as Findings, positions),
      join: (input, results) => judge(input, results as Findings[]),
    },
    certify(input, { verdict }) {
      if (verdict !== "valid") return undefined;
      const model = specFor(input.options);
      const keys = splitByKey(input, model.appliesToEveryKey);
      const orders = Array.from(historiesOf(model, input, keys), ({ key, history, budget }) => {
        const order = findOrder(model, history, budget)?.map(({ start }) => eventName(input.history, start));
        return order && { ...(key !== undefined && { key }), order };
      });
      return orders.every((order) => order !== undefined) ? orders : undefined;
    },
  };
}

function validateLevels({ consistencyModels }: CommonOptions): void {
  const stranger = consistencyModels?.find((level) => !LEVEL_NAMES.includes(plainName(level)));
  if (stranger === undefined && consistencyModels?.length !== 0) return;
  throw new AlibiError("usage", `this model is checked for the level ${LEVEL} only, not ${brief(stranger ?? "")}`);
}

function noFindings(): Findings {
  return { keys: 0, activity: noActivity(), violations: [], undecided: [] };
}

function keysToSearch<State, Op>(model: Spec<State, Op>, input: CheckInput, sieve: Sieve<State, Op> | undefined) {
  const { operations, options } = input;
  const all = numberKeys(input, model.appliesToEveryKey);
  // A sieve counts no steps against a user's limit.
  const maySift = operations.hasRealTime && operations.gap < 0 && options.maxSteps === undefined;
  const easy = maySift ? sieve?.(model, input, all) : undefined;
  if (!easy?.includes(1)) return { keys: gatherKeys(input, all), decided: noFindings() };
  const keys = gatherKeys(input, keysExcept(all, easy));
  return { keys, decided: { ...noFindings(), keys: easy.length - keys.keyAt.length, activity: { ...SAW_WRITE } } };
}

function* historiesOf<State, Op>(model: Spec<State, Op>, input: CheckInput, keys: Keys) {
  const { values, operations, options } = input;
  const reader = new CallReader(model, values, operations, options.independent);
  // What is missing could explain anything that follows, and a later completion may not even be its invocation's.
  const limit = (operations.gap < 0 ? input.history.length : operations.gap) - 1;
  for (const { key, members, rows } of eachKey(values, keys)) {
    const history = new KeyHistory(reader, members, limit, rows);
    yield { key, history, budget: budgetFor(history.length, options.maxSteps) };
  }
}

/** Adds to `findings`. */
function checkKeys<State, Op>(model: Spec<State, Op>, input: CheckInput, keys: Keys, findings: Findings): Findings {
  input.progress("searching for a legal order");
  findings.keys += keys.keyAt.length;
  const firsts = new Firsts();
  // A model that can decide has quicker ways, and a first try counts no steps against a user's limit.
  const mayBeEasy = !model.decide && input.options.maxSteps === undefined;
  for (const { key, history, budget } of historiesOf(model, input, keys)) {
    try {
      const whole = history.prefix(input.history.length);
      const { hasRealTime, gap } = input.operations;
      // A search that succeeds has parsed every operation. Bad input must be refused whatever the verdict.
      if (gap >= 0 || !hasRealTime) whole.parseAll();
      if (gap < 0) noteActivity(model, whole, findings.activity);
      if (!hasRealTime) {
        const anomaly = gap < 0 ? sessionAnomaly(model, history, key, budget) : undefined;
        if (anomaly)
          findings.violations.push({
            position: input.operations.call[history.members[0]!]!,
            type: anomaly.type,
            variant: "",
            anomaly,
          });
        continue;
      }
      if (mayBeEasy && history.length >= MIN_FIRST_TRIED && explainsAtFirstTry(model, history.prefix(history.limit)))
        continue;
      const outcome = checkKey(model, history, budget);
      if (outcome.verdict === "valid") continue;
      history.parseAll();
      if (outcome.verdict === "unknown") findings.undecided.push({ key, outcome, budget });
      else {
        const isRead = input.isTrial ? () => false : firsts.at(outcome.at);
        const anomaly = describeViolation(model, history, key, outcome, budget, { isWhole: true, isRead });
        findings.violations.push({
          position: outcome.at,
          type: anomaly.type,
          variant: (model.variant ?? causeOf)(anomaly.witness),
          anomaly,
        });
      }
    } catch (error) {
      if (!(error instanceof AlibiError)) throw error;
      const { code, message, line } = error;
      findings.error = earlier(findings.error, { code, message, line });
    }
  }
  const shown = new Set<string>();
  for (const violation of findings.violations.sort((a, b) => a.position - b.position)) {
    const group = `${violation.type} ${violation.variant}`;
    if (shown.has(group)) violation.anomaly = undefined;
    shown.add(group);
  }
  return findings;
}

function relocated(findings: Findings, positions: Int32Array): Findings {
  const { activity, violations, undecided } = findings;
  const moved = (event: number): number => positions[event] ?? event;
  return {
    ...findings,
    activity: { ...activity, lastRead: moved(activity.lastRead), firstWrite: moved(activity.firstWrite) },
    violations: violations.map((violation) => ({ ...violation, position: moved(violation.position) })),
    undecided: undecided.map((key) => ({ ...key, outcome: { ...key.outcome, at: moved(key.outcome.at) } })),
  };
}

function earlier(a: Findings["error"], b: Findings["error"]): Findings["error"] {
  return !a || (b && (b.line ?? 0) < (a.line ?? 0)) ? b : a;
}

function sessionAnomaly<State, Op>(
  model: Spec<State, Op>,
  history: KeyHistory<Op>,
  key: Value | undefined,
  budget: number,
): Anomaly | undefined {
  const outcome = checkSessions(model, history, budget);
  if (outcome.verdict === "unknown") return undefined;
  const ops = outcome.waiting.map(({ end }) => eventName(history.reader.values.history, end));
  const lines = [
    `No order of the operations${onKey(key)} keeps each process's own order, so none keeps real time either.`,
    "The order that gets furthest cannot go on with any of these:",
    ...outcome.waiting.map(({ op }, i) => `  ${model.describe(op)} (event ${ops[i]})`),
  ];
  const witness = { kind: "session-order", waiting: ops };
  return { type: NONLINEARIZABLE, ...(key !== undefined && { key }), ops, explanation: lines.join("\n"), witness };
}

function judge(input: CheckInput, parts: readonly Findings[]): Judgement {
  const error = parts.map((part) => part.error).reduce(earlier, undefined);
  if (error) throw new AlibiError(error.code, error.message, error.line);
  const anomalies = new Anomalies();
  const violations = parts.flatMap((part) => part.violations).sort((a, b) => a.position - b.position);
  for (const { type, variant, anomaly } of violations) anomalies.add(type, () => anomaly!, variant);
  const undecided = parts.flatMap((part) => part.undecided);
  const doubt =
    input.operations.hasRealTime || input.operations.count === 0
      ? undecidedReason(input, undecided)
      : "the history has no invocations, so the real-time order that linearizability needs is not known";
  const verdict = violations.length > 0 ? "invalid" : doubt ? "unknown" : "valid";
  return {
    consistencyModels: [LEVEL],
    verdict,
    reason: doubt,
    ...anomalies.summary(),
    levels: { [LEVEL]: verdict },
    warnings: doubt && verdict === "invalid" ? [doubt] : [],
    coverage: { keys: parts.reduce((sum, part) => sum + part.keys, 0), undecidedKeys: undecided.length },
    activity: parts.map((part) => part.activity).reduce(combinedActivity, noActivity()),
  };
}

function undecidedReason({ history }: CheckInput, undecided: Findings["undecided"]): string | undefined {
  if (undecided.length === 0) return undefined;
  const named = undecided.slice(0, UNDECIDED_KEYS_NAMED).map(({ key, outcome, budget }) => {
    const limit = outcome.ranOutOf === "steps" ? `spent its ${budget} steps` : "reached its memory limit";
    return `the search${onKey(key)} ${limit} at event ${eventName(history, outcome.at)}`;
  });
  const rest = undecided.length - named.length;
  const advice = undecided.some(({ outcome }) => outcome.ranOutOf === "steps") ? "raise --max-steps, or " : "";
  return `${named.join(", ")}${rest > 0 ? `, and likewise on ${rest} more` : ""}; ${advice}use fewer clients on each key`;
}
