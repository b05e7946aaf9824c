/**
 * Finds out whether a value is written twice to one key, windows apart. Most workloads count upwards, and then each key's
 * highest value is enough. For any other, the fingerprint of every write is kept.
 */

import { withRoom } from "../../../../histories/columns.ts";
import { chained } from "../../../../histories/fingerprints.ts";
import { Numbering } from "../../../graph/numbering.ts";
import { fingerprintOf, type Transactions, writesBefore } from "../check/transactions.ts";

export class Repeats {
  /** Two writes have one fingerprint. */
  isFound = false;
  /** A value did not rise after the fingerprints had been given up. */
  isInDoubt = false;
  private readonly trial: number;
  private written: Numbering | undefined = new Numbering();
  private haveAllRisen = true;
  /** By key, one more than its highest value. */
  private floor = new Int32Array(0);

  /** If the first `trial` writes all rise, the rest are expected to. */
  constructor(trial: number) {
    this.trial = trial;
  }

  /** Takes the writes of the transactions from `first` on. `numbers` are those of the keys in the run. */
  add(txns: Transactions, first: number, numbers: Int32Array, keys: number): void {
    if (this.isFound) return;
    this.floor = withRoom(this.floor, this.floor.length, keys);
    const { floor, written } = this;
    const { key, writes } = txns;
    for (let i = writesBefore(txns, first); i < writes.length; i++) {
      const number = numbers[key[writes[i]!]!]!;
      const value = fingerprintOf(txns, writes[i]!);
      if (value >= floor[number]! >>> 0) floor[number] = value + 1;
      else this.haveAllRisen = false;
      if (written && written.size > written.add(chained(number, value))) this.isFound = true;
    }
    this.isInDoubt = !written && !this.haveAllRisen;
    if (this.isFound || (written && this.haveAllRisen && written.size > this.trial)) this.written = undefined;
  }
}
