/** The options that only the transactional models have. */

import type { Value } from "../../../../histories/history.ts";
import { NAME, type OptionSpecs } from "../../../engine/option-types.ts";

export interface IsolationOptions {
  /** By key, the values in the order that the server says they were written. It is checked, not trusted. */
  readonly versionOrder?: { readonly [key: string]: readonly Value[] };
  /** The field of a completion that holds the server's commit timestamp. It is checked, not trusted. */
  readonly commitTimeField?: string;
}

export const ISOLATION_OPTIONS: OptionSpecs<IsolationOptions> = {
  versionOrder: {
    flags: "--version-order <file>",
    help: 'a hint: JSON such as {"x": [1, 3, 2]}, each key\'s values in the order written',
    type: {
      description: "a map from each key to a list of its values",
      inFile: true,
      accepts: (value) =>
        typeof value === "object" &&
        value !== null &&
        !Array.isArray(value) &&
        Object.values(value).every(Array.isArray),
    },
  },
  commitTimeField: {
    flags: "--commit-time-field <name>",
    help: "a hint: the field of each ok that holds the server's commit timestamp",
    type: NAME,
  },
};
