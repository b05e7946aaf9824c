/** The folders from which an agent may have histories read. */

import { realpathSync, statSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { AlibiError } from "../../../histories/errors.ts";
import { brief } from "../../../histories/json.ts";
import { isFolder } from "../../files.ts";

export class Folders {
  private readonly roots: readonly string[];

  /** `out` is where runs are saved. It need not exist yet. */
  constructor(allowed: readonly string[], out: string) {
    const missing = allowed.find((folder) => !isFolder(folder));
    if (missing !== undefined) throw new AlibiError("usage", `--allow needs a folder, and ${brief(missing)} is none`);
    this.roots = [...allowed, out].map((folder) => resolve(folder));
  }

  /** Where the file really is. The refusal is the same whether or not a file outside exists. */
  fileAt(path: string): string {
    const real = realPathOf(path);
    const holds = (root: string | undefined): boolean => {
      const way = root === undefined ? ".." : relative(root, real!);
      return way.split(sep)[0] !== ".." && !isAbsolute(way);
    };
    // A pipe or a device could keep its reader waiting for ever.
    if (real !== undefined && this.roots.map(realPathOf).some(holds) && statSync(real).isFile()) return real;
    throw new AlibiError("unreadable", `${brief(path)} is no file in the allowed folders: ${this.roots.join(", ")}`);
  }
}

function realPathOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}
