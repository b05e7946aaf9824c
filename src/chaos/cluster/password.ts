/** The password of a cluster that a run starts. It is in no address or command line, only in one file of its owner's. */

import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { keepSecret } from "../secrets/conceal.ts";

const FILE = "client.env";

/** `variable` is the one from which the server's own tools take a password. */
export function newPassword(folder: string, variable: string): string {
  const password = keepSecret(randomBytes(24).toString("hex"));
  writeFileSync(join(folder, FILE), `${variable}=${password}\n`, { mode: 0o600 });
  return password;
}

/** What lets a fault's command or a repairing agent into the cluster in that folder. */
export function passwordVariables(folder: string): { readonly [name: string]: string } {
  const path = join(folder, FILE);
  return existsSync(path) ? (parseEnv(readFileSync(path, "utf8")) as { [name: string]: string }) : {};
}
