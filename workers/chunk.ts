/** The chunks that a large file is read in: where to cut one, and its reading on whichever thread is free. */

import type { Atoms } from "../histories/atoms.ts";
import { HistoryBuilder } from "../histories/builder.ts";
import { bytesOf } from "../histories/columns.ts";
import { AlibiError } from "../histories/errors.ts";
import { FORMATS, type FormatName } from "../histories/formats/formats.ts";
import type { History } from "../histories/history.ts";
import { holdsRecords } from "../histories/records.ts";

export interface ChunkTask {
  readonly format: FormatName;
  readonly bytes: Uint8Array;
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

const HEAD_BYTES = 1 << 16;

/** It gives nothing unless the chunk is a run of whole, well-formed events. */
export async function readChunk({ format, bytes, state, common, spent }: ChunkTask): Promise<Chunk | undefined> {
  const out = new HistoryBuilder(spent);
  out.atoms.adopt(common);
  const scanner = (await FORMATS[format].load()).scanner(out);
  scanner.state = state;
  try {
    if (scanner.scan(bytesOf(bytes)) < bytes.length || out.length === 0) return undefined;
  } catch (error) {
    if (error instanceof AlibiError) return undefined;
    throw error;
  }
  // Only the reader of the whole knows whether a record may stand here.
  if (holdsRecords(out.snapshot())) return undefined;
  return { history: out.snapshot(), newlines: scanner.line - 1, state: scanner.state };
}

/**
 * The bytes that are likely to lie between two events, judging by the start of the file. A chunk ends after the first
 * of them. A wrong guess costs only time.
 */
export function boundaryOf(head: Uint8Array): Buffer {
  const text = Buffer.from(head.subarray(0, HEAD_BYTES)).toString("latin1");
  // In indented JSON, only events open a line as far left as the first does.
  const [, margin] = /^[^{]*?([ \t]*)\{\r?\n/.exec(text.slice(0, 256)) ?? [];
  if (margin !== undefined) return Buffer.from(`\n${margin}{`);
  // On one long line, an event starts where a map follows a map.
  const [joint = "\n"] = text.includes("\n") ? [] : (/\}[, ]{0,2}\{/.exec(text) ?? []);
  return Buffer.from(joint);
}
