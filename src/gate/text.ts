/** A gate's result, for a person. */

import { brief } from "../../histories/json.ts";
import { counted, grouped, oneLine, timeText } from "../report/words.ts";
import { chanceText } from "./luck.ts";
import { type GateChange, type GateCost, type GateResult, SIDES, type Sides } from "./result.ts";
import type { TestGateResult } from "./tests.ts";
import { WHEN } from "./trial.ts";

const HASH_DIGITS = 12;
const MAX_CHANGES = 10;

export function gateText(result: GateResult): string {
  const { gate, outcome, pre, post, finding, luck, attempt, reasons, fixed, tolerated = [], change, cost } = result;
  const lines = [
    `Gate ${gate}: ${outcome.toUpperCase()}`,
    `Before: ${pre.scenario} showed ${finding ?? "a bug"} in ${pre.showed} of ${counted(pre.runs, "run")}`,
    `After:  ${post.scenario} failed in ${post.failed} of ${counted(post.runs, "run")}`,
    luck !== null &&
      `The p-value, luck: ${luckText(luck, attempt)}. That is how often a change that did nothing would look this good.`,
    tolerated.length > 0 && `Still showing, and no concern of this change: ${tolerated.join(", ")}`,
    ...(change && cost ? changeLines(change).map((line) => `Changed: ${line}`) : []),
    cost && `Cost: ${costText(cost)}`,
    ...reasons.map(({ code, text }) => `Why: ${text} [${code}]`),
    outcome === "passed" && `Findings closed: ${fixed.join(", ") || "none"}`,
  ];
  return lines.filter(Boolean).join("\n");
}

export function luckText(luck: number, attempt: number): string {
  const tries = attempt > 1 ? `, or ${chanceText(Math.min(1, attempt * luck))} over ${attempt} attempts` : "";
  return chanceText(luck) + tries;
}

export function changeLines({ programs, settings, test }: GateChange): string[] {
  const spelt = (value: unknown): string => (value === undefined ? "not given" : brief(value));
  const lines = [
    ...test.map((text) => `the test: ${text}`),
    ...settings.map(({ name, pre, post }) => `the setting ${oneLine(name)} was ${spelt(pre)} and is ${spelt(post)}`),
    ...SIDES.flatMap((side) =>
      programs[side]
        .slice(0, MAX_CHANGES)
        .map(({ path, sha256 }) => `only ${WHEN[side]}: ${path} (SHA-256 ${sha256.slice(0, HASH_DIGITS)})`),
    ),
  ];
  return lines.length > 0 ? lines : ["no setting, and no program that the runs started"];
}

export function costText({ throughput, recoveryMs, faults }: GateCost): string {
  const both = <T>({ pre, post }: Sides<T>, spell: (value: T) => string): string => `${spell(pre)} to ${spell(post)}`;
  const parts = [
    `throughput ${both(throughput, (rate) => grouped(Math.round(rate)))} operations a second`,
    (recoveryMs.pre ?? recoveryMs.post) !== null &&
      `recovery ${both(recoveryMs, (millis) => (millis === null ? "none" : timeText(1e6 * millis)))}`,
    faults.pre + faults.post > 0 && `faults a run ${both(faults, (count) => String(Number(count.toFixed(1))))}`,
  ];
  return parts.filter(Boolean).join("; ");
}

export function testGateText({ gate, outcome, runs, reasons, finding, folder }: TestGateResult): string {
  const lines = [
    `Gate ${gate}: ${outcome.toUpperCase()}`,
    ...runs.map(({ side, command, how }) => `${side === "pre" ? "Before:" : "After: "} the ${command} ${how}`),
    ...reasons.map(({ code, text }) => `Why: ${text} [${code}]`),
    `Output: ${folder}`,
    outcome === "passed" &&
      finding !== undefined &&
      `It is recorded on ${finding}, which stays open until the operator or a clean run as long as the bug needed closes it.`,
  ];
  return lines.filter(Boolean).join("\n");
}
