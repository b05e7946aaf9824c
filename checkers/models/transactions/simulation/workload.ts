/** Transactions of reads and writes, for list-append and rw-register. By default no value is written twice to one key. */

import type { Value } from "../../../../histories/history.ts";
import type { Call, Dice, Workload, WorkloadSettings } from "../../../simulation/workload.ts";
import { keyChooser } from "../../../simulation/workload.ts";

export type WriteName = "append" | "w";
/** A scan has its predicate in place of a key. */
export type TransactionStep = readonly [f: "r" | WriteName | "insert" | "delete" | "rp", key: Value, value: Value];

export type Predicate = readonly ["key-range" | "mod", number, number] | readonly ["=", number];

export function isReading([f]: TransactionStep): boolean {
  return f === "r" || f === "rp";
}

export interface TransactionCall extends Call {
  readonly value: readonly TransactionStep[];
}

const MAX_RANGE = 20;

export function transactionWorkload(
  random: Dice,
  write: WriteName,
  settings: WorkloadSettings,
  onRetire: (key: number) => void = () => {},
): Workload<TransactionCall> {
  const { keys, minLength, maxLength, reads, writesPerKey } = settings;
  const chooseSlot = keyChooser(random, settings);
  const keyIn = Float64Array.from({ length: keys }, (_, slot) => slot);
  const writesTo = new Float64Array(keys);
  let freshKey = keys;

  const { values, scans = 0, deletes = 0 } = settings;
  const hasRow = new Uint8Array(keys);

  /** A range reaches the keys that are about to be fresh. A scan by value covers all keys, so it is for those that stay. */
  function predicate(slot: number): Predicate {
    if (writesPerKey > 0 || random.chance(0.5))
      return ["key-range", keyIn[slot]!, keyIn[slot]! + random.between(1, Math.min(2 * keys, MAX_RANGE))];
    return values > 0 && random.chance(0.5) ? ["=", random.between(1, values)] : ["mod", 3, random.below(3)];
  }

  function step(): TransactionStep {
    const slot = chooseSlot();
    if (random.chance(reads))
      return scans > 0 && random.chance(scans) ? ["rp", predicate(slot), null] : ["r", keyIn[slot]!, null];
    if (writesPerKey > 0 && writesTo[slot] === writesPerKey) {
      onRetire(keyIn[slot]!);
      keyIn[slot] = freshKey++;
      writesTo[slot] = 0;
      hasRow[slot] = 0;
    }
    const ordinal = ++writesTo[slot]!;
    const isNew = scans + deletes > 0 && !hasRow[slot];
    hasRow[slot] = Number(deletes === 0 || !random.chance(deletes));
    if (!hasRow[slot]) return ["delete", keyIn[slot]!, null];
    return [isNew ? "insert" : write, keyIn[slot]!, values > 0 ? random.between(1, values) : ordinal];
  }

  return {
    next() {
      const value: TransactionStep[] = [];
      for (let left = random.between(minLength, maxLength); left > 0; left--) value.push(step());
      return { f: "txn", value };
    },
    *readBack() {
      for (let key = freshKey - 1; key >= 0; key--) yield { f: "txn", value: [["r", key, null]] };
    },
  };
}
