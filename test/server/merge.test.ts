/** Drives admission, the store's tables and the feed together, with no server, against the true times. */

import fc from "fast-check";
import Database from "libsql";
import { expect, test } from "vitest";
import { historyOf } from "../../histories/objects.ts";
import { pairOperations } from "../../histories/operations.ts";
import { splitNanos } from "../../histories/time.ts";
import { Values } from "../../histories/values.ts";
import { admit } from "../../src/server/admission.ts";
import { Feed } from "../../src/server/work/feed.ts";
import { takeIn } from "../../src/server/work/intake.ts";
import { bytesOf } from "../../src/server/work/lines.ts";
import { Place } from "../../src/server/work/merge-place.ts";
import { BEGINNING } from "../../src/store/records.ts";
import { migrate } from "../../src/store/schema.ts";
import { Tables } from "../../src/store/tables.ts";

const db = new Database(":memory:");
migrate(db);
const tables = new Tables(db);
const NOW = { date: Date.UTC(2030, 0), monotonic: 10n ** 15n };
let runs = 0;

const small = (max) => fc.integer({ min: 0, max });
/** A stream's clock is off by at most its error, and ticks only every 4 units of true time, so that times tie. */
const streamPlans = fc.record({
  error: fc.constantFrom(0, 0, 1, 3),
  skew: fc.constantFrom(-1, 0, 1),
  steps: fc.array(fc.record({ process: small(1), pause: small(6), cut: fc.boolean() }), { maxLength: 10 }),
  ends: fc.boolean(),
});

function batchesOf({ error, skew, steps }, stream) {
  const batches = [[]];
  const open = new Map();
  let now = 100;
  for (const [i, { process, pause, cut }] of steps.entries()) {
    now += pause + 0.01;
    const value = open.get(process) ?? `${stream}${i}`;
    const type = open.delete(process) ? "ok" : open.set(process, value) && "invoke";
    batches.at(-1).push({ time: Math.floor(now / 4) + skew * error, process, type, f: "write", value, truly: now });
    if (cut) batches.push([]);
  }
  return [[], ...batches];
}

function drain(feed, extent) {
  let text = "";
  for (let lines = feed.nextLines(extent); lines; lines = feed.nextLines(extent)) text += Buffer.from(lines);
  return text;
}

/** Sends the batches in the order that `picks` gives, and returns what a live reader saw and the sealed download. */
async function record(plans, picks, keepsSessions) {
  const times = { stallMillis: 1, createdAt: NOW.date, updatedAt: 0, frontier: BEGINNING, maxClockError: 0n };
  const counts = { batches: 0, events: 0, bytes: 0, soloBatches: 0 };
  const options = '{"model":"register"}';
  let run = { id: `${runs++}`, labels: {}, options, keepsSessions, state: "open", verdict: "pending", hash: null };
  run = { ...run, ...times, ...counts, hasRealTime: null };
  tables.create(run);
  const queues = plans.map((plan, i) => ({ ...plan, name: "abc"[i], batches: batchesOf(plan, "abc"[i]) }));
  const streams = new Map();
  const extent = (rest) => ({ ...run, run: run.id, several: true, cutShort: [], ...rest });
  const live = new Feed(tables);
  let seen = "";
  for (let turn = 0; queues.some(({ batches }) => batches.length > 0); turn++) {
    const waiting = queues.filter(({ batches }) => batches.length > 0);
    const { name, batches, error, ends } =
      turn < queues.length ? queues[turn] : waiting[picks[turn % picks.length] % waiting.length];
    const bytes = bytesOf(
      batches
        .shift()
        .map((event) => `${JSON.stringify(event)}\n`)
        .join(""),
    );
    const openCalls = tables.load(run.id).openCalls.get(name) ?? new Map();
    const intake = await takeIn({ body: { bytes, format: "jsonl", gzip: false }, options, openCalls, afterGap: false });
    const offer = { stream: name, last: ends && batches.length === 0, clockError: BigInt(error), intake };
    const admission = admit(run, streams, offer, 10, NOW);
    run = admission.run;
    streams.set(name, admission.stream);
    tables.change({ run, batches: [admission.batch] });
    if (streams.size > 1) seen += drain(live, extent({ before: run.frontier }));
  }
  const cutShort = [...streams.values()].filter(({ ended }) => !ended);
  return { seen, download: drain(new Feed(tables), extent({ cutShort })) };
}

test("a merge claims no order that is not true, loses nothing, and depends on no order of arrival", async () => {
  const picks = fc.array(small(5), { minLength: 1, maxLength: 8 });
  const inputs = [fc.array(streamPlans, { minLength: 2, maxLength: 3 }), picks, picks, fc.boolean()];
  const property = fc.asyncProperty(...inputs, async (plans, onePicks, otherPicks, keepsSessions) => {
    const { seen, download } = await record(plans, onePicks, keepsSessions);
    expect((await record(plans, otherPicks, keepsSessions)).download).toBe(download);
    expect(download.slice(0, seen.length)).toBe(seen);
    expect(seen).not.toContain("gap");

    const events = download.split("\n").filter(Boolean).map(JSON.parse);
    const clients = events.filter(({ f }) => f !== "gap");
    expect(events.map(({ index }) => index)).toEqual([...events.keys()]);
    expect(clients).toHaveLength(plans.flatMap(({ steps }) => steps).length);
    const { count, call, completion } = pairOperations(new Values(historyOf(clients)));
    for (let i = 0; i < count; i++)
      expect(clients[completion[i]]?.value ?? clients[call[i]].value).toBe(clients[call[i]].value);

    const errorOf = ({ value }) => plans["abc".indexOf(value[0])].error;
    for (const [i, first] of clients.entries()) {
      for (const second of clients.slice(i + 1)) {
        const isOwn = first.process === second.process;
        if (isOwn || (!keepsSessions && first.type === "ok" && second.type === "invoke")) {
          expect(first.truly).toBeLessThan(second.truly);
        }
        // Nor is an order lost that the clocks prove.
        if (!keepsSessions && first.type === "invoke" && second.type === "ok") {
          expect(second.time + errorOf(second)).toBeGreaterThanOrEqual(first.time - errorOf(first));
        }
      }
    }
    if (keepsSessions) expect(download).not.toContain("~");

    // A stream that was cut short may have invoked anything from its last event on.
    const firstGap = events.findIndex(({ f }) => f === "gap");
    for (const [i, { ends }] of plans.entries()) {
      if (ends) continue;
      const own = events.filter(({ value }) => value?.[0] === "abc"[i]);
      const lostFrom = Math.max(0, ...own.map(({ truly }) => truly));
      expect(events.slice(own.at(-1)?.index ?? 0).some(({ f }) => f === "gap")).toBe(true);
      for (const { type, truly } of events.slice(0, firstGap))
        if (type === "ok") expect(truly).toBeLessThanOrEqual(lostFrom);
    }
    expect(firstGap >= 0).toBe(plans.some(({ ends }) => !ends));
  });
  await fc.assert(property, { seed: 1, numRuns: 80 });
}, 300_000);

test("a place is exact, whatever the time and the clock's error", () => {
  const upTo = (most) => fc.bigInt({ min: -most, max: most });
  const times = fc.oneof(
    upTo(9n * 10n ** 24n),
    fc.tuple(upTo(3n), upTo(2n)).map(([spans, nanos]) => spans * 2n ** 20n * 10n ** 9n + nanos),
  );
  const property = fc.property(times, fc.oneof(upTo(10n ** 27n), upTo(2n)), upTo(1n), (time, error, step) => {
    const { seconds, nanos } = splitNanos(time);
    const place = new Place().setTime(seconds, nanos, Place.of(error));
    expect(Math.sign(Place.of(time + error + step).compare(place))).toBe(Number(step));
    expect(Place.of(2n * BEGINNING + step).compare(place)).toBeLessThan(0);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each([
  ["streams", 10_000, (size) => [0, size - 1], /10000 streams/],
  ["bytes", 16 * 2 ** 30, (size) => [size - 1, 0], /16 GiB/],
])("a run takes as many %s as the manual says, and no more", (_what, limit, before, message) => {
  const offer = { stream: "new", last: true, clockError: 0n, intake: { lines: Buffer.of(10), events: 0 } };
  const reach = (size) => {
    const [bytes, count] = before(size);
    const run = { state: "open", bytes, batches: count, events: 0, frontier: BEGINNING, maxClockError: 0n };
    const ended = { ended: true, timed: true, earliest: BEGINNING };
    return admit(run, new Map(Array.from({ length: count }, (_, i) => [`${i}`, ended])), offer, 256, NOW);
  };
  expect(reach(limit).stream.name).toBe("new");
  expect(() => reach(limit + 1)).toThrow(message);
});
