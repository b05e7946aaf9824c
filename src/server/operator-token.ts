/** The operator's token of a service that was given no tokens, and the passes that stand in for it. */

import { createHmac, randomBytes } from "node:crypto";
import { lstatSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { orUnwritable } from "../files.ts";
import { TOKEN_FILE } from "../store/folder.ts";

const TOKEN_BYTES = 32;
const FILE_BYTES = 2 * TOKEN_BYTES + "\n".length;

/** Undefined unless this user may read the file, and a service wrote it. */
export function readOperatorToken(folder: string): string | undefined {
  try {
    const path = join(folder, TOKEN_FILE);
    const stats = lstatSync(path);
    if (!stats.isFile() || stats.size !== FILE_BYTES) return undefined;
    return /^([0-9a-f]+)\n$/.exec(readFileSync(path, "latin1"))?.[1];
  } catch {
    return undefined;
  }
}

/** It outlasts a restart, so that scripts can keep it, and a service can start on a full disk. */
export function keepOperatorToken(folder: string): string {
  const kept = readOperatorToken(folder);
  if (kept) return kept;
  const [path, token] = [join(folder, TOKEN_FILE), randomBytes(TOKEN_BYTES).toString("hex")];
  orUnwritable("write the operator's token", () => {
    rmSync(path, { force: true });
    writeFileSync(path, `${token}\n`, { flag: "wx", mode: 0o600, flush: true });
  });
  return token;
}

/**
 * Shows that its sender has the token, but only to the service at `url`, and only until that service stops and its
 * `challenge` goes with it. So whatever else gets a pass, by taking the port or by relaying to the service, gains nothing.
 */
export function passFor(token: string, url: string, challenge: string): string {
  return createHmac("sha256", token)
    .update(JSON.stringify([new URL(url).href, challenge]))
    .digest("hex");
}
