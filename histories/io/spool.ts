/** Lets input that comes only once, such as a pipe's, be read again. */

import { closeSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AlibiError, messageOf } from "../errors.ts";
import { fileSource, type Source } from "./source.ts";

/** Less than this is kept in memory, so a short history needs no temporary folder. */
const HELD_BYTES = 8 << 20;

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
    for await (const chunk of chunks) {
      this.size += chunk.length;
      if (this.size <= HELD_BYTES) this.held.push(Buffer.from(chunk));
      else if (!this.failure) this.write(chunk);
      yield chunk;
    }
  }

  private write(chunk: Uint8Array): void {
    try {
      if (this.fd === undefined) {
        const folder = mkdtempSync(join(tmpdir(), "alibi-"));
        this.fd = openSync(join(folder, "history"), "w+");
        rmSync(folder, { recursive: true });
        for (const first of this.held.splice(0)) writeFileSync(this.fd, first);
      }
      writeFileSync(this.fd, chunk);
    } catch (error) {
      this.failure = error;
      this.close();
    }
  }

  private async *heldChunks(): AsyncGenerator<Uint8Array> {
    yield* this.held;
  }
}
