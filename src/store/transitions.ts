/** How a finding changes state. Each change gives the new finding together with its entry in the trail. */

import {
  type AuditEntry,
  awaitsClosing,
  type Finding,
  type FindingRecord,
  type Proof,
  type Regrouping,
  type RULINGS,
} from "../contracts/findings.ts";
import { regroupingText } from "../report/finding-words.ts";

/** What a client asks of a finding. `by` is its token's name. */
export type Act = { readonly by: string; readonly agent?: string; readonly lease?: string } & (
  | { readonly type: "claim"; readonly millis: number; readonly newLease: string }
  | { readonly type: "release"; readonly force: boolean }
  | { readonly type: "note"; readonly text: string }
  | { readonly type: "rule"; readonly state: (typeof RULINGS)[number]; readonly reason: string }
  | { readonly type: "propose"; readonly regrouping: Regrouping; readonly reason: string }
  | { readonly type: "prove"; readonly proof: Omit<Proof, "by" | "at">; readonly isOperator: boolean }
);

/** What the store knows besides the finding. */
export interface Circumstances {
  readonly now: Date;
  /** The serial of the newest run. */
  readonly lastRun: number;
  /** How many proposals the finding has had. */
  readonly proposed: number;
}

const MAX_PROPOSALS = 10;

export interface Change {
  readonly finding: FindingRecord;
  readonly entry: Omit<AuditEntry, "at" | "state">;
}

/** Why the finding's state does not allow it. */
export interface Conflict {
  readonly conflict: string;
}

export function act(finding: FindingRecord, asked: Act, { now, lastRun, proposed }: Circumstances): Change | Conflict {
  const { by } = asked;
  const at = now.toISOString();
  if (asked.type === "rule") {
    const { state, reason } = asked;
    if (state === "fixed") {
      if (!awaitsClosing(finding)) return { conflict: `the finding is ${finding.state}, and no proof waits` };
      const { gate } = finding.proof!;
      return { finding: fixed(finding, { gate, at, by }, lastRun), entry: { action: "fixed", by, gate, text: reason } };
    }
    const ruling = state === "open" ? undefined : { by, reason, at };
    return { finding: { ...opened(finding), state, ruling }, entry: { action: "ruled", by, text: reason } };
  }
  if (finding.mergedInto) return { conflict: `the finding is merged into ${finding.mergedInto}` };
  if (asked.type === "propose") {
    const { regrouping, reason, agent } = asked;
    const { proposals = [] } = finding;
    if (proposals.length >= MAX_PROPOSALS) return { conflict: `${MAX_PROPOSALS} proposals are waiting already` };
    const proposal = { ...regrouping, number: proposed + 1, reason, by: agent ?? by, at };
    return {
      finding: { ...finding, proposals: [...proposals, proposal] },
      entry: { action: "proposed", by, agent, text: `${regroupingText(regrouping)}: ${reason}` },
    };
  }
  if (asked.type === "prove") {
    const { claim, state } = finding;
    if (claim ? claim.holder !== by && !asked.isOperator : state !== "open") {
      return { conflict: claim ? "the finding is claimed under another token" : `the finding is ${state}, not open` };
    }
    const { proof } = asked;
    return {
      finding: { ...finding, proof: { ...proof, by, at }, provedAfter: lastRun },
      entry: { action: "proved", by, gate: proof.gate, text: proof.test },
    };
  }
  const isForced = asked.type === "release" && asked.force;
  const conflict = isForced ? undefined : leaseConflict(finding, asked);
  if (conflict) return { conflict };
  const agent = isForced ? undefined : (finding.claim?.agent ?? asked.agent);
  switch (asked.type) {
    case "note":
      return { finding, entry: { action: "noted", by, agent, text: asked.text } };
    case "release":
      if (!finding.claim) return { conflict: `the finding is ${finding.state}, not claimed` };
      return { finding: opened(finding), entry: { action: "released", by, agent } };
    case "claim": {
      if (!finding.claim && finding.state !== "open") return { conflict: `the finding is ${finding.state}, not open` };
      const claim = { holder: by, agent, expiresAt: new Date(now.getTime() + asked.millis).toISOString() };
      return {
        finding: { ...finding, state: "claimed", claim, lease: finding.lease ?? asked.newLease },
        entry: { action: finding.claim ? "renewed" : "claimed", by, agent, text: `until ${claim.expiresAt}` },
      };
    }
  }
}

/** A lease that has ended is refused too, so that its holder learns of it. */
function leaseConflict({ claim, lease, state }: FindingRecord, asked: Act): string | undefined {
  if (!claim) return asked.lease === undefined ? undefined : `the lease has ended, and the finding is ${state}`;
  if (asked.lease === lease && asked.by === claim.holder) return undefined;
  return `the finding is claimed until ${claim.expiresAt}, and this needs that claim's lease and token`;
}

/** A proof that a fix rested on goes with that fix. */
export function opened(finding: FindingRecord): FindingRecord {
  const {
    claim: _claim,
    lease: _lease,
    ruling: _ruling,
    fix,
    fixedAfter: _after,
    mergedInto: _into,
    ...rest
  } = finding;
  return { ...(fix ? unproved(rest) : rest), state: "open" };
}

export function unproved({ proof: _proof, provedAfter: _provedAfter, ...finding }: FindingRecord): FindingRecord {
  return finding;
}

export function fixed(finding: FindingRecord, fix: Finding["fix"], lastRun: number): FindingRecord {
  return { ...opened(finding), state: "fixed", fix, fixedAfter: lastRun };
}

export function shown(finding: FindingRecord): Finding {
  const { lease: _lease, fixedAfter: _fixed, provedAfter: _proved, family: _family, ...rest } = finding;
  const { shownAs: _shownAs, test: _test, hasGlimpses: _glimpses, ...visible } = rest;
  return visible;
}
