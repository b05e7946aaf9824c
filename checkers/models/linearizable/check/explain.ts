/** Puts a violation into words, and into data that another program can check. */

import { eventName, FAIL, INFO, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { mayHaveTakenEffect } from "../../../engine/hints.ts";
import type { Anomaly } from "../../../engine/report.ts";
import type { KeyHistory } from "../spec/key-history.ts";
import { mention } from "../spec/recorded.ts";
import { type Call, type Explanation, eventOf, ILLEGAL, type Spec, statesOf, type Violation } from "../spec/spec.ts";
import { causeOf, type LinearizabilityWitness, NONLINEARIZABLE } from "../spec/witness.ts";
import { type KeyViolation, searchOrder } from "./key-check.ts";
import { findProof, proofHeading } from "./proof.ts";
import { Reach } from "./reach.ts";
import type { Move } from "./trail.ts";

const SHOWN_STATES = 6;
const SHOWN_CALLS = 5;
const MAX_OPEN_LISTED = 100;

export interface Telling {
  /** False if the key's first operations have been dropped. */
  readonly isWhole: boolean;
  /** Whether anyone will read an anomaly of this type and variant. Only then is its proof picked out. */
  isRead(type: string, variant: string): boolean;
}

/** A report shows only the earliest anomaly of each type and variant. */
export class Firsts {
  private readonly earliest = new Map<string, number>();

  /** `isRead` for a violation at this position. */
  at(position: number): Telling["isRead"] {
    return (type, variant) => {
      const group = `${type} ${variant}`;
      this.earliest.set(group, Math.min(position, this.earliest.get(group) ?? position));
      return this.earliest.get(group) === position;
    };
  }
}

export function describeViolation<State, Op>(
  model: Spec<State, Op>,
  history: KeyHistory<Op>,
  key: Value | undefined,
  found: KeyViolation<State, Op>,
  maxSteps: number,
  { isWhole, isRead }: Telling,
): Anomaly<LinearizabilityWitness> {
  const { values } = history.reader;
  const { at, stuck, states, proof, shortest, earliest } = found;
  const name = (event: number): number => eventName(values.history, event);
  const prefix = (found.parsed ?? history).prefix(at);
  const related = prefix.mentioning(stuck, model.neededBy?.(stuck.op));
  let order: Move<State, Op>[] | undefined;
  const violation: Violation<State, Op> = {
    values,
    key,
    at,
    // Where `at` is only a bound, nothing is known against the operation that ends there.
    culprit: shortest ? history.callEndingAt(at) : stuck,
    stuck,
    states,
    calls: (since) => prefix.calls(since),
    related: () => related.calls(),
    failures: () => related.failures(),
    trace: () => {
      order ??= searchOrder(model, prefix.prefix(at - 1), 2 * maxSteps) ?? [];
      return order;
    },
  };
  const open = [...prefix.calls(stuck.start)].filter(
    ({ operation, start }) => start <= stuck.end && operation !== stuck.operation,
  );
  const reasons = states.map((state) => ({
    state: model.show(state),
    why: model.whyIllegal?.(state, stuck.op) ?? "the model does not allow it",
  }));
  // A model's own words look back to the start, to say such things as that nobody wrote a value.
  const own = shortest && isWhole ? model.explain?.(violation) : undefined;
  const told = own ?? plainExplanation(model, violation, reasons, found.allStates, isWhole);
  const type = told.type ?? NONLINEARIZABLE;
  const witness: LinearizabilityWitness = {
    kind: "linearizability",
    at: name(at),
    shortest,
    ...(earliest !== undefined && { earliest: name(earliest) }),
    stuck: name(stuck.end),
    states: reasons,
    allStates: found.allStates,
    open: open.slice(-MAX_OPEN_LISTED).map(({ start }) => name(start)),
    ...(proof.from !== undefined && { from: name(proof.from) }),
    ...(proof.view !== undefined && { view: proof.view }),
    ...(told.detail !== undefined && { detail: told.detail }),
  };
  const named = new Set([...told.events, stuck.end, violation.culprit.end]);
  const listed =
    isRead(type, (model.variant ?? causeOf)(witness)) && !told.isProof
      ? listing(model, violation, prefix, named, open, isWhole, own ? "model" : told.detail ? "cause" : "nothing")
      : { text: "", events: [] };
  const unsettled = earliest === undefined ? "which of them it needs" : "the first fault";
  const caveat = shortest
    ? ""
    : `\nThat rests on the outcomes known by event ${name(at)}. The search gave up before it found ${unsettled}, ` +
      `so the first bad event is one from ${name(earliest ?? stuck.end)} to ${name(at)}.`;
  return {
    type,
    ...(key !== undefined && { key }),
    at: name(at),
    ops: [...new Set([...named, ...listed.events])].sort((a, b) => a - b).map(name),
    explanation: told.text + listed.text + caveat,
    witness,
  };
}

export function onKey(key: Value | undefined): string {
  return key === undefined ? "" : ` on key ${brief(key)}`;
}

/** The last change, and the last read after it, that finished before the stuck operation began. */
function lastBefore<State, Op>(model: Spec<State, Op>, prefix: KeyHistory<Op>, stuck: Call<Op>): Call<Op>[] {
  let change: Call<Op> | undefined;
  let read: Call<Op> | undefined;
  for (const call of prefix.callsBackwards()) {
    if (call.outcome === INFO || call.end >= stuck.start) continue;
    if (model.isReadOnly?.(call.op)) read ??= call;
    else change ??= call;
    if (change && read) break;
  }
  return [change, read && read.end > (change?.end ?? -1) ? read : undefined].filter((call) => !!call);
}

function plainExplanation<State, Op>(
  model: Spec<State, Op>,
  violation: Violation<State, Op>,
  reasons: LinearizabilityWitness["states"],
  allStates: boolean,
  isWhole: boolean,
): Explanation {
  const { values, key, stuck, culprit } = violation;
  const say = (call: Call<Op>): string => mention(model, values, call);
  const lines = [`No order of the operations${onKey(key)} explains ${say(stuck)}.`];
  const isStranded = culprit.operation !== stuck.operation;
  if (isStranded) {
    lines.push(
      culprit.outcome === FAIL
        ? `It needs the effect of ${say(culprit)}, which failed.`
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
  const cause = isStranded || !isWhole ? undefined : model.cause?.(violation);
  if (cause) lines.push(cause.text);
  const isUnwritten = (cause?.detail as { cause?: string } | undefined)?.cause === "unwritten";
  const failed = isStranded ? undefined : failedExplainer(model, violation, isUnwritten);
  if (failed) lines.push(`It would be legal after ${say(failed)}, but that failed.`);
  return { ...cause, text: lines.join("\n"), events: [...(cause?.events ?? []), ...(failed ? [failed.end] : [])] };
}

/**
 * The last failed operation whose effect would have made the stuck one legal. One that plainly had no effect, such as
 * a cas that found another value, is worth naming only where nothing else wrote the value.
 */
function failedExplainer<State, Op>(
  model: Spec<State, Op>,
  { stuck, states, values, failures }: Violation<State, Op>,
  isUnwritten: boolean,
): Call<Op> | undefined {
  let last: Call<Op> | undefined;
  const shown = states.slice(0, SHOWN_STATES);
  for (const call of failures()) {
    if (call.start > stuck.end || !enables(model, shown, call.op, stuck.op)) continue;
    if (isUnwritten || mayHaveTakenEffect(values, call.end, model.observes(call.op))) last = call;
  }
  return last;
}

function enables<State, Op>(model: Spec<State, Op>, states: readonly State[], first: Op, second: Op): boolean {
  for (const state of states) {
    const next = model.step(state, first);
    if (next !== ILLEGAL && statesOf(next).some((each) => model.step(each, second) !== ILLEGAL)) return true;
  }
  return false;
}

/** The lines that end an explanation: its proof, or failing that the operations nearby. `known` is what has been told. */
function listing<State, Op>(
  model: Spec<State, Op>,
  violation: Violation<State, Op>,
  prefix: KeyHistory<Op>,
  named: ReadonlySet<number>,
  open: readonly Call<Op>[],
  isWhole: boolean,
  known: "model" | "cause" | "nothing",
): Pick<Explanation, "text" | "events"> {
  const { values, stuck } = violation;
  const isNamed = ({ start, end }: Call<Op>): boolean => named.has(start) || named.has(end);
  const list = (heading: string, calls: readonly Call<Op>[]): Pick<Explanation, "text" | "events"> => {
    const distinct = [...new Map(calls.map((call) => [call.operation, call])).values()];
    const lines = distinct
      .sort((a, b) => a.start - b.start)
      .map((call) => `\n  ${model.legend?.(values, call) ?? mention(model, values, call)}`);
    return {
      text: `${known === "model" ? "\n" : ""}\n${heading}${lines.join("")}`,
      events: distinct.filter((call) => !isNamed(call)).map(eventOf),
    };
  };
  const reach = new Reach(prefix, named);
  const proof = findProof(model, reach, model.views?.(stuck.op, violation.states) ?? [], isWhole);
  if (known === "cause" && (proof ?? []).every(isNamed)) return { text: "", events: [] };
  // In a model's own words an operation is only an event's number, so even one that failed is spelt out.
  const failures = known === "model" ? [...violation.failures()].filter(isNamed) : [];
  if (proof) {
    return list(proofHeading(isWhole), [...failures, ...proof]);
  }
  if (known === "model") return list("The operations:", [...failures, ...reach.named]);
  const changes = open.filter((call) => !model.isReadOnly?.(call.op)).slice(-SHOWN_CALLS);
  const before = lastBefore(model, prefix, stuck);
  return list("No short proof of that was found. The nearest operations are:", [...before, ...changes, stuck]);
}
