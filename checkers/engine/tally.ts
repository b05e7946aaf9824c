/** Counts what a run did, batch by batch. A whole history is one batch. It keeps a few numbers for each fault. */

import { eventName, FAIL, INFO, OK } from "../../histories/history.ts";
import { ABSENT } from "../../histories/tokens.ts";
import { IntMap } from "../graph/int-map.ts";
import { FaultPeriods } from "./fault-effects.ts";
import type { CheckInput } from "./input.ts";
import type { Census, Checker } from "./model.ts";
import type { Coverage, Outcomes } from "./report.ts";
import { firstUnreadableTime } from "./service-levels.ts";

/** What is new in an input. */
export interface Batch {
  readonly firstEvent: number;
  readonly firstNew: number;
  /** The operations that it completed. */
  readonly completed: ArrayLike<number>;
  /** By event, its position in the run. */
  readonly positions: Int32Array;
}

/** A row for each token of `f` has the token, its counts where `OK`, `FAIL` and `INFO` point, and its first use. */
const FIRST_USE = 4;
const ROW = 5;

/** What a whole run came to. It is plain data. */
export interface Totals extends ReturnType<FaultPeriods["effects"]> {
  readonly counts: Coverage;
  /** By `f`, the commonest first. */
  readonly byOperation: ReadonlyMap<string, Outcomes>;
  /** Where there is real time: how many operations were open as one began, itself included. */
  readonly concurrency: Coverage["concurrency"];
  /** The names of the first gap, and of the first event whose time cannot be read. */
  readonly gap: number | undefined;
  readonly untimed: number | undefined;
  readonly census: ReturnType<Census["result"]> | undefined;
}

/** How many operations are open now, and the most and the sum of those that were as each began. */
interface Overlaps {
  now: number;
  max: number;
  sum: number;
}

export class Tally {
  operations = 0;
  private events = 0;
  private hasRealTime = false;
  private gap: number | undefined;
  private untimed: number | undefined;
  private readonly open: Overlaps = { max: 0, sum: 0, now: 0 };
  private readonly periods = new FaultPeriods();
  private readonly census: Census | undefined;
  private readonly byName = new Map<string, Outcomes & { readonly firstUse: number }>();

  /** With no fault, the periods have nothing to compare, and are not counted. */
  private readonly mayMeetFaults: boolean;

  constructor(checker: Checker, mayMeetFaults = true) {
    this.mayMeetFaults = mayMeetFaults;
    this.census = checker.census?.();
  }

  /** An operation that is still open counts as `info`. */
  get counts(): Coverage {
    const { events, operations } = this;
    const { ok, fail } = sum([...this.byName.values()]);
    return { events, operations, ok, fail, info: operations - ok - fail, faults: this.periods.count };
  }

  add(input: CheckInput, batch: Batch): void {
    const { history, values, operations } = input;
    this.events += history.length - batch.firstEvent;
    this.operations += operations.count - batch.firstNew;
    this.hasRealTime = operations.hasRealTime;
    if (operations.gap >= 0) this.gap = eventName(history, operations.gap);
    const untimed = this.untimed === undefined ? firstUnreadableTime(values, batch.firstEvent) : -1;
    if (untimed >= 0) this.untimed = eventName(history, untimed);
    this.countOverlaps(input, batch);
    this.periods.mark(input, batch.firstEvent, batch.positions);
    this.count(input, batch.completed, batch.positions);
  }

  /** Counts the operations that never completed. The input ends with the run's last event. */
  finish(input: CheckInput, positions: Int32Array): Totals {
    const completion = input.operations.completion.subarray(0, input.operations.count);
    const open: number[] = [];
    for (let at = completion.indexOf(-1); at >= 0; at = completion.indexOf(-1, at + 1)) open.push(at);
    this.count(input, open, positions);
    this.periods.end(input.history);
    const { counts, gap, untimed, operations } = this;
    const { max, sum } = this.open;
    const rows = [...this.byName].sort(([, a], [, b]) => total(b) - total(a) || a.firstUse - b.firstUse);
    const byOperation = new Map(rows.map(([name, { ok, fail, info }]) => [name, { ok, fail, info }]));
    const concurrency = this.hasRealTime ? { max, mean: Math.round((10 * sum) / operations) / 10 } : undefined;
    return { counts, byOperation, concurrency, gap, untimed, census: this.census?.result(), ...this.periods.effects() };
  }

  private count(input: CheckInput, ended: ArrayLike<number>, positions: Int32Array): void {
    const { call, completion, outcome } = input.operations;
    const { f } = input.history;
    const rowOf = new IntMap();
    const table: number[] = [];
    for (let i = 0, last = 0, row = -1; i < ended.length; i++) {
      const operation = ended[i]!;
      const position = positions[call[operation]!]!;
      let token = f[call[operation]!]!;
      if (token === ABSENT && completion[operation]! >= 0) token = f[completion[operation]!]!;
      if (token !== last || row < 0) {
        last = token;
        row = rowOf.claim(token, table.length);
        if (row === table.length) table.push(token, 0, 0, 0, position);
      }
      table[row + outcome[operation]!]!++;
      if (position < table[row + FIRST_USE]!) table[row + FIRST_USE] = position;
    }
    for (let row = 0; row < table.length; row += ROW) {
      const name = input.values.name(table[row]!);
      const known = this.byName.get(name);
      const more = { ok: table[row + OK]!, fail: table[row + FAIL]!, info: table[row + INFO]! };
      const firstUse = Math.min(known?.firstUse ?? Infinity, table[row + FIRST_USE]!);
      this.byName.set(name, { ...sum(known ? [known, more] : [more]), firstUse });
    }
    if (this.mayMeetFaults) this.periods.add(input.operations, ended, positions);
    this.census?.add(input, ended, positions);
  }

  /** An operation is open until its completion, also one that is `info`: its client has stopped waiting then. */
  private countOverlaps({ history, operations }: CheckInput, { firstEvent, firstNew, completed }: Batch): void {
    const { open } = this;
    const closes = marked(history.length - firstEvent, completed, operations.completion, firstEvent);
    addOverlaps(open, operations.call.subarray(firstNew, operations.count), closes, firstEvent);
    open.now += operations.count - firstNew - completed.length;
  }
}

/** By event from `firstEvent` on, 1 if it is the completion of one of the operations. */
function marked(length: number, completed: ArrayLike<number>, completion: Int32Array, firstEvent: number): Uint8Array {
  const closes = new Uint8Array(length);
  for (let i = 0; i < completed.length; i++) closes[completion[completed[i]!]! - firstEvent] = 1;
  return closes;
}

function addOverlaps(open: Overlaps, calls: Int32Array, closes: Uint8Array, firstEvent: number): void {
  for (let i = 0, event = 0, { now } = open; i < calls.length; i++) {
    for (const start = calls[i]! - firstEvent; event < start; event++) now -= closes[event]!;
    open.max = Math.max(open.max, ++now);
    open.sum += now;
  }
}

export function totalsOf(checker: Checker, input: CheckInput): Totals {
  const completion = input.operations.completion.subarray(0, input.operations.count);
  const positions = countingUp(input.history.length);
  const all = positions.subarray(0, completion.length);
  const completed = completion.includes(-1) ? all.filter((operation) => completion[operation]! >= 0) : all;
  const tally = new Tally(checker, input.operations.faults.length > 0);
  tally.add(input, { firstEvent: 0, firstNew: 0, completed, positions });
  return tally.finish(input, positions);
}

function countingUp(length: number): Int32Array {
  const numbers = new Int32Array(length);
  for (let at = 0; at < length; at++) numbers[at] = at;
  return numbers;
}

export function total({ ok, fail, info }: Outcomes): number {
  return ok + fail + info;
}

export function sum(rows: readonly Outcomes[]): Outcomes {
  const of = (outcome: keyof Outcomes): number => rows.reduce((count, row) => count + row[outcome], 0);
  return { ok: of("ok"), fail: of("fail"), info: of("info") };
}
