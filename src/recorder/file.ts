/** A history file. Each event reaches the kernel before the test goes on, so a killed test leaves a true history. */

import { closeSync, fstatSync, ftruncateSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { brief } from "../../histories/json.ts";

export class HistoryFile {
  private readonly fd: number;
  private bytes = 0;
  /** Once an event is lost, no later one is written, so that the file stays a true prefix of the run. */
  private failure: AlibiError | undefined;

  constructor(path: string) {
    if (!/\.(jsonl|ndjson|json)$/i.test(path)) {
      throw new AlibiError("usage", `the recorder writes JSON Lines, so ${brief(path)} must end in .jsonl`);
    }
    try {
      mkdirSync(dirname(path), { recursive: true });
      this.fd = openSync(path, "w");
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
