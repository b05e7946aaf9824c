/** Reads, writes and compare-and-sets of independent registers. */

import { type Dice, keyChooser, type Workload, type WorkloadSettings } from "../../../simulation/workload.ts";

export type RegisterCall = { readonly key: number } & (
  | { readonly f: "read"; readonly value: null }
  | { readonly f: "write"; readonly value: number }
  | { readonly f: "cas"; readonly value: readonly [expected: number, next: number] }
);

export function casRegisterWorkload(random: Dice, settings: WorkloadSettings): Workload<RegisterCall> {
  const { keys, reads, values } = settings;
  const chooseKey = keyChooser(random, settings);
  // With unique values a blind guess would never match, so a cas expects what was last sent to its key.
  const lastSent = new Float64Array(keys);
  let unique = 0;
  return {
    next() {
      const key = chooseKey();
      if (random.chance(reads)) return { f: "read", key, value: null };
      const expected = values > 0 ? random.below(values) : lastSent[key]!;
      const value = values > 0 ? random.below(values) : ++unique;
      lastSent[key] = value;
      return random.chance(0.5) ? { f: "write", key, value } : { f: "cas", key, value: [expected, value] };
    },
    readBack: () => Array.from({ length: keys }, (_, key) => ({ f: "read", value: null, key })),
  };
}
