/** What a chaos run says of itself. */

import type { Outcomes } from "../../checkers/engine/report.ts";

export interface Tripwire {
  /** `daemon-exit`, `no-recovery`, `integrity`, or the name of a log pattern. */
  readonly name: string;
  /** `tripwire:SUBJECT:NAME` */
  readonly signature: string;
  readonly node?: string;
  /** It may quote the system under test. */
  readonly text: string;
}

export type Ending = "time-limit" | "violation" | "tripwire" | "disk-floor" | "interrupted";

export interface FaultTally {
  readonly injected: number;
  /** Those that could not be injected. */
  readonly failed: number;
  /** Those that took effect and, until the cluster was ready again, made some operation fail, time out or stall. */
  readonly felt: number;
}

/** It is sent with `PUT /v1/runs/ID/account`. Each one replaces the last. */
export interface Account {
  /** The whole scenario, as it was written. */
  readonly scenario: { readonly name: string; readonly [field: string]: unknown };
  /** The subject's name. */
  readonly subject: string;
  readonly seed: number;
  /** The time limit that the run had, and how long the workload ran, on the run's clock. */
  readonly limitMs: number;
  readonly durationMs: number;
  readonly ending?: Ending;
  /** Where its history, report and any evidence are. */
  readonly folder?: string;
  readonly tripwires: readonly Tripwire[];
  /** By type. */
  readonly faults: { readonly [type: string]: FaultTally };
  /** The workload's operations, without read-backs. One that holds any write counts as a write. */
  readonly work: { readonly reads: Outcomes; readonly writes: Outcomes };
  /** If it failed: what the last few losses of power before that took back, in words, the latest first. */
  readonly losses?: readonly string[];
  /** Why a valid history would prove too little: the last audit gave no answer, or some kind of call never got one. */
  readonly doubt?: string;
  /** The words of the command that runs it again. */
  readonly again: readonly string[];
}
