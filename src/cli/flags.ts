/** The flags that several commands have, and readers for their values. */

import type { Command, Option } from "commander";
import { COUNT, type OptionSpec, optionsIn } from "../../checkers/engine/option-types.ts";
import { type CheckOptions, OPTIONS } from "../../checkers/options.ts";
import { AlibiError } from "../../histories/errors.ts";
import { FORMATS } from "../../histories/formats/formats.ts";
import { brief } from "../../histories/json.ts";
import { parseBytes, parseMillis } from "../units.ts";
import { readJsonFile } from "./files.ts";

export const MAX_WORKERS = 64;

export const FORMAT_FLAG = [
  "-f, --format <name>",
  `the history's format: ${Object.keys(FORMATS).join(", ")}, with .gz or not (default: by extension)`,
] as const;

export const WORKERS_FLAG = [
  "--workers <count>",
  "extra threads for large files (default: one for each further core)",
  countFlag("--workers", 0, MAX_WORKERS),
] as const;

/** The exit statuses of a command that gives a verdict, for its help. */
export const VERDICT_STATUS_HELP = "\nExit status: 0 valid, 1 invalid, 2 bad input or usage, 3 unknown";

/** Declares a flag for each option. With `heading`, the help lists them apart from the command's own. */
export function addOptions(command: Command, specs: Record<string, OptionSpec>, heading?: string): void {
  for (const { flags, help, negation, type } of Object.values(specs)) {
    const option = command.createOption(flags, help);
    const parse = type.inFile ? jsonFileFlag : type.parse;
    if (parse) option.argParser(parse);
    const forms = negation ? [option, command.createOption(flags.replace("--", "--no-"), negation)] : [option];
    for (const form of forms) command.addOption(heading ? form.helpGroup(heading) : form);
  }
}

export function serverOption(command: Command, help: string): Option {
  return command.createOption("--server <url>", help).env("ALIBI_SERVER");
}

export function addCheckOptions(command: Command): void {
  addOptions(command, OPTIONS, "What to check:");
}

/** The options of a check, out of all a command's flags. */
export function checkOptionsOf(flags: CheckOptions): CheckOptions {
  return Object.fromEntries(optionsIn(OPTIONS, flags));
}

/** A parser for a flag whose value is a whole number from `least` to `most`. */
export function countFlag(flag: string, least = 0, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = COUNT.parse!(text) as number;
    if (COUNT.accepts(value) && value >= least && value <= most) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new AlibiError("usage", `${flag} must be a whole number ${range}, not ${brief(text)}`);
  };
}

/** A parser for a flag such as 30s or 7d. It gives milliseconds. */
export function durationFlag(flag: string): (text: string) => number {
  return (text) => {
    const millis = parseMillis(text);
    if (millis > 0 && millis < 2 ** 52) return millis;
    throw new AlibiError("usage", `${flag} must be a time with its unit, such as 30s or 7d, not ${brief(text)}`);
  };
}

/** A parser for a flag such as 500KB or 64MiB. It gives bytes. */
export function sizeFlag(flag: string, least = 0, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const bytes = parseBytes(text);
    if (bytes >= least && bytes <= most) return bytes;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new AlibiError("usage", `${flag} must be a size such as 64MiB, ${range} bytes, not ${brief(text)}`);
  };
}

/** A parser for a flag that may be given more than once. */
export function repeatedFlag(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

/** A parser for a flag that names a JSON file. */
export function jsonFileFlag(path: string): unknown {
  return readJsonFile(path);
}
