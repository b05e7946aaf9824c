/** The bytes of a history: a file or standard input, with or without gzip. */

import { closeSync, createReadStream, existsSync, fstatSync, openSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { AlibiError, messageOf } from "./errors.ts";
import { type Encoding, encodingOf, STANDARD_STREAM } from "./formats/formats.ts";
import { FREE_GZIP_BYTES, historyTooLarge, MAX_GZIP_RATIO, MAX_HISTORY_BYTES } from "./limits.ts";

export interface Source {
  /** The number of bytes to come, where that is known beforehand. */
  readonly size: number | undefined;
  /** Each chunk may be overwritten once the next is asked for. */
  readonly chunks: AsyncIterable<Uint8Array>;
}

export interface SavedHistory extends Encoding {
  readonly path: string;
}

const CHUNK_BYTES = 1 << 20;
/** The names that a folder's history may have. The text log comes last, as it says least. */
const NAMES_IN_FOLDER = ["edn", "jsonl", "json", "txt"].flatMap((type) => [`history.${type}`, `history.${type}.gz`]);

/** The file to read, and how. A folder, such as a Jepsen store's or a chaos run's, stands for the history in it. */
export function locateHistory(given: string, format?: string): SavedHistory {
  const isFolder = given !== STANDARD_STREAM && existsSync(given) && statSync(given).isDirectory();
  if (!isFolder) return { path: given, ...encodingOf(given, format) };
  const asked = format === undefined ? undefined : encodingOf("", format).format;
  const names = NAMES_IN_FOLDER.filter((name) => (asked ?? encodingOf(name).format) === encodingOf(name).format);
  const path = names.map((name) => join(given, name)).find(existsSync);
  if (path) return { path, ...encodingOf(path) };
  const wanted = names.filter((name) => !name.endsWith(".gz")).join(" or ") || "history in that format";
  throw new AlibiError("unreadable", `this is a folder, and it has no ${wanted}`);
}

/** A pipe or a device gives its bytes only once. What cannot be opened at all is left to `openSource`. */
export function isRereadable(path: string): boolean {
  return path !== STANDARD_STREAM && (!existsSync(path) || statSync(path).isFile());
}

/** The file is closed when its chunks end, or when the loop over them is left. */
export function openSource(path: string, gzip: boolean): Source {
  if (path === STANDARD_STREAM) return streamSource(process.stdin, gzip);
  try {
    const fd = openSync(path, "r");
    const stats = fstatSync(fd);
    if (stats.size > MAX_HISTORY_BYTES) {
      closeSync(fd);
      throw historyTooLarge();
    }
    if (gzip || !stats.isFile()) return streamSource(createReadStream("", { fd }), gzip);
    return { size: stats.size, chunks: limited(fileChunks(fd, stats.size)) };
  } catch (error) {
    throw unreadable(error);
  }
}

export function streamSource(stream: Readable, gzip: boolean): Source {
  return { size: undefined, chunks: limited(gzip ? gunzipped(stream) : stream) };
}

/** One buffer serves the whole file, which spares the allocator and the kernel a fresh megabyte each time. */
function* fileChunks(fd: number, size: number): Generator<Uint8Array> {
  const buffer = Buffer.allocUnsafeSlow(Math.min(CHUNK_BYTES, size + 4096));
  try {
    for (let count = readSync(fd, buffer); count > 0; count = readSync(fd, buffer)) yield buffer.subarray(0, count);
  } finally {
    closeSync(fd);
  }
}

async function* gunzipped(stream: Readable): AsyncGenerator<Uint8Array> {
  const [{ createGunzip }, { pipeline }] = await Promise.all([import("node:zlib"), import("node:stream")]);
  const gunzip = createGunzip({ chunkSize: CHUNK_BYTES / 4 });
  // An error on either side ends the loop below, so the callback has nothing to do.
  pipeline(stream, gunzip, () => {});
  let expanded = 0;
  const held: Buffer[] = [];
  for await (const chunk of gunzip as AsyncIterable<Buffer>) {
    expanded += chunk.length;
    held.push(chunk);
    // Data that is heading for the limit waits unread, since its events would cost several times what it does.
    if (expanded <= MAX_GZIP_RATIO * gunzip.bytesWritten) yield* held.splice(0);
    else if (expanded > FREE_GZIP_BYTES) {
      const message = `the gzip data expands more than ${MAX_GZIP_RATIO} times; if you trust it, unpack it first`;
      throw new AlibiError("limit", message);
    }
  }
  yield* held;
}

async function* limited(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let total = 0;
  try {
    for await (const chunk of chunks) {
      total += chunk.length;
      if (total > MAX_HISTORY_BYTES) throw historyTooLarge();
      yield chunk;
    }
  } catch (error) {
    throw unreadable(error);
  }
}

function unreadable(error: unknown): AlibiError {
  if (error instanceof AlibiError) return error;
  const isGzip = (error as NodeJS.ErrnoException).code?.startsWith("Z_");
  return new AlibiError("unreadable", `${isGzip ? "the gzip data is damaged" : "cannot read"}: ${messageOf(error)}`);
}
