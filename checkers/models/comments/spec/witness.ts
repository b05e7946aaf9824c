/** The witnesses of the comments model. docs/invariants.md describes them. */

import type { Value } from "../../../../histories/history.ts";

/** `read` holds `seen` and lacks `missing`, whose write was `acknowledged` before that of `seen` was `invoked`. */
export interface ReversalWitness {
  readonly kind: "reversed-writes";
  readonly read: number;
  readonly seen: Value;
  readonly invoked: number;
  readonly missing: Value;
  readonly acknowledged: number;
}

/** `read` holds the element, whose write had not begun by then, or `failed`. */
export interface StrangerWitness {
  readonly kind: "unwritten-element";
  readonly read: number;
  readonly element: Value;
  readonly failed?: number;
}
