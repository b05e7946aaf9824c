/** What a failed run left in its folder, as far as it is needed to make the failure happen again. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { AlibiError } from "../../../histories/errors.ts";
import { brief } from "../../../histories/json.ts";
import { planOf, type Scenario, typesOf, type WrittenStep } from "../../contracts/scenario.ts";
import { orUnreadable } from "../../files.ts";
import { loadScenario } from "../plan/scenarios.ts";
import { SCHEDULE_FILE } from "../run/chronicle.ts";
import type { RunResult } from "../run/result.ts";

export interface Failure {
  readonly scenario: Scenario;
  readonly seed: number;
  readonly durationMs: number;
  /** A run shows the bug if it has any of these. */
  readonly signatures: readonly string[];
  /** Older versions recorded none. */
  readonly schedule: readonly WrittenStep[] | undefined;
}

export interface FailureOptions {
  /** In place of the folder's own, whose commands are those of whoever could write to that folder. */
  readonly scenario?: Scenario;
  /** The one bug to keep, where the run showed several. */
  readonly signature?: string;
}

export function signaturesOf(result: Pick<RunResult, "anomalies" | "hiddenAnomalies" | "tripwires">): string[] {
  const { anomalies, hiddenAnomalies = [], tripwires } = result;
  return [...anomalies, ...hiddenAnomalies, ...tripwires].flatMap(({ signature }) => signature ?? []);
}

export function readFailure(folder: string, options: FailureOptions = {}): Failure {
  const { seed, durationMs, shown, ruled } = read(folder, "run.json", (text) => {
    const result: RunResult = JSON.parse(text);
    const expected = result.findings.filter(({ state }) => state === "expected");
    return { ...result, shown: signaturesOf(result), ruled: expected.map(({ signature }) => signature) };
  });
  if (shown.length === 0) throw new AlibiError("usage", "the run showed no bug, so there is nothing to reproduce");
  const { signature, scenario = loadScenario(join(folder, "scenario.yaml")) } = options;
  if (signature !== undefined && !shown.includes(signature)) {
    throw new AlibiError("usage", `the run did not show ${brief(signature)}; it showed ${shown.join(", ")}`);
  }
  const schedule = existsSync(join(folder, SCHEDULE_FILE)) ? readSchedule(folder) : undefined;
  const declared = typesOf(planOf(scenario).faults);
  const stranger = schedule?.find(({ type }) => !declared.includes(type));
  if (stranger) throw new AlibiError("refused", `${scenario.name} declares no fault ${brief(stranger.type)}`);
  // What is ruled expected may show in every run, and would pass for the bug.
  const signatures = signature === undefined ? shown.filter((one) => !ruled.includes(one)) : [signature];
  if (signatures.length === 0)
    throw new AlibiError("usage", "all that the run showed is ruled expected; name a signature");
  return { scenario, seed, durationMs, signatures, schedule };
}

export function readSchedule(folder: string): WrittenStep[] {
  return read(folder, SCHEDULE_FILE, (text) =>
    text
      .split("\n")
      .filter((line) => line.trim() !== "")
      .map((line) => JSON.parse(line)),
  );
}

function read<Content>(folder: string, name: string, parse: (text: string) => Content): Content {
  const path = join(folder, name);
  if (!existsSync(path))
    throw new AlibiError("usage", `${folder} is not the folder of a finished run: it has no ${name}`);
  return orUnreadable(`read ${path}`, () => parse(readFileSync(path, "utf8")));
}
