/**
 * Runs the transactions whose writes nobody reads, as soon as they can run. Such a one holds up no other, so if there is
 * a serial schedule at all, there is one that runs it now. Left for later, it might be caught behind a version.
 */

import { OK } from "../../../../histories/history.ts";
import type { Operations } from "../../../../histories/operations.ts";
import { IntList } from "../../../graph/int-list.ts";
import { NONE, type Schedule } from "./schedule.ts";

export class Harmless {
  private readonly schedule: Schedule;
  private readonly operations: Operations;
  /** Those to try next. */
  private readonly ready = new IntList();
  /** By transaction, those that wait for it, as a linked list. Each is kept plus one, so that 0 ends it. */
  private readonly lastWaiter: Int32Array;
  private readonly earlierWaiter: Int32Array;
  /** By transaction, whether it is ready or waits. */
  private readonly isListed: Uint8Array;
  /** The first transaction that may not have been listed. */
  private invoked = 0;

  constructor(schedule: Schedule, operations: Operations) {
    this.schedule = schedule;
    this.operations = operations;
    this.lastWaiter = new Int32Array(operations.count);
    this.earlierWaiter = new Int32Array(operations.count);
    this.isListed = new Uint8Array(operations.count);
  }

  /** Runs those that were invoked before this event and need not wait. */
  runBefore(now: number): void {
    const { schedule, ready, isListed, lastWaiter } = this;
    const { count, call } = this.operations;
    for (; this.invoked < count && call[this.invoked]! < now; this.invoked++, schedule.steps++) this.list(this.invoked);
    while (ready.length > 0) {
      const txn = ready.items[--ready.length]!;
      const isDue = schedule.placeOf[txn] === 0 && call[txn]! < now;
      const awaited = isDue ? schedule.awaitedBy(txn) : NONE;
      if (awaited !== NONE) {
        this.earlierWaiter[txn] = lastWaiter[awaited]!;
        lastWaiter[awaited] = txn + 1;
        continue;
      }
      isListed[txn] = 0;
      if (isDue) this.run(txn);
      // Moves were taken back to before its invocation, so it is listed again when that comes.
      else if (call[txn]! >= now) this.invoked = Math.min(this.invoked, txn);
    }
  }

  /** Runs any transaction, and wakes those that waited for it. */
  run(txn: number): void {
    this.schedule.make(txn);
    for (let link = this.lastWaiter[txn]!; link !== 0; link = this.earlierWaiter[link - 1]!) this.ready.push(link - 1);
    this.lastWaiter[txn] = 0;
  }

  /** If the transaction is harmless, the next `runBefore` tries it. */
  list(txn: number): void {
    if (this.schedule.isRead[txn]! | this.isListed[txn]! || this.operations.outcome[txn] !== OK) return;
    this.isListed[txn] = 1;
    this.ready.push(txn);
  }
}
