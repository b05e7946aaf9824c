/** What the parts of the etcd check pass to each other. Events are positions in the run. */

import type { Scalar } from "../../../../histories/history.ts";
import type { Fault } from "../spec/fault.ts";
import type { EtcdOp, Refusal } from "../spec/operation.ts";
import { type EtcdState, INITIAL } from "../spec/state.ts";

export interface Call {
  readonly op: EtcdOp;
  /** Those of `op` that every pass over the calls needs, which are quicker to reach here. */
  readonly f: EtcdOp["f"];
  readonly revision: number;
  /** It is an acknowledged transaction that made its revision. */
  readonly makes: boolean;
  readonly refusal: Refusal | undefined;
  readonly start: number;
  /** -1 if its outcome is unknown. */
  readonly end: number;
  /** For reports, since its events may be gone. */
  readonly process: Scalar;
  readonly startName: number;
  readonly endName: number;
}

/** The start of an order, which a stream no longer revises. */
export interface Base {
  readonly state: EtcdState;
  /** The event by which the store had reached that revision, and how far it was compacted then. */
  readonly time: number;
  readonly compacted: number;
  /** What the calls that had ended by this event say of the earlier revisions has been checked. */
  readonly seen: number;
  /** The last revision whose writer was a choice, or 0. */
  readonly lastGap: number;
}

export const ORIGIN: Base = { state: INITIAL, time: -1, compacted: -1, seen: -1, lastGap: 0 };

/** An answer that does not fit. */
export interface Misfit {
  readonly call: Call;
  readonly fault: Fault;
  /** The answer that it contradicts, where one is enough. */
  readonly rival?: Call | undefined;
}

/** There is no order from the base on. Unless that `isSure`, there may be one with another start. */
export class Impasse {
  readonly misfit: Misfit;
  readonly isSure: boolean;

  constructor(misfit: Misfit, isSure: boolean) {
    this.misfit = misfit;
    this.isSure = isSure;
  }
}

/** The revision that a past read or a compaction names. */
export function atOf({ op }: Call): number {
  return (op as Extract<EtcdOp, { at: number }>).at;
}
