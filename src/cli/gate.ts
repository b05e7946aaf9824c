/** The work of `alibi gate`. */

import { toJson } from "../../histories/json.ts";
import { type GateResult, runGate } from "../agent/jobs/gate.ts";
import { loadScenario } from "../chaos/scenarios.ts";
import { chanceText } from "../gate/luck.ts";
import { printable } from "../report/printable.ts";
import { describeError } from "../report/result.ts";
import { counted } from "../report/words.ts";
import { guarded } from "./run-guard.ts";
import { EXIT_STATUS, errorLine } from "./status.ts";

export interface GateFlags {
  readonly pre: string;
  readonly post: string;
  readonly trials?: number;
  readonly finding?: string;
  readonly duration?: number;
  readonly seed?: number;
  readonly out: string;
  readonly server?: string;
  readonly json?: boolean;
}

/** Returns the exit status. */
export async function gate({ pre, post, duration, server, json, ...flags }: GateFlags): Promise<number> {
  try {
    const result = await guarded((signal) =>
      runGate({
        ...flags,
        pre: loadScenario(pre),
        post: loadScenario(post),
        durationMs: duration,
        server: server || undefined,
        signal,
        log: (line) => console.error(printable(line)),
      }),
    );
    console.log(json ? toJson(result) : printable(resultText(result)));
    return result.status;
  } catch (thrown) {
    const error = describeError(thrown);
    if (json) console.log(toJson({ outcome: "error", status: EXIT_STATUS.error, error }));
    console.error(errorLine("alibi", error).replace(/\s*\n\s*/g, " "));
    return EXIT_STATUS.error;
  }
}

function resultText({ gate, outcome, pre, post, finding, luck, attempt, reasons, fixed }: GateResult): string {
  const tries = attempt > 1 ? `, or ${chanceText(Math.min(1, attempt * luck!))} over ${attempt} attempts` : "";
  const lines = [
    `Gate ${gate}: ${outcome.toUpperCase()}`,
    `Before: ${pre.scenario} showed ${finding ?? "a bug"} in ${pre.showed} of ${counted(pre.runs, "run")}`,
    `After:  ${post.scenario} failed in ${post.failed} of ${counted(post.runs, "run")}`,
    luck !== null && `The chance that the clean runs were luck: ${chanceText(luck)}${tries}`,
    ...reasons.map(({ code, text }) => `Why: ${text} [${code}]`),
    outcome === "passed" && `Findings closed: ${fixed.join(", ") || "none"}`,
  ];
  return lines.filter(Boolean).join("\n");
}
