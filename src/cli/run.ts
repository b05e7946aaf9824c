/** The work of `alibi run`. */

import { AlibiError } from "../../histories/errors.ts";
import { toJson } from "../../histories/json.ts";
import { builtInScenarios, loadScenario } from "../chaos/plan/scenarios.ts";
import type { RunResult } from "../chaos/run/result.ts";
import { afterwordOf } from "../chaos/run/verdict.ts";
import { printable } from "../report/printable.ts";
import { describeError, outcomeOf } from "../report/result.ts";
import { reportText } from "../report/text.ts";
import { findingLine } from "./remote.ts";
import { guarded } from "./run-guard.ts";
import { EXIT_STATUS, errorLine } from "./status.ts";

export interface RunFlags {
  readonly duration?: number;
  readonly seed?: number;
  readonly out: string;
  readonly cluster?: string;
  readonly server?: string;
  readonly json?: boolean;
  readonly keep?: boolean;
  readonly list?: boolean;
  readonly clean?: boolean;
}

/** Returns the exit status. */
export async function run(name: string | undefined, flags: RunFlags): Promise<number> {
  const { json, seed, out, cluster, server } = flags;
  try {
    if (flags.list) return list(json);
    if (flags.clean) await (await import("../chaos/cluster/booking.ts")).clean(out, cluster);
    if (name === undefined && flags.clean) return 0;
    if (name === undefined) throw new AlibiError("usage", "name a scenario; alibi run --list shows the built-in ones");
    const scenario = loadScenario(name);
    const log = (line: string): void => console.error(printable(line));
    const keep = flags.keep ? "always" : undefined;
    const options = { seed, out, cluster, server: server || undefined, keep, log, durationMs: flags.duration } as const;
    const result = await guarded(async (signal) =>
      (await import("../chaos/run/run.ts")).runScenario(scenario, { ...options, signal }),
    );
    process.stdout.write(json ? `${toJson(result)}\n` : resultText(result, server ? result.findings : []));
    if (json) log(result.summary);
    return EXIT_STATUS[result.tripwires.length > 0 ? "invalid" : outcomeOf(result)];
  } catch (thrown) {
    const error = describeError(thrown);
    if (json) process.stdout.write(`${toJson({ scenario: name, verdict: "error", error })}\n`);
    const message = error.message.replace(/^\S+: /, (file) => (file.endsWith(`${name}: `) ? "" : file));
    console.error(errorLine(name ?? "alibi", { ...error, message }).replace(/\s*\n\s*/g, " "));
    return EXIT_STATUS.error;
  }
}

function list(json: boolean | undefined): number {
  const scenarios = builtInScenarios();
  const width = Math.max(...scenarios.map(({ name }) => name.length));
  for (const scenario of scenarios) {
    console.log(json ? toJson(scenario) : `${scenario.name.padEnd(width)}  ${scenario.description}`);
  }
  return 0;
}

/** `findings` are those that can still be looked up: a run's own service has gone with it. */
function resultText(result: RunResult, findings: RunResult["findings"]): string {
  const filed = findings.map((finding) => `${findingLine(finding)}\n`);
  const tripwires = result.tripwires.map(
    ({ name, node, text, signature }) =>
      `\n${name}${node ? ` on ${node}` : ""}\n  ${text}\n  Signature: ${signature}\n`,
  );
  // Without a reason, the first line would seem to say that the history breaks its level.
  const isTripped = tripwires.length > 0 && result.historyVerdict !== "invalid";
  const reason = isTripped
    ? `the run set off a tripwire; its history alone is ${result.historyVerdict}`
    : result.reason;
  return `${reportText(result.scenario, { ...result, reason })}${afterwordOf(result)}${printable(`${tripwires.join("")}\n${filed.join("")}${result.summary}\n`)}`;
}
