/** A report for people to read. */

import { LEVELS, type Level, strongestOf, weakestOf } from "../../checkers/isolation/levels.ts";
import type { Report, Verdict } from "../../checkers/report.ts";
import { printable } from "./printable.ts";

export function reportText(file: string, report: Report): string {
  const { coverage, verdict } = report;
  const claim = report.consistencyModels.length > 0 ? `, ${report.consistencyModels.join(" and ")}` : "";
  const outcomes = `${grouped(coverage.ok)} ok, ${grouped(coverage.fail)} failed, ${grouped(coverage.info)} unknown`;
  const paragraphs = [
    [
      `${file}: ${verdict.toUpperCase()} (${report.model}${claim})`,
      `${grouped(coverage.operations)} operation${coverage.operations === 1 ? "" : "s"}: ${outcomes}`,
      ...(report.reason ? [`Why: ${report.reason}`] : []),
      ...report.warnings.map((warning) => `Warning: ${warning}`),
    ],
    levelLines(report),
    ...report.anomalyTypes.map((type) => anomalyLines(report, type)),
  ];
  const text = paragraphs.filter((lines) => lines.length > 0).map((lines) => `${lines.join("\n")}\n`);
  return printable(text.join("\n"));
}

/** One example of a kind is enough to start on. The JSON report has a few more. */
function anomalyLines({ anomalies, anomalyCounts }: Report, type: string): string[] {
  const count = anomalyCounts[type] ?? 1;
  const explanation = anomalies.find((anomaly) => anomaly.type === type)?.explanation ?? "";
  const lines = explanation.split("\n").map((line) => `  ${line}`.trimEnd());
  return [count > 1 ? `${type} (${grouped(count)} found; one is shown)` : type, ...lines];
}

/** A table with --all-levels. Otherwise just the border between the exact levels that hold and those that do not. */
function levelLines({ levels, options }: Report): string[] {
  const names = Object.keys(levels);
  if (options.allLevels) {
    const width = Math.max(...names.map((name) => name.length));
    return names.map((name) => `${name.padEnd(width)}  ${levels[name]}`);
  }
  const line = (heading: string, border: readonly string[], rest: string): string[] =>
    border.length > 0 ? [`${heading} ${border.join(", ")}${rest}`] : [];
  const { breaks, holds } = levelBorder(levels);
  if (breaks.length === 0) return [];
  return [
    ...line("Breaks:", breaks, ", and every stronger level"),
    ...line("Holds: ", holds, ", and every weaker level"),
  ];
}

/** The weakest exact levels that are broken, and the strongest that hold. */
export function levelBorder(levels: Report["levels"]): { breaks: string[]; holds: string[] } {
  const exact = (verdict: Verdict): Level[] =>
    LEVELS.filter(({ family, name, aliases }) => family && [name, ...aliases].some((one) => levels[one] === verdict));
  return {
    breaks: weakestOf(exact("invalid")).map(({ name }) => name),
    holds: strongestOf(exact("valid")).map(({ name }) => name),
  };
}

/** 1234567 as 1,234,567, without loading locale data. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}
