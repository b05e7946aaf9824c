/** The bytes of a history: a file or standard input, with or without gzip. */

import { closeSync, createReadStream, fstatSync, openSync, readSync } from "node:fs";
import type { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { AlibiError, messageOf } from "../errors.ts";
import { STANDARD_STREAM } from "../formats/formats.ts";
import { FREE_GZIP_BYTES, historyTooLarge, MAX_GZIP_RATIO, MAX_HISTORY_BYTES } from "../limits.ts";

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

const CHUNK_BYTES = 1 << 20;
const RETRY_MILLIS = 2;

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
      // A reader that is left with half an event must copy the whole of the next chunk.
      const lineEnd = count < buffer.length ? count : buffer.lastIndexOf("\n") + 1;
      const length = 2 * lineEnd > count ? lineEnd : count;
      file.position += length;
      yield buffer.subarray(0, length);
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
