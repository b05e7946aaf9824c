/** What travels through the queue. It is JSON and JSON Lines, so that machines may run different versions of Node. */

import { gunzipSync, gzipSync } from "node:zlib";
import type { Report } from "../../checkers/engine/report.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { messageOf } from "../../histories/errors.ts";
import { parseExactJson } from "../../histories/exact-json.ts";
import { jsonLines } from "../../histories/formats/json.ts";
import type { History } from "../../histories/history.ts";
import { parseHistory } from "../../histories/io/reader.ts";
import { isRecord, toJson } from "../../histories/json.ts";
import type { Failure } from "../calls.ts";

/** It holds no path or address. Without a shard, the worker downloads the run and checks it whole. */
export interface QueuedTask {
  readonly run: string;
  readonly options: CheckOptions;
  /** `events` is what `packEvents` gave. */
  readonly shard?: { readonly number: number; readonly events: string };
}

/** It has one of these fields. */
export interface QueuedReply {
  readonly report?: Report;
  readonly ofShard?: unknown;
  /** The history or the options are at fault, so every worker would say the same. */
  readonly failure?: Failure;
  /** Why the worker could not get the history. That says nothing of the run, so the task is queued again. */
  readonly declined?: string;
}

/** Trying again would not help. */
export class CannotUnpack extends Error {}

export function unpackTask(text: string): QueuedTask {
  return unpacking("the task", () => {
    const task = parseExactJson(text);
    if (!isRecord(task) || typeof task.run !== "string" || !isRecord(task.options)) throw new Error("it names no run");
    return task as unknown as QueuedTask;
  });
}

export function unpackReply(text: string): QueuedReply {
  return unpacking("the reply", () => {
    const reply = parseExactJson(text);
    if (!isRecord(reply) || Object.keys(reply).length !== 1) throw new Error("it holds no result");
    return reply as QueuedReply;
  });
}

/** The first line has the events' names, since an `index` field that is no name would hide the one given here. */
export function packEvents(events: History): string {
  const names = Buffer.from(`${toJson([...events.index.subarray(0, events.length)])}\n`);
  return gzipSync(Buffer.concat([names, Buffer.from(jsonLines.writer!().write(events))]), { level: 1 }).toString(
    "base64",
  );
}

export function unpackEvents(text: string): History {
  return unpacking("the task", () => {
    const bytes = gunzipSync(Buffer.from(text, "base64"));
    const start = bytes.indexOf("\n");
    const events = parseHistory(jsonLines, bytes.subarray(start + 1));
    events.index.set(JSON.parse(bytes.toString("latin1", 0, start)));
    return events;
  });
}

function unpacking<Value>(what: string, unpack: () => Value): Value {
  try {
    return unpack();
  } catch (error) {
    throw new CannotUnpack(`${what} cannot be unpacked: ${messageOf(error)}`);
  }
}
