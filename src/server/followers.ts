/** Processes that keep their place in runs. They start on first use, and again after a crash. */

import type { CheckOptions } from "../../checkers/options.ts";
import { type Child, MIN_EVENTS_WORTH_A_RESTART } from "./child.ts";
import type { Advance } from "./work/check-process.ts";
import type { Extent } from "./work/feed.ts";

interface Follower {
  readonly child: Child;
  cursors: number;
  /** The most events that one of its live checks has had. */
  mostChecked: number;
}

/** A place in one run, in one process. */
export interface Cursor {
  lines(extent: Extent): Promise<Uint8Array | undefined>;
  hash(extent: Extent): Promise<string>;
  /** Only the first call needs the options. */
  advance(extent: Extent, options: CheckOptions | undefined): Promise<Advance>;
  /** Whether its process has died in another run's check. */
  isBystander(): boolean;
  close(): void;
}

export class Followers {
  private readonly start: () => Child;
  private readonly most: number;
  private followers: Follower[] = [];
  private lastId = 0;
  private closed = false;

  constructor(start: () => Child, most: number) {
    this.start = start;
    this.most = most;
  }

  open(): Cursor {
    const follower = this.leastBusy();
    const { child } = follower;
    const id = ++this.lastId;
    follower.cursors++;
    return {
      lines: (extent) => child.call("lines", { id, extent }),
      hash: (extent) => child.call("hash", extent),
      async advance(extent, options) {
        const advance = await child.call("advance", { id, extent, options });
        follower.mostChecked = Math.max(follower.mostChecked, advance.checked);
        return advance;
      },
      isBystander: () => !child.alive && child.lastCursor !== 0 && child.lastCursor !== id,
      close: () => {
        if (--follower.cursors === 0 && follower.mostChecked >= MIN_EVENTS_WORTH_A_RESTART) {
          this.followers = this.followers.filter((other) => other !== follower);
          void child.kill();
        } else child.call("close", id).catch(() => {});
      },
    };
  }

  /** Starts a process now if there is none, so that its first call does not wait for that. */
  warm(): void {
    if (this.followers.length === 0) this.leastBusy();
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all(this.followers.map(({ child }) => child.kill()));
  }

  /** Starts a process unless one is idle or there is no room for another. */
  private leastBusy(): Follower {
    if (this.closed) throw new Error("the service is stopping");
    this.followers = this.followers.filter(({ child }) => child.alive).sort((a, b) => a.cursors - b.cursors);
    const [first] = this.followers;
    if (first && (first.cursors === 0 || this.followers.length >= this.most)) return first;
    const follower = { child: this.start(), cursors: 0, mostChecked: 0 };
    this.followers.push(follower);
    return follower;
  }
}
