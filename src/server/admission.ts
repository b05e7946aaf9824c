/** Decides whether a run can take a heartbeat, or a batch that is sound in itself, and what it then becomes. It is pure. */

import { AlibiError } from "../../histories/errors.ts";
import { brief } from "../../histories/json.ts";
import { historyTooLarge, MAX_HISTORY_BYTES } from "../../histories/limits.ts";
import { max, min } from "../bigints.ts";
import { BEGINNING, type NewBatch, type RunRecord, type StreamRecord } from "../store/records.ts";
import { Clocks, type Now } from "./clocks.ts";
import { Refusal } from "./errors.ts";
import { MAX_STREAMS_IN_ALL } from "./settings.ts";
import type { Intake } from "./work/intake.ts";

export interface Offer {
  readonly stream: string;
  readonly last: boolean;
  readonly clockError: bigint;
  readonly intake: Intake;
}

/** Says that the stream's batches from `seq` on have no event from before `until`. */
export interface Heartbeat {
  readonly stream: string;
  readonly seq: number;
  readonly until: bigint;
}

export interface Admission {
  readonly run: RunRecord;
  readonly stream: StreamRecord;
  readonly batch?: NewBatch;
}

export type Streams = ReadonlyMap<string, StreamRecord>;

export function admit(run: RunRecord, streams: Streams, offer: Offer, maxStreams: number, now: Now): Admission {
  const { stream: name, last, clockError, intake } = offer;
  requireOpen(run);
  if (run.bytes + intake.lines.length > MAX_HISTORY_BYTES) throw historyTooLarge();
  const known = streams.get(name);
  const others = [...streams.values()].filter((stream) => stream !== known);
  if (!known) requireRoomForStream(others, maxStreams);
  const hasRealTime = realTimeOf(run, intake);

  // What proved the run invalid must stay as it was checked, so a second stream can only come after all of it.
  const solo = !known && others.length === 1 && run.verdict === "invalid";
  const frontier = solo ? run.frontier + 2n * run.maxClockError : run.frontier;
  const maxClockError = max(run.maxClockError, clockError);
  const floor = others.length > 0 ? frontier : BEGINNING;
  if (others.length > 0) {
    requireOneClock(name, [intake.earliest, intake.latest], others, new Clocks(now, run.createdAt, maxClockError));
    // An open stream's events truly follow its last batch, so the clocks' errors alone may put them this far back.
    requireInTime(intake, frontier, known ? clockError + 2n * maxClockError : -clockError);
  }

  const before = known?.earliest ?? floor;
  const stream: StreamRecord = {
    name,
    nextSeq: (known?.nextSeq ?? 0) + 1,
    events: (known?.events ?? 0) + intake.events,
    ended: last,
    hasGap: intake.hasGap,
    timed: (known?.timed ?? true) && intake.firstUntimed === undefined,
    earliest: max(max(before, floor), intake.latest ? intake.latest.time - clockError : floor),
    heardAt: now.date,
  };
  const record = {
    ordinal: run.batches,
    stream: name,
    seq: stream.nextSeq - 1,
    digest: markedDigest(intake.digest, last),
    events: intake.events,
    clockError,
    floor,
    // An event with no time is merged after its stream's last, which a heartbeat may have left far behind `before`.
    earliest: intake.hasUntimed
      ? floor
      : max(floor, min(before, intake.earliest ? intake.earliest.time - clockError : before)),
  };
  return {
    run: {
      ...run,
      state: "open",
      updatedAt: now.date,
      batches: run.batches + 1,
      events: run.events + intake.events,
      bytes: run.bytes + intake.lines.length,
      hasRealTime,
      frontier: max(frontier, frontierOf([...others, stream], maxClockError)),
      soloBatches: solo ? run.batches : run.soloBatches,
      maxClockError,
    },
    stream,
    batch: { record, lines: intake.lines, openCalls: intake.openCalls },
  };
}

/**
 * Gives nothing if the heartbeat changes nothing. It takes a stream no further than `horizon`, which is just past the
 * run's events. More would let nothing else be checked, and would shut out a stream that has yet to open.
 */
export function admitHeartbeat(
  run: RunRecord,
  streams: Streams,
  { stream: name, seq, until }: Heartbeat,
  horizon: bigint,
  now: Now,
): Admission | undefined {
  requireOpen(run);
  const known = streams.get(name);
  if (!known) throw new Refusal("wrong-seq", `${describeStream(name)} has had no batch to open it`, { expectedSeq: 0 });
  // A batch has overtaken it.
  if (seq < known.nextSeq) return undefined;
  requireNext(name, known, seq);
  const others = [...streams.values()].filter((stream) => stream !== known);
  requireOneClock(name, [{ time: until }], others, new Clocks(now, run.createdAt, run.maxClockError));
  const stream = { ...known, earliest: min(until, horizon), heardAt: now.date };
  if (others.length === 0 || stream.earliest <= known.earliest) return undefined;
  return { run: { ...run, frontier: max(run.frontier, frontierOf([...others, stream], run.maxClockError)) }, stream };
}

export function requireNext(name: string, known: StreamRecord | undefined, seq: number): void {
  const expectedSeq = known?.nextSeq ?? 0;
  if (seq !== expectedSeq) {
    const what = seq < expectedSeq ? "was another batch" : "would leave a gap";
    const message = `seq ${seq} of ${describeStream(name)} ${what}; expected seq ${expectedSeq}`;
    throw new Refusal("wrong-seq", message, { expectedSeq });
  }
  if (known?.ended) throw new Refusal("stream-ended", `${describeStream(name)} has had its last batch`);
}

export function requireOpen({ state }: RunRecord): void {
  if (state === "judging" || state === "sealed")
    throw new Refusal("sealed", "the run is sealed, and takes no more events");
}

/** The same bytes are another batch if only one of the two ends the stream. */
export function markedDigest(digest: string, last: boolean): string {
  return last ? `${digest}.last` : digest;
}

/** The open stream that holds live checking back. */
export function slowest(streams: Iterable<StreamRecord>): StreamRecord | undefined {
  let found: StreamRecord | undefined;
  for (const stream of streams) if (!stream.ended && (!found || stream.earliest < found.earliest)) found = stream;
  return found;
}

function frontierOf(streams: readonly StreamRecord[], maxClockError: bigint): bigint {
  const held = slowest(streams) ?? (streams.length === 1 ? streams[0] : undefined);
  return held ? held.earliest : horizonOf(streams, maxClockError);
}

/** Just past the latest place that any of their events has. */
export function horizonOf(streams: Iterable<StreamRecord>, maxClockError: bigint): bigint {
  const latest = Array.from(streams, ({ earliest }) => earliest).reduce(max, BEGINNING);
  return latest === BEGINNING ? latest : latest + 2n * maxClockError + 1n;
}

function requireRoomForStream(others: readonly StreamRecord[], maxStreams: number): void {
  if (others.length >= MAX_STREAMS_IN_ALL) {
    throw new Refusal("limit", `a run may have ${MAX_STREAMS_IN_ALL} streams in all`);
  }
  if (others.filter(({ ended }) => !ended).length >= maxStreams) {
    throw new Refusal("busy", `the run has ${maxStreams} open streams, the limit; end one with last=true`);
  }
  const untimed = others.find(({ timed }) => !timed);
  if (untimed) {
    const why = `streams are merged by time, and ${describeStream(untimed.name)} has operations with none, or with a fraction`;
    throw new Refusal("unmergeable", `the run cannot take a second stream: ${why}`);
  }
}

function realTimeOf({ hasRealTime }: RunRecord, { firstInvocation, firstUnpaired }: Intake): boolean | null {
  if (hasRealTime === true && firstUnpaired !== undefined) {
    throw new AlibiError("unpaired-completion", "this completion has no open invocation", firstUnpaired);
  }
  if (hasRealTime === false && firstInvocation !== undefined) {
    const message = "the run so far has completions with no invocations, so it cannot take an invocation";
    throw new AlibiError("unpaired-completion", message, firstInvocation);
  }
  return firstInvocation !== undefined ? true : firstUnpaired !== undefined ? false : hasRealTime;
}

function requireOneClock(
  stream: string,
  times: readonly ({ readonly time: bigint; readonly line?: number } | undefined)[],
  others: readonly StreamRecord[],
  clocks: Clocks,
): void {
  // Once a stream has sent a time, its `earliest` is about the latest of them. Until then it is about `BEGINNING`.
  const timed = others.filter(({ events, earliest }) => events > 0 && earliest > BEGINNING / 2n);
  for (const sent of times) {
    const other = sent && timed.find(({ earliest }) => clocks.disagree(sent.time, earliest));
    if (!other) continue;
    const own = `${describeStream(stream)} has the time ${clocks.describe(sent.time)}`;
    const theirs = `${describeStream(other.name)} is at ${clocks.describe(other.earliest)}`;
    const cure = "send every stream's times in nanoseconds on the server's monotonic clock, which GET /v1/time gives";
    const message = `streams on different clocks cannot be merged: ${own}, but ${theirs}; ${cure}`;
    throw new Refusal("unmergeable", message, { line: sent.line });
  }
}

function requireInTime({ firstUntimed, earliest }: Intake, frontier: bigint, allowance: bigint): void {
  if (firstUntimed !== undefined) {
    const message = 'the event has no "time" in whole nanoseconds or as a date, by which several streams are merged';
    throw new AlibiError("bad-event", message, firstUntimed);
  }
  if (!earliest || earliest.time + allowance >= frontier) return;
  const cure = "open every stream before its first operation, and keep each in the order of its times";
  const message = `the event's time, ${earliest.time}, is before ${frontier}, up to which the run is checked; ${cure}`;
  throw new Refusal("too-late", message, { line: earliest.line });
}

export function describeStream(name: string): string {
  return name === "" ? "the unnamed stream" : `stream ${brief(name)}`;
}
