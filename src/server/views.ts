/** A run as clients see it. */

import { modelNamed } from "../../checkers/registry.ts";
import { toJson } from "../../histories/json.ts";
import type { RunFinding } from "../contracts/findings.ts";
import { outcomeOfRun } from "../contracts/outcome.ts";
import type { RunStatus, RunSummary } from "../contracts/status.ts";
import type { ListedRun } from "../store/records.ts";
import { describeStream, slowest } from "./admission.ts";
import type { Run } from "./run.ts";
import { parseOptions } from "./work/options.ts";

export function summaryOf(
  { run: record, conduct }: ListedRun,
  findings: RunFinding[],
  { model, consistencyModels } = parseOptions(record.options),
): RunSummary {
  const { id, state, verdict, events, name, labels, createdAt, updatedAt, hash } = record;
  return {
    id,
    state,
    ...outcomeOfRun({ verdict }, conduct),
    historyVerdict: verdict,
    events,
    name: name ?? undefined,
    labels,
    model: modelNamed(model!).name,
    consistencyModels,
    createdAt: dateOf(createdAt),
    updatedAt: dateOf(updatedAt),
    hash: hash ?? undefined,
    findings: findings.length > 0 ? findings : undefined,
  };
}

/** All but the report. */
export function statusOf(run: Run, findings: RunFinding[]): RunStatus {
  const { record, conduct, streams, checked, problem } = run;
  const { model: _model, consistencyModels: _levels, ...options } = run.options;
  const isMerging = streams.size > 1 && run.isOpen;
  const laggard = isMerging ? slowest(streams.values()) : undefined;
  // The other streams keep the run from stalling, so nothing else would tell of a recorder that has died.
  const isHeld = laggard && record.updatedAt - laggard.heardAt >= record.stallMillis;
  const holdUp = isHeld ? `live checking waits for ${describeStream(laggard.name)}, which has gone silent` : undefined;
  return {
    ...summaryOf({ run: record, conduct }, findings, run.options),
    options,
    checked,
    streams: [...streams.values()]
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .map(({ name, nextSeq, events, ended, heardAt }) => ({ name, nextSeq, events, ended, heardAt: dateOf(heardAt) })),
    waitingFor: laggard?.name,
    problem: record.state === "sealed" ? undefined : (problem ?? holdUp),
  };
}

/** The report is spliced in as text, so that its large integers stay exact. */
export function statusJson(run: Run, findings: RunFinding[]): string {
  const json = toJson(statusOf(run, findings));
  return run.report === undefined ? json : `${json.slice(0, -1)},"report":${run.report.shown}}`;
}

function dateOf(millis: number): string {
  return new Date(millis).toISOString();
}
