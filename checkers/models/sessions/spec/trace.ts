/**
 * The reads and writes of registers, each read with the write that it returned.
 *
 * A write that timed out counts only if it was read. It follows its process's earlier operations, and nothing of that
 * process need follow it. Real time is no evidence, but for one case: of several writes of a value, one that began after
 * a read had ended is not what that read returned.
 */

import { FAIL, OK } from "../../../../histories/history.ts";
import { type Activity, noActivity, noteRead, noteWrite } from "../../../engine/activity.ts";
import type { CheckInput } from "../../../engine/input.ts";
import { numberKeys } from "../../../engine/keys.ts";
import { countWhile } from "../../../graph/sorted.ts";
import type { Cell } from "../../linearizable/spec/cells.ts";
import { CallReader } from "../../linearizable/spec/key-history.ts";
import { register } from "../../linearizable/spec/register.ts";
import type { StrayType } from "./levels.ts";

/** What stands for a source where an access is a write, or a read of the initial value. */
export const WRITE = -2;
export const INITIAL = -1;
const IGNORED = -3;

/** Accesses are numbered in the order of their calls. Keys and sessions count from 0. */
export interface Trace {
  readonly count: number;
  readonly keyCount: number;
  readonly sessionCount: number;
  /** Its number in `Operations`. */
  readonly operation: Int32Array;
  readonly key: Int32Array;
  readonly session: Int32Array;
  /** The access whose value it returned, `INITIAL` or `WRITE`. */
  readonly source: Int32Array;
  /** Its `ok`, or -1 for a write that timed out. */
  readonly end: Int32Array;
}

/** A read that no write can have answered. Both are operations, and `write` is -1 if nothing wrote the value. */
export interface Stray {
  readonly type: StrayType;
  readonly read: number;
  readonly write: number;
}

export interface Reading {
  /** It lacks the strays and the ambiguous reads, and all that follows a gap. */
  readonly trace: Trace;
  readonly strays: readonly Stray[];
  /** The reads whose value has several writers. */
  readonly ambiguous: readonly number[];
  readonly activity: Activity;
}

/** The first two writes of a value that did not fail, and the first that did; or -1. */
interface Writers {
  first: number;
  second: number;
  failed: number;
}

export function readTrace(input: CheckInput): Reading {
  const { values, operations, options } = input;
  const { count, call, completion, session, gap, hasRealTime } = operations;
  const spec = register(options);
  const reader = new CallReader(spec, values, operations, options.independent);
  const { keyAt, keyOf } = numberKeys(input);
  const limit = gap < 0 ? Infinity : gap;
  const writersOf = keyAt.map(() => new Map<Cell, Writers>());
  const returned = new Map<number, Cell>();
  const source = new Int32Array(count).fill(IGNORED);
  const activity = noActivity();
  const outcomeOf = (operation: number): number =>
    completion[operation]! < limit ? operations.outcome[operation]! : -1;
  for (let operation = 0; operation < count; operation++) {
    // Read as one that is still open, a failed write tells its value.
    const op = reader.parse(operation, Infinity) ?? reader.parse(operation, -1);
    if (!op || call[operation]! > limit) continue;
    const outcome = outcomeOf(operation);
    if (op.f === "read") {
      if (outcome === OK) returned.set(operation, op.leaves);
      continue;
    }
    noteWrite(activity, operations, operation);
    const byValue = writersOf[keyOf[operation]!]!;
    if (!byValue.has(op.leaves)) byValue.set(op.leaves, { first: -1, second: -1, failed: -1 });
    const writers = byValue.get(op.leaves)!;
    const field = outcome === FAIL ? "failed" : writers.first < 0 ? "first" : "second";
    if (writers[field] < 0) writers[field] = operation;
    if (outcome === OK) source[operation] = WRITE;
  }

  const strays: Stray[] = [];
  const ambiguous: number[] = [];
  for (const [read, value] of returned) {
    noteRead(activity, operations, read);
    const { first = -1, second = -1, failed = -1 } = writersOf[keyOf[read]!]!.get(value) ?? {};
    const hadBegun = (write: number): boolean => write >= 0 && (!hasRealTime || call[write]! < completion[read]!);
    const isInitial = value === spec.initial;
    const early = Number(isInitial) + Number(hadBegun(first)) + Number(hadBegun(second));
    // What is missing may have written the value.
    if (gap >= 0 && (!hasRealTime || (early === 0 && !hadBegun(failed)))) continue;
    if (early === 0 && (first < 0 || hadBegun(failed)))
      strays.push({ type: failed < 0 ? "garbage-read" : "G1a", read, write: failed });
    else if (early > 1 || (early === 0 && second >= 0)) ambiguous.push(read);
    else if (isInitial) source[read] = INITIAL;
    else if (session[first] === session[read] && first > read) strays.push({ type: "future-read", read, write: first });
    else {
      source[read] = first;
      source[first] = WRITE;
      activity.wrote = true;
    }
  }

  const all = new Int32Array(count).map((_, operation) => operation);
  const end = all.map((operation) => (outcomeOf(operation) === OK ? completion[operation]! : -1));
  const whole = {
    count,
    keyCount: keyAt.length,
    sessionCount: operations.sessionCount,
    operation: all,
    key: keyOf,
    session,
    source,
    end,
  };
  return {
    trace: partOf(
      whole,
      all.filter((operation) => source[operation] !== IGNORED),
    ),
    strays,
    ambiguous,
    activity,
  };
}

/** Some of the accesses, ascending, without any read whose write is not among them. */
export function partOf(trace: Trace, accesses: Int32Array): Trace {
  const placeIn = (list: Int32Array, access: number): number => {
    const place = countWhile(list, (other) => other < access);
    return list[place] === access ? place : -1;
  };
  const kept = accesses.filter((access) => trace.source[access]! < 0 || placeIn(accesses, trace.source[access]!) >= 0);
  const renumbered = (column: Int32Array): [Int32Array, number] => {
    const numbers = new Map<number, number>();
    return [
      kept.map((access) => numbers.get(column[access]!) ?? numbers.set(column[access]!, numbers.size).size - 1),
      numbers.size,
    ];
  };
  const [[key, keyCount], [session, sessionCount]] = [renumbered(trace.key), renumbered(trace.session)];
  return {
    count: kept.length,
    keyCount,
    sessionCount,
    operation: kept.map((access) => trace.operation[access]!),
    key,
    session,
    source: kept.map((access) =>
      trace.source[access]! < 0 ? trace.source[access]! : placeIn(kept, trace.source[access]!),
    ),
    end: kept.map((access) => trace.end[access]!),
  };
}
