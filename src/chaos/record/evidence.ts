/** What is kept of a run that failed. Each part is tried by itself, and `missing.txt` names any that could not be had. */

import { mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { kindOf } from "../../../checkers/engine/model.ts";
import type { Report } from "../../../checkers/engine/report.ts";
import { modelNamed } from "../../../checkers/registry.ts";
import { messageOf } from "../../../histories/errors.ts";
import type { History, Value } from "../../../histories/history.ts";
import { openSource } from "../../../histories/io/source.ts";
import { toJson } from "../../../histories/json.ts";
import { Pool } from "../../../workers/pool.ts";
import { readHistory } from "../../../workers/read.ts";
import { shrinkOn } from "../../../workers/shrink.ts";
import type { Tripwire } from "../../contracts/account.ts";
import { drawFile, filesPage } from "../../report/html/files.ts";
import { markup } from "../../report/markup.ts";
import { reportText } from "../../report/text.ts";
import { REAL_CLOCK } from "../common/clock.ts";
import { within } from "../common/waits.ts";
import type { Alarms } from "../context/alarms.ts";
import type { RunContext } from "../context/context.ts";
import type { Recording } from "./recording.ts";
import type { RunFolder } from "./run-folder.ts";

export const HISTORY_FILE = "history.jsonl";
const OWN_STREAM_FILE = "own-stream.jsonl";
const FREEZE_MILLIS = 30_000;
const STATE_MILLIS = 180_000;

export class Evidence {
  private readonly context: RunContext;
  private readonly folder: RunFolder;
  private frozen: Promise<void> | undefined;

  constructor(context: RunContext, folder: RunFolder) {
    this.context = context;
    this.folder = folder;
  }

  freeze(): Promise<void> {
    const { cluster } = this.context;
    this.frozen ??= this.part("freezing repair", () =>
      within(REAL_CLOCK, FREEZE_MILLIS, async (signal) => cluster.freeze?.(signal)),
    );
    return this.frozen;
  }

  /** The run has saved only its own events. If others were judged with them, those alone must not pass for the history. */
  keepJudgedHistory(recording: Recording): Promise<void> {
    const { draft } = this.folder;
    const [history, own] = [join(draft, HISTORY_FILE), join(draft, OWN_STREAM_FILE)];
    const download = `${history}.partial`;
    return this.part(`the events of any other streams of run ${recording.run}`, async () => {
      if ((await recording.status()).streams.length <= 1) return;
      renameSync(history, own);
      try {
        await recording.download(download);
        renameSync(download, history);
        rmSync(own);
      } finally {
        rmSync(download, { force: true });
      }
    });
  }

  /** `beganAt` is when the workload began, on the run's clock. It gives when the failure showed. */
  async gather(report: Report, alarms: Alarms, beganAt: number): Promise<number> {
    const { folder, context } = this;
    await this.freeze();
    let history: History | undefined;
    await this.part("the page", async () => {
      history = await readHistory(openSource(join(folder.draft, HISTORY_FILE), false), "jsonl", new Pool(0));
      folder.write("report.html", pageOf(report, alarms.tripwires, history));
    });
    const bad = report.anomalies[0]?.context?.window.to;
    const shownAt = history && bad !== undefined ? beganAt + millisInto(history, bad) : alarms.first?.millis;
    const failedAt = shownAt ?? context.clock.now();
    await this.saveLogs(alarms, failedAt);
    await this.keepState([...keysIn(report), ...alarms.keys]);
    if (!history || report.verdict !== "invalid") return failedAt;
    await this.part("the shrunk case", async () => {
      const { shrunk } = await shrinkOn(new Pool(0), history!, { options: context.prepared.check }, undefined);
      folder.write("shrunk.jsonl", shrunk.events.map((event) => `${toJson(event)}\n`).join(""));
      folder.write("shrunk.txt", reportText("shrunk.jsonl", shrunk.report));
    });
    return failedAt;
  }

  keepState(keys: readonly Value[]): Promise<void> {
    return this.part("the subject's state", () => this.saveState(join(this.folder.draft, "state"), keys));
  }

  async saveLogs({ logs }: Alarms, millis: number): Promise<void> {
    for (const log of logs.values()) {
      const name = `logs/${log.name.replace(/[^\w.-]/g, "_")}.log`;
      await this.part(name, async () => this.folder.write(name, log.around(millis)));
    }
  }

  /** A subject may stop daemons to read their files, so those that were running are started again. */
  async saveState(folder: string, keys: readonly Value[]): Promise<void> {
    const { cluster, host } = this.context;
    const running = host.daemons.filter((daemon) => daemon.running);
    mkdirSync(folder, { recursive: true });
    try {
      await within(REAL_CLOCK, STATE_MILLIS, async (signal) => cluster.state?.(folder, keys, signal));
    } finally {
      for (const daemon of running) await daemon.start();
    }
  }

  private async part(what: string, get: () => Promise<void>): Promise<void> {
    try {
      await get();
    } catch (error) {
      noteLacking({ context: this.context, folder: this.folder }, what, error);
    }
  }
}

/** It is made only for a run that failed, which a tripwire does whatever the history's verdict. */
function pageOf(report: Report, tripwires: readonly Tripwire[], history: History): string {
  const { body } = drawFile({ file: HISTORY_FILE, report }, history);
  const tripped = tripwires.map(
    ({ signature, text }) => markup`<p class="warning"><b>The run set off ${signature}:</b> ${text}</p>`,
  );
  const result = { file: HISTORY_FILE, report: { ...report, verdict: "invalid" as const } };
  return filesPage([{ result, body: markup`${tripped}${body}` }]);
}

function millisInto({ seconds, nanos }: History, event: number): number {
  return (seconds[event]! - seconds[0]!) * 1e3 + (nanos[event]! - nanos[0]!) / 1e6;
}

export function keysIn({ model, anomalies }: Report): Value[] {
  const keys = anomalies.flatMap((one) => [one.key, ...(kindOf(modelNamed(model), one).keys?.(one.witness) ?? [])]);
  return [...new Set(keys.filter((key) => key !== undefined))];
}

export function noteLacking(
  { context, folder }: { context: RunContext; folder: RunFolder },
  what: string,
  error: unknown,
): void {
  context.log(`the evidence lacks ${what}: ${messageOf(error)}`);
  folder.append("missing.txt", `${what}: ${messageOf(error)}`);
}
