/** What a history is: events as columns of numbers, in the order they were recorded. */

import type { Atoms } from "./atoms.ts";

export const INVOKE = 0;
export const OK = 1;
export const FAIL = 2;
export const INFO = 3;
export const TYPE_NAMES = ["invoke", "ok", "fail", "info"] as const;
export type EventType = (typeof TYPE_NAMES)[number];

export type Scalar = null | boolean | number | bigint | string;
/** An integer is a `bigint` only where a `number` could not hold it exactly. */
export type Value = Scalar | readonly Value[] | { readonly [key: string]: Value };

/** One event, in Jepsen's shape. Other fields are kept, and `node` and `error` are shown in reports. */
export interface Event {
  readonly type: EventType;
  readonly process?: number | string;
  readonly f?: string;
  readonly key?: Value;
  readonly value?: Value;
  readonly index?: number;
  /** Nanoseconds, or an ISO date. */
  readonly time?: number | bigint | string;
  readonly [field: string]: Value | undefined;
}

/**
 * Plain data on shared memory, so a worker receives it without a copy. An event is its position, from 0 up to
 * `length`; the arrays may be longer. Appending never changes the events that an earlier snapshot holds.
 * tokens.ts describes the tokens and the tape, and `Values` reads them.
 */
export interface History {
  readonly length: number;
  /** `INVOKE`, `OK`, `FAIL` or `INFO`. */
  readonly type: Uint8Array;
  /** The token of the field, or `ABSENT`. */
  readonly process: Int32Array;
  readonly f: Int32Array;
  /** The `index` field, or -1. */
  readonly index: Int32Array;
  /** `time`, split so that nanoseconds since 1970 stay exact. `nanos` is -1 where there is no time. */
  readonly seconds: Float64Array;
  readonly nanos: Int32Array;
  /** Where the event starts in its file, from 1. */
  readonly line: Int32Array;
  /** Where the field is on the tape. It is 0, which holds `NULL`, if the event has no such field. */
  readonly keyAt: Int32Array;
  readonly valueAt: Int32Array;
  /** The fields with no column of tokens fill the tape, as names and values, from here up to the next event's. */
  readonly fieldsAt: Int32Array;
  readonly tape: Int32Array;
  readonly atoms: Atoms;
}

/** The number by which reports refer to an event. */
export function eventName(history: History, event: number): number {
  const index = history.index[event]!;
  return index < 0 ? event : index;
}

/** The nanoseconds from one event to another, or NaN unless both have a time. */
export function nanosBetween({ seconds, nanos }: History, from: number, to: number): number {
  if (nanos[from]! < 0 || nanos[to]! < 0) return Number.NaN;
  return (seconds[to]! - seconds[from]!) * 1e9 + (nanos[to]! - nanos[from]!);
}

/** Field names, types and operation names are matched whatever their case, and with or without EDN's colon. */
export function plainName(name: string): string {
  return name.trim().replace(/^:/, "").toLowerCase();
}

/**
 * A copy with some columns replaced. It is written out because V8 gives the result of a spread a hidden class of its
 * own, and each loop that meets a new class is compiled again, and slower.
 */
export function historyWith(history: History, changes: Partial<History>): History {
  const { length, type, process, f, index, seconds, nanos, line, keyAt, valueAt, fieldsAt, tape, atoms } = {
    ...history,
    ...changes,
  };
  return { length, type, process, f, index, seconds, nanos, line, keyAt, valueAt, fieldsAt, tape, atoms };
}
