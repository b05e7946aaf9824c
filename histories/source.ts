/** The bytes of a history: a file or standard input, with or without gzip. */

import { closeSync, createReadStream, existsSync, fstatSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { AlibiError, messageOf } from "./errors.ts";
import { type Encoding, encodingOf, formatOf, STANDARD_STREAM } from "./formats/formats.ts";
import { FREE_GZIP_BYTES, historyTooLarge, MAX_GZIP_RATIO, MAX_HISTORY_BYTES } from "./limits.ts";

export interface Source {
  /** The number of bytes to come, where that is known beforehand. */
  readonly size: number | undefined;
  /** Each chunk may be overwritten once the next is asked for. */
  readonly chunks: AsyncIterable<Uint8Array>;
  /** Where the bytes are those of a file. Any thread may read them until `chunks` has ended. */
  readonly file?: OpenFile;
}

export interface OpenFile {
  readonly fd: number;
  /** Where the next chunk starts. Whoever reads ahead moves it on. */
  position: number;
}

export interface SavedHistory extends Encoding {
  readonly path: string;
  /** For a folder of records, its files. */
  readonly parts?: readonly SavedHistory[];
}

const ETCD_FILES = ["operations.json", "watch.json"];
const RECORD_FORMATS: readonly unknown[] = ["jsonl", "json", "edn", "msgpack"];
const CHUNK_BYTES = 1 << 20;
const RETRY_MILLIS = 2;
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
  const parts = recordFiles(given).filter((part) => (asked ?? part.format) === part.format);
  if (parts.length > 0) return { ...parts[0]!, path: given, parts };
  const wanted = names.filter((name) => !name.endsWith(".gz")).join(" or ") || "history in that format";
  throw new AlibiError("unreadable", `this is a folder, and it has no ${wanted}`);
}

/** Those of an etcd report, which has a folder for each client; or else all that are named as JSON, EDN or MessagePack. */
function recordFiles(folder: string): SavedHistory[] {
  const names = readdirSync(folder).sort();
  const clients = names.filter((name) => /^client-\d+$/.test(name));
  const files = clients.length > 0 ? clients.flatMap((client) => ETCD_FILES.map((name) => join(client, name))) : names;
  return files
    .filter((name) => !name.startsWith(".") && RECORD_FORMATS.includes(formatOf(name)))
    .map((name) => ({ path: join(folder, name), ...encodingOf(name) }))
    .filter(({ path }) => statSync(path, { throwIfNoEntry: false })?.isFile());
}

/** A pipe or a device gives its bytes only once. What cannot be opened at all is left to `openSource`. */
export function isRereadable(path: string): boolean {
  return path !== STANDARD_STREAM && (!existsSync(path) || statSync(path).isFile());
}

/** The file is closed when its chunks end, or when the loop over them is left. */
export function openSource(path: string, gzip: boolean): Source {
  if (path === STANDARD_STREAM) {
    const chunks = inputChunks(!gzip);
    return { size: undefined, chunks: limited(gzip ? gunzipped(chunks) : chunks) };
  }
  try {
    const fd = openSync(path, "r");
    const stats = fstatSync(fd);
    if (stats.size > MAX_HISTORY_BYTES) {
      closeSync(fd);
      throw historyTooLarge();
    }
    if (gzip || !stats.isFile()) return streamSource(createReadStream("", { fd }), gzip);
    return fileSource(fd, stats.size, () => closeSync(fd));
  } catch (error) {
    throw unreadable(error);
  }
}

export function streamSource(stream: Readable, gzip: boolean): Source {
  return { size: undefined, chunks: limited(gzip ? gunzipped(stream) : stream) };
}

export function fileSource(fd: number, size: number, onEnd?: () => void): Source {
  const file = { fd, position: 0 };
  return { size, file, chunks: limited(fileChunks(file, size, onEnd)) };
}

/** One buffer serves the whole file, which spares the allocator and the kernel a fresh megabyte each time. */
function* fileChunks(file: OpenFile, size: number, onEnd?: () => void): Generator<Uint8Array> {
  const buffer = Buffer.allocUnsafeSlow(Math.min(CHUNK_BYTES, size + 4096));
  try {
    for (;;) {
      const count = readSync(file.fd, buffer, 0, buffer.length, file.position);
      if (count === 0) return;
      file.position += count;
      yield buffer.subarray(0, count);
    }
  } finally {
    onEnd?.();
  }
}

/** Standard input. Unlike `process.stdin`, this works on any thread, and need not leave a buffer behind for each read. */
async function* inputChunks(reusesMemory: boolean): AsyncGenerator<Uint8Array> {
  let buffer = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  // The first bytes go on at once, so that input in a wrong format is refused though the pipe stays open.
  for (let filled = 0, count = -1, least = 1; count !== 0; ) {
    try {
      count = readSync(0, buffer, filled, CHUNK_BYTES - filled, null);
      filled += count;
    } catch (error) {
      // Whoever opened it may have made it non-blocking.
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      await setTimeout(RETRY_MILLIS);
    }
    if (filled === 0 || (filled < least && count !== 0)) continue;
    yield buffer.subarray(0, filled);
    [buffer, filled, least] = [reusesMemory ? buffer : Buffer.allocUnsafeSlow(CHUNK_BYTES), 0, CHUNK_BYTES];
  }
}

async function* gunzipped(stream: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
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

export function unreadable(error: unknown): AlibiError {
  if (error instanceof AlibiError) return error;
  const isGzip = (error as NodeJS.ErrnoException).code?.startsWith("Z_");
  return new AlibiError("unreadable", `${isGzip ? "the gzip data is damaged" : "cannot read"}: ${messageOf(error)}`);
}
