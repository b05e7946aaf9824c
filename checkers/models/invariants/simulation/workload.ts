/** Jepsen's set, counter and bank workloads. Each ends with a read. */

import type { Call, Dice, Workload, WorkloadSettings } from "../../../simulation/workload.ts";

const READ = { f: "read", value: null } as const;

export type AddCall = typeof READ | { readonly f: "add"; readonly value: number };
export type SequentialCall = { readonly f: "read" | "write"; readonly value: number };
export type BankCall =
  | typeof READ
  | { readonly f: "transfer"; readonly value: { readonly from: number; readonly to: number; readonly amount: number } };

/** What each account of a bank holds at first. */
export const OPENING_BALANCE = 10;
const MAX_AMOUNT = 5;
const RECENT_KEYS = 4;

/** Adds 0, 1, 2 and so on. */
export function setWorkload(random: Dice, { reads }: WorkloadSettings): Workload<AddCall> {
  let element = 0;
  return withReads<AddCall>(random, reads, () => ({ f: "add", value: element++ }));
}

export function counterWorkload(random: Dice, { reads }: WorkloadSettings): Workload<AddCall> {
  return withReads<AddCall>(random, reads, () => ({ f: "add", value: random.between(1, MAX_AMOUNT) }));
}

/** Moves money between two different accounts, of which there must be at least two. */
export function bankWorkload(random: Dice, { reads, keys: accounts }: WorkloadSettings): Workload<BankCall> {
  return withReads<BankCall>(random, reads, () => {
    const from = random.below(accounts);
    const to = (from + random.between(1, accounts - 1)) % accounts;
    return { f: "transfer", value: { from, to, amount: random.between(1, MAX_AMOUNT) } };
  });
}

/** Writes the keys 0, 1, 2 and so on, and reads one of the latest. */
export function sequentialWorkload(random: Dice, { reads }: WorkloadSettings): Workload<SequentialCall> {
  let keys = 0;
  const read = (key: number): SequentialCall => ({ f: "read", value: Math.max(0, key) });
  return {
    next: () => (random.chance(reads) ? read(keys - 1 - random.below(RECENT_KEYS)) : { f: "write", value: keys++ }),
    *readBack() {
      for (let key = keys - 1; key >= 0; key--) yield read(key);
    },
  };
}

function withReads<C extends Call>(random: Dice, reads: number, update: () => C): Workload<C | typeof READ> {
  return { next: () => (random.chance(reads) ? READ : update()), readBack: () => [READ] };
}
