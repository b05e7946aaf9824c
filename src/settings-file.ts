/** Files that people write by hand, in YAML or JSON, and the errors for what they get wrong. */

import { readFileSync, statSync } from "node:fs";
import { parse, YAMLParseError } from "yaml";
import { AlibiError, messageOf } from "../histories/errors.ts";
import { utf8Text } from "./utf8.ts";

const MAX_BYTES = 1 << 18;
/** In characters of names and strings, and one for each value. */
const MAX_EXPANDED = 4 * MAX_BYTES;
const MAX_ISSUES = 5;
/**
 * The parser's own limit on aliases misses those that lead to empty lists, and is slow, so `plainData` sets one.
 * YAML 1.1's merge keys would expand before that, so no directive or tag may turn them on.
 */
const YAML_OPTIONS = {
  logLevel: "error",
  maxAliasCount: -1,
  schema: "core",
  merge: false,
  resolveKnownTags: false,
} as const;
/** Text pasted from a page has them in its indents and after its names, where YAML takes them for letters. */
const NO_BREAK_SPACE_AS_LAYOUT = /^[ -]*(?:\w+:)?\u00a0/;

/** JSON is YAML too. */
export function readSettingsFile(path: string): unknown {
  let text: string;
  try {
    if (statSync(path).size > MAX_BYTES) throw new AlibiError("limit", `${path} is over ${MAX_BYTES / 1024} KiB`);
    text = utf8Text(readFileSync(path));
  } catch (error) {
    if (error instanceof AlibiError) throw error;
    throw new AlibiError("unreadable", `cannot read ${path} as UTF-8 text: ${messageOf(error)}`);
  }
  const lines = text.split(/\r\n?|\n/);
  const pasted = lines.findIndex((line) => NO_BREAK_SPACE_AS_LAYOUT.test(line)) + 1;
  if (pasted > 0)
    throw new AlibiError("syntax", `${path}: line ${pasted} has a no-break space for a plain one`, pasted);
  try {
    return plainData(parse(lines.join("\n"), YAML_OPTIONS), path);
  } catch (error) {
    if (error instanceof AlibiError) throw error;
    const line = error instanceof YAMLParseError ? error.linePos?.[0].line : undefined;
    // The parser quotes the file after its first line, and a stray token within it. Either may be a password.
    const cause = messageOf(error)
      .split("\n")[0]!
      .replace(/:$|; please use \S+|: ".*"/g, "");
    throw new AlibiError("syntax", `${path}: ${cause}`, line);
  }
}

/** A copy that JSON can hold. */
function plainData(parsed: unknown, path: string): unknown {
  let size = 0;
  const vetted = (name: string, value: unknown): unknown => {
    size += 1 + name.length + (typeof value === "string" ? value.length : 0);
    if (size > MAX_EXPANDED) throw new AlibiError("limit", `${path} expands past ${MAX_EXPANDED / 1024} KiB`);
    // It would become null, which asks for a field's default.
    if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${name} must be a finite number`);
    return value;
  };
  return JSON.parse(JSON.stringify(parsed, vetted));
}

/** Gives what the schema makes of the data, or a usage error that names each wrong field. */
export function vet<Output>(schema: { parse(data: unknown): Output }, data: unknown, where: string): Output {
  try {
    return schema.parse(data);
  } catch (error) {
    const { issues } = error as { issues?: readonly { path: readonly PropertyKey[]; message: string }[] };
    const faults = issues
      ?.slice(0, MAX_ISSUES)
      .map(({ path, message }) => `${path.join(".")}${path.length > 0 ? ": " : ""}${message}`);
    throw new AlibiError("usage", `${where}: ${faults?.join("; ") ?? messageOf(error)}`);
  }
}
