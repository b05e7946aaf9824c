/** The entry point of the threads that keep their place in a run: live checks, downloads and hashes. */

import { createHash } from "node:crypto";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { type LiveCheck, startLiveCheck } from "../../../checkers/live/live.ts";
import type { CheckOptions } from "../../../checkers/options.ts";
import type { Report } from "../../../checkers/report.ts";
import { answerCalls, moving } from "../../../workers/calls.ts";
import { type Extent, Feed } from "./feed.ts";

export interface Advance {
  /** How many of the run's events have been checked. */
  readonly checked: number;
  /** Whether the extent holds more. */
  readonly more: boolean;
  readonly report?: Report;
  readonly needsRechecks: boolean;
}

interface Cursor {
  readonly feed: Feed;
  live?: Promise<LiveCheck | undefined>;
  checked: number;
}

/** A turn ends after this long, so that progress shows and a check that is no longer wanted stops. */
const TURN_MILLIS = 100;

/** Holds the cursor whose check is running, so that a crash can be laid at the right run's door. */
const running = workerData as Int32Array;
const cursors = new Map<number, Cursor>();

const api = {
  open({ id, port }: { id: number; port: MessagePort }): void {
    cursors.set(id, { feed: new Feed(port), checked: 0 });
  },
  close(id: number): void {
    cursors.get(id)?.feed.close();
    cursors.delete(id);
  },
  async lines({ id, extent }: { id: number; extent: Extent }): Promise<Uint8Array | undefined> {
    const lines = await cursors.get(id)!.feed.nextLines(extent);
    return lines && moving(lines, lines);
  },
  async hash({ id, extent }: { id: number; extent: Extent }): Promise<string> {
    const { feed } = cursors.get(id)!;
    const hash = createHash("sha256");
    for (let lines = await feed.nextLines(extent); lines; lines = await feed.nextLines(extent)) hash.update(lines);
    return `sha256:${hash.digest("hex")}`;
  },
  async advance({ id, extent, options }: { id: number; extent: Extent; options?: CheckOptions }): Promise<Advance> {
    const cursor = cursors.get(id)!;
    cursor.live ??= startLiveCheck(options!);
    const live = await cursor.live;
    if (!live) return { checked: 0, more: false, needsRechecks: true };
    for (const deadline = performance.now() + TURN_MILLIS; ; ) {
      const events = await cursor.feed.nextEvents(extent);
      Atomics.store(running, 0, id);
      let report: Report | undefined;
      try {
        if (events?.length) report = live.push(events);
      } finally {
        Atomics.store(running, 0, 0);
      }
      cursor.checked += events?.length ?? 0;
      if (events && !report && performance.now() < deadline) continue;
      return { checked: cursor.checked, more: Boolean(events), report, needsRechecks: live.needsRechecks };
    }
  },
};

export type FollowApi = typeof api;

answerCalls(parentPort!, api);
