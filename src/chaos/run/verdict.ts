/** Gives a run's result its verdict, and says in one line how the run ended. */

import type { Report } from "../../../checkers/engine/report.ts";
import type { FaultTally } from "../../contracts/account.ts";
import { injectedIn } from "../../contracts/account.ts";
import { conductBy, outcomeOfRun } from "../../contracts/outcome.ts";
import { printableLine } from "../../report/printable.ts";
import { counted, grouped } from "../../report/words.ts";
import type { RunResult } from "./result.ts";

type Facts = Pick<
  RunResult,
  | "scenario"
  | "seed"
  | "ending"
  | "durationMs"
  | "tripwires"
  | "faults"
  | "findings"
  | "folder"
  | "kept"
  | "hiddenAnomalies"
>;

/** `doubt` is as in the account. */
export function judge(
  report: Report,
  facts: Facts,
  doubt: string | undefined,
): Pick<RunResult, "verdict" | "reason" | "warnings" | "summary"> {
  const { tripwires, faults, hiddenAnomalies = [] } = facts;
  const total = (count: keyof FaultTally): number =>
    Object.values(faults).reduce((sum, tally) => sum + tally[count], 0);
  const filed = conductBy(facts.findings);
  const outcome = outcomeOfRun(report, { ...facts, doubt, ...filed, tripwires: [...tripwires, ...filed.tripwires] });
  const { verdict } = outcome;
  const isInvalid = verdict === "invalid";
  // The result lists its anomalies and tripwires.
  const reason = isInvalid ? undefined : outcome.reason;
  const warnings = Object.entries(faults)
    .filter(([, { failed }]) => failed > 0)
    .map(
      ([type, { failed, injected }]) =>
        `${failed} of ${failed + injected} ${type} faults did not take effect; faults.jsonl says why`,
    );

  const found = [
    ...(filed.isExcused
      ? []
      : [...report.anomalyTypes, ...hiddenAnomalies.map(({ signature }) => `hidden ${signature}`)]),
    ...tripwires.map(({ name, node }) => `tripwire ${name}${node ? ` on ${node}` : ""}`),
  ];
  const why = reason ?? found.join(", ");
  const counts = [
    `${grouped(report.coverage.operations)} operations`,
    `${counted(total("injected"), "fault")} (${total("felt")} felt${total("failed") > 0 ? `; ${total("failed")} more did not take effect` : ""})`,
  ];
  const parts = [
    `${facts.scenario} seed ${facts.seed}: ${verdict.toUpperCase()}${why && ` (${why})`} after ${(facts.durationMs / 1000).toFixed(1)} s`,
    ...facts.findings
      .filter(({ ruling }) => ruling)
      .map(({ id, state, count = 1 }) => `finding ${id} is ruled ${state}, and showed ${counted(count, "time")}`),
    counts.join(", "),
    `${isInvalid ? "evidence" : "history"} in ${facts.folder}`,
    ...(facts.kept ? [`cluster left up in ${facts.kept}`] : []),
  ];
  return {
    verdict,
    reason,
    warnings: [...report.warnings, ...warnings, ...(doubt && reason && reason !== doubt ? [doubt] : [])],
    summary: parts.join("; ").replace(/\s+/g, " "),
  };
}

/** For the coverage. */
export function durabilityOf(tallies: RunResult["faults"]): string {
  const asked = ["power-loss", "blackout"].flatMap((name) => tallies[name] ?? []);
  const cuts = injectedIn(asked);
  if (cuts > 0) return `tested by ${counted(cuts, "power cut")}`;
  if (asked.length > 0) return "not tested: no power cut took effect";
  return "not tested: only power-loss and blackout take back unsynced writes, and a kill does not";
}

/** The paragraphs that follow the report. */
export function afterwordOf(result: Pick<RunResult, "coverage" | "losses" | "hiddenAnomalies">): string {
  const { coverage, losses = [], hiddenAnomalies = [] } = result;
  const paragraphs = [
    ...hiddenAnomalies.map(({ signature, explanation }) => [
      `Hidden behind the anomalies above: ${signature}`,
      ...explanation.split("\n").map((line) => line && `  ${line}`),
    ]),
    [`Durability: ${coverage.durability}`, ...losses],
  ];
  return paragraphs.map((lines) => `\n${lines.map(printableLine).join("\n")}\n`).join("");
}
