/** A report for people to read. */

import type { Anomaly, Coverage, Fault, Report } from "../../checkers/engine/report.ts";
import { type Levels, ONE_LEVEL } from "../../checkers/models/model.ts";
import { findModel } from "../../checkers/registry.ts";
import { printable, printableLine } from "./printable.ts";
import { counted, grouped, oneLine } from "./words.ts";

export function reportText(file: string, report: Report): string {
  const { coverage, verdict } = report;
  const claim = report.consistencyModels.length > 0 ? `, ${report.consistencyModels.join(" and ")}` : "";
  const outcomes = `${grouped(coverage.ok)} ok, ${grouped(coverage.fail)} failed, ${grouped(coverage.info)} unknown`;
  const paragraphs = [
    [
      printableLine(`${file}: ${verdict.toUpperCase()} (${report.model}${claim})`),
      `${counted(coverage.operations, "operation")}: ${outcomes}`,
      ...testedLines(coverage),
      ...expectedLines(report),
      ...(report.reason ? [printableLine(`Why: ${report.reason}`)] : []),
      ...report.warnings.map((warning) => printableLine(`Warning: ${warning}`)),
    ],
    levelLines(report),
    ...report.anomalies.map(anomalyLines),
  ];
  const text = paragraphs.filter((lines) => lines.length > 0).map((lines) => `${lines.join("\n")}\n`);
  return printable(text.join("\n"));
}

/** How hard the run tested, in one line. The JSON report has it by operation and by fault. */
function testedLines({ concurrency, writes, writesRead, faultsInjected, faultsUnnoticed }: Coverage): string[] {
  const unnoticed = faultsUnnoticed ? ` (${grouped(faultsUnnoticed)} with no visible effect)` : "";
  const parts = [
    concurrency && `up to ${grouped(concurrency.max)} at once`,
    writes && `${grouped(Number(writesRead))} of ${counted(Number(writes), "write")} read back`,
    faultsInjected === 0 ? "no faults" : faultsInjected && `${counted(faultsInjected, "fault")}${unnoticed}`,
  ].filter(Boolean);
  return parts.length > 0 ? [`Tested: ${parts.join(", ")}`] : [];
}

function expectedLines({ expected = {} }: Report): string[] {
  return Object.entries(expected).map(([name, found]) => `Expected ${name}: ${found ? "found" : "NOT FOUND"}`);
}

function anomalyLines({ type, count = 1, explanation, signature, context, hints = [] }: Anomaly): string[] {
  const lines = [...explanation.split("\n"), ""];
  if (context) {
    const { window, nodes, faults, moreFaults } = context;
    const where = nodes.length > 0 ? `, on ${nodes.map(oneLine).join(", ")}` : "";
    lines.push(`Window: events ${window.from} to ${window.to}${where}`);
    const active = [...(moreFaults ? [`${grouped(moreFaults)} earlier`] : []), ...faults.map(faultText)];
    if (active.length > 0) lines.push(`Faults in it (context, not cause): ${active.join(", ")}`);
  }
  lines.push(...hints.flatMap(({ text }) => `Hint: ${text}`.split(/(?<=\.) /)));
  if (signature) lines.push(`Signature: ${signature}`);
  const heading = count > 1 ? `${type} (${grouped(count)} found; one is shown)` : type;
  return [heading, ...lines.map((line) => `  ${line}`.trimEnd())];
}

export function faultText({ f, target, from, to }: Fault): string {
  const when = to === null ? `from ${from}` : to === from ? `at ${from}` : `${from} to ${to}`;
  return `${[f, target].flatMap((name) => (name ? oneLine(name) : [])).join(" ")} (${when})`;
}

/** With --all-levels, a table and the strongest that hold. Otherwise just the border between the exact levels that hold and those that do not. */
function levelLines(report: Report): string[] {
  const { levels, options } = report;
  const names = Object.keys(levels);
  const line = (heading: string, border: readonly string[], rest: string): string[] =>
    border.length > 0 ? [`${heading} ${border.join(", ")}${rest}`] : [];
  const { breaks, holds } = levelBorder(report);
  const held = line("Holds: ", holds, ", and every weaker level");
  if (options.allLevels) {
    const width = Math.max(...names.map((name) => name.length));
    return [...names.map((name) => `${name.padEnd(width)}  ${levels[name]}`), ...held];
  }
  if (breaks.length === 0) return [];
  return [...line("Breaks:", breaks, ", and every stronger level"), ...held];
}

export function levelBorder({ model, levels }: Report): ReturnType<Levels["border"]> {
  return (findModel(model)?.levels ?? ONE_LEVEL).border(levels);
}
