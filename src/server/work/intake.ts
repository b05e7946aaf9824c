/**
 * Reads one batch and refuses it if it is malformed. It keeps no state: what it must know of the stream so far comes
 * with the task, so a refusal has nothing to undo.
 */

import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { batchValidator } from "../../../checkers/check.ts";
import { HistoryBuilder } from "../../../histories/builder.ts";
import { AlibiError } from "../../../histories/errors.ts";
import { FORMATS } from "../../../histories/formats/formats.ts";
import { jsonLines } from "../../../histories/formats/json.ts";
import { firstFractionalTime } from "../../../histories/fractional-times.ts";
import { type History, INVOKE } from "../../../histories/history.ts";
import { HistoryReader } from "../../../histories/io/reader.ts";
import { toJson } from "../../../histories/json.ts";
import { type Operations, pairOperations } from "../../../histories/operations.ts";
import { holdsRecords } from "../../../histories/records.ts";
import { joinNanos } from "../../../histories/time.ts";
import { Values } from "../../../histories/values.ts";
import type { OpenCallChanges, OpenCalls } from "../../store/records.ts";
import { type Body, expanded } from "./body.ts";
import { bytesOf, GAP_LINE, linesOf, parseLines } from "./lines.ts";
import { parseOptions } from "./options.ts";
import { CLIENT, isTimed, roleOf } from "./roles.ts";

export interface IntakeTask {
  readonly body: Body;
  readonly options: string;
  readonly openCalls: OpenCalls;
  readonly afterGap: boolean;
}

type Validate = (values: Values, operations: Operations) => void;

interface TimedLine {
  readonly time: bigint;
  readonly line: number;
}

/** A batch that is sound in itself, with what the run must know to place it. Lines are those of the request. */
export interface Intake {
  /** They have a buffer to themselves, so they can be moved to another thread. */
  readonly lines: Uint8Array;
  readonly digest: string;
  readonly events: number;
  readonly openCalls: OpenCallChanges;
  readonly hasGap: boolean;
  readonly firstInvocation: number | undefined;
  /** The first completion that has no invocation, and no gap to excuse that. */
  readonly firstUnpaired: number | undefined;
  /** The first event whose time has a fraction, or else the first of an operation that has none. */
  readonly firstUntimed: number | undefined;
  /** Some event has none: that one, a fault or a gap. */
  readonly hasUntimed: boolean;
  readonly earliest: TimedLine | undefined;
  readonly latest: TimedLine | undefined;
}

const NEWLINE = 0x0a;
/** Memory is kept for the next batch only up to this size of batch. */
const MAX_KEPT_BYTES = 8 << 20;
const MAX_KEPT_VALIDATORS = 64;

/** By a run's options. */
const validators = new LRUCache<string, Validate>({
  max: MAX_KEPT_VALIDATORS,
  fetchMethod: (options) => batchValidator(parseOptions(options)),
});
let spentBatch: History | undefined;
let spentWhole: History | undefined;

export function digestOf(body: Body): string {
  return digest(expanded(body));
}

export async function takeIn({ body, options, openCalls, afterGap }: IntakeTask): Promise<Intake> {
  const bytes = expanded(body);
  const validate = await validators.forceFetch(options);
  const reader = new HistoryReader(await FORMATS[body.format].load(), new HistoryBuilder(spentBatch));
  spentBatch = undefined;
  reader.push(bytes);
  reader.flush();
  const count = reader.out.length;
  let batch = reader.finish();
  // A file may be torn by a crash. A request is whole, so here the fault is the sender's.
  if (batch.length > count)
    throw new AlibiError("syntax", "the batch ends inside an event or a list", batch.line[count]);
  if (holdsRecords(batch)) {
    const cure = "send the whole file with `alibi push`, or to POST /v1/check";
    throw new AlibiError(
      "bad-event",
      `records with a "call" can be put in order only all at once; ${cure}`,
      batch.line[0],
    );
  }

  let lines = bytes;
  let starts = body.format === "jsonl" ? lineStarts(bytes, batch) : undefined;
  if (!starts) {
    // What is checked must be what is stored.
    const lineNumbers = batch.line.slice(0, batch.length);
    lines = linesOf(batch);
    batch = parseLines(lines, batch);
    starts = lineStarts(lines, batch)!;
    batch.line.set(lineNumbers);
  } else if (lines.length > 0 && lines.at(-1) !== NEWLINE) lines = Buffer.concat([bytes, Buffer.of(NEWLINE)]);

  const values = new Values(batch);
  const lastEvents = lastEventsOf(values);
  const resumed = [...lastEvents.keys()].filter((name) => openCalls.has(name));
  const whole = withEarlier((afterGap ? GAP_LINE : "") + resumed.map((name) => openCalls.get(name)).join(""), batch);
  const operations = validated(whole, validate);

  const first = whole.length - batch.length;
  const changes = new Map<string, string | null>(resumed.map((name) => [name, null]));
  const decoder = new TextDecoder();
  for (const [name, event] of lastEvents) {
    if (batch.type[event] === INVOKE)
      changes.set(name, decoder.decode(lines.subarray(starts[event], starts[event + 1])));
  }

  const intake: Intake = {
    lines: lines.length === lines.buffer.byteLength ? lines : new Uint8Array(lines),
    digest: digest(bytes),
    events: batch.length,
    openCalls: changes,
    hasGap: operations.gap >= 0,
    ...firstCalls(whole, operations, first),
    ...timesOf(values),
  };
  if (bytes.length <= MAX_KEPT_BYTES) [spentBatch, spentWhole] = [batch, whole === batch ? spentWhole : whole];
  return intake;
}

function digest(bytes: Uint8Array): string {
  return createHash("blake2b512").update(bytes).digest("base64url").slice(0, 32);
}

/** Where each line starts, and the last ends, if each holds just one event. Such bytes can be stored as they came. */
function lineStarts(lines: Uint8Array, { length, line }: History): Int32Array | undefined {
  const bytes = Buffer.from(lines.buffer, lines.byteOffset, lines.length);
  const starts = new Int32Array(length + 1);
  for (let event = 0; event < length; event++) {
    const start = starts[event]!;
    const found = bytes.indexOf(NEWLINE, start);
    const end = found < 0 ? bytes.length : found;
    if (line[event] !== event + 1 || bytes[start] !== 0x7b || bytes[end - 1] !== 0x7d) return undefined;
    starts[event + 1] = end + 1;
  }
  return starts[length]! >= bytes.length ? starts : undefined;
}

/** By the JSON of each client's process, its last event. Having no process is the same as null. */
function lastEventsOf(values: Values): Map<string, number> {
  const { length, process } = values.history;
  const seen = new Set<number>();
  const lastEvents = new Map<string, number>();
  for (let event = length - 1; event >= 0; event--) {
    if (seen.has(process[event]!) || roleOf(values, event) !== CLIENT) continue;
    seen.add(process[event]!);
    const name = toJson(values.scalar(process[event]!));
    if (!lastEvents.has(name)) lastEvents.set(name, event);
  }
  return lastEvents;
}

/** The events of earlier batches are on line 0. */
function withEarlier(earlier: string, batch: History): History {
  if (earlier === "") return batch;
  const reader = new HistoryReader(jsonLines, new HistoryBuilder(spentWhole));
  spentWhole = undefined;
  // With the batch's own tokens, appending it is a plain copy.
  reader.out.atoms.adopt(batch.atoms);
  reader.push(bytesOf(earlier));
  reader.out.line.fill(0, 0, reader.out.length);
  reader.out.append(batch, 1);
  return reader.out.snapshot();
}

function validated(history: History, validate: Validate): Operations {
  try {
    const values = new Values(history);
    const operations = pairOperations(values);
    validate(values, operations);
    return operations;
  } catch (error) {
    if (!(error instanceof AlibiError)) throw error;
    const message = error.message.replaceAll(/\bon line 0\b/g, "in an earlier batch").replaceAll(/ \(event \d+\)/g, "");
    throw new AlibiError(error.code, message, error.line || undefined);
  }
}

function firstCalls(
  { type, line }: History,
  { count, call, gap }: Operations,
  first: number,
): Pick<Intake, "firstInvocation" | "firstUnpaired"> {
  let firstInvocation: number | undefined;
  let firstUnpaired: number | undefined;
  for (let operation = 0; operation < count; operation++) {
    const event = call[operation]!;
    if (event < first) continue;
    if (type[event] === INVOKE) firstInvocation ??= line[event];
    else if (gap < 0 || event < gap) firstUnpaired ??= line[event];
  }
  return { firstInvocation, firstUnpaired };
}

function timesOf(values: Values): Pick<Intake, "firstUntimed" | "hasUntimed" | "earliest" | "latest"> {
  const { length, seconds, nanos, line } = values.history;
  const isBefore = (a: number, b: number): boolean => (seconds[a]! - seconds[b]! || nanos[a]! - nanos[b]!) < 0;
  let firstUntimed: number | undefined = line[firstFractionalTime(values)];
  let hasUntimed = false;
  let earliest = -1;
  let latest = -1;
  for (let event = 0; event < length; event++) {
    if (!isTimed(values, event)) {
      hasUntimed = true;
      if (roleOf(values, event) === CLIENT) firstUntimed ??= line[event];
      continue;
    }
    if (earliest < 0 || isBefore(event, earliest)) earliest = event;
    if (latest < 0 || isBefore(latest, event)) latest = event;
  }
  const timed = (event: number): TimedLine | undefined =>
    event < 0 ? undefined : { time: joinNanos(seconds[event]!, nanos[event]!), line: line[event]! };
  return { firstUntimed, hasUntimed, earliest: timed(earliest), latest: timed(latest) };
}
