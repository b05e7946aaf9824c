/** What the judge of one service level says. */

import type { Value } from "../../histories/history.ts";
import type { Anomaly } from "./report.ts";

/** With neither an anomaly nor a doubt, the level is met. */
export interface Finding {
  readonly anomaly?: Anomaly;
  /** Why the history cannot tell. */
  readonly doubt?: string;
  readonly coverage?: { readonly [measure: string]: Value };
}
