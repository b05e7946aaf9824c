/** Sums up the runs that share a label `campaign`. The ledger itself stays in the campaign's folder. */

import type { FaultTally } from "../contracts/account.ts";
import type { RunRecord } from "./records.ts";
import type { RunList } from "./run-list.ts";

/** How many runs had each verdict. */
export type Verdicts = Record<string, number>;

export interface CampaignSummary {
  readonly id: string;
  readonly name: string;
  trials: number;
  events: number;
  startedAt: number;
  heardAt: number;
  readonly verdicts: Verdicts;
  readonly scenarios: Record<string, Verdicts>;
  readonly faults: Record<string, FaultTally>;
}

/** All of them, the latest first, or only the one. */
export function campaignsIn(runs: RunList, only: string | undefined): CampaignSummary[] {
  const campaigns = new Map<string, CampaignSummary>();
  for (const row of runs.rows({ labels: [["campaign", only]] }, ", labels, events, createdAt, updatedAt")) {
    const {
      campaign: id,
      "campaign-name": name,
      scenario = "(none)",
    }: RunRecord["labels"] = JSON.parse(row.labels as string);
    // Users name scenarios and faults, so a name such as `constructor` must be a key like any other.
    const tallies = { verdicts: {}, scenarios: Object.create(null), faults: Object.create(null) };
    const sum = campaigns.get(id!) ?? {
      id: id!,
      name: name ?? id!,
      trials: 0,
      events: 0,
      startedAt: 0,
      heardAt: 0,
      ...tallies,
    };
    campaigns.set(id!, sum);
    sum.trials++;
    sum.events += row.events as number;
    sum.startedAt = row.createdAt as number;
    sum.heardAt = Math.max(sum.heardAt, row.updatedAt as number);
    sum.scenarios[scenario] ??= {};
    const verdict = runs.verdictOf(row);
    for (const verdicts of [sum.verdicts, sum.scenarios[scenario]] as Verdicts[])
      verdicts[verdict] = (verdicts[verdict] ?? 0) + 1;
    for (const [type, own] of Object.entries(runs.conductOf(row)?.faults ?? {})) {
      const { injected = 0, failed = 0, felt = 0 } = sum.faults[type] ?? {};
      sum.faults[type] = { injected: injected + own.injected, failed: failed + own.failed, felt: felt + own.felt };
    }
  }
  return [...campaigns.values()];
}
