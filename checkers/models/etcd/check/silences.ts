/** The long stretches of revisions in which a watch had no event. One matters only where a key that it watches changes. */

import { addTo } from "../../../graph/groups.ts";
import { countWhile } from "../../../graph/sorted.ts";
import type { WatchEvent, WatchOp } from "../spec/operation.ts";
import type { Call } from "./call.ts";

/** What a watch's response says of one revision. */
export interface Claim {
  readonly call: Call;
  /** The call's place among the calls. */
  readonly rank: number;
  readonly events: readonly WatchEvent[];
}

interface Silence {
  readonly claim: Claim;
  readonly from: number;
  readonly to: number;
  /** The highest `to` in its list, up to here. */
  reach: number;
}

export class Silences {
  private readonly byKey = new Map<string, Silence[]>();
  private readonly byPrefix = new Map<string, Silence[]>();
  private readonly prefixLengths = new Set<number>();

  get isEmpty(): boolean {
    return this.byKey.size + this.byPrefix.size === 0;
  }

  add(claim: Claim, from: number, to: number): void {
    const { key, isPrefix } = claim.call.op as WatchOp;
    addTo(isPrefix ? this.byPrefix : this.byKey, key, { claim, from, to, reach: to });
    if (isPrefix) this.prefixLengths.add(key.length);
  }

  /** It must come between the last `add` and the first `brokenBy`. */
  sort(): void {
    for (const list of [...this.byKey.values(), ...this.byPrefix.values()]) {
      list.sort((a, b) => a.from - b.from);
      for (let i = 1; i < list.length; i++) list[i]!.reach = Math.max(list[i]!.to, list[i - 1]!.reach);
    }
  }

  /** The claims that the key did not change at the revision. */
  brokenBy(key: string, revision: number): Claim[] {
    const lists = [this.byKey.get(key)];
    for (const length of this.prefixLengths) lists.push(this.byPrefix.get(key.slice(0, length)));
    const claims: Claim[] = [];
    for (const list of lists) {
      if (!list) continue;
      for (let i = countWhile(list, ({ from }) => from <= revision) - 1; i >= 0 && list[i]!.reach >= revision; i--) {
        if (list[i]!.to >= revision) claims.push(list[i]!.claim);
      }
    }
    return claims;
  }
}
