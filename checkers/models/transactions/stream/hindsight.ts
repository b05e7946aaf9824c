/**
 * What late reads reveal of old writes.
 *
 * Where writes to a key overlap or time out, and no read follows soon, a window must guess what they left. A read much
 * later, as at the end of a run, can show the guess wrong. One pass collects such reads. In the next, each is put at the
 * end of the windows that hold those writes, as a transaction of its own. That only narrows the search: an order that is
 * found with them is an order without them, and the real read is still judged in its place.
 */

import { withRoom } from "../../../../histories/columns.ts";
import { fingerprintAt } from "../../../../histories/fingerprints.ts";
import { FAIL, historyWith, INFO, OK } from "../../../../histories/history.ts";
import { operationsWith, ownersOf } from "../../../../histories/operations.ts";
import { after, listToken } from "../../../../histories/tokens.ts";
import { itemsAt, Values } from "../../../../histories/values.ts";
import type { RecentEvents } from "../../../engine/recent-events.ts";
import { membersOf } from "../../../graph/groups.ts";
import { IntList } from "../../../graph/int-list.ts";
import { Numbering } from "../../../graph/numbering.ts";
import { indexSteps } from "../check/step-index.ts";
import { FINAL_WRITE, READ, type Transactions, transactionsWith } from "../check/transactions.ts";
import { keyNumbers } from "./summaries.ts";

/** Each key has a row. Positions are kept plus one, so that 0 is none. */
const OPEN_WRITES = 0;
const ARE_OVERLAPPING = 1;
/** From when its content has been in doubt, and when its last write ended. */
const UNSETTLED_SINCE = 2;
const WRITTEN_UNTIL = 3;
/** Its first late read that is still to come, and its last. */
const FIRST_READ = 4;
const LAST_READ = 5;
const ROW = 6;

/** A read to put at a window's end, of the values of these writes. */
export interface Foreseen {
  readonly key: number;
  readonly writes: readonly number[];
  /** The position of the real read's invocation. */
  readonly reader: number;
}

export class Hindsight {
  private readonly lateness: number;
  private readonly keys = new Numbering();
  private rows = new Int32Array(0);
  /** By late read, from 1: its events' positions, its key's next one, and where its fingerprints end in `shown`. */
  private readonly call = listOfZero();
  private readonly completion = listOfZero();
  private readonly next = listOfZero();
  private readonly end = listOfZero();
  /** And the position at which the last write before it ended. */
  private readonly writtenUntil = listOfZero();
  private shown = new Float64Array(0);

  /** A read is late if it comes this many events after the doubt arose. */
  constructor(lateness: number) {
    this.lateness = lateness;
  }

  get isEmpty(): boolean {
    return this.call.length === 1;
  }

  /** Takes in the latest batch. */
  collect({ firstEvent, positions }: RecentEvents, txns: Transactions): void {
    const { firstStep, key, role, history, operations } = txns;
    const numbers = this.numbersOf(txns);
    const owners = ownersOf(operations, history.length);
    const { rows } = this;
    for (let event = firstEvent; event < history.length; event++) {
      const txn = owners[event]!;
      if (txn < 0) continue;
      const [now, began] = [positions[event]! + 1, positions[operations.call[txn]!]! + 1];
      for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
        const row = ROW * numbers[key[step]!]!;
        if (now === began) {
          if (role[step]! >= FINAL_WRITE && ++rows[row + OPEN_WRITES]! > 1) rows[row + ARE_OVERLAPPING] = 1;
        } else if (role[step]! >= FINAL_WRITE) {
          if (rows[row + ARE_OVERLAPPING] || operations.outcome[txn] === INFO) rows[row + UNSETTLED_SINCE] ||= now;
          if (--rows[row + OPEN_WRITES]! === 0) rows[row + ARE_OVERLAPPING] = 0;
          rows[row + WRITTEN_UNTIL] = now;
        } else if (role[step] === READ && rows[row + UNSETTLED_SINCE]) {
          if (now - rows[row + UNSETTLED_SINCE]! > this.lateness) this.keep(txns, step, row, began - 1, now - 1);
          rows[row + UNSETTLED_SINCE] = began > rows[row + WRITTEN_UNTIL]! ? 0 : began;
        }
      }
    }
  }

  /** The late reads that bear on a window. `retired` gives how many writes a key of the window had before it. */
  foresee(
    { paired, positions }: RecentEvents,
    txns: Transactions,
    retired: (key: number) => number,
    isPlain: boolean,
  ): Foreseen[] {
    const { role, owner, values, valueAt, operations } = txns;
    const foreseen: Foreseen[] = [];
    for (const [key, number] of this.numbersOf(txns).entries()) {
      let read = this.rows[ROW * number + FIRST_READ]!;
      while (read > 0 && this.completion.items[read]! < paired) read = this.next.items[read]!;
      this.rows[ROW * number + FIRST_READ] = read;
      // Where values repeat, a window before the key's last write may have the value by chance.
      if (read === 0 || (!isPlain && paired < this.writtenUntil.items[read]!)) continue;
      const reader = this.call.items[read]!;
      const written = new Map<number, number>();
      let isOvertaken = false;
      for (const step of membersOf(txns.stepsOfKey, key)) {
        const txn = owner[step]!;
        if (role[step] === READ || operations.outcome[txn] === FAIL) continue;
        isOvertaken ||= operations.outcome[txn] === OK && positions[operations.completion[txn]!]! > reader;
        if (positions[operations.call[txn]!]! < reader) written.set(fingerprintAt(values, valueAt[step]!), step);
      }
      const writes: number[] = [];
      const from = this.end.items[read - 1]! + (txns.dataType === "list" ? retired(key) : 0);
      for (let at = from; at < this.end.items[read]! && written.has(this.shown[at]!); at++) {
        writes.push(written.get(this.shown[at]!)!);
      }
      if (writes.length > 0 && !isOvertaken) foreseen.push({ key, writes, reader });
    }
    return foreseen;
  }

  private numbersOf(txns: Transactions): Int32Array {
    const used = ROW * this.keys.size;
    const numbers = keyNumbers(txns, this.keys);
    this.rows = withRoom(this.rows, used, ROW * this.keys.size);
    return numbers;
  }

  private keep(txns: Transactions, step: number, row: number, call: number, completion: number): void {
    const { rows } = this;
    const items = txns.dataType === "list" ? shownBy(txns, step) : [txns.valueAt[step]!];
    const read = this.call.length;
    const used = this.end.items[read - 1]!;
    this.shown = withRoom(this.shown, used, used + items.length);
    for (const [i, at] of items.entries()) this.shown[used + i] = fingerprintAt(txns.values, at);
    this.call.push(call);
    this.completion.push(completion);
    this.writtenUntil.push(rows[row + WRITTEN_UNTIL]!);
    this.next.push(0);
    this.end.push(used + items.length);
    if (rows[row + LAST_READ]) this.next.items[rows[row + LAST_READ]!] = read;
    rows[row + FIRST_READ] ||= read;
    rows[row + LAST_READ] = read;
  }
}

/** Where the written values that a read shows are on the tape. */
export function shownBy({ dataType, history, valueAt }: Transactions, read: number): number[] {
  const at = valueAt[read]!;
  return dataType === "list" ? itemsAt(history.tape, at) : history.tape[at] === history.tape[0] ? [] : [at];
}

/** The window with a transaction for each of the reads. They all begin after its last event. */
export function withReads(txns: Transactions, reads: readonly Foreseen[]): Transactions {
  if (reads.length === 0) return txns;
  const { history, operations, count } = txns;
  const steps = txns.key.length;
  const tokens = history.fieldsAt[history.length]!;
  const more: number[] = [];
  const places = reads.map(({ writes }) => {
    const place = tokens + more.length;
    const spelt = writes.flatMap((write) => {
      const at = txns.valueAt[write]!;
      return [...history.tape.subarray(at, after(history.tape, at))];
    });
    if (txns.dataType === "list") more.push(listToken(spelt.length));
    for (const token of spelt) more.push(token);
    return place;
  });
  const extended = <Column extends Int32Array | Uint8Array>(
    column: Column,
    used: number,
    at: (i: number) => number,
  ) => {
    const longer = new (column.constructor as new (length: number) => Column)(used + reads.length);
    longer.set(column.subarray(0, used));
    for (let i = 0; i < reads.length; i++) longer[used + i] = at(i);
    return longer;
  };
  const tape = withRoom(history.tape, tokens, tokens + more.length);
  tape.set(more, tokens);
  const length = history.length + 2 * reads.length;
  const type = new Uint8Array(length);
  const values = new Values(
    historyWith(history, { length, type, tape, fieldsAt: new Int32Array(length + 1).fill(tokens) }),
  );
  const key = extended(txns.key, steps, (i) => reads[i]!.key);
  const owner = extended(txns.owner, steps, (i) => count + i);
  const role = extended(txns.role, steps, () => READ);
  return transactionsWith(txns, {
    history: values.history,
    values,
    count: count + reads.length,
    operations: operationsWith(operations, {
      count: count + reads.length,
      call: extended(operations.call, count, (i) => history.length + i),
      completion: extended(operations.completion, count, (i) => history.length + reads.length + i),
      outcome: extended(operations.outcome, count, () => OK),
    }),
    firstStep: extended(txns.firstStep, count + 1, (i) => steps + i + 1),
    owner,
    key,
    valueAt: extended(txns.valueAt, steps, (i) => places[i]!),
    token: extended(txns.token, steps, (i) => tape[places[i]!]!),
    role,
    ...indexSteps(key, owner, role, txns.keyAt.length),
  });
}

function listOfZero(): IntList {
  const list = new IntList();
  list.push(0);
  return list;
}
