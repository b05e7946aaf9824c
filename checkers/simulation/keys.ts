/** How often each key is used. */

import type { Random } from "../../src/simulator/random.ts";

export const DISTRIBUTIONS = ["uniform", "zipf", "hotspot"] as const;
export type Distribution = (typeof DISTRIBUTIONS)[number];

export interface KeySettings {
  /** How many keys are in use at one time. */
  readonly keys: number;
  readonly distribution: Distribution;
}

const HOT_KEY_SHARE = 0.2;
const HOT_TRAFFIC_SHARE = 0.8;

/** Draws numbers from 0 up to `keys`. Where the distribution is skewed, the low ones are the popular ones. */
export function keyChooser(random: Random, { keys, distribution }: KeySettings): () => number {
  if (distribution === "zipf") return zipfChooser(random, keys);
  if (distribution === "uniform" || keys === 1) return () => random.below(keys);
  const hot = Math.ceil(keys * HOT_KEY_SHARE);
  return () => (random.chance(HOT_TRAFFIC_SHARE) ? random.below(hot) : random.between(hot, keys - 1));
}

/** The key of rank n has the weight 1/n. */
function zipfChooser(random: Random, keys: number): () => number {
  const weightUpTo = new Float64Array(keys);
  let total = 0;
  for (let key = 0; key < keys; key++) {
    total += 1 / (key + 1);
    weightUpTo[key] = total;
  }
  return () => {
    const target = random.fraction() * total;
    let low = 0;
    for (let high = keys - 1; low < high; ) {
      const middle = (low + high) >>> 1;
      if (weightUpTo[middle]! > target) high = middle;
      else low = middle + 1;
    }
    return low;
  };
}
