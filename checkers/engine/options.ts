/** The options that every model has, and those that several do. A model declares any others itself. */

import { AlibiError, messageOf } from "../../histories/errors.ts";
import { parseExactJson } from "../../histories/exact-json.ts";
import type { Value } from "../../histories/history.ts";
import { DEMAND_OPTIONS, type DemandOptions } from "./demand-options.ts";
import { COUNT, NAMES, type OptionTable, type OptionType, optionsIn, SWITCH } from "./option-types.ts";
import type { Report } from "./report.ts";
import { SERVICE_LEVEL_OPTIONS, type ServiceLevelOptions } from "./service-level-options.ts";

export interface CommonOptions extends ServiceLevelOptions, DemandOptions {
  /** Without it, the operations tell the model. */
  readonly model?: string;
  /** The levels that the history must meet. An empty list looks only for `anomalies`. */
  readonly consistencyModels?: readonly string[];
  /** Anomalies to forbid, besides those that the levels forbid. */
  readonly anomalies?: readonly string[];
  /** Decide every level, not only those that were asked for. */
  readonly allLevels?: boolean;
  /** The budget of a search. When it is spent, the verdict is `unknown`. */
  readonly maxSteps?: number;
  /** What every key holds before the first operation. */
  readonly initial?: Value;
  /** Whether each value is Jepsen's `[key, value]` pair. Without it, the operations tell. */
  readonly independent?: boolean;
}

const VALUE: OptionType = {
  description: "a JSON value",
  parse(text) {
    try {
      // JSON allows no zero before a number's digits.
      return parseExactJson(text.replace(/^(-?)0+(?=\d+$)/, "$1")) as Value;
    } catch (error) {
      if (error instanceof AlibiError) throw error;
      // A bare word is a string, but a broken list or map that was taken for one would raise a false alarm.
      if (!/^\s*["[{]/.test(text)) return text === "nil" ? null : text;
      throw new AlibiError("usage", `--initial must be JSON, such as '{"x":0}': ${messageOf(error)}`);
    }
  },
  accepts: (value) => typeof value !== "function" && typeof value !== "symbol",
};

/** These are about the whole run, so they apply to every model, and no small part of a run can meet or miss them. */
export const RUN_OPTIONS = { ...SERVICE_LEVEL_OPTIONS, ...DEMAND_OPTIONS };

const SHARED_OPTIONS = {
  anomalies: { flags: "-a, --anomalies <names>", help: "further anomalies to forbid, such as G1", type: NAMES },
  allLevels: { flags: "--all-levels", help: "decide every isolation level", type: SWITCH },
  maxSteps: { flags: "--max-steps <count>", help: "the budget of a search, past which it says unknown", type: COUNT },
  initial: { flags: "--initial <json>", help: "what each key holds at first (default: nothing)", type: VALUE },
  independent: {
    flags: "--independent",
    help: "read each value as Jepsen's [key, value] pair (default: told from them)",
    negation: "read no value as such a pair",
    type: SWITCH,
  },
};

export function sharedOptions(...names: (keyof typeof SHARED_OPTIONS)[]): OptionTable {
  return Object.fromEntries(names.map((name) => [name, SHARED_OPTIONS[name]]));
}

/** What a report repeats of the options, given a model's own. */
export function reportedOptions(own: OptionTable, options: CommonOptions): Report["options"] {
  const specs: OptionTable = { ...own, ...RUN_OPTIONS };
  return Object.fromEntries(optionsIn(specs, options).filter(([name]) => !specs[name]!.type.inFile));
}
