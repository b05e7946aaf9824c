/**
 * Batches on disk, for as long as the service has not acknowledged them. A spool is a folder with a file for each
 * batch, numbered in order. The first line is the request's path and query, and the rest is its body.
 */

import { mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AlibiError } from "../../histories/errors.ts";
import { orUnreadable, orUnwritable } from "../files.ts";

export interface Batch {
  readonly path: string;
  readonly body: string;
}

export class Spool {
  readonly folder: string;

  /** The folder is made when the first batch needs it. */
  constructor(folder: string) {
    this.folder = folder;
  }

  /** The file appears whole or not at all, whenever the process is killed. */
  put(number: number, { path, body }: Batch): void {
    const file = this.fileOf(number);
    orUnwritable("spool events", () => {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(`${file}.part`, `${path}\n${body}`);
      renameSync(`${file}.part`, file);
    });
  }

  get(number: number): Batch {
    const text = orUnreadable("read the spool", () => readFileSync(this.fileOf(number), "utf8"));
    const [head, path] = /^(\/v1\/runs\/[^/\s]+\/events\?\S+)\n/.exec(text) ?? [];
    if (!head || !path) throw new AlibiError("unreadable", `${this.fileOf(number)} is not a spooled batch`);
    return { path, body: text.slice(head.length) };
  }

  remove(number: number): void {
    rmSync(this.fileOf(number), { force: true });
  }

  list(): number[] {
    const names = orUnreadable("read the spool", () => readdirSync(this.folder)).filter((name) =>
      /^\d+\.batch$/.test(name),
    );
    return names.map((name) => Number.parseInt(name, 10)).sort((a, b) => a - b);
  }

  removeIfEmpty(): void {
    try {
      rmdirSync(this.folder);
    } catch {
      // It was never made, or holds something that is not ours to delete.
    }
  }

  private fileOf(number: number): string {
    return join(this.folder, `${String(number).padStart(9, "0")}.batch`);
  }
}
