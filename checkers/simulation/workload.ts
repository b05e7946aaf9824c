/** A workload says what clients ask. It knows nothing of the store that answers, which may be a real one. */

import type { Value } from "../../histories/history.ts";
import { countWhile } from "../graph/sorted.ts";

/** The fields of an invocation. As an interface, it would not fit the recorder's `Operation`. */
export type Call = {
  readonly f: string;
  readonly key?: Value;
  readonly value: Value;
};

export interface Workload<C extends Call = Call> {
  next(): C;
  /** A read of each key that has been used. */
  readBack(): Iterable<C>;
}

export interface WorkloadSettings {
  /** How many keys are in use at one time. */
  readonly keys: number;
  readonly distribution: Distribution;
  /** The share of operations, or of the steps of transactions, that read. */
  readonly reads: number;
  /** The fewest steps in a transaction. */
  readonly minLength: number;
  readonly maxLength: number;
  /** After this many writes a fresh key takes over. With 0, keys stay for good. */
  readonly writesPerKey: number;
  /** How many different values a register is given. With 0, every value is new. */
  readonly values: number;
  /** In register transactions, the share of reads that are scans, and of writes that are deletes. */
  readonly scans?: number;
  readonly deletes?: number;
}

/** A workload or a store draws only on the seeded generator that it is given. */
export interface Dice {
  /** From 0 up to, but not including, 1. */
  fraction(): number;
  below(bound: number): number;
  /** Both ends are possible. */
  between(least: number, most: number): number;
  chance(probability: number): boolean;
  pick<T>(items: readonly T[]): T;
}

export const DISTRIBUTIONS = ["uniform", "zipf", "hotspot"] as const;
export type Distribution = (typeof DISTRIBUTIONS)[number];

const HOT_KEY_SHARE = 0.2;
const HOT_TRAFFIC_SHARE = 0.8;

/** Draws numbers from 0 up to `keys`. Where the distribution is skewed, the low ones are the popular ones. */
export function keyChooser(random: Dice, { keys, distribution }: WorkloadSettings): () => number {
  if (distribution === "zipf") return zipfChooser(random, keys);
  if (distribution === "uniform" || keys === 1) return () => random.below(keys);
  const hot = Math.ceil(keys * HOT_KEY_SHARE);
  return () => (random.chance(HOT_TRAFFIC_SHARE) ? random.below(hot) : random.between(hot, keys - 1));
}

/** The key of rank n has the weight 1/n. */
function zipfChooser(random: Dice, keys: number): () => number {
  const weightUpTo = new Float64Array(keys);
  let total = 0;
  for (let key = 0; key < keys; key++) {
    total += 1 / (key + 1);
    weightUpTo[key] = total;
  }
  return () => {
    const target = random.fraction() * total;
    return Math.min(
      keys - 1,
      countWhile(weightUpTo, (weight) => weight <= target),
    );
  };
}
