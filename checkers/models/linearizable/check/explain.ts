/** Puts a violation into words, and into data that another program can check. */

import { eventName, FAIL, INFO, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { mention } from "../spec/cells.ts";
import type { KeyHistory } from "../spec/key-history.ts";
import { type Call, type Explanation, ILLEGAL, type Spec, statesOf, type Violation } from "../spec/spec.ts";
import { type LinearizabilityWitness, NONLINEARIZABLE } from "../spec/witness.ts";
import { findOrder, type KeyViolation, replay } from "./key-check.ts";

const SHOWN_STATES = 6;
const SHOWN_CALLS = 5;
const MAX_OPEN_LISTED = 100;

export function describeViolation<State, Op>(
  model: Spec<State, Op>,
  history: KeyHistory<Op>,
  key: Value | undefined,
  found: KeyViolation<State, Op>,
  maxSteps: number,
): Anomaly<LinearizabilityWitness> {
  const { values } = history.reader;
  const { at, stuck, states, proof, shortest, earliest } = found;
  const name = (event: number): number => eventName(values.history, event);
  const violation: Violation<State, Op> = {
    values,
    key,
    at,
    // Where `at` is only a bound, nothing is known against the operation that ends there.
    culprit: shortest ? history.callEndingAt(at) : stuck,
    stuck,
    states,
    calls: () => (found.parsed ?? history).prefix(at).calls(),
    failures: () => history.prefix(at).failures(),
    trace: () => replay(model, findOrder(model, history.prefix(at - 1), 2 * maxSteps) ?? []),
  };
  const context = contextOf(model, violation);
  const reasons = states.map((state) => ({
    state: model.show(state),
    why: model.whyIllegal?.(state, stuck.op) ?? "the model does not allow it",
  }));
  const told =
    (shortest ? model.explain?.(violation) : undefined) ??
    plainExplanation(model, violation, context, reasons, found.allStates);
  const unsettled = earliest === undefined ? "which of them it needs" : "the first fault";
  const caveat = shortest
    ? ""
    : `\nThat rests on the outcomes known by event ${name(at)}. The search gave up before it found ${unsettled}, ` +
      `so the first bad event is one from ${name(earliest ?? stuck.end)} to ${name(at)}.`;
  return {
    type: told.type ?? NONLINEARIZABLE,
    ...(key !== undefined && { key }),
    at: name(at),
    ops: [...new Set([...told.events, violation.culprit.end])].sort((a, b) => a - b).map(name),
    explanation: told.text + caveat,
    witness: {
      kind: "linearizability",
      at: name(at),
      shortest,
      ...(earliest !== undefined && { earliest: name(earliest) }),
      stuck: name(stuck.end),
      states: reasons,
      allStates: found.allStates,
      open: context.open.slice(-MAX_OPEN_LISTED).map(({ start }) => name(start)),
      ...(proof.from !== undefined && { from: name(proof.from) }),
      ...(proof.view !== undefined && { view: proof.view }),
      ...(told.detail !== undefined && { detail: told.detail }),
    },
  };
}

export function onKey(key: Value | undefined): string {
  return key === undefined ? "" : ` on key ${brief(key)}`;
}

/** The operations around the stuck one. */
interface Context<Op> {
  /** The last change, and the last read after it, that finished before it began. */
  readonly before: readonly Call<Op>[];
  readonly open: readonly Call<Op>[];
}

function contextOf<State, Op>(model: Spec<State, Op>, { stuck, calls }: Violation<State, Op>): Context<Op> {
  let change: Call<Op> | undefined;
  let read: Call<Op> | undefined;
  const open: Call<Op>[] = [];
  for (const call of calls()) {
    if (call.start > stuck.end) break;
    if (call.operation === stuck.operation) continue;
    if (call.outcome === INFO || call.end > stuck.start) open.push(call);
    else if (model.isReadOnly?.(call.op)) read = call;
    else change = call;
  }
  return { before: [change, read && read.end > (change?.end ?? -1) ? read : undefined].filter((call) => !!call), open };
}

function plainExplanation<State, Op>(
  model: Spec<State, Op>,
  violation: Violation<State, Op>,
  { before, open }: Context<Op>,
  reasons: LinearizabilityWitness["states"],
  allStates: boolean,
): Explanation {
  const { values, key, stuck, culprit } = violation;
  const say = (call: Call<Op>): string => mention(model, values, call);
  const lines = [`No order of the operations${onKey(key)} explains ${say(stuck)}.`];
  const named = [stuck, culprit, ...before];
  if (culprit.operation !== stuck.operation) {
    lines.push(
      culprit.outcome === FAIL
        ? `It needs the effect of ${say(culprit)}, which failed. ${TIMEOUT_HINT}`
        : `It could be explained until the outcome of ${say(culprit)} was known.`,
    );
  }
  if (reasons.length > 0) {
    lines.push(
      allStates ? "Just before it, the state could only be:" : "States that were possible just before it include:",
    );
    for (const { state, why } of reasons.slice(0, SHOWN_STATES)) lines.push(`  ${brief(state)}: ${why}`);
    if (reasons.length > SHOWN_STATES) lines.push("  and others, which fit no better");
  }
  const isStranded = culprit.operation !== stuck.operation;
  const cause = isStranded ? undefined : model.cause?.(violation);
  if (cause) lines.push(cause.text);
  const failed = isStranded ? undefined : failedExplainer(model, violation);
  if (failed) {
    lines.push(`It would be legal after ${say(failed)}, but that failed. ${TIMEOUT_HINT}`);
    named.push(failed);
  }
  if (cause) return { ...cause, text: lines.join("\n"), events: [...cause.events, ...(failed ? [failed.end] : [])] };
  if (before.length > 0) lines.push("Finished before it began:", ...before.map((call) => `  ${say(call)}`));
  const changes = open.filter((call) => !model.isReadOnly?.(call.op));
  const shown = changes.slice(-SHOWN_CALLS);
  if (shown.length > 0) lines.push("In flight, and no help in any order:", ...shown.map((call) => `  ${say(call)}`));
  if (changes.length > shown.length) lines.push(`  and ${changes.length - shown.length} more`);
  return { text: lines.join("\n"), events: [...named, ...shown].map(({ start, end }) => (end < 0 ? start : end)) };
}

const TIMEOUT_HINT = "If it only timed out, record it as info, not as fail.";

/** The last failed operation whose effect would have made the stuck one legal. */
function failedExplainer<State, Op>(model: Spec<State, Op>, violation: Violation<State, Op>): Call<Op> | undefined {
  const { stuck, states, values } = violation;
  let last: Call<Op> | undefined;
  for (const call of violation.failures()) {
    const enables = (state: State): boolean =>
      statesOf(model.step(state, call.op)).some((next) => model.step(next, stuck.op) !== ILLEGAL);
    // An operation with a condition, such as a cas, fails in the ordinary course of things.
    const isSuspect = model.step(model.initial, call.op) !== ILLEGAL || values.fieldAt(call.end, "error") !== 0;
    if (isSuspect && call.start < stuck.end && states.slice(0, SHOWN_STATES).some(enables)) last = call;
  }
  return last;
}
