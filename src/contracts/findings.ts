/** Findings, as the store holds them and clients see them. Dates are ISO text. */

import type { Account, Diagnosis, Digests, Onset, Traits } from "./account.ts";

export const FINDING_STATES = ["open", "claimed", "fixed", "expected", "tool-fault", "merged"] as const;
export type FindingState = (typeof FINDING_STATES)[number];

export const FINDING_KINDS = ["anomaly", "service-level", "tripwire", "stall"] as const;

/** `open` takes a ruling or a merge back. `fixed` needs a proof. */
export const RULINGS = ["expected", "tool-fault", "open", "fixed"] as const;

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
  "proved",
  "disproved",
  "proposed",
  "rejected",
  "merged",
  "split",
] as const;

/** A merge names the finding that stays. A split takes the sightings with that trait to a finding of their own. */
export type Regrouping =
  | { readonly into: string; readonly trait?: undefined; readonly value?: undefined }
  | { readonly into?: undefined; readonly trait: keyof Traits; readonly value: string };

export type FindingProposal = Regrouping & {
  /** It counts the finding's proposals, from 1. */
  readonly number: number;
  readonly reason: string;
  readonly by: string;
  readonly at: string;
};

/** A test that failed before a change and passed after it, with a control that passed on both sides. */
export interface Proof {
  readonly gate: string;
  readonly test: string;
  readonly control: string;
  /** It has their output. */
  readonly folder: string;
  readonly by: string;
  readonly at: string;
}

export interface Finding {
  /** The first finding with a signature, a subject and a promise has the same one on every service. */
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
  /** What tells it from others with the same signature. */
  readonly traits?: Traits;
  /** The longest that a chaos run took to show it, and the most faults. */
  readonly needs?: Onset;
  readonly firstSeenAt: string;
  readonly lastSeenAt: string;
  readonly lastRun: string;
  /** While it is `claimed`. `holder` is the token's name, and `agent` what the claim gave as its own. */
  readonly claim?: { readonly holder: string; readonly agent?: string; readonly expiresAt: string };
  /** While it is `expected` or `tool-fault`. */
  readonly ruling?: { readonly by: string; readonly reason: string; readonly at: string };
  /** While it is `fixed`. After a proof, `gate` is that proof's, and a clean `run` closed it or the operator did. */
  readonly fix?: { readonly gate: string; readonly at: string; readonly run?: string; readonly by?: string };
  /** While it is `merged`. */
  readonly mergedInto?: string;
  /** It stands until the bug shows in a changed build. */
  readonly proof?: Proof;
  /** Those that wait for the operator. */
  readonly proposals?: readonly FindingProposal[];
}

/** What stands beside a run's verdict. */
export interface RunFinding extends Pick<Finding, "id" | "signature" | "state" | "ruling" | "traits"> {
  /** How often this run showed it. */
  readonly count?: number;
  /** It was ruled `expected` by then. */
  readonly excused?: boolean;
  /** It was `fixed` by then. */
  readonly wasFixed?: boolean;
}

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
  /** The latest times that it was closed, newest first. */
  readonly fixes: readonly AuditEntry[];
}

/** A finding as it is stored. No client sees these fields. */
export interface FindingRecord extends Finding {
  readonly lease?: string;
  /** The serial of the newest run when it was fixed. */
  readonly fixedAfter?: number;
  /** The same, when its proof was recorded. */
  readonly provedAfter?: number;
  /** The id of the first finding with its signature, subject and promise, where that is another. */
  readonly family?: string;
  /** The signatures that reports have given it, where they are not its own. */
  readonly shownAs?: readonly string[];
  /** Its damage may last, and has also been seen during a fault or a recovery and then written over. */
  readonly hasGlimpses?: boolean;
  /** Of the test that filed it, or that the operator has accepted since. */
  readonly test?: Digests;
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
  readonly chaos?: Pick<Account, "seed" | "folder" | "again" | "losses" | "files"> & { readonly scenario: string };
  readonly traits?: Traits;
  readonly timeline?: readonly string[];
  readonly shrunk?: Diagnosis["shrunk"];
  /** Without its diagnoses. A clean run is measured against it. */
  readonly account?: Account;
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

export function isUnsettled({ state }: Pick<Finding, "state">): boolean {
  return state === "open" || state === "claimed";
}

/** A test has proved its fix, and the operator or a clean run has yet to close it. */
export function awaitsClosing(finding: Finding): boolean {
  return finding.proof !== undefined && isUnsettled(finding);
}
