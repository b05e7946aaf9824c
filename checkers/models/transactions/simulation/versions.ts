/** The committed versions of keys, and the views of them that transactions are given. */

import type { Dice } from "../../../simulation/workload.ts";

/** What a key holds. A list is never changed in place, since histories keep the ones that were read. */
export type Content = null | number | readonly number[];

export interface Version {
  /** The number of the commit that made it. */
  readonly commit: number;
  readonly content: Content;
  /** What the key held after its writer's first write, if there was a second. */
  readonly intermediate?: Content;
}

/** How many commits a view may lag by. */
const MAX_LAG = 16;
const UNWRITTEN: Version = { commit: 0, content: null };

export class Row {
  /** The newest last. Enough are kept for the oldest view. */
  private readonly versions: Version[] = [UNWRITTEN];
  /** A write that is not yet committed, where others may see it. */
  dirty: Content | undefined;

  get latest(): Version {
    return this.versions.at(-1)!;
  }

  seenIn({ upTo, later }: View): Version {
    return this.versions.findLast(({ commit }) => commit <= upTo || later?.has(commit))!;
  }

  /** Whether one of the versions that it keeps has this content. */
  hasHeld(content: Content): boolean {
    return this.versions.some((version) => version.content === content);
  }

  install(version: Version): void {
    if (this.versions.push(version) > MAX_LAG + 1) this.versions.shift();
  }
}

/** Every commit up to one, and perhaps some later ones. It must be used before the next commit. */
export interface View {
  readonly upTo: number;
  readonly later?: ReadonlySet<number>;
}

export class CommitLog {
  /** Commits count from 1. */
  latest = 0;
  /** For each recent commit, the earlier ones that whoever sees it must see too. */
  private readonly needs: (readonly number[])[] = [];

  add(needs: readonly number[]): number {
    this.needs[++this.latest % MAX_LAG] = needs;
    return this.latest;
  }

  /** The store as it was a little while ago, but no earlier than the commit `floor`. */
  staleView(random: Dice, floor: number): View {
    return { upTo: Math.max(floor, this.latest - random.between(1, MAX_LAG)) };
  }

  /** As on a replica that hears of commits out of order: some recent ones, `own` among them, and all they need. */
  partialView(random: Dice, own: number): View {
    const { upTo } = this.staleView(random, 0);
    const later = new Set([own]);
    for (let commit = this.latest; commit > upTo; commit--) {
      if (!later.has(commit) && random.chance(0.5)) continue;
      later.add(commit);
      for (const needed of this.needs[commit % MAX_LAG]!) later.add(needed);
    }
    return { upTo, later };
  }
}
