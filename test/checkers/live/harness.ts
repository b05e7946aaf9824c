import { expect } from "vitest";
import { checkHistory } from "../../../checkers/check.ts";
import { provesInvalid, startLiveCheck } from "../../../checkers/live.ts";
import { HistoryBuilder } from "../../../histories/builder.ts";
import { addEvent, GAP, historyOf } from "../../../histories/objects.ts";

export const offline = (events, options) => checkHistory(historyOf(events), options);

export async function isProved(prefix, options) {
  return provesInvalid(await offline([...prefix, GAP], options));
}

/** A seeded die: a whole number below `sides`. */
export function dieOf(seed) {
  let state = seed + 1;
  return (sides) => {
    state = (Math.imul(state, 1103515245) + 12345) | 0;
    return Math.floor(((state >>> 8) / 2 ** 24) * sides);
  };
}

/** Pushes batches, which all share one memory, until one gives a report. That one runs from `from` up to `to`. */
export function follow(live, events, sizeOfBatch) {
  let batch = historyOf([]);
  let neededRechecks = live.needsRechecks;
  for (let from = 0, to = 0; from < events.length; from = to) {
    to = Math.min(events.length, from + sizeOfBatch());
    const out = new HistoryBuilder(batch);
    for (const event of events.slice(from, to)) addEvent(out, event, 1);
    batch = out.snapshot();
    const report = live.push(batch);
    neededRechecks ||= live.needsRechecks;
    if (report) return { report, from, to, neededRechecks };
  }
  return { report: undefined, from: events.length, to: events.length, neededRechecks };
}

/** A live `invalid` holds offline, and unless rechecks were asked for, it comes at the first batch that proves it. */
export async function expectAgreement(events, options, sizeOfBatch, live?) {
  const result = follow(live ?? (await startLiveCheck(options)), events, sizeOfBatch);
  const { report, from, to, neededRechecks } = result;
  if (report) {
    expect(report.verdict).toBe("invalid");
    expect(report.anomalies.length).toBeGreaterThan(0);
    expect(await isProved(events.slice(0, to), options), "its prefix proves it").toBe(true);
    expect((await offline(events, options)).verdict).toBe("invalid");
  }
  if (!neededRechecks) expect(await isProved(events.slice(0, from), options), "it is on time").toBe(false);
  return result;
}

/** The error of a check, or undefined. */
export async function errorOf(run) {
  try {
    await run();
    return undefined;
  } catch ({ code, message, line }) {
    return { code, message, line };
  }
}
