/** The witnesses of the linearizable models, as reports hold them. docs/reports.md describes each. */

import type { Value } from "../../../../histories/history.ts";

export const NONLINEARIZABLE = "nonlinearizable";

/** The claim that the key's operations up to `at` have no legal order. Events are named as in the rest of a report. */
export interface LinearizabilityWitness {
  readonly kind: "linearizability";
  /** Operations that complete after this event count as `info`. */
  readonly at: number;
  /** False if the budget ran out before it was known whether a shorter prefix is just as bad. */
  readonly shortest: boolean;
  /** If present, the first bad event may be as early as this, and not just as early as `stuck`. */
  readonly earliest?: number;
  /** The completion of the operation that no order gets past. It is `at`, unless the outcome at `at` strands it. */
  readonly stuck: number;
  /** States that were possible just before it, and why it is illegal in each. */
  readonly states: readonly { readonly state: Value; readonly why: string }[];
  /** The search met no other state there. */
  readonly allStates: boolean;
  /** The invocations of the other operations that overlap it, or that began earlier and may still take effect. */
  readonly open: readonly number[];
  /** If present, there is no order even from any state at this event, with the operations open there optional. */
  readonly from?: number;
  /** If present, there is no order even in this view of the model. */
  readonly view?: string;
  /** What the model adds. */
  readonly detail?: Value;
}

/** What a model has named as the cause in its `detail`, such as `stale`; or "". */
export function causeOf({ detail }: LinearizabilityWitness): string {
  return String((detail as { cause?: string } | undefined)?.cause ?? "");
}

/** The `error` by which the `fail` of a `cas` says that the register held another value than it expected. */
export const MISMATCH = "mismatch";
