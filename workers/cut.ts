/** Cuts a large input into chunks, where events are likely to end. A wrong guess costs only time. */

import { bytesOf, copyInto } from "../histories/columns.ts";
import type { FormatName } from "../histories/formats/formats.ts";
import type { OpenFile } from "../histories/io/source.ts";
import { bytesIn } from "./chunk.ts";
import type { Chunks } from "./chunks.ts";

const HEAD_BYTES = 1 << 16;
/** As a rule, an event ends within this many bytes of a chunk's end. */
const PROBED_BYTES = 1 << 12;
/** Each chunk costs two messages between threads. A stream has the memory to take this many as one. */
const STREAM_CHUNKS = 2;

/** The bytes that are likely to be found around the end of an event, and how many of them are before it. */
interface Boundary {
  readonly bytes: Buffer;
  readonly before: number;
}

export class Cutter {
  private readonly chunks: Chunks;
  private readonly chunkBytes: number;
  private readonly boundary: Boundary;
  private filling: Uint8Array | undefined;
  private filled = 0;
  private hasBegun = false;

  constructor(chunks: Chunks, chunkBytes: number, boundary: Boundary) {
    this.chunks = chunks;
    this.chunkBytes = chunkBytes;
    this.boundary = boundary;
  }

  async push(bytes: Uint8Array): Promise<void> {
    const { chunks, chunkBytes } = this;
    for (let rest = bytes.subarray(this.begin(bytes)); rest.length > 0; ) {
      const buffer = this.filling ?? chunks.newBuffer(chunkBytes);
      const taken = rest.subarray(0, chunkBytes - this.filled);
      copyInto(buffer, this.filled, taken);
      [this.filling, this.filled, rest] = [buffer, this.filled + taken.length, rest.subarray(taken.length)];
      if (this.filled < chunkBytes) return;
      const cut = this.lastCut(buffer);
      const tail = buffer.subarray(cut || chunkBytes);
      [this.filling, this.filled] = [chunks.newBuffer(chunkBytes), tail.length];
      this.filling.set(tail);
      await chunks.add(buffer.subarray(0, cut || chunkBytes), cut > 0);
    }
  }

  /** Takes all but the last chunk of a file. Only the bytes around the cuts pass through this thread. */
  async pushFile(file: OpenFile, size: number, onProgress: () => void): Promise<void> {
    const { chunks } = this;
    const chunkBytes = this.chunkBytes * (chunks.reader.isStreaming ? STREAM_CHUNKS : 1);
    const range = (from: number, length: number) => ({ fd: file.fd, position: file.position + from, length });
    const probed = Math.min(PROBED_BYTES, chunkBytes);
    file.position += this.begin(bytesIn(range(0, chunkBytes)));
    while (file.position + chunkBytes < size) {
      const near = this.lastCut(bytesIn(range(chunkBytes - probed, probed)));
      const cut = near > 0 ? chunkBytes - probed + near : this.lastCut(bytesIn(range(0, chunkBytes)));
      await chunks.add(range(0, cut || chunkBytes), cut > 0);
      file.position += cut || chunkBytes;
      onProgress();
    }
    // The file is closed once its last bytes have been asked for.
    await chunks.finish();
  }

  async finish(): Promise<void> {
    await this.chunks.finish();
    if (this.filling) this.chunks.reader.push(this.filling.subarray(0, this.filled));
  }

  /** Gives the reader the rest of the event that it is in, and returns how many bytes that took. */
  private begin(bytes: Uint8Array): number {
    const { reader } = this.chunks;
    this.hasBegun ||= reader.settled;
    if (this.hasBegun) return 0;
    const cut = this.cutAt(bytesOf(bytes).indexOf(this.boundary.bytes));
    reader.push(bytes.subarray(0, cut || bytes.length));
    this.hasBegun = cut > 0;
    return cut || bytes.length;
  }

  private lastCut(bytes: Uint8Array): number {
    return this.cutAt(bytesOf(bytes).lastIndexOf(this.boundary.bytes));
  }

  /** 0 stands for none. */
  private cutAt(found: number): number {
    return found < 0 ? 0 : found + this.boundary.before;
  }
}

/** Judging by the start of the input. */
export function boundaryOf(format: FormatName, head: Uint8Array): Boundary {
  if (format !== "msgpack") return { bytes: textBoundaryOf(head), before: 1 };
  // Most events start as the first does: with a map's size, and then a short name, whose length is in its first byte.
  return { bytes: Buffer.from(head.subarray(0, 2 + ((head[1] ?? 0) & 0x1f))), before: 0 };
}

function textBoundaryOf(head: Uint8Array): Buffer {
  const text = Buffer.from(head.subarray(0, HEAD_BYTES)).toString("latin1");
  // In indented JSON, only events open a line as far left as the first does.
  const [, margin] = /^[^{]*?([ \t]*)\{\r?\n/.exec(text.slice(0, 256)) ?? [];
  if (margin !== undefined) return Buffer.from(`\n${margin}{`);
  // On one long line, an event starts where a map follows a map.
  const [joint = "\n"] = text.includes("\n") ? [] : (/\}[, ]{0,2}\{/.exec(text) ?? []);
  return Buffer.from(joint);
}
