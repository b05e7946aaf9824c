/** What a gate answers. docs/gate.md gives the rules. */

import type { Account, Ending } from "../contracts/account.ts";
import type { RunFinding } from "../contracts/findings.ts";
import { conductBy, outcomeOfRun } from "../contracts/outcome.ts";
import type { RunVerdict } from "../contracts/runs.ts";

export const GATE_STATUS = { passed: 0, failed: 1, inconclusive: 3 } as const;
type GateOutcome = keyof typeof GATE_STATUS;

export const SIDES = ["pre", "post"] as const;
export type Side = (typeof SIDES)[number];
export type Sides<T> = Readonly<Record<Side, T>>;

/** The first makes a gate `failed`, and any other `inconclusive`. */
export const REASON_CODES = [
  "still-fails",
  "weakened",
  "changed-test",
  "not-reproduced",
  "other-bug",
  "wrong-trials",
  "unfinished",
  "weak-run",
  "less-work",
  "other-work",
  "fewer-faults",
  "could-be-luck",
] as const;

export interface GateReason {
  readonly code: (typeof REASON_CODES)[number];
  readonly text: string;
}

/** One run of a gate. What its account gives is missing if it sent none. */
export interface GateTrial extends Partial<Pick<Account, "seed" | "durationMs" | "work" | "faults" | "folder">> {
  readonly side: Side;
  readonly run: string;
  /** Of the run as a whole. */
  readonly verdict: RunVerdict;
  readonly ending?: Ending;
  /** Its anomalies, breaches, tripwires and stalls. */
  readonly findings: readonly Omit<RunFinding, "state" | "ruling">[];
}

/** Takes a trial with its history's verdict, or with the run's, and gives it the run's. `doubt` is its account's. */
export function withOutcome(trial: GateTrial, doubt: string | undefined): GateTrial {
  const { verdict, ending, faults, findings } = trial;
  const shown = conductBy(findings);
  // A deleted run has lost its account, and kept its findings.
  const conduct = faults || shown.tripwires.length > 0 ? { ending, doubt, faults: faults ?? {}, ...shown } : undefined;
  return { ...trial, verdict: outcomeOfRun({ verdict }, conduct).verdict };
}

export interface GateChange {
  /** Those that only this side started. */
  readonly programs: Sides<readonly { readonly path: string; readonly sha256: string }[]>;
  /** Of the subject. A side that does not give one has no value. */
  readonly settings: readonly { readonly name: string; readonly pre?: unknown; readonly post?: unknown }[];
  /** The parts of the test that differ, which only the operator can accept. */
  readonly test: readonly string[];
}

export interface GateCost {
  /** Acknowledged operations a second. */
  readonly throughput: Sides<number>;
  /** The mean time from a heal until the cluster was ready. */
  readonly recoveryMs: Sides<number | null>;
  /** In a run, on average. */
  readonly faults: Sides<number>;
  readonly failShare: Sides<number>;
  readonly infoShare: Sides<number>;
}

export interface GateResult {
  /** Its id on the service. */
  readonly gate: string;
  readonly outcome: GateOutcome;
  /** The exit status of `alibi gate`. */
  readonly status: (typeof GATE_STATUS)[GateOutcome];
  /** The outcome and its first reason, in one line. */
  readonly summary: string;
  /** Why it did not pass. */
  readonly reasons: readonly GateReason[];
  readonly finding?: string;
  /** How many runs each side was to have. A gate stops at the first that fails after the change. */
  readonly trials: number;
  readonly pre: { readonly scenario: string; readonly runs: number; readonly showed: number };
  readonly post: { readonly scenario: string; readonly runs: number; readonly failed: number };
  /** The p-value: the chance of so clean a split if the change did nothing. Null if a run after failed, or there was none. */
  readonly luck: number | null;
  /** Counts the gates on this service that tried for the same thing and did not pass, and then this one. */
  readonly attempt: number;
  /** The findings that it closed. */
  readonly fixed: readonly string[];
  /** Those that showed after, and did not count against the change. Older results lack this and the next two. */
  readonly tolerated?: readonly string[];
  readonly change?: GateChange;
  /** If both sides ran. */
  readonly cost?: GateCost;
  readonly runs: readonly GateTrial[];
}
