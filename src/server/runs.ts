/** All the runs of a service. Those that are unfinished are in memory; the rest are read from the store when asked for. */

import type { CheckOptions } from "../../checkers/options.ts";
import { messageOf } from "../../histories/errors.ts";
import { brief, toJson } from "../../histories/json.ts";
import type { RunState } from "../contracts/runs.ts";
import { BEGINNING, type RunRecord, type StoredRun } from "../store/records.ts";
import { Briefs } from "./briefs.ts";
import type { Context } from "./context.ts";
import { Refusal } from "./errors.ts";
import { tendFindings } from "./findings.ts";
import { isId, newId } from "./ids.ts";
import { Run } from "./run.ts";

export interface NewRun {
  readonly options: CheckOptions;
  readonly name: string | undefined;
  readonly labels: RunRecord["labels"];
  readonly stallMillis: number | undefined;
}

const TEND_MILLIS = 250;
const MAX_SWEEP_MILLIS = 60_000;

export class Runs {
  private readonly context: Context;
  readonly briefs: Briefs;
  private readonly unfinished = new Map<string, Run>();
  private readonly timers: NodeJS.Timeout[] = [];
  private creating = 0;

  constructor(context: Context) {
    this.context = context;
    this.briefs = new Briefs(context, (id) => this.find(id));
  }

  async start(): Promise<void> {
    const { store, settings } = this.context;
    for (const id of await store.call("unfinished", undefined)) this.keep((await store.call("load", id))!).resume();
    this.every(TEND_MILLIS, () => Promise.all([...this.unfinished.values()].map((run) => run.tend())));
    this.every(TEND_MILLIS, () => tendFindings(store));
    if (Number.isFinite(settings.retentionMillis)) {
      this.every(Math.min(MAX_SWEEP_MILLIS, settings.retentionMillis / 2), () => this.deleteExpired());
    }
  }

  stop(): void {
    for (const timer of this.timers) clearInterval(timer);
  }

  count(state: RunState): number {
    return [...this.unfinished.values()].filter(({ record }) => record.state === state).length;
  }

  async create({ options: given, name, labels, stallMillis }: NewRun): Promise<Run> {
    const { settings, intakes, store, scheduler } = this.context;
    const options = toJson(given);
    const { keepsSessions } = await intakes.vetOptions(options);
    if (this.count("open") + this.creating >= settings.maxRuns) {
      throw new Refusal("busy", `${settings.maxRuns} runs are open, the limit; seal or delete one`);
    }
    const now = Date.now();
    const run: RunRecord = {
      id: newId(),
      name: name ?? null,
      labels,
      options,
      stallMillis: Math.ceil(stallMillis ?? settings.stallMillis),
      keepsSessions,
      createdAt: now,
      updatedAt: now,
      state: "open",
      verdict: "pending",
      batches: 0,
      events: 0,
      bytes: 0,
      hasRealTime: null,
      frontier: BEGINNING,
      soloBatches: 0,
      maxClockError: 0n,
      hash: null,
    };
    scheduler.warm();
    this.creating++;
    await store.call("create", run).finally(() => this.creating--);
    return this.keep({ run, conduct: undefined, streams: [], openCalls: new Map(), report: undefined });
  }

  async get(id: string): Promise<Run> {
    const run = await this.find(id);
    if (!run) throw new Refusal("not-found", `there is no run ${brief(id)}`);
    return run;
  }

  /** A brief that draws on the run gets what it needs first. */
  async delete(run: Run): Promise<void> {
    await this.briefs.preserve(run);
    await run.delete();
  }

  private async find(id: string): Promise<Run | undefined> {
    const held = this.unfinished.get(id);
    if (held) return held;
    const stored = isId(id) ? await this.context.store.call("load", id) : undefined;
    return stored && (this.unfinished.get(id) ?? new Run(this.context, stored));
  }

  private keep(stored: StoredRun): Run {
    const run = new Run(this.context, stored);
    this.unfinished.set(run.id, run);
    return run.on("change", () => {
      if (run.deleted || (run.record.state === "sealed" && !run.unsaved)) this.unfinished.delete(run.id);
    });
  }

  private async deleteExpired(): Promise<void> {
    const { store, settings, log } = this.context;
    const before = Date.now() - settings.retentionMillis;
    for (const id of await store.call("expired", before)) {
      const run = await this.get(id);
      await this.briefs.preserve(run);
      if (run.record.updatedAt >= before) continue;
      await run.delete();
      log(`run ${id} is past the retention time, and is deleted`);
    }
  }

  /** A round is skipped while the last is still going. */
  private every(millis: number, work: () => Promise<unknown>): void {
    let busy = false;
    const begin = async (): Promise<void> => {
      if (busy) return;
      busy = true;
      await work().catch((error) => this.context.log(`upkeep failed: ${messageOf(error)}`));
      busy = false;
    };
    this.timers.push(setInterval(begin, millis));
  }
}
