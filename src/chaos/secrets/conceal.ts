/**
 * Takes secrets out of what drivers, commands and servers say. They are known to the whole process, since an error that
 * nobody caught belongs to no run.
 */

import { unescape as percentDecoded } from "node:querystring";
import { replaceSecrets } from "./addresses.ts";

const MASK = "(secret)";
/** A shorter secret is concealed only as a whole word, or else it would be found in most lines. */
const MIN_DISTINCT_LENGTH = 8;

const spellings = new Set<string>();
let pattern: RegExp | undefined;

export function keepSecret(secret: string): string {
  for (const plain of [secret, percentDecoded(secret)]) {
    const inUrl = Object.assign(new URL("http://host"), { password: plain }).password;
    const others = [inUrl, encodeURIComponent(plain.toWellFormed()), JSON.stringify(plain).slice(1, -1)];
    for (const spelling of [plain, ...others]) spellings.add(spelling);
  }
  const longestFirst = [...spellings].sort((a, b) => b.length - a.length);
  pattern = new RegExp(longestFirst.map(patternOf).join("|"), "g");
  return secret;
}

export function hasSecrets(): boolean {
  return pattern !== undefined;
}

export function conceal(text: string): string {
  return pattern ? text.replace(pattern, MASK) : text;
}

/** The rest of it stays of use, even if the password is the user's name. */
export function concealAddress(address: string): string {
  return pattern ? replaceSecrets(address, conceal) : address;
}

/** Every other byte stays as it is, text or not. */
export function concealBytes(bytes: Buffer): Buffer {
  if (!pattern) return bytes;
  const bytewise = new RegExp(Buffer.from(pattern.source).toString("latin1"), "g");
  return Buffer.from(bytes.toString("latin1").replace(bytewise, MASK), "latin1");
}

/** An error is changed in place, since its class and code say how the operation ended. */
export function concealError(error: unknown): unknown {
  if (!(error instanceof Error)) return conceal(String(error)) === String(error) ? error : conceal(String(error));
  for (const field of ["stack", "message"] as const) {
    const value = conceal(error[field] ?? "");
    if (value !== error[field]) Reflect.defineProperty(error, field, { value, configurable: true, writable: true });
  }
  return error;
}

function patternOf(spelling: string): string {
  const literal = spelling.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return spelling.length >= MIN_DISTINCT_LENGTH ? literal : `(?<![A-Za-z0-9])${literal}(?![A-Za-z0-9])`;
}
