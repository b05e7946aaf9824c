/** The options of a check, gathered from the models. The command line and the library both take them from here. */

import { NAME, NAMES, type OptionSpecs, type OptionTable, requireOptionTypes } from "./engine/option-types.ts";
import { RUN_OPTIONS } from "./engine/options.ts";
import type { Model } from "./models/model.ts";
import { MODELS, type Registered } from "./registry.ts";

type AllOf<Models> = Models extends readonly [Model<string, infer Options>, ...infer Rest]
  ? Options & AllOf<Rest>
  : unknown;

export interface CheckOptions extends AllOf<Registered> {}

/** Those that only some models take. */
export const MODEL_OPTIONS: OptionTable = Object.assign({}, ...MODELS.map(({ options }) => options));

export const OPTIONS = {
  model: { flags: "-m, --model <name>", help: "what the operations mean (default: told from them)", type: NAME },
  consistencyModels: {
    flags: "-c, --consistency-models <levels>",
    help: "the levels that must hold, with commas between (default for transactions: strict-serializable)",
    type: NAMES,
  },
  ...MODEL_OPTIONS,
  ...RUN_OPTIONS,
} as OptionSpecs<CheckOptions>;

export function validateOptionTypes(options: CheckOptions): void {
  requireOptionTypes(OPTIONS, options);
}
