/** Transactions of reads and writes, for list-append and rw-register. No value is written twice to one key. */

import type { Value } from "../../../../histories/history.ts";
import type { Random } from "../../../../src/simulator/random.ts";
import { type KeySettings, keyChooser } from "../../../simulation/keys.ts";
import type { Call, Workload } from "../../../simulation/workload.ts";

export type WriteName = "append" | "w";
export type Step = readonly [f: "r" | WriteName, key: number, value: Value];

export interface TransactionCall extends Call {
  readonly value: readonly Step[];
}

export interface TransactionSettings extends KeySettings {
  readonly minLength: number;
  readonly maxLength: number;
  /** The share of steps that read. */
  readonly reads: number;
  /** After this many writes a fresh key takes over, which keeps lists short. With 0, keys stay for good. */
  readonly writesPerKey: number;
}

/** `onRetire` hears of a key that no call after the one being made will name. */
export function transactionWorkload(
  random: Random,
  write: WriteName,
  settings: TransactionSettings,
  onRetire: (key: number) => void = () => {},
): Workload<TransactionCall> {
  const { keys, minLength, maxLength, reads, writesPerKey } = settings;
  const chooseSlot = keyChooser(random, settings);
  const keyIn = Float64Array.from({ length: keys }, (_, slot) => slot);
  const writesTo = new Float64Array(keys);
  let freshKey = keys;

  function step(): Step {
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
      const value: Step[] = [];
      for (let left = random.between(minLength, maxLength); left > 0; left--) value.push(step());
      return { f: "txn", value };
    },
  };
}
