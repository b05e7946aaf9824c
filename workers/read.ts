/** Reads a history, in parallel where it is large. */

import { relative } from "node:path";
import { HistoryBuilder } from "../histories/builder.ts";
import { AlibiError } from "../histories/errors.ts";
import { FORMATS, type FormatName } from "../histories/formats/formats.ts";
import type { History } from "../histories/history.ts";
import { locateHistory, type SavedHistory } from "../histories/io/locate.ts";
import { HistoryReader, type Taker } from "../histories/io/reader.ts";
import { openSource, type Source } from "../histories/io/source.ts";
import { asEvents, eventsOf, holdsRecords } from "../histories/records.ts";
import { Chunks } from "./chunks.ts";
import { boundaryOf, Cutter } from "./cut.ts";
import type { Pool } from "./pool.ts";

export interface ReadSettings {
  /** Input up to this size is read sooner than a pool starts. */
  readonly inlineBytes?: number;
  readonly chunkBytes?: number;
  readonly onProgress?: (bytesRead: number, size: number | undefined) => void;
  /** With it, the result is the events that it has not taken. */
  readonly take?: Taker;
}

const SEVERAL_FILES = 'a folder with no file named history is read as records, each with a "call"; this is an event';

/** Reads the history that a path stands for. Without `format`, its extension tells. */
export async function readSaved(given: string, format: string | undefined, pool: Pool): Promise<History> {
  return readLocated(locateHistory(given, format), pool);
}

/** The records of several files are one history. An error in reading names its file. */
export async function readLocated(saved: SavedHistory, pool: Pool, settings?: ReadSettings): Promise<History> {
  if (!saved.parts) return readHistory(openSource(saved.path, saved.gzip), saved.format, pool, settings);
  const all = new HistoryBuilder();
  for (const { path, gzip, format } of saved.parts) {
    try {
      const part = await readAsSaved(openSource(path, gzip), format, pool);
      if (part.length > 0 && !holdsRecords(part)) throw new AlibiError("bad-event", SEVERAL_FILES, part.line[0]);
      all.append(part, 1);
    } catch (error) {
      if (!(error instanceof AlibiError)) throw error;
      throw new AlibiError(error.code, `in ${relative(saved.path, path)}: ${error.message}`, error.line);
    }
  }
  return eventsOf(all.snapshot());
}

export async function readHistory(
  source: Source,
  format: FormatName,
  pool: Pool,
  settings: ReadSettings = {},
): Promise<History> {
  let isStreaming = false;
  const { take } = settings;
  const taking: Taker | undefined =
    take &&
    (async (events, share) => {
      isStreaming = await take(events, share);
      return isStreaming;
    });
  const history = await readAsSaved(source, format, pool, { ...settings, take: taking });
  return isStreaming ? history : asEvents(history);
}

async function readAsSaved(
  source: Source,
  format: FormatName,
  pool: Pool,
  { inlineBytes = 64 << 20, chunkBytes = 1 << 20, onProgress, take }: ReadSettings = {},
): Promise<History> {
  const reader = new HistoryReader(await FORMATS[format].load());
  const { size, file } = source;
  const splits = pool.threads > 0 && FORMATS[format].splits;
  // The first bytes are always read here: they show the scanner's state, and how much room the rest will need.
  const inlineUpTo = !splits ? Infinity : (size ?? 0) > inlineBytes ? 1 : inlineBytes;
  let cutter: Cutter | undefined;
  let bytesRead = 0;
  for await (const bytes of source.chunks) {
    cutter ??= new Cutter(new Chunks(reader, format, pool, take), chunkBytes, boundaryOf(format, bytes));
    const isFirst = bytesRead === 0;
    if (bytesRead < inlineUpTo) reader.push(bytes);
    else await cutter.push(bytes);
    const share = isFirst && bytes.length < (size ?? 0) ? bytes.length / size! : undefined;
    bytesRead += bytes.length;
    await reader.offer(take, share);
    if (share && !reader.isStreaming) reader.out.reserveTimes(1 / share);
    if (isFirst && file && inlineUpTo === 1)
      await cutter.pushFile(file, size!, () => onProgress?.(file.position, size));
    onProgress?.(file?.position ?? bytesRead, size);
  }
  await cutter?.finish();
  return reader.finish();
}
