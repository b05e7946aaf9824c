/** Transactions of reads and writes, for list-append and rw-register. No value is written twice to one key. */

import type { Value } from "../../../../histories/history.ts";
import type { Call, Dice, Workload, WorkloadSettings } from "../../../simulation/workload.ts";
import { keyChooser } from "../../../simulation/workload.ts";

export type WriteName = "append" | "w";
export type TransactionStep = readonly [f: "r" | WriteName, key: number, value: Value];

export interface TransactionCall extends Call {
  readonly value: readonly TransactionStep[];
}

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

  function step(): TransactionStep {
    const slot = chooseSlot();
    if (random.chance(reads)) return ["r", keyIn[slot]!, null];
    if (writesPerKey > 0 && writesTo[slot] === writesPerKey) {
      onRetire(keyIn[slot]!);
      keyIn[slot] = freshKey++;
      writesTo[slot] = 0;
    }
    return [write, keyIn[slot]!, ++writesTo[slot]!];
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
