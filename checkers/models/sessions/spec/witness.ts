/** The witnesses of the session levels, as reports hold them. Operations are named by their last events. */

/** The claim that no write can have given the read its value. */
export interface StrayWitness {
  readonly kind: "stray-read";
  readonly read: number;
  /** The write of that value, which failed or which the same process made later. */
  readonly write?: number;
}

/** The claim that the anomaly's `ops` break its level on their own. They include the write of each of their reads. */
export interface CoreWitness {
  readonly kind: "session-core";
  /** Orders among them that cannot all hold. It is empty where it takes cases, or times, to show that. */
  readonly cycle: readonly Precedence[];
}

/**
 * `from` must come before `to`.
 *
 * - `session`: one process did them in this order.
 * - `read`: `to` returned the value of `from`.
 * - `missed`: the read `from` returned something older than the write `to`.
 * - `overwritten`: the read `by` came after the write `from`, and returned the value of `to`.
 */
export interface Precedence {
  readonly from: number;
  readonly to: number;
  readonly why: "session" | "read" | "missed" | "overwritten";
  readonly by?: number;
}
