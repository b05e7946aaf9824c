/** The entry point of the processes that check and download runs. No call takes a path or loads a user's code. */

import { createHash } from "node:crypto";
import { writeSync } from "node:fs";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { checkHistory, validateOptions } from "../../../checkers/check.ts";
import type { Report } from "../../../checkers/engine/report.ts";
import type { LiveCheck } from "../../../checkers/live.ts";
import type { CheckOptions } from "../../../checkers/options.ts";
import { FORMATS } from "../../../histories/formats/formats.ts";
import { addEvent, GAP } from "../../../histories/objects.ts";
import { parseHistory } from "../../../histories/reader.ts";
import { answerCalls } from "../../../workers/calls.ts";
import { openForReading, type Tables } from "../../store/tables.ts";
import { type Body, expanded } from "./body.ts";
import type { StoredDrawing } from "./draw.ts";
import type { StoredExcerpt } from "./excerpt.ts";
import { type Extent, Feed } from "./feed.ts";

export interface StoredCheck {
  readonly extent: Extent;
  readonly options: CheckOptions;
}

export interface Advance {
  /** How many of the run's events have been checked. */
  readonly checked: number;
  /** Whether the extent may hold more. */
  readonly more: boolean;
  readonly report?: Report;
  readonly needsRechecks: boolean;
}

interface Cursor {
  readonly feed: Feed;
  live?: Promise<LiveCheck | undefined>;
  checked: number;
}

/** A turn ends after this long, so that runs share the process and a check that is no longer wanted stops. */
const TURN_MILLIS = 100;

const [folder, server] = process.argv.slice(2) as [string, string];
const cursors = new Map<number, Cursor>();
const loadLive = () => import("../../../checkers/live.ts");
let tables: Tables | undefined;
let lastCursor = 0;

const api = {
  async checkBody({ body, options }: { body: Body; options: CheckOptions }): Promise<Report> {
    await validateOptions(options);
    return checkHistory(parseHistory(await FORMATS[body.format].load(), expanded(body)), options);
  },

  checkStored: ({ extent, options }: StoredCheck) => checkHistory(newFeed().readAll(extent).snapshot(), options),

  /** Checks a run that goes on. It gives a report only if no later event could take that back. */
  async recheck({ extent, options }: StoredCheck): Promise<{ checked: number; proof?: Report }> {
    const out = newFeed().readAll(extent);
    const checked = out.length;
    addEvent(out, GAP, checked + 1);
    const report = await checkHistory(out.snapshot(), options);
    if (report.verdict !== "invalid" || !(await loadLive()).provesInvalid(report)) return { checked };
    // The gap that stands for the rest of the run is no part of it.
    const warnings = report.warnings.filter(
      (text) => !text.startsWith(`operations may be missing from event ${checked} `),
    );
    return { checked, proof: { ...report, warnings, coverage: { ...report.coverage, events: checked } } };
  },

  async advance({ id, extent, options }: { id: number; extent: Extent; options?: CheckOptions }): Promise<Advance> {
    const cursor = cursorOf(id);
    cursor.live ??= loadLive().then(({ startLiveCheck }) => startLiveCheck(options!));
    const live = await cursor.live;
    if (!live) return { checked: 0, more: false, needsRechecks: true };
    // Unlike a message, this has left the process before the check can crash it.
    if (lastCursor !== id) writeSync(1, `${id}\n`);
    lastCursor = id;
    for (const deadline = performance.now() + TURN_MILLIS; ; ) {
      const events = cursor.feed.nextEvents(extent);
      const report = events?.length ? live.push(events) : undefined;
      cursor.checked += events?.length ?? 0;
      if (events && !report && performance.now() < deadline) continue;
      return { checked: cursor.checked, more: Boolean(events), report, needsRechecks: live.needsRechecks };
    }
  },

  draw: async ({ extent, report }: StoredDrawing) =>
    (await import("./draw.ts")).drawRun(newFeed().readAll(extent).snapshot(), report),

  excerpt: async (asked: StoredExcerpt) =>
    (await import("./excerpt.ts")).excerptOf(newFeed().readAll(asked.extent), asked),

  lines: ({ id, extent }: { id: number; extent: Extent }) => cursorOf(id).feed.nextLines(extent),

  async hash(extent: Extent): Promise<string> {
    const feed = newFeed();
    const hash = createHash("sha256");
    for (let lines = feed.nextLines(extent); lines; lines = feed.nextLines(extent)) {
      hash.update(lines);
      await yieldTurn();
    }
    return `sha256:${hash.digest("hex")}`;
  },

  close: (id: number) => void cursors.delete(id),
};

export type ChildApi = typeof api;

function newFeed(): Feed {
  tables ??= openForReading(folder);
  return new Feed(tables);
}

function cursorOf(id: number): Cursor {
  if (!cursors.has(id)) cursors.set(id, { feed: newFeed(), checked: 0 });
  return cursors.get(id)!;
}

// A terminal signals its whole group, but the server decides when its work ends.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
// A check never yields, so another thread must notice that the server has been killed.
const orphanWatch = `setInterval(() => process.ppid === ${Number(server)} || process.kill(process.pid, "SIGKILL"), 250)`;
new Worker(orphanWatch, { eval: true, execArgv: [] }).unref();

const postMessage = (message: object): void => void process.send!(message, () => {});
answerCalls({ postMessage, on: (event, listener) => process.on(event, listener) }, api);
