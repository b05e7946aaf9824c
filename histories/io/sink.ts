/** Saves a history, or any other output, to a file or standard output. */

import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, openSync, realpathSync, renameSync, rmSync, statSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { AlibiError, messageOf } from "../errors.ts";
import { type Encoding, FORMATS, STANDARD_STREAM } from "../formats/formats.ts";
import type { History } from "../history.ts";

type Chunks = AsyncIterable<string | Uint8Array> | Iterable<string | Uint8Array>;

interface Saving {
  readonly gzip?: boolean;
  /** Throws unless the finished draft may take the place of the file, which is not empty. */
  readonly beforeReplacing?: (draft: string) => Promise<void>;
}

/** A run cannot be recorded again, so a file that is already there is never given other content. */
export async function writeHistory(
  path: string,
  { format, gzip }: Encoding,
  batches: AsyncIterable<History> | Iterable<History>,
): Promise<void> {
  const writer = (await FORMATS[format].load()).writer?.();
  if (!writer) throw new AlibiError("usage", `the ${format} format can be read, but not written`);
  const chunks = async function* (): AsyncGenerator<string | Uint8Array> {
    yield writer.head;
    for await (const batch of batches) yield writer.write(batch);
    yield writer.tail;
  };
  const beforeReplacing = async (draft: string): Promise<void> => {
    if (statSync(draft).size === statSync(path).size && (await digestOf(draft)) === (await digestOf(path))) return;
    throw new AlibiError("usage", `${path} exists, and no command replaces a history; remove it, or name another file`);
  };
  await writeWhole(path, chunks(), { gzip, beforeReplacing });
}

/** A file appears whole or not at all, so a failure leaves no half of one that could pass for the whole. */
export async function writeWhole(path: string, chunks: Chunks, { gzip, beforeReplacing }: Saving = {}): Promise<void> {
  let draft: string | undefined;
  try {
    const isStream = path === STANDARD_STREAM;
    const present = isStream ? undefined : statSync(path, { throwIfNoEntry: false });
    // A device or a pipe must be written to, not replaced, and a link must stay a link.
    const target = present?.isFile() ? realpathSync(path) : path;
    if (!isStream && (present?.isFile() ?? true)) draft = `${target}.${process.pid}.part`;
    // A stream would open the draft in its own time, which may be after a failure has removed it.
    const settings = draft ? { fd: openSync(draft, "w", present?.mode), flush: true } : {};
    const output = isStream ? process.stdout : createWriteStream(draft ?? path, settings);
    // Standard output may be a socket, and ending that would end it for the shell too.
    const ending = { end: !isStream };
    await (gzip ? pipeline(chunks, createGzip(), output, ending) : pipeline(chunks, output, ending));
    if (!draft) return;
    if (present?.size) await beforeReplacing?.(draft);
    renameSync(draft, target);
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (draft && syscall !== "open") rmSync(draft, { force: true });
    if (!syscall) throw error;
    if (code !== "EPIPE") throw new AlibiError("unwritable", `cannot write ${path}: ${messageOf(error)}`);
  }
}

async function digestOf(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return hash.digest("hex");
}
