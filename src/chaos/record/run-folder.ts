/**
 * A run's folder. It is filled under another name and then renamed, so one that has its own name is whole. Only its
 * owner may enter. Daemons, which may run as another user, have their files in the cluster's folder.
 */

import {
  appendFileSync,
  closeSync,
  createReadStream,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { AlibiError, messageOf } from "../../../histories/errors.ts";

export class RunFolder {
  /** Where it will be. */
  readonly path: string;
  readonly draft: string;

  /** An earlier run's folder is never written over. */
  constructor(out: string, name: string) {
    try {
      mkdirSync(out, { recursive: true });
      for (let copy = 1; ; copy++) {
        this.path = resolve(out, copy === 1 ? name : `${name}-${copy}`);
        this.draft = `${this.path}.partial`;
        // It gives a path only to the one caller that made the folder.
        if (existsSync(this.path) || !mkdirSync(this.draft, { recursive: true, mode: 0o700 })) continue;
        if (!existsSync(this.path)) return;
        this.discard();
      }
    } catch (error) {
      throw new AlibiError("unwritable", `cannot make a folder in ${out}: ${messageOf(error)}`);
    }
  }

  write(name: string, content: string | Uint8Array): void {
    mkdirSync(dirname(join(this.draft, name)), { recursive: true });
    writeFileSync(join(this.draft, name), content);
  }

  append(name: string, line: string): void {
    appendFileSync(join(this.draft, name), `${line}\n`);
  }

  finish(): void {
    for (const file of filesIn(this.draft)) flush(join(this.draft, file));
    renameSync(this.draft, this.path);
    flush(dirname(this.path));
  }

  discard(): void {
    rmSync(this.draft, { recursive: true, force: true });
  }
}

/** By their paths from the folder, sorted. Links are left out. */
export function filesIn(folder: string): string[] {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return entries.map(({ parentPath, name }) => relative(folder, join(parentPath, name))).sort();
}

/** Each with its end, and where it starts. A line of over `maxBytes` comes in parts. */
export async function* linesIn(
  path: string,
  { start = 0, maxBytes = Infinity, signal }: { start?: number; maxBytes?: number; signal?: AbortSignal } = {},
): AsyncGenerator<{ byte: number; bytes: Buffer }> {
  let [byte, rest] = [start, Buffer.alloc(0)];
  const lineEnd = (): number => rest.indexOf(0x0a) + 1 || (rest.length > maxBytes ? rest.length : 0);
  for await (const chunk of createReadStream(path, { start, signal })) {
    rest = Buffer.concat([rest, chunk]);
    for (let end = lineEnd(); end > 0; end = lineEnd()) {
      yield { byte, bytes: rest.subarray(0, end) };
      [byte, rest] = [byte + end, rest.subarray(end)];
    }
  }
  if (rest.length > 0) yield { byte, bytes: rest };
}

function flush(path: string): void {
  const file = openSync(path, "r");
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}
