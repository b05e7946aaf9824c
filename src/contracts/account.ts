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
  /** How often it fired. The other fields are of the first time. */
  readonly count?: number;
  readonly onset?: Onset;
  readonly timeline?: readonly string[];
}

/** How far the run had come when a bug first showed. */
export interface Onset {
  readonly durationMs: number;
  readonly faults: number;
}

export const DAMAGES = ["lasting", "passing"] as const;
export const NODE_STATES = ["healthy", "faulted", "recovering"] as const;
export const TRAITS = ["damage", "state", "node", "fault", "scenario"] as const;

/** What the evidence shows of a bad answer. A trait that it does not show is absent. */
export interface Traits {
  /** Whether the node gave a bad answer again once the cluster had recovered. */
  readonly damage?: (typeof DAMAGES)[number];
  /** The best state in which the node gave one. */
  readonly state?: (typeof NODE_STATES)[number];
  /** The node that served it, and the latest fault on that node. */
  readonly node?: string;
  readonly fault?: string;
  readonly scenario?: string;
}

/** Whether the damage was left behind, as a lost write is, for a healthy node to show. */
export function isResidue({ state, damage }: Traits): boolean {
  return state === "healthy" && damage !== "passing";
}

/** One way in which a run's history went wrong. Two bugs can share a signature, and the report then has only one. */
export interface Diagnosis {
  readonly signature: string;
  /** The signatures in the run's report that it accounts for. */
  readonly shownAs: readonly string[];
  readonly traits: Traits;
  /** Its damage may last, and the node also answers under a fault or in recovery, where it could have shown too. */
  readonly hasGlimpses?: boolean;
  /** On how many keys, or how many symptoms it has in a history with no keys. */
  readonly count: number;
  readonly explanation: string;
  readonly ops: readonly number[];
  readonly onset?: Onset;
  readonly timeline?: readonly string[];
  /** `file` is in the run's folder, and `events` are the last of its lines. */
  readonly shrunk?: { readonly file: string; readonly total: number; readonly events: readonly string[] };
}

/** All the operations of a history, with the read-backs. */
export interface Served {
  /**
   * One with several kinds of step counts under each. `node` is absent where none was reached.
   * `timeouts` are those of `info` that waited out the workload's time limit, and `stranded` those of `info` that write
   * and met a fault or a recovery.
   */
  readonly calls: readonly (Outcomes & {
    readonly kind: string;
    readonly node?: string;
    readonly timeouts?: number;
    readonly stranded?: number;
  })[];
  /** Those that ended, and their time in all. */
  readonly recoveries: number;
  readonly recoveryMs: number;
}

/** SHA-256, by name. */
export type Digests = { readonly [name: string]: string };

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
  /** Of the code that makes the test: a subject's module or client, outside workloads, and fault commands. */
  readonly test?: Digests;
  /** Of the programs that the subject started, by path. */
  readonly programs?: Digests;
  /** A later account will have the diagnoses, so the history's anomalies are not to be filed yet. */
  readonly diagnosing?: boolean;
  readonly diagnoses?: readonly Diagnosis[];
  readonly served?: Served;
  /** The evidence in its folder. */
  readonly files?: readonly string[];
  /** The words of the command that runs it again. */
  readonly again: readonly string[];
}

export function injectedIn(tallies: readonly FaultTally[]): number {
  return tallies.reduce((sum, { injected }) => sum + injected, 0);
}
