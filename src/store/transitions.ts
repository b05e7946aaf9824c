/** How a finding changes state. Each change gives the new finding together with its entry in the trail. */

import type { AuditEntry, Finding, FindingRecord, RULINGS } from "../contracts/findings.ts";

/** What a client asks of a finding. `by` is its token's name. */
export type Act = { readonly by: string; readonly agent?: string; readonly lease?: string } & (
  | { readonly type: "claim"; readonly millis: number; readonly newLease: string }
  | { readonly type: "release"; readonly force: boolean }
  | { readonly type: "note"; readonly text: string }
  | { readonly type: "rule"; readonly state: (typeof RULINGS)[number]; readonly reason: string }
);

export interface Change {
  readonly finding: FindingRecord;
  readonly entry: Omit<AuditEntry, "at" | "state">;
}

/** Why the finding's state does not allow it. */
export interface Conflict {
  readonly conflict: string;
}

export function act(finding: FindingRecord, asked: Act, now: Date): Change | Conflict {
  const { by } = asked;
  if (asked.type === "rule") {
    const { state, reason } = asked;
    const ruling = state === "open" ? undefined : { by, reason, at: now.toISOString() };
    return { finding: { ...opened(finding), state, ruling }, entry: { action: "ruled", by, text: reason } };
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

export function opened(finding: FindingRecord): FindingRecord {
  const { claim: _claim, lease: _lease, ruling: _ruling, fix: _fix, fixedAfter: _fixedAfter, ...rest } = finding;
  return { ...rest, state: "open" };
}

export function shown({ lease: _lease, fixedAfter: _fixedAfter, ...finding }: FindingRecord): Finding {
  return finding;
}
