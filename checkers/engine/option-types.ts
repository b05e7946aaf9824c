/** How options are declared, read and checked. */

import { AlibiError } from "../../histories/errors.ts";
import type { Value } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";

/** What an option's value is: how to read it from a command line, and how to tell a wrong one. */
export interface OptionType {
  readonly description: string;
  /**
   * Absent for a switch. It returns the text itself if that cannot be read, for `accepts` to refuse. `earlier` is the
   * value so far, where a flag is given more than once.
   */
  parse?(text: string, earlier?: unknown): Value;
  /** Bulk data, which a command line gives as the name of a JSON file and a report does not repeat. */
  readonly inFile?: boolean;
  accepts(value: unknown): boolean;
}

export interface OptionSpec {
  /** As `--help` shows them. The long flag is the option's name in lower case with hyphens. */
  readonly flags: string;
  readonly help: string;
  /** For a switch that is neither on nor off by default: the help of its `--no-` form. */
  readonly negation?: string;
  readonly type: OptionType;
}

export const SWITCH: OptionType = { description: "true or false", accepts: (value) => typeof value === "boolean" };
export const NAME: OptionType = {
  description: "a name",
  parse: (text) => text,
  accepts: (value) => typeof value === "string",
};
/** More than there are levels or anomalies. A gate compares two lists name by name. */
const MAX_NAMES = 256;
export const NAMES: OptionType = {
  description: `a list of names, ${MAX_NAMES} at most`,
  parse: (text) => text.split(/[\s,]+/).filter(Boolean),
  accepts: (value) => Array.isArray(value) && value.length <= MAX_NAMES && value.every(NAME.accepts),
};
export const COUNT: OptionType = {
  description: "a whole number",
  parse: (text) => (/^\d[\d_]*(e\d+)?$/i.test(text) ? Number(text.replaceAll("_", "")) : text),
  accepts: (value) => Number.isSafeInteger(value) && (value as number) >= 0,
};

export type OptionSpecs<Options> = { readonly [Name in keyof Options]-?: OptionSpec };
export type OptionTable = { readonly [name: string]: OptionSpec };

export function flagOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

/** The options that were given, in the order of `specs`, so that nothing depends on how they were typed. */
export function optionsIn(specs: OptionTable, options: object): [string, Value][] {
  const given = options as Record<string, Value | undefined>;
  return Object.keys(specs).flatMap((name) => (given[name] === undefined ? [] : [[name, given[name]]]));
}

export function requireOptionTypes(specs: OptionTable, options: object): void {
  const stranger = Object.keys(options).find((name) => !Object.hasOwn(specs, name));
  if (stranger) throw new AlibiError("usage", `there is no option ${brief(stranger)}`);
  for (const [name, value] of optionsIn(specs, options)) {
    const { type } = specs[name]!;
    if (type.accepts(value)) continue;
    throw new AlibiError("usage", `${flagOf(name)} must be ${type.description}, not ${brief(value)}`);
  }
}
