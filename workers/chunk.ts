/** Reads one chunk of a large input, on whichever thread is free. */

import { readSync } from "node:fs";
import type { Atoms } from "../histories/atoms.ts";
import { HistoryBuilder } from "../histories/builder.ts";
import { bytesOf } from "../histories/columns.ts";
import { AlibiError } from "../histories/errors.ts";
import { FORMATS, type FormatName } from "../histories/formats/formats.ts";
import type { History } from "../histories/history.ts";
import { unreadable } from "../histories/io/source.ts";
import { holdsRecords } from "../histories/records.ts";

/** Bytes in shared memory, or a stretch of an open file. */
export type ChunkInput = Uint8Array | { readonly fd: number; readonly position: number; readonly length: number };

export interface ChunkTask {
  readonly format: FormatName;
  readonly input: ChunkInput;
  /** The scanner's state at the first byte. */
  readonly state: number;
  /** Atoms to intern first. Those that a chunk shares with the whole keep their tokens, so joining is a plain copy. */
  readonly common: Atoms;
  /** An earlier result whose memory may be used again. */
  readonly spent: History | undefined;
}

export interface Chunk {
  readonly history: History;
  readonly newlines: number;
  /** The scanner's state after the last byte. */
  readonly state: number;
}

let buffer = Buffer.alloc(0);

/** The next call may overwrite them. */
export function bytesIn(input: ChunkInput): Buffer {
  if (input instanceof Uint8Array) return bytesOf(input);
  if (input.length > buffer.length) buffer = Buffer.allocUnsafeSlow(2 * input.length);
  try {
    return buffer.subarray(0, readSync(input.fd, buffer, 0, input.length, input.position));
  } catch (error) {
    throw unreadable(error);
  }
}

/** It gives nothing unless the chunk is a run of whole, well-formed events. */
export async function readChunk({ format, input, state, common, spent }: ChunkTask): Promise<Chunk | undefined> {
  const out = new HistoryBuilder(spent);
  out.atoms.adopt(common);
  const scanner = (await FORMATS[format].load()).scanner(out);
  scanner.state = state;
  try {
    const bytes = bytesIn(input);
    if (scanner.scan(bytes) < bytes.length || out.length === 0 || scanner.definitions) return undefined;
  } catch (error) {
    if (error instanceof AlibiError) return undefined;
    throw error;
  }
  // Only the reader of the whole knows whether a record may stand here.
  if (holdsRecords(out.snapshot())) return undefined;
  return { history: out.snapshot(), newlines: scanner.line - 1, state: scanner.state };
}
