/** What a run says of itself, to its folder and to the service: its scenario, each fault, and its result. */

import { join } from "node:path";
import { stringify } from "yaml";
import { FELT } from "../../../checkers/engine/faults.ts";
import type { Report } from "../../../checkers/engine/report.ts";
import { messageOf } from "../../../histories/errors.ts";
import { toJson } from "../../../histories/json.ts";
import type { Account } from "../../contracts/account.ts";
import type { WrittenStep } from "../../contracts/scenario.ts";
import type { Fault } from "../../recorder/recorder.ts";
import { printableLine } from "../../report/printable.ts";
import { reportText } from "../../report/text.ts";
import type { RunContext } from "../context/context.ts";
import { droppedText } from "../disk/losses.ts";
import { HISTORY_FILE } from "../record/evidence.ts";
import type { Recording } from "../record/recording.ts";
import type { RunFolder } from "../record/run-folder.ts";
import type { Reviewer } from "../review/reviewer.ts";
import { variablesOf } from "../secrets/variables.ts";
import type { RunResult } from "./result.ts";
import { afterwordOf, durabilityOf, judge } from "./verdict.ts";

export const SCHEDULE_FILE = "schedule.jsonl";

type Progress = Pick<Account, "durationMs" | "tripwires" | "faults" | "work" | "doubt" | "losses">;

export class Chronicle {
  private readonly context: RunContext;
  private readonly folder: RunFolder;
  private readonly recording: Recording;
  private readonly seed: number;
  private readonly progress: () => Progress;
  private readonly reviewer: Reviewer;

  constructor(
    context: RunContext,
    folder: RunFolder,
    recording: Recording,
    seed: number,
    reviewer: Reviewer,
    progress: () => Progress,
  ) {
    this.context = context;
    this.folder = folder;
    this.recording = recording;
    this.seed = seed;
    this.progress = progress;
    this.reviewer = reviewer;
  }

  begin(): Promise<void> {
    const { scenario } = this.context.prepared;
    const secrets = [...variablesOf(scenario)].map(
      (name) => `# It takes a secret from the environment variable ${name}.\n`,
    );
    const heading = `# To run it again: alibi run scenario.yaml --seed ${this.seed}\n${secrets.join("")}`;
    this.folder.write("scenario.yaml", heading + stringify(scenario));
    for (const name of ["faults.jsonl", SCHEDULE_FILE]) this.folder.write(name, "");
    return this.tell();
  }

  /** `millis` counts from the start of the workload. */
  async fault(fault: Fault, millis: number): Promise<void> {
    const seconds = Math.round(millis) / 1000;
    const { type, ...fields } = fault;
    await this.recording.fault(fault);
    if (fault.f === FELT) return;
    this.folder.append("faults.jsonl", toJson({ seconds, ...fields, ...(type === "fail" && { tookEffect: false }) }));
    if (fault.f === "start-recovery") return;
    const { target, dropped } = Object(fault.value);
    const loss = fault.f === "start-power-loss" && dropped ? ` lost ${droppedText(dropped)}` : "";
    const detail = type === "fail" ? `did not take effect: ${fault.error}` : loss ? target + loss : target;
    this.context.log(`${seconds.toFixed(1)} s: ${fault.f} ${detail ?? ""}`.trimEnd());
  }

  played(step: WrittenStep): void {
    this.folder.append(SCHEDULE_FILE, JSON.stringify(step));
  }

  tell(end: Pick<Account, "ending" | "folder"> = {}): Promise<void> {
    const { scenario, subject, plan } = this.context.prepared;
    const { seed } = this;
    const again = ["alibi", "run", join(this.folder.path, "scenario.yaml"), "--seed", String(seed)];
    const terms = { seed, scenario, subject: subject.name, limitMs: plan.duration, again };
    return this.recording.tell({ ...terms, ...this.progress(), ...this.reviewer.account, ...end });
  }

  /** Gives the folder its own name. The verdict stands by then, so a service that has gone only earns a warning. */
  async finish(
    report: Report,
    end: Pick<RunResult, "ending" | "recoveryMs" | "kept" | "hiddenAnomalies">,
  ): Promise<RunResult> {
    const { folder, recording, context, seed } = this;
    const warn = (what: string) => (error: unknown) => void context.log(`${what}: ${messageOf(error)}`);
    await this.tell({ ending: end.ending }).catch(warn("the service was not told of the diagnosis"));
    const findings = (await recording.status().catch(warn("the service gave no findings")))?.findings ?? [];
    const { doubt, ...progress } = this.progress();
    const names = { scenario: context.prepared.plan.name, seed, run: recording.run };
    const facts = { ...names, ...end, ...progress, findings, folder: folder.path };
    const file = join(folder.path, HISTORY_FILE);
    const coverage = { ...report.coverage, durability: durabilityOf(progress.faults) };
    const result = {
      ...report,
      file,
      coverage,
      ...judge(report, facts, doubt),
      historyVerdict: report.verdict,
      ...facts,
    };
    folder.write("report.json", `${toJson({ ...report, file: HISTORY_FILE })}\n`);
    const heading = result.verdict === report.verdict ? "" : `${printableLine(result.summary)}\n\nThe history alone:\n`;
    folder.write("report.txt", heading + reportText(HISTORY_FILE, report) + afterwordOf(result));
    folder.write("run.json", `${toJson(result)}\n`);
    folder.finish();
    await this.tell({ ending: end.ending, folder: folder.path }).catch(
      warn("the service was not told where the folder is"),
    );
    return result;
  }
}
