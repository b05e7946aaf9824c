/** Reads the trackers' journal as it grows. native/journal.c has its layout. */

import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { RawPath } from "./paths.ts";

/** A name in a directory, and what it stood for before a call. Files are known by an id that outlasts their names. */
export interface Entry {
  readonly directory: string;
  readonly path: RawPath;
  /** Empty if the name was free. */
  readonly id: string;
  /** The file's link in limbo, if the call takes its name away. */
  readonly kept: RawPath;
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  readonly size: number;
}

/** For a resize, `from` is the new size. */
export interface Change {
  readonly type: "change";
  readonly how: "write" | "synced-write" | "resize";
  readonly id: string;
  readonly path: RawPath;
  /** The process and its descriptor. */
  readonly handle: string;
  readonly size: number;
  readonly from: number;
  readonly to: number;
  /** What the file held, from the start of the sector of `from`. */
  readonly old: Buffer;
}

export interface Naming {
  readonly type: "name";
  readonly how: "creation" | "removal" | "rename" | "exchange";
  /** The name that changes, and then a rename's source. */
  readonly entries: readonly Entry[];
}

/** A fault has failed or delayed a call. */
export interface Strike {
  readonly type: "struck";
  readonly effect: "EIO" | "ENOSPC" | "delay";
  readonly call: "write" | "sync" | "creation";
  readonly id: string;
  readonly path: RawPath;
  readonly handle: string;
}

export type Blindness =
  "mmap" | "aio" | "hidden" | "32-bit" | "huge" | "unreadable" | "unlinkable" | "moved" | "fallocate";

type Body =
  | Change
  | Naming
  | Strike
  | { readonly type: "start" }
  /** With no id, of every file. */
  | { readonly type: "sync"; readonly id: string }
  /** Of the thread's last change, naming or sync. A write has reached `end` at the most. */
  | { readonly type: "result"; readonly succeeded: boolean; readonly end: number }
  | { readonly type: "blind"; readonly path: RawPath; readonly why: Blindness }
  | { readonly type: "wrote-outside"; readonly id: string; readonly path: RawPath }
  | { readonly type: "read-outside"; readonly id: string }
  /** It was refused, after that many writes. */
  | { readonly type: "io_uring"; readonly writes: number };

export interface JournalRecord {
  readonly daemon: number;
  readonly thread: number;
  readonly body: Body;
}

const HEADER_BYTES = 8;
const CHUNK_BYTES = 4 << 20;
const ENTRY_FIELDS = 8;

export class Journal {
  readonly path: string;
  /** Where the next record starts. */
  offset = 0;
  private readonly file: number;

  constructor(path: string) {
    this.path = path;
    this.file = openSync(path, "w+", 0o600);
  }

  /** Those that have been finished since the last call. */
  *newRecords(): Generator<JournalRecord> {
    const { size } = fstatSync(this.file);
    for (let needed = HEADER_BYTES; this.offset + needed <= size; ) {
      const buffer = Buffer.allocUnsafe(Math.min(size - this.offset, Math.max(needed, CHUNK_BYTES)));
      const chunk = buffer.subarray(0, readSync(this.file, buffer, 0, buffer.length, this.offset));
      for (let at = 0; ; at += needed) {
        needed = HEADER_BYTES;
        if (at + needed > chunk.length) break;
        const textEnd = at + HEADER_BYTES + chunk.readUInt32LE(at);
        needed = textEnd + chunk.readUInt32LE(at + 4) - at;
        if (at + needed > chunk.length) break;
        const [daemon, thread, type, ...fields] = chunk.toString("latin1", at + HEADER_BYTES, textEnd - 1).split("\0");
        this.offset += needed;
        const body = bodyOf(type as Body["type"], fields, chunk.subarray(textEnd, at + needed));
        yield { daemon: Number(daemon), thread: Number(thread), body };
      }
    }
  }

  close(): void {
    closeSync(this.file);
  }
}

function bodyOf(type: Body["type"], fields: readonly string[], old: Buffer): Body {
  const text = <Text extends string>(place: number): Text => fields[place] as Text;
  const number = (place: number): number => Number(fields[place]);
  const entry = (at: number): Entry => ({
    directory: text(at),
    path: text(at + 1),
    id: text(at + 2),
    kept: text(at + 3),
    mode: number(at + 4),
    uid: number(at + 5),
    gid: number(at + 6),
    size: number(at + 7),
  });
  switch (type) {
    case "change": {
      const handle = `${text(3)}/${text(4)}`;
      return {
        type,
        how: text(0),
        id: text(1),
        path: text(2),
        handle,
        size: number(5),
        from: number(6),
        to: number(7),
        old,
      };
    }
    case "name":
      return {
        type,
        how: text(0),
        entries: fields.length > 1 + ENTRY_FIELDS ? [entry(1), entry(1 + ENTRY_FIELDS)] : [entry(1)],
      };
    case "struck":
      return { type, effect: text(0), call: text(1), id: text(2), path: text(3), handle: `${text(4)}/${text(5)}` };
    case "result":
      return { type, succeeded: number(0) >= 0, end: number(1) };
    case "blind":
      return { type, path: text(0), why: text(1) };
    case "wrote-outside":
      return { type, id: text(0), path: text(1) };
    case "sync":
    case "read-outside":
      return { type, id: text(0) };
    case "io_uring":
      return { type, writes: number(0) };
    case "start":
      return { type };
  }
}
