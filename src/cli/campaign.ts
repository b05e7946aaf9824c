/** The work of `alibi campaign`. */

import { join } from "node:path";
import { toJson } from "../../histories/json.ts";
import { type CampaignResult, type Ending, runCampaign } from "../agent/campaign/campaign.ts";
import { loadCampaign } from "../agent/campaign/file.ts";
import { SUMMARY_FILE } from "../agent/campaign/summary.ts";
import { tableText } from "../agent/campaign/table.ts";
import { printable } from "../report/printable.ts";
import { guarded } from "./run-guard.ts";
import { EXIT_STATUS, type FileOutcome } from "./status.ts";

export interface CampaignFlags {
  readonly server?: string;
  readonly out?: string;
  readonly json?: boolean;
}

const ENDINGS: Record<Ending, string> = {
  count: "all its trials are done",
  time: "its time is up",
  failure: "it stopped at a failure",
  errors: "it stopped, as its latest trials could not be run",
  "disk-floor": "it stopped, as the disk is nearly full",
  interrupted: "it was interrupted, and the same command resumes it",
};

/** Returns the exit status. */
export async function campaign(file: string, { out, server, json }: CampaignFlags): Promise<number> {
  const loaded = loadCampaign(file);
  const result = await guarded((signal) =>
    runCampaign(loaded, {
      out: out ?? join("alibi-campaigns", loaded.name),
      server: server || undefined,
      signal,
      log: (line) => console.error(printable(line.replaceAll("\n", " "))),
    }),
  );
  const verdict = verdictOf(result);
  process.stdout.write(json ? `${toJson({ verdict, ...result })}\n` : printable(textOf(result, verdict)));
  return EXIT_STATUS[verdict];
}

/** A failure is the news, whatever else went wrong. A campaign that was cut short or ran nothing has not passed. */
function verdictOf({ trials, ending }: CampaignResult): FileOutcome {
  const worst = (["invalid", "error", "unknown"] as const).find((one) => trials.some(({ verdict }) => verdict === one));
  return worst ?? (trials.length === 0 || ending === "interrupted" ? "unknown" : "valid");
}

function textOf({ campaign, ending, folder, kept, table, trials }: CampaignResult, verdict: FileOutcome): string {
  const seen = new Map<string, { signature: string; first: number; count: number }>();
  for (const { trial, findings } of trials) {
    for (const { id, signature } of findings) {
      const { first = trial, count = 0 } = seen.get(id) ?? {};
      seen.set(id, { signature, first, count: count + 1 });
    }
  }
  const findings = [...seen].map(
    ([id, { signature, first, count }]) =>
      `Finding ${id}: ${signature}, in ${count} of ${trials.length}, first in trial ${first}`,
  );
  const clean = `alibi run --clean --cluster ${kept}`;
  return [
    `${campaign}: ${verdict.toUpperCase()}: ${ENDINGS[ending]}`,
    "",
    tableText(table),
    ...findings,
    ...(kept ? [`Its cluster was left up. To end it: ${clean}`] : []),
    `Summary: ${join(folder, SUMMARY_FILE)}`,
    `Ledger: ${join(folder, "ledger.jsonl")}\n`,
  ].join("\n");
}
