/** The options that only rw-register has. */

import type { Value } from "../../../../histories/history.ts";
import { isRecord } from "../../../../histories/json.ts";
import { NAME, type OptionSpecs } from "../../../engine/option-types.ts";
import type { CommonOptions } from "../../../engine/options.ts";

export interface RegisterOptions extends CommonOptions {
  /** By key, the values in the order that the server says they were written. It is checked, not trusted. */
  readonly versionOrder?: { readonly [key: string]: readonly Value[] };
  /** The field of a completion that holds the server's commit timestamp. It is checked, not trusted. */
  readonly commitTimeField?: string;
}

export const REGISTER_OPTIONS: OptionSpecs<Omit<RegisterOptions, keyof CommonOptions>> = {
  versionOrder: {
    flags: "--version-order <file>",
    help: 'a hint: JSON such as {"x": [1, 3, 2]}, each key\'s values in the order written',
    type: {
      description: "a map from each key to a list of its values",
      inFile: true,
      accepts: (value) => isRecord(value) && Object.values(value).every(Array.isArray),
    },
  },
  commitTimeField: {
    flags: "--commit-time-field <name>",
    help: "a hint: the field of each ok that holds the server's commit timestamp",
    type: NAME,
  },
};
