/**
 * The coverage of a history whose reads cannot all be traced. A write counts as read back when a read of its key shows
 * another value than the read that ended before it did. That takes the same few numbers a key however a run is cut.
 */

import { withRoom } from "../../../../histories/columns.ts";
import { fingerprintAt } from "../../../../histories/fingerprints.ts";
import { NULL } from "../../../../histories/tokens.ts";
import { groupBy } from "../../../graph/groups.ts";
import { READ, type Transactions } from "./transactions.ts";

export interface Counts {
  readonly reads: number;
  readonly writes: number;
  readonly writesRead: number;
  readonly scans?: number;
}

export class Changes {
  private reads = 0;
  private scans = 0;
  /** By key. The value last read is kept less the fingerprint of null, so that it starts as 0. */
  private lastRead = new Float64Array(0);
  private changes = new Int32Array(0);
  private writes = new Int32Array(0);

  /** Takes transactions in the order that they ended. `numbers` are those of their keys in the run. */
  add(txns: Transactions, ended: ArrayLike<number>, numbers: Int32Array, keyCount: number): void {
    const { firstStep, key, role, values, valueAt } = txns;
    this.lastRead = withRoom(this.lastRead, this.lastRead.length, keyCount);
    this.changes = withRoom(this.changes, this.changes.length, keyCount);
    this.writes = withRoom(this.writes, this.writes.length, keyCount);
    const { lastRead, changes, writes } = this;
    const scans = new Int32Array(txns.count);
    for (const { txn } of txns.scans) scans[txn]!++;
    for (let i = 0; i < ended.length; i++) {
      const txn = ended[i]!;
      this.scans += scans[txn]!;
      for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
        const number = numbers[key[step]!]!;
        if (role[step] !== READ) {
          writes[number]!++;
          continue;
        }
        const value = fingerprintAt(values, valueAt[step]!) - NULL;
        if (value !== lastRead[number]) changes[number]!++;
        lastRead[number] = value;
        this.reads++;
      }
    }
  }

  get counts(): Counts {
    const { reads, scans, writes, changes } = this;
    return {
      reads,
      writes: writes.reduce((sum, count) => sum + count, 0),
      writesRead: writes.reduce((sum, count, key) => sum + Math.min(count, changes[key] ?? 0), 0),
      ...(scans > 0 && { scans }),
    };
  }
}

export function countChanges(txns: Transactions): Counts {
  const { length } = txns.history;
  const ends = txns.operations.completion.subarray(0, txns.count).map((end) => (end < 0 ? length : end));
  const changes = new Changes();
  const numbers = txns.keyAt.map((_, key) => key);
  changes.add(txns, groupBy(ends, length + 1).members, numbers, numbers.length);
  return changes.counts;
}
