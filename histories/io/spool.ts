/** Lets input that comes only once, such as a pipe's, be read again. */

import { closeSync, mkdtempSync, openSync, rmSync, write, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bytesOf } from "../columns.ts";
import { AlibiError, messageOf } from "../errors.ts";
import { fileSource, type Source } from "./source.ts";

/** Less than this is kept in memory, so a short history needs no temporary folder. */
const HELD_BYTES = 8 << 20;
/** Under way at once. They go on while a window is checked. */
const MAX_WRITES = 8;

export class Spool {
  private source: Source | undefined;
  private readonly held: Uint8Array[] = [];
  private size = 0;
  /** Its file has no name, so nothing is left behind however the process ends. */
  private fd: number | undefined;
  /** Most checks never read again, so a full disk stops only those that do. */
  private failure: unknown;

  constructor(source: Source) {
    this.source = source;
  }

  /** The first must be read to its end before another is opened. */
  open(): Source {
    const { source } = this;
    this.source = undefined;
    if (source) return { size: source.size, chunks: this.copying(source) };
    if (this.failure) {
      const why = `this history must be read twice, and no copy could be kept in ${tmpdir()}`;
      throw new AlibiError("unwritable", `${why}: ${messageOf(this.failure)}; check it from a file, or set TMPDIR`);
    }
    return this.fd === undefined ? { size: this.size, chunks: this.heldChunks() } : fileSource(this.fd, this.size);
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  private async *copying({ chunks }: Source): AsyncGenerator<Uint8Array> {
    const writes: Promise<Buffer>[] = [];
    try {
      for await (const chunk of chunks) {
        const position = this.size;
        this.size += chunk.length;
        if (this.size <= HELD_BYTES) this.held.push(Buffer.from(chunk));
        else if (!this.failure) {
          const spare = writes.length < MAX_WRITES ? undefined : await writes.shift();
          writes.push(this.write(chunk, position, spare));
        }
        yield chunk;
      }
    } finally {
      await Promise.all(writes);
      if (this.failure) this.close();
    }
  }

  /** Has one of Node's own threads write a copy of the chunk, and then gives that copy's memory. */
  private async write(chunk: Uint8Array, position: number, spare: Buffer | undefined): Promise<Buffer> {
    const copy = spare && spare.length >= chunk.length ? spare : Buffer.allocUnsafeSlow(chunk.length);
    const length = bytesOf(chunk).copy(copy);
    try {
      if (this.fd === undefined) {
        const folder = mkdtempSync(join(tmpdir(), "alibi-"));
        this.fd = openSync(join(folder, "history"), "w+");
        rmSync(folder, { recursive: true });
        for (const first of this.held.splice(0)) writeFileSync(this.fd, first);
      }
      // Every check loads this file, and few need that module.
      const { promisify } = await import("node:util");
      for (let done = 0; done < length; )
        done += (await promisify(write)(this.fd, copy, done, length - done, position + done)).bytesWritten;
    } catch (error) {
      this.failure ??= error;
    }
    return copy;
  }

  private async *heldChunks(): AsyncGenerator<Uint8Array> {
    yield* this.held;
  }
}
