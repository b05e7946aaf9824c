/**
 * The entry point of the processes that check and download runs. No call takes a path or loads a user's code.
 * A job may be moved here between any two of its calls, so each call has all that it takes to start the job afresh.
 */

import { createHash } from "node:crypto";
import { checkHistory, checkReading, type Reading, validateOptions } from "../../../checkers/check.ts";
import type { Report } from "../../../checkers/engine/report.ts";
import type { LiveCheck } from "../../../checkers/live.ts";
import type { CheckOptions } from "../../../checkers/options.ts";
import { FORMATS } from "../../../histories/formats/formats.ts";
import type { History } from "../../../histories/history.ts";
import { parseHistory } from "../../../histories/io/reader.ts";
import { addEvent, GAP } from "../../../histories/objects.ts";
import { checkReadingOn } from "../../../workers/check.ts";
import { answerParent, dieWithParent } from "../../../workers/child.ts";
import { Pool } from "../../../workers/pool.ts";
import { openForReading, type Tables } from "../../store/tables.ts";
import { type Body, expanded } from "./body.ts";
import type { StoredDrawing } from "./draw.ts";
import type { StoredExcerpt } from "./excerpt.ts";
import { type Extent, Feed } from "./feed.ts";
import type { StoredSplit } from "./shards.ts";
import type { HeldTimeline, StoredTimeline, TimelineAnswer } from "./timeline.ts";

interface StoredCheck {
  readonly extent: Extent;
  readonly options: CheckOptions;
}

interface Advance {
  /** How many of the run's events have been checked. */
  readonly checked: number;
  /** Whether the extent may hold more. */
  readonly more: boolean;
  readonly report?: Report;
  readonly needsRechecks: boolean;
}

export interface Finish {
  readonly report: Report | undefined;
  /** Of the download. */
  readonly hash: string;
}

interface Cursor {
  readonly feed: Feed;
  live?: Promise<LiveCheck | undefined>;
  /** The events that it has checked, or the parts that it has read. */
  done: number;
}

/** A turn ends after this long, so that runs share the process and a check that is no longer wanted stops. */
const TURN_MILLIS = 100;

const folder = process.argv[2]!;
const cursors = new Map<number, Cursor>();
const timelines = new Map<number, HeldTimeline>();
const loadLive = () => import("../../../checkers/live.ts");
let tables: Tables | undefined;

const api = {
  async checkBody({ body, options }: { body: Body; options: CheckOptions }): Promise<Report> {
    await validateOptions(options);
    return checkHistory(parseHistory(await FORMATS[body.format].load(), expanded(body)), options);
  },

  checkStored({ extent, options }: StoredCheck): Promise<Report> {
    const pool = new Pool();
    const read: Reading = async (take) => (await newFeed().read(extent, take)).snapshot();
    return checkReadingOn(pool, read, { options }).finally(() => pool.close());
  },

  /** Checks a run that goes on. It gives a report only if no later event could take that back. */
  async recheck({ extent, options }: StoredCheck): Promise<{ checked: number; proof?: Report }> {
    const report = await checkReading(async (take) => {
      const out = await newFeed().read(extent, take);
      addEvent(out, GAP, 0);
      return out.snapshot();
    }, options);
    const checked = report.coverage.events - 1;
    if (report.verdict !== "invalid" || !(await loadLive()).provesInvalid(report)) return { checked };
    // A warning that repeats the doubt speaks of this part alone, as of the gap that stands for the rest of the run.
    const warnings = report.warnings.filter((text) => !report.doubt?.includes(text));
    return { checked, proof: { ...report, warnings, coverage: { ...report.coverage, events: checked } } };
  },

  /** Takes a live check one turn towards the end of the extent. It gives nothing if the model has no such check. */
  async advance({ id, extent, options }: StoredCheck & { id: number }): Promise<Advance | undefined> {
    const cursor = cursorOf(id);
    cursor.live ??= loadLive().then(({ startLiveCheck }) => startLiveCheck(options));
    const live = await cursor.live;
    if (!live) return undefined;
    for (const deadline = performance.now() + TURN_MILLIS; ; ) {
      const events = cursor.feed.nextEvents(extent);
      const report = events?.length ? live.push(events) : undefined;
      cursor.done += events?.length ?? 0;
      if (events && !report && performance.now() < deadline) continue;
      return { checked: cursor.done, more: Boolean(events), report, needsRechecks: live.needsRechecks };
    }
  },

  /** Ends a live check that has reached the end of its run. It gives no report if the run must be read again. */
  async finish({ id, checked }: { id: number; checked: number }): Promise<Finish | undefined> {
    const cursor = cursors.get(id);
    if (cursor?.done !== checked) return undefined;
    return { report: (await cursor.live)?.finish(), hash: cursor.feed.hash() };
  },

  draw: async ({ extent, report }: StoredDrawing) =>
    (await import("./draw.ts")).drawRun(await wholeOf(extent), report, extent.run),

  async timeline(asked: StoredTimeline): Promise<TimelineAnswer> {
    const { timelineFor, answerFrom } = await import("./timeline.ts");
    const held = await timelineFor(asked, timelines.get(asked.id), () => wholeOf(asked.extent));
    timelines.set(asked.id, held);
    return answerFrom(held, asked.question);
  },

  shrunk: async (asked: Omit<StoredExcerpt, "ops">) =>
    (await import("./excerpt.ts")).shrunkLines(await newFeed().read(asked.extent), asked),

  excerpt: async (asked: StoredExcerpt) =>
    (await import("./excerpt.ts")).excerptOf(await newFeed().read(asked.extent), asked),

  split: async (asked: StoredSplit) => (await import("./shards.ts")).splitRun(asked, () => wholeOf(asked.extent)),

  join: async ({ results, ...asked }: StoredSplit & { results: readonly unknown[] }) =>
    (await import("./shards.ts")).joinRun(asked, () => wholeOf(asked.extent), results),

  /** The parts of a download are asked for in order, from 0. */
  lines({ id, extent, part }: { id: number; extent: Extent; part: number }): Uint8Array | undefined {
    const cursor = cursorOf(id);
    while (cursor.done++ < part) cursor.feed.nextLines(extent);
    return cursor.feed.nextLines(extent);
  },

  hash(extent: Extent): string {
    const feed = newFeed();
    const hash = createHash("sha256");
    for (let lines = feed.nextLines(extent); lines; lines = feed.nextLines(extent)) {
      hash.update(lines);
    }
    return `sha256:${hash.digest("hex")}`;
  },

  close(id: number): void {
    cursors.delete(id);
    timelines.delete(id);
  },
};

export type CheckApi = typeof api;

function newFeed(): Feed {
  tables ??= openForReading(folder);
  return new Feed(tables);
}

async function wholeOf(extent: Extent): Promise<History> {
  return (await newFeed().read(extent)).snapshot();
}

function cursorOf(id: number): Cursor {
  if (!cursors.has(id)) cursors.set(id, { feed: newFeed(), done: 0 });
  return cursors.get(id)!;
}

// A terminal signals its whole group, but the server decides when its work ends.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
dieWithParent();
answerParent(api);
