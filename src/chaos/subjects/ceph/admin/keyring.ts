/** The cephx keys of a cluster that a run starts. Only whoever can read their file gets in. */

import { randomBytes } from "node:crypto";

export const KEYRING = "keyring";

/** As `CryptoKey::encode` writes them: the type AES, a time of creation, and a length of 16. */
const KEY_HEAD = Buffer.from("0100" + "0000000000000000" + "1000", "hex");

export function keyringText(osds: readonly string[]): string {
  const entry = (name: string, caps: { readonly [service: string]: string }): string => {
    const key = Buffer.concat([KEY_HEAD, randomBytes(16)]).toString("base64");
    const lines = Object.entries(caps).map(([service, cap]) => `caps ${service} = "allow ${cap}"\n`);
    return `[${name}]\nkey = ${key}\n${lines.join("")}`;
  };
  return [
    entry("mon.", { mon: "*" }),
    entry("client.admin", { mon: "*", osd: "*", mgr: "*" }),
    ...osds.map((name) => entry(name, { mon: "profile osd", osd: "*", mgr: "profile osd" })),
  ].join("");
}
