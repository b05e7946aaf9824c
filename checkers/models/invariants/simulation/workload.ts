/** Jepsen's set, counter and bank workloads. Each ends with a read. */

import type { Call, Dice, Workload, WorkloadSettings } from "../../../simulation/workload.ts";

const READ = { f: "read", value: null } as const;

export type AddCall = typeof READ | { readonly f: "add"; readonly value: number };
export type BankCall =
  | typeof READ
  | { readonly f: "transfer"; readonly value: { readonly from: number; readonly to: number; readonly amount: number } };

/** What each account of a bank holds at first. */
export const OPENING_BALANCE = 10;
const MAX_AMOUNT = 5;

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

function withReads<C extends Call>(random: Dice, reads: number, update: () => C): Workload<C | typeof READ> {
  return { next: () => (random.chance(reads) ? READ : update()), readBack: () => [READ] };
}
