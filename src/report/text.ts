/** A report for people to read. */

import type { Report, Verdict } from "../../checkers/report.ts";
import { printable } from "./printable.ts";

const LINE_WIDTH = 110;
const LEVEL_HEADINGS: Record<Verdict, string> = { invalid: "Breaks", valid: "Holds", unknown: "Unknown" };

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
    ...report.anomalyTypes.map((type) => anomalyLines(report, type)),
    levelLines(report),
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

function levelLines({ levels, options, consistencyModels }: Report): string[] {
  const names = Object.keys(levels);
  if (options.allLevels) {
    const width = Math.max(...names.map((name) => name.length));
    return names.map((name) => `${name.padEnd(width)}  ${levels[name]}`);
  }
  if (names.length <= 1 && consistencyModels.length === names.length) return [];
  return (Object.keys(LEVEL_HEADINGS) as Verdict[]).flatMap((verdict) =>
    wrapped(
      `${LEVEL_HEADINGS[verdict]}:`.padEnd(9),
      names.filter((name) => levels[name] === verdict),
    ),
  );
}

function wrapped(heading: string, words: readonly string[]): string[] {
  const lines: string[] = [];
  for (const [i, word] of words.entries()) {
    const item = i < words.length - 1 ? `${word},` : word;
    if (i > 0 && lines.at(-1)!.length + item.length < LINE_WIDTH) lines[lines.length - 1] += ` ${item}`;
    else lines.push(`${i === 0 ? heading : " ".repeat(heading.length)}${item}`);
  }
  return lines;
}

/** 1234567 as 1,234,567, without loading locale data. */
function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}
