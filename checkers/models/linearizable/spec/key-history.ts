/** One key's operations, parsed as they are needed, as far as a prefix of the history knows them. */

import { FAIL, type History, INFO, OK, type Scalar } from "../../../../histories/history.ts";
import type { Operations } from "../../../../histories/operations.ts";
import { isScalar } from "../../../../histories/tokens.ts";
import type { Values } from "../../../../histories/values.ts";
import { withoutKeyAt } from "../../../engine/pairs.ts";
import { ANSWER, ASKED_AT, CALL, COMPLETION, F, PREFETCHED, prefetchRows, putRow, ROW } from "../../../engine/rows.ts";
import { countWhile } from "../../../graph/sorted.ts";
import { saysMismatch } from "./recorded.ts";
import type { Call, Recorded, Spec } from "./spec.ts";

/** Parses operations for a model. A live check replaces `values` and `operations` as the history grows. */
export class CallReader<Op> implements Recorded {
  values: Values;
  operations: Operations;
  f = "";
  outcome: Recorded["outcome"] = OK;
  call = 0;
  completion = 0;
  argumentAt = 0;
  resultAt = 0;
  private readonly model: Pick<Spec<unknown, Op>, "parse">;
  private readonly independent: boolean;
  private readonly rows = new Int32Array(PREFETCHED * ROW);

  constructor(model: Pick<Spec<unknown, Op>, "parse">, values: Values, operations: Operations, independent = false) {
    this.model = model;
    this.values = values;
    this.operations = operations;
    this.independent = independent;
  }

  /** Makes the next `PREFETCHED` of `members` quick to read. */
  prefetch(members: ArrayLike<number>, first: number, rows: Int32Array | undefined): void {
    const { history } = this.values;
    const count = Math.min(PREFETCHED, members.length - first);
    // Where a key has most of the operations, the processor foresees the loads by itself.
    if (members[first + count - 1]! - members[first]! < 2 * count) return;
    if (!rows) for (let i = 0; i < count; i++) putRow(this.rows, i, history, this.operations, members[first + i]!);
    prefetchRows(history, rows ?? this.rows, rows ? first : 0, count);
  }

  /** The operation as the prefix that ends with the event `limit` knows it. Its row may be given. */
  read(operation: number, limit: number, rows?: Int32Array, place = 0): Call<Op> | undefined {
    const op = rows ? this.parseRow(rows, place * ROW, limit) : this.parse(operation, limit);
    return op === undefined
      ? undefined
      : { op, operation, outcome: this.outcome, start: this.call, end: this.completion };
  }

  /** It leaves the operation's events and outcome in this reader's fields. */
  parse(operation: number, limit: number): Op | undefined {
    putRow(this.rows, 0, this.values.history, this.operations, operation);
    return this.parseRow(this.rows, 0, limit);
  }

  private parseRow(rows: Int32Array, at: number, limit: number): Op | undefined {
    const { values, independent } = this;
    const { tape } = values.history;
    const completion = rows[at + COMPLETION]!;
    const answer = rows[at + ANSWER]!;
    const outcome = completion > limit ? INFO : answer < 0 ? (-answer as Recorded["outcome"]) : OK;
    this.f = values.name(rows[at + F]!);
    this.outcome = outcome;
    this.call = rows[at + CALL]!;
    this.completion = outcome === INFO ? -1 : completion;
    this.argumentAt = withoutKeyAt(tape, rows[at + ASKED_AT]!, independent);
    this.resultAt = outcome === OK ? withoutKeyAt(tape, answer, independent) : this.argumentAt;
    return this.model.parse(this);
  }
}

/** As objects, these may take some tens of megabytes. */
const MAX_REMEMBERED = 50_000;
const SAMPLED = 500;

const emptyMemo = (length: number): undefined[] => new Array(length).fill(undefined);

export class KeyHistory<Op> implements CallSource<Op> {
  readonly reader: CallReader<Op>;
  /** The key's operations, by their numbers in `Operations`, ascending. */
  readonly members: ArrayLike<number>;
  /** The last event of the prefix, and how many of the operations begin within it. */
  limit = -1;
  length = 0;
  /** As for a `CallSource`. Only a live check drops operations. */
  horizon = -1;
  /** Those of `members`, where they have been put together. */
  private readonly rows: Int32Array | undefined;
  /** How many are known to parse. */
  private parsed = 0;
  /** By index, the operations parsed so far with their final outcomes; null for one that has no bearing. */
  private memo: (Call<Op> | null | undefined)[] | undefined;
  /** The proofs of a search that is often stuck read the key many times. After this many reads it remembers them. */
  private readsLeft: number;

  constructor(reader: CallReader<Op>, members: ArrayLike<number>, limit: number, rows?: Int32Array) {
    this.reader = reader;
    this.rows = rows;
    this.members = members;
    // The members of a live check change, and those have no rows.
    this.readsLeft = rows && members.length <= MAX_REMEMBERED ? members.length + 1 : -1;
    this.setLimit(limit);
  }

  setLimit(limit: number): void {
    const { call } = this.reader.operations;
    this.limit = limit;
    this.length = countWhile(this.members, (member) => call[member]! <= limit);
    this.parsed = 0;
  }

  prefix(limit: number): KeyHistory<Op> {
    const prefix = new KeyHistory(this.reader, this.members, limit, this.rows);
    prefix.memo = this.memo;
    return prefix;
  }

  /** A copy that parses each operation once for itself and all its prefixes, at the cost of keeping them. */
  remembering(): KeyHistory<Op> {
    const copy = this.prefix(this.limit);
    copy.memo ??= emptyMemo(this.members.length);
    return copy;
  }

  /** Leaves out operations whose events do not have this value, which the call's do. Telling that takes no parsing. */
  mentioning({ start, end }: Call<Op>, value: Scalar | undefined): KeyHistory<Op> {
    // An event may leave a null out.
    if (value === undefined || value === null) return this;
    const { values, operations } = this.reader;
    const { history } = values;
    const token = tokenIn(values, start, value) ?? tokenIn(values, end, value);
    if (token === undefined) return this;
    const members: number[] = [];
    for (let index = 0; index < this.length; index++) {
      const operation = this.members[index]!;
      if (
        hasToken(history, operations.call[operation]!, token) ||
        hasToken(history, operations.completion[operation]!, token)
      )
        members.push(operation);
    }
    return new KeyHistory(this.reader, members, this.limit);
  }

  callAt(index: number): Call<Op> | undefined {
    if (this.readsLeft > 0 && --this.readsLeft === 0) this.memo ??= emptyMemo(this.members.length);
    const { memo, reader, limit, rows } = this;
    const operation = this.members[index]!;
    if (!memo && index % PREFETCHED === 0) reader.prefetch(this.members, index, rows);
    if (!memo || reader.operations.completion[operation]! > limit) return reader.read(operation, limit, rows, index);
    if (memo[index] === undefined) memo[index] = reader.read(operation, limit, rows, index) ?? null;
    return memo[index] ?? undefined;
  }

  /** As `Calls` has them. */
  *calls(since = -1): Generator<Call<Op>> {
    for (let index = 0; index < this.length; index++) {
      const call = since < 0 || this.lastsUntil(index, since) ? this.callAt(index) : undefined;
      if (call) yield call;
    }
    if (since < 0) this.parsed = this.length;
  }

  /** The latest first. */
  *callsBackwards(): Generator<Call<Op>> {
    for (let index = this.length - 1; index >= 0; index--) {
      const call = this.callAt(index);
      if (call) yield call;
    }
  }

  private lastsUntil(index: number, event: number): boolean {
    const end = this.endAt(index);
    return end < 0 || end >= event || end > this.limit;
  }

  /** Throws for the first malformed operation. */
  parseAll(): void {
    for (let index = this.parsed; index < this.length; index++) this.callAt(index);
  }

  /** The operations that failed, each as the effect that it lacked. A mismatch was no timeout, and is left out. */
  *failures(): Generator<Call<Op>> {
    const { reader } = this;
    for (let index = 0; index < this.length; index++) {
      const operation = this.members[index]!;
      const end = reader.operations.completion[operation]!;
      if (reader.operations.outcome[operation] !== FAIL || end > this.limit) continue;
      if (saysMismatch(reader.values, end)) continue;
      const effect = reader.read(operation, end - 1, this.rows, index);
      if (effect) yield { op: effect.op, operation, outcome: FAIL, start: effect.start, end };
    }
  }

  /** The event at which the operation's outcome became known, or -1 if it has not, within the prefix or after. */
  endAt(index: number): number {
    const { outcome, completion } = this.reader.operations;
    const operation = this.members[index]!;
    return outcome[operation] === INFO ? -1 : completion[operation]!;
  }

  /** How many with an outcome are open at once, on average, among the first operations. */
  usuallyOpen(): number {
    const { call } = this.reader.operations;
    let spans = 0;
    let lastEnd = 0;
    for (let index = 0; index < Math.min(this.length, SAMPLED); index++) {
      const end = this.endAt(index);
      if (end >= 0) spans += end - call[this.members[index]!]!;
      lastEnd = Math.max(lastEnd, end);
    }
    return spans && spans / (lastEnd - call[this.members[0]!]!);
  }

  /** The events from `from` to `to` at which an outcome became known, ascending. */
  endsWithin(from: number, to: number): Int32Array {
    const ends = new Int32Array(this.members.length);
    let count = 0;
    for (let index = 0; index < ends.length; index++) {
      const end = this.endAt(index);
      if (end >= from && end <= to) ends[count++] = end;
    }
    return ends.subarray(0, count).sort();
  }

  /** The first operation whose outcome became known after the event `from`, or else the first to begin after it. */
  firstOpenAt(from: number): number {
    const { length } = this.prefix(from);
    let index = 0;
    while (index < length && this.endAt(index) <= from) index++;
    return index;
  }

  /** The operation that completes at the event. A failure that observes nothing is given as the effect it lacked. */
  callEndingAt(event: number): Call<Op> {
    let index = this.prefix(event).length - 1;
    while (this.endAt(index) !== event) index--;
    const operation = this.members[index]!;
    const { reader } = this;
    const outcome = reader.operations.outcome[operation] === FAIL ? FAIL : OK;
    return reader.read(operation, event) ?? { ...reader.read(operation, event - 1)!, outcome, end: event };
  }
}

function tokenIn(values: Values, event: number, value: Scalar): number | undefined {
  if (event < 0) return undefined;
  const { tape, fieldsAt } = values.history;
  return tape
    .subarray(fieldsAt[event], fieldsAt[event + 1])
    .find((token) => isScalar(token) && values.scalar(token) === value);
}

function hasToken({ tape, fieldsAt }: History, event: number, token: number): boolean {
  if (event < 0) return false;
  for (let at = fieldsAt[event]!; at < fieldsAt[event + 1]!; at++) if (tape[at] === token) return true;
  return false;
}

/** Operations in order of `start`. */
export interface CallSource<Op> {
  readonly length: number;
  /** If not negative, earlier operations were dropped. Those with an outcome had all ended by this event. */
  readonly horizon?: number;
  /** Undefined for one that does not count. */
  callAt(index: number): Call<Op> | undefined;
}
