/**
 * Finds cycles of polls. One needs a transaction that was polled while open, so only the polls that lead on from open
 * ones are kept. They are followed when such a transaction ends, so one that hangs costs no search.
 */

import { addTo } from "../../../graph/groups.ts";
import { NONE, OPEN, type Senders } from "./tables.ts";

/** The sender `to` polled the message, which `from` had sent. */
export interface Link {
  readonly from: number;
  readonly to: number;
  readonly message: number;
}

const MIN_PRUNED = 1024;

export class Dependencies {
  /** By sender, the polls of its messages. It has every sender that an open one leads to. */
  private readonly links = new Map<number, Link[]>();
  private readonly senders: Senders;
  private pruneAt = MIN_PRUNED;
  /** The poller that was last followed. By each sender that it leads to, the last link of a shortest way there. */
  private origin = NONE;
  private reached = new Map<number, Link>();

  constructor(senders: Senders) {
    this.senders = senders;
  }

  /** If the poll closes a cycle, gives what lists that, from the poller on. */
  add(from: number, poller: number, message: number): (() => Link[]) | undefined {
    const { links } = this;
    const { state, mayPoll } = this.senders;
    const isOpen = state[from] === OPEN;
    if (isOpen ? !mayPoll[from] : !links.has(from)) return undefined;
    const link = { from, to: poller, message };
    if (links.get(from)?.at(-1)?.to !== poller) addTo(links, from, link);
    if (!links.has(poller)) links.set(poller, []);
    if (isOpen || links.get(poller)!.length === 0) return undefined;
    if (this.origin !== poller) [this.origin, this.reached] = [poller, this.follow([poller])];
    const { reached } = this;
    if (!reached.has(from)) return undefined;
    return () => {
      const cycle = [link];
      while (cycle.at(-1)!.from !== poller) cycle.push(reached.get(cycle.at(-1)!.from)!);
      return cycle.reverse();
    };
  }

  /** Forgets the senders that no open one leads to, if it is time to. Call it between operations. */
  prune(): void {
    const { links } = this;
    if (links.size < this.pruneAt) return;
    const isOpen = (sender: number): boolean => this.senders.state[sender] === OPEN;
    const kept = this.follow([...links.keys()].filter(isOpen));
    for (const sender of links.keys()) if (!isOpen(sender) && !kept.has(sender)) links.delete(sender);
    this.pruneAt = MIN_PRUNED + 2 * links.size;
  }

  private follow(due: number[]): Map<number, Link> {
    const reached = new Map<number, Link>();
    for (const sender of due) {
      for (const link of this.links.get(sender)!) {
        if (reached.has(link.to)) continue;
        reached.set(link.to, link);
        due.push(link.to);
      }
    }
    return reached;
  }
}
