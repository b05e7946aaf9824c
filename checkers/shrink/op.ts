/** Operations as plain values, which steps can rewrite, and the way back to events. */

import { visitFields } from "../../histories/formats/fields.ts";
import { type Event, eventName, OK, plainName, type Value } from "../../histories/history.ts";
import { isRecord } from "../../histories/json.ts";
import { GAP } from "../../histories/objects.ts";
import { startOf } from "../../histories/operations.ts";
import type { CheckInput } from "../engine/input.ts";
import { eventKeyAt, unpairedAt } from "../engine/pairs.ts";

export interface Placed {
  /** Its position in the original history. */
  readonly at: number;
  readonly event: Event;
}

export interface Op {
  /** Its number in the original history. */
  readonly id: number;
  readonly f: string;
  readonly outcome: "ok" | "fail" | "info";
  /** The values of the call and of the `ok`, without the key of an `--independent` pair. */
  readonly argument: Value;
  readonly result: Value;
  /** If it took effect, it did so between these positions. Where real time says nothing, they are infinite. */
  readonly from: number;
  readonly until: number;
  /** The key of an `--independent` pair. */
  readonly pairedWith: Value | undefined;
  readonly invocation: Placed | undefined;
  readonly completion: Placed | undefined;
}

const OUTCOMES = ["info", "ok", "fail", "info"] as const;

/** The operation as the prefix that ends at the position `limit` knows it. */
export function opAt(input: CheckInput, id: number, limit = Number.POSITIVE_INFINITY): Op {
  const { history, values, operations, options } = input;
  const call = operations.call[id]!;
  const end = operations.completion[id]! > limit ? -1 : operations.completion[id]!;
  const invocation = call === end ? undefined : placedAt(input, call);
  const completion = end < 0 ? undefined : placedAt(input, end);
  const isOk = end >= 0 && operations.outcome[id] === OK;
  const inner = ({ at, event: { value = null } }: Placed): Value =>
    options.independent ? values.decode(unpairedAt(history, at, true)) : value;
  const asked = (invocation ?? completion)!;
  return {
    id,
    f: values.name(history.f[call]!),
    outcome: end < 0 ? "info" : OUTCOMES[operations.outcome[id]!]!,
    argument: inner(asked),
    result: isOk ? inner(completion!) : null,
    from: operations.hasRealTime ? startOf(history, operations, id) : Number.NEGATIVE_INFINITY,
    until: operations.hasRealTime && isOk ? end : Number.POSITIVE_INFINITY,
    pairedWith: options.independent ? values.decode(eventKeyAt(history, call, true)) : undefined,
    invocation,
    completion,
  };
}

/** Every event gets an `index`, so that it keeps its name once others are gone. */
export function placedAt({ history, values }: Pick<CheckInput, "history" | "values">, at: number): Placed {
  const index = eventName(history, at);
  const fields: [string, Value][] = [["index", index]];
  visitFields(values, at, {
    scalar: (name, value) =>
      fields.push([name, Number.isSafeInteger(Number(value)) && name === "time" ? Number(value) : value]),
    taped: (name, valueAt) => fields.push([plainName(name), values.decode(valueAt)]),
  });
  return { at, event: { ...Object.fromEntries(fields), index } as Event };
}

/** The first gap, if the prefix has one. It stays, since it says what a missing operation could explain. */
export function gapOf({ history, operations: { gap } }: CheckInput, limit = Number.POSITIVE_INFINITY): Placed[] {
  return gap < 0 || gap > limit ? [] : [{ at: gap, event: { index: eventName(history, gap), ...GAP } }];
}

export function eventsOf(ops: readonly Op[], others: readonly Placed[] = []): Event[] {
  const placed = [...others];
  for (const { invocation, completion } of ops) {
    if (invocation) placed.push(invocation);
    if (completion) placed.push(completion);
  }
  return placed.sort((a, b) => a.at - b.at).map(({ event }) => event);
}

/** The numbers by which a report can name it. */
export function namesOf({ invocation, completion }: Op): number[] {
  return [invocation, completion].flatMap((placed) => (placed ? [placed.event.index!] : []));
}

/** The same object if nothing changes, which is how the search tells that a step did nothing. */
export function rewritten(op: Op, argument: Value, result: Value, f = op.f): Op {
  const answer = op.outcome === "ok" ? result : null;
  if (f === op.f && idOf([argument, answer]) === idOf([op.argument, op.result])) return op;
  const saying = (placed: Placed | undefined, inner: Value): Placed | undefined => {
    const value = op.pairedWith === undefined ? inner : [op.pairedWith, inner];
    return placed && { at: placed.at, event: { ...placed.event, ...(f !== op.f && { f }), value } };
  };
  const completion = saying(op.completion, op.outcome === "ok" ? result : argument);
  return { ...op, f, argument, result: answer, invocation: saying(op.invocation, argument), completion };
}

export function withCompletion(op: Op, fields: Partial<Event>): Op {
  const { at, event } = op.completion!;
  const kept = Object.entries({ ...event, ...fields }).filter(([, value]) => value !== undefined);
  return { ...op, completion: { at, event: Object.fromEntries(kept) as Event } };
}

/** Maps each step of a transaction, as asked and as answered. One with no steps left is gone. */
export function withSteps(op: Op, change: (step: readonly Value[], place: number) => Value | undefined): Op[] {
  const asked = listOf(op.argument);
  const known = stepsOf(op);
  const changed = known.map(change);
  if (changed.length > 0 && changed.every((step, place) => step === known[place])) return [op];
  const argument = changed.flatMap((step, place) => {
    if (step === undefined) return [];
    if (step === known[place]) return [asked[place]!];
    return [listOf(step).map((item, i) => (i === 2 && op.invocation ? null : item))];
  });
  const result = changed.filter((step) => step !== undefined);
  return result.length === 0 ? [] : [rewritten(op, argument, result)];
}

/** All that is known of a transaction's steps. */
export function stepsOf(op: Op): (readonly Value[])[] {
  return listOf(op.outcome === "ok" ? op.result : op.argument).map(listOf);
}

export function nameOf(step: readonly Value[]): string {
  return typeof step[0] === "string" ? plainName(step[0]) : "";
}

export function isList(value: Value | undefined): value is readonly Value[] {
  return Array.isArray(value);
}

export function listOf(value: Value | undefined): readonly Value[] {
  return isList(value) ? value : [];
}

/** A field of a map, however its name is spelt. */
export function fieldOf(value: Value | undefined, name: string): Value | undefined {
  return isRecord(value) ? Object.entries(value).find(([key]) => plainName(key) === name)?.[1] : undefined;
}

/** Text that is equal for two values exactly when they are equal, whatever the order of a map's keys. */
export function idOf(value: Value | undefined = null): string {
  if (isList(value)) return `[${value.map(idOf)}]`;
  if (!isRecord(value)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  const entries = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${idOf(item)}`);
  return `{${entries.sort()}}`;
}
