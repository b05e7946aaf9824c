/** The operations whose outcome is unknown. They never close, so the search counts them apart from the open ones. */

import type { Call } from "../spec/spec.ts";

/** Operations that a model cannot tell apart. Which of them took effect does not matter, so the earliest go first. */
export interface Group<Op> {
  readonly id: number;
  readonly identity: string | number | undefined;
  readonly members: Call<Op>[];
}

/** The groups that a path has drawn on, latest first. Paths share their common past. */
export interface Spent {
  readonly group: number;
  /** The completion before which it was drawn on. */
  readonly at: number;
  readonly size: number;
  /** How many were drawn from each of `TALLIES` classes of groups, as the hexadecimal digits of a sum that wraps. */
  readonly tally: number;
  readonly earlier: Spent | undefined;
}

const TALLIES = 7;
const TALLY_MASK = 16 ** TALLIES - 1;

/** In place of a group, for an operation whose outcome is known. */
export const CERTAIN = -1;
export const NOTHING_SPENT: Spent = { group: CERTAIN, at: -1, size: 0, tally: 0, earlier: undefined };

export function spend(earlier: Spent, group: number, at: number): Spent {
  const tally = (earlier.tally + (1 << (4 * (group % TALLIES)))) & TALLY_MASK;
  return { group, at, size: earlier.size + 1, tally, earlier };
}

export class Uncertain<Op> {
  readonly groups: Group<Op>[] = [];
  /** In the order in which they began. */
  readonly added: { readonly call: Call<Op>; readonly group: number }[] = [];
  private readonly byIdentity = new Map<string | number, Group<Op>>();
  /** By group, how many `counted` has spent. Moving it to a nearby path costs only their difference. */
  private readonly counts: number[] = [];
  private counted = NOTHING_SPENT;
  /** By group; all zero between calls of `isWithin`. */
  private readonly balance: number[] = [];

  get size(): number {
    return this.added.length;
  }

  add(call: Call<Op>, identity: string | number | undefined): void {
    let group = identity === undefined ? undefined : this.byIdentity.get(identity);
    if (!group) {
      group = { id: this.groups.length, identity, members: [] };
      this.counts[group.id] = 0;
      this.balance[group.id] = 0;
      this.groups.push(group);
      if (identity !== undefined) this.byIdentity.set(identity, group);
    }
    group.members.push(call);
    this.added.push({ call, group: group.id });
  }

  /** Forgets all but the first `size` operations. `kept` is a path that spent none of the others. */
  truncate(size: number, kept: Spent): void {
    this.count(kept);
    while (this.added.length > size) {
      const group = this.groups[this.added.pop()!.group]!;
      group.members.pop();
      if (group.members.length > 0) continue;
      this.groups.pop();
      if (group.identity !== undefined) this.byIdentity.delete(group.identity);
    }
  }

  /** The member that a path would use next, if it has one left that began before the event. */
  next(group: Group<Op>, spent: Spent, before: number): Call<Op> | undefined {
    if (spent !== this.counted) this.count(spent);
    const call = group.members[this.counts[group.id]!];
    return call && call.start < before ? call : undefined;
  }

  /** Whether `b` has spent all that `a` has. */
  isWithin(a: Spent, b: Spent): boolean {
    if (a === b) return true;
    const { balance } = this;
    const shared = shift(balance, a, b);
    let within = true;
    for (let link = a; link !== shared; link = link.earlier!) within &&= balance[link.group]! >= 0;
    shift(balance, b, a);
    return within;
  }

  private count(spent: Spent): void {
    shift(this.counts, this.counted, spent);
    this.counted = spent;
  }
}

/**
 * False only if `a` has spent something that `b` has not, and it tells that without a walk. Otherwise `b` is `a` and
 * some more, each of which raised the sum of the tally's digits by at most one.
 */
export function mayBeWithin(a: Spent, b: Spent): boolean {
  const digits = (b.tally - a.tally) & TALLY_MASK;
  const sum = Math.imul((digits & 0x0f0f0f0f) + ((digits >> 4) & 0x0f0f0f0f), 0x01010101) >>> 24;
  return sum <= b.size - a.size;
}

/** Takes `from` out of the counts and puts `to` in. It returns the past that they share. */
function shift(counts: number[], from: Spent, to: Spent): Spent {
  let [a, b] = [from, to];
  while (a !== b) {
    if (a.size >= b.size) {
      counts[a.group]!--;
      a = a.earlier!;
    } else {
      counts[b.group]!++;
      b = b.earlier!;
    }
  }
  return a;
}
