/** Findings, as the store holds them and clients see them. Dates are ISO text. */

import type { Account } from "./account.ts";

export const FINDING_STATES = ["open", "claimed", "fixed", "expected", "tool-fault"] as const;
export type FindingState = (typeof FINDING_STATES)[number];

export const FINDING_KINDS = ["anomaly", "service-level", "tripwire", "stall"] as const;

/** `open` takes a ruling back. */
export const RULINGS = ["expected", "tool-fault", "open"] as const;

export const ACTIONS = [
  "filed",
  "seen",
  "reopened",
  "claimed",
  "renewed",
  "released",
  "expired",
  "noted",
  "ruled",
  "gated",
  "fixed",
] as const;

export interface Finding {
  /** It follows from the signature, the subject and the promise, so it is the same on every service. */
  readonly id: string;
  readonly signature: string;
  readonly state: FindingState;
  /** How many runs showed it. */
  readonly occurrences: number;
  readonly kind: (typeof FINDING_KINDS)[number];
  /** The label `subject` of its runs, if they have one. */
  readonly subject?: string;
  /** The levels or limits that its runs were held to. A tripwire or a stall has none. */
  readonly promised: readonly string[];
  readonly firstSeenAt: string;
  readonly lastSeenAt: string;
  readonly lastRun: string;
  /** While it is `claimed`. `holder` is the token's name, and `agent` what the claim gave as its own. */
  readonly claim?: { readonly holder: string; readonly agent?: string; readonly expiresAt: string };
  /** While it is `expected` or `tool-fault`. */
  readonly ruling?: { readonly by: string; readonly reason: string; readonly at: string };
  /** While it is `fixed`. */
  readonly fix?: { readonly gate: string; readonly at: string };
}

/** What stands beside a run's verdict. */
export type RunFinding = Pick<Finding, "id" | "signature" | "state" | "ruling">;

export interface AuditEntry {
  readonly at: string;
  readonly action: (typeof ACTIONS)[number];
  /** The finding's state after it. */
  readonly state: FindingState;
  /** The token's name. What the service did by itself has none. */
  readonly by?: string;
  readonly agent?: string;
  readonly run?: string;
  readonly gate?: string;
  /** A note, or a reason. */
  readonly text?: string;
}

export interface FindingDetail extends Finding {
  /** The latest runs that showed it, newest first. They may have been deleted since. */
  readonly runs: readonly string[];
  /** The latest notes, newest first. The trail has them all. */
  readonly notes: readonly AuditEntry[];
}

/** A finding as it is stored. No client sees these fields. */
export interface FindingRecord extends Finding {
  readonly lease?: string;
  /** The serial of the newest run when it was fixed. */
  readonly fixedAfter?: number;
}

/** One run's evidence for a finding. It is a copy, so that a brief outlives the run. */
export interface Exhibit {
  readonly run: string;
  readonly name: string | null;
  readonly model: string;
  /** The anomaly's explanation, or what set the tripwire off. */
  readonly text: string;
  readonly ops: readonly number[];
  readonly hints: readonly string[];
  readonly chaos?: Pick<Account, "seed" | "folder" | "again" | "losses"> & { readonly scenario: string };
  /** Made when it is first needed. */
  readonly excerpt?: Excerpt;
}

export interface Excerpt {
  /** A shrunk history or the end of one, the events that the anomaly names, the history's last events, or none. */
  readonly kind: "shrunk" | "shrunk-end" | "named" | "last" | "none";
  /** Of how many. */
  readonly total: number;
  /** JSON, with long ones cut short. */
  readonly events: readonly string[];
  /** Of the anomaly as a shrunk history shows it. */
  readonly explanation?: string;
  readonly faults: readonly string[];
}
