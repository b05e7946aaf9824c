/** The options of a simulation. The command line and the library both take them from here. */

import { COUNT, NAME, type OptionSpecs, type OptionType, SWITCH } from "../../checkers/engine/option-types.ts";
import { SHARE } from "../../checkers/engine/service-level-options.ts";
import type { Settings } from "../../checkers/simulation/simulation.ts";
import { DISTRIBUTIONS, type Distribution } from "../../checkers/simulation/workload.ts";

/** docs/simulator.md gives the defaults, some of which depend on the model. */
export interface SimulateOptions extends Partial<Settings> {}

const DISTRIBUTION: OptionType = {
  description: `one of ${DISTRIBUTIONS.join(", ")}`,
  parse: (text) => text.toLowerCase(),
  accepts: (value) => DISTRIBUTIONS.includes(value as Distribution),
};

function countUpTo(most: number): OptionType {
  return {
    ...COUNT,
    description: `a whole number from 1 to ${most}`,
    accepts: (value) => COUNT.accepts(value) && (value as number) >= 1 && (value as number) <= most,
  };
}

const LENGTH = countUpTo(1000);

export const SIMULATE_OPTIONS: OptionSpecs<SimulateOptions> = {
  model: { flags: "-m, --model <name>", help: "the workload (default: list-append)", type: NAME },
  ops: { flags: "--ops <count>", help: "how many operations (default: 1000)", type: COUNT },
  clients: { flags: "--clients <count>", help: "how many run at once (default: 10)", type: countUpTo(10_000) },
  seed: { flags: "--seed <number>", help: "the same seed gives the same history (default: 1)", type: COUNT },
  isolation: { flags: "--isolation <level>", help: "what the store keeps (default: the strongest)", type: NAME },
  timeouts: { flags: "--timeouts <share>", help: "operations that time out (default: 0.001)", type: SHARE },
  bug: { flags: "--bug <name>", help: "a bug to put in the store", type: NAME },
  bugRate: { flags: "--bug-rate <share>", help: "opportunities that the bug takes (default: 0.05)", type: SHARE },
  bugAfter: { flags: "--bug-after <count>", help: "operations before the bug may strike (default: 0)", type: COUNT },
  bySession: { flags: "--by-session", help: "write completions only, one session after another", type: SWITCH },
  keys: { flags: "--keys <count>", help: "keys in use at one time (default: 10)", type: countUpTo(10_000_000) },
  distribution: { flags: "--distribution <name>", help: "uniform (default), zipf or hotspot", type: DISTRIBUTION },
  reads: { flags: "--reads <share>", help: "operations or steps that read (default: 0.5)", type: SHARE },
  minLength: { flags: "--min-length <count>", help: "the fewest steps in a transaction (default: 1)", type: LENGTH },
  maxLength: { flags: "--max-length <count>", help: "the most steps in a transaction (default: 4)", type: LENGTH },
  writesPerKey: {
    flags: "--writes-per-key <count>",
    help: "writes before a fresh key takes over; 0 for never (default: 32)",
    type: COUNT,
  },
  values: {
    flags: "--values <count>",
    help: "different values to write; 0 for unique ones (default: 5, and 0 for rw-register)",
    type: COUNT,
  },
  scans: { flags: "--scans <share>", help: "reads that are scans (default: 0)", type: SHARE },
  deletes: { flags: "--deletes <share>", help: "writes that are deletes (default: 0)", type: SHARE },
};
