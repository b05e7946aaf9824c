/** A history file. Each event reaches the kernel before the test goes on, so a killed test leaves a true history. */

import {
  closeSync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { brief } from "../../histories/json.ts";

const PARTIAL = '{"process":"recorder","type":"info","f":"gap","error":"other recorders have a part in this run"}\n';
const COPY_BYTES = 1 << 20;

export class HistoryFile {
  private readonly path: string;
  private fd: number;
  private isPartial = false;
  private bytes = 0;
  /** Once an event is lost, no later one is written, so that the file stays a true prefix of the run. */
  private failure: AlibiError | undefined;

  constructor(path: string) {
    if (!/\.(jsonl|ndjson|json)$/i.test(path)) {
      throw new AlibiError("usage", `the recorder writes JSON Lines, so ${brief(path)} must end in .jsonl`);
    }
    try {
      mkdirSync(dirname(path), { recursive: true });
      this.fd = openSync(path, "w+");
      this.path = realpathSync(path);
    } catch (error) {
      throw unwritable(error);
    }
  }

  write(line: string): void {
    if (this.failure) throw this.failure;
    try {
      writeFileSync(this.fd, line);
      this.bytes += Buffer.byteLength(line);
    } catch (error) {
      this.failure = unwritable(error);
      this.tear();
      throw this.failure;
    }
  }

  /** Puts a gap before all its events, so that what others wrote is no anomaly when the file is checked alone. */
  markPartial(): void {
    if (this.isPartial || this.failure) return;
    const draft = `${this.path}.part`;
    try {
      const copy = openSync(draft, "w+", fstatSync(this.fd).mode);
      const old = this.fd;
      this.fd = copy;
      try {
        writeFileSync(copy, PARTIAL);
        const chunk = Buffer.alloc(COPY_BYTES);
        for (let at = 0, length = 1; length > 0; at += length) {
          length = readSync(old, chunk, 0, COPY_BYTES, at);
          writeFileSync(copy, chunk.subarray(0, length));
        }
      } finally {
        closeSync(old);
      }
      renameSync(draft, this.path);
      this.bytes += PARTIAL.length;
      this.isPartial = true;
    } catch (error) {
      this.failure = unwritable(error);
      rmSync(draft, { force: true });
    }
  }

  close(): void {
    closeSync(this.fd);
    if (this.failure) throw this.failure;
  }

  /** A torn last line tells a checker that operations are missing, and takes no room to make. */
  private tear(): void {
    try {
      if (fstatSync(this.fd).size === this.bytes) ftruncateSync(this.fd, Math.max(this.bytes - "}\n".length, 0));
    } catch {
      // The file is then still a true prefix of the run.
    }
  }
}

function unwritable(error: unknown): AlibiError {
  return new AlibiError("unwritable", `cannot write the history: ${messageOf(error)}`);
}
