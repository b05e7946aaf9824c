/** The files that commands read and write beside histories. */

import { closeSync, existsSync, mkdirSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { parseExactJson } from "../../histories/exact-json.ts";
import { formatOf, STANDARD_STREAM } from "../../histories/formats/formats.ts";
import { utf8Text } from "../utf8.ts";

/** How the reports, certificates, pages and tests that commands write begin. */
const OWN_OPENING =
  /^(\{"(file":"([^"\\]|\\.)*","model|model)":"[^"]*","consistencyModels"|<!doctype |<\?xml |\/\/ Written by `alibi )/;
/** The first bytes of JSON, EDN or gzip, or an event in any other format. */
const HISTORY_SIGN = /^(\xef\xbb\xbf)?\s*[[({;#]|^.\x8b|invoke|\b(ok|fail|info)\b|^\s*[rw]\(/is;
const OPENING_BYTES = 8192;

/** `as` completes "cannot read", in the error. */
export function readJsonFile(path: string, as = `${path} as JSON`): unknown {
  try {
    return parseExactJson(utf8Text(readFileSync(path)));
  } catch (error) {
    // The parser quotes the text around a slip, which may be a token.
    const why = messageOf(error)
      .replace(/, (\.\.\.)?".*"(\.\.\.)? is not valid JSON$/s, "")
      .replace(/\s+/g, " ");
    throw new AlibiError(error instanceof AlibiError ? error.code : "unreadable", `cannot read ${as}: ${why}`);
  }
}

/** Makes the file's folder too. */
export async function saveText(path: string, text: string): Promise<void> {
  try {
    mkdirSync(dirname(path), { recursive: true });
  } catch (error) {
    throw new AlibiError("unwritable", `cannot write ${path}: ${messageOf(error)}`);
  }
  await (await import("../../histories/io/sink.ts")).writeWhole(path, [text]);
}

/**
 * Refuses to write where a history is, or may be. A run cannot be recorded again, and `--html *.jsonl` would take the
 * first history for the page's name.
 */
export function requireNoHistory(flag: string, path: string | undefined, inputs: readonly string[]): void {
  if (path === undefined) return;
  if (path === "" || path === STANDARD_STREAM) throw new AlibiError("usage", `${flag} needs the name of a file`);
  const opening = openingOf(path);
  const mayBeHistory = opening && !OWN_OPENING.test(opening) && (formatOf(path) || HISTORY_SIGN.test(opening));
  if (mayBeHistory || inputs.some((input) => isSameFile(input, path))) {
    throw new AlibiError("usage", `${flag} would replace ${path}, which looks like a history; name another file`);
  }
}

/** Empty where no file is. */
function openingOf(path: string): string {
  if (!existsSync(path) || !statSync(path).isFile()) return "";
  const bytes = Buffer.alloc(OPENING_BYTES);
  const file = openSync(path, "r");
  try {
    return bytes.toString("latin1", 0, readSync(file, bytes));
  } finally {
    closeSync(file);
  }
}

/** Whether writing to one would replace the other. */
export function isSameFile(a: string | undefined, b: string | undefined): boolean {
  if (a === undefined || b === undefined || a === STANDARD_STREAM || b === STANDARD_STREAM) return false;
  if (resolve(a) === resolve(b)) return true;
  try {
    const [first, second] = [statSync(a, { bigint: true }), statSync(b, { bigint: true })];
    return first.isFile() && first.dev === second.dev && first.ino === second.ino;
  } catch {
    return false;
  }
}
