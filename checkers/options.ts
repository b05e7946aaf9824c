/** The options of a check. The command line and the library both take them from here. */

import { AlibiError } from "../histories/errors.ts";
import type { Value } from "../histories/history.ts";
import { brief } from "../histories/json.ts";
import { CONTEXT_OPTIONS, type ContextOptions } from "./engine/demand-options.ts";
import { COUNT, NAME, NAMES, type OptionSpecs, SWITCH } from "./engine/option-types.ts";
import { LINEARIZABLE_OPTIONS, type LinearizableOptions } from "./engine/options.ts";
import { SERVICE_LEVEL_OPTIONS, type ServiceLevelOptions } from "./engine/service-level-options.ts";
import { INVARIANT_OPTIONS, type InvariantOptions } from "./models/invariants/spec/options.ts";
import { ISOLATION_OPTIONS, type IsolationOptions } from "./models/transactions/spec/options.ts";

export interface CheckOptions
  extends IsolationOptions,
    LinearizableOptions,
    InvariantOptions,
    ServiceLevelOptions,
    ContextOptions {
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
}

export const OPTIONS: OptionSpecs<CheckOptions> = {
  model: { flags: "-m, --model <name>", help: "what the operations mean (default: told from them)", type: NAME },
  consistencyModels: {
    flags: "-c, --consistency-models <levels>",
    help: "the levels that must hold, with commas between (default for transactions: strict-serializable)",
    type: NAMES,
  },
  anomalies: { flags: "-a, --anomalies <names>", help: "further anomalies to forbid, such as G1", type: NAMES },
  allLevels: { flags: "--all-levels", help: "decide every isolation level", type: SWITCH },
  maxSteps: { flags: "--max-steps <count>", help: "the budget of a search, past which it says unknown", type: COUNT },
  ...ISOLATION_OPTIONS,
  ...LINEARIZABLE_OPTIONS,
  ...INVARIANT_OPTIONS,
  ...SERVICE_LEVEL_OPTIONS,
  ...CONTEXT_OPTIONS,
};

export function flagOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

/** The options that were given, in the order of `OPTIONS`, so that a report does not depend on how they were typed. */
export function givenOptions(options: CheckOptions): [keyof CheckOptions, Value][] {
  const names = Object.keys(OPTIONS) as (keyof CheckOptions)[];
  return names.filter((name) => options[name] !== undefined).map((name) => [name, options[name] as Value]);
}

export function validateOptionTypes(options: CheckOptions): void {
  const stranger = Object.keys(options).find((name) => !Object.hasOwn(OPTIONS, name));
  if (stranger) throw new AlibiError("usage", `there is no option ${brief(stranger)}`);
  for (const [name, value] of givenOptions(options)) {
    const { type } = OPTIONS[name];
    if (type.accepts(value)) continue;
    throw new AlibiError("usage", `${flagOf(name)} must be ${type.description}, not ${brief(value)}`);
  }
}
