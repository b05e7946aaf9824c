/** Finds cycles of polls. One needs a transaction that was polled while open, so only the ways from open ones are kept. */

import { OPEN, type Senders } from "./tables.ts";

/** The sender `to` polled the message, which `from` had sent. */
export interface Link {
  readonly from: number;
  readonly to: number;
  readonly message: number;
}

/** One link, or two ways end to end. A sender that stays open leads to ever longer ones, so they share their parts. */
export type Way = Link | readonly [Way, Way];

export function linksOf(way: Way): Link[] {
  const links: Link[] = [];
  const parts = [way];
  for (let part = parts.pop(); part; part = parts.pop()) {
    if ("message" in part) links.push(part);
    else parts.push(part[1], part[0]);
  }
  return links;
}

const MIN_PRUNED = 1024;

export class Dependencies {
  /** By sender, those that it depends on through polls and that were still open, each with the way from there. */
  private readonly awaited = new Map<number, Map<number, Way>>();
  private readonly senders: Senders;
  private pruneAt = MIN_PRUNED;

  constructor(senders: Senders) {
    this.senders = senders;
  }

  /** Gives the cycle that the poll closes, if any. */
  add(from: number, poller: number, message: number): Way | undefined {
    const { awaited } = this;
    const { state, mayPoll } = this.senders;
    if (state[from] === OPEN ? !mayPoll[from] : !awaited.has(from)) return undefined;
    const due: [number, Way][] = [[from, { from, to: poller, message }]];
    const seen = new Set<number>();
    let cycle: Way | undefined;
    for (const [source, way] of due) {
      if (seen.has(source)) continue;
      seen.add(source);
      if (source === poller) cycle = way;
      else if (state[source] === OPEN) {
        if (!awaited.has(poller)) awaited.set(poller, new Map());
        if (!awaited.get(poller)!.has(source)) awaited.get(poller)!.set(source, way);
      } else for (const [earlier, before] of awaited.get(source) ?? []) due.push([earlier, [before, way]]);
    }
    return cycle;
  }

  /** Forgets the senders that no longer depend on an open one, if it is time to. Call it between operations. */
  prune(): void {
    const { awaited } = this;
    if (awaited.size < this.pruneAt) return;
    const kept = new Set<number>();
    // A sender depends only on those that ended after it, so the latest go first.
    for (const [sender, sources] of [...awaited].reverse()) {
      if ([...sources.keys()].some((source) => this.senders.state[source] === OPEN || kept.has(source)))
        kept.add(sender);
      else awaited.delete(sender);
    }
    this.pruneAt = MIN_PRUNED + 2 * awaited.size;
  }
}
