/**
 * One recorder's stream of a run: it puts events on the service's clock, and cuts them into batches.
 *
 * Live checking cannot pass the last event of an open stream. So a recorder that is idle, and is what the service
 * waits for, rests: it ends its stream, and opens another before its next event.
 */

import { setTimeout as sleep } from "node:timers/promises";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { runStatus } from "../client/run-status.ts";
import { batchPath, batchRequest } from "../client/runs.ts";
import { patiently, type Service } from "../client/service.ts";
import { max, type Sample, ServiceClock } from "./clock.ts";
import { Outbox } from "./outbox.ts";
import type { Spool } from "./spool.ts";

export interface StreamSettings {
  readonly service: Service;
  readonly run: string;
  readonly name: string;
  readonly spool: Spool;
  readonly patienceMs: number;
  /** Hears of an error that no retry can mend. */
  readonly onFailure: (error: unknown) => void;
}

const TICK_MS = 50;
const IDLE_TICKS = 8;
/** Well below the service's limit on the streams of a run. */
const MAX_STREAMS_TO_REST = 2000;
/** A new stream has new processes. That loses their order, which only these levels have from real time anyway. */
const REAL_TIME_LEVEL = /^:?(linearizable|strict-|strong-(?!session))/i;
/** While a batch is on its way, the next one grows, but is not kept in memory for longer than this. */
const MAX_TICKS_A_BATCH = 20;
const TICKS_A_SAMPLE = 5;
const MAX_BATCH_LENGTH = 1 << 19;
const FIRST_SAMPLES = 5;
const SAMPLE_TIMEOUT_MS = 5000;
const CLOCK_JUMP = '"process":"recorder","type":"info","f":"gap","error":"a clock jumped, so times are in doubt"';

export class Stream {
  private readonly settings: StreamSettings;
  private readonly clock: ServiceClock;
  private readonly outbox: Outbox;
  private readonly timer = setInterval(() => this.tick(), TICK_MS).unref();
  private lines = "";
  private clockError = 0n;
  private ticks = 0;
  private cutAtTick = 0;
  private activeAtTick = 0;
  private name: string;
  private seq = 1;
  private rests = 0;
  private state: "open" | "resting" | "waking" | "closed" = "open";
  private waking: Promise<void> | undefined;
  private openOperations = 0;
  private hasOperations = false;
  private sampling = false;
  private asking = false;
  private failure: unknown;

  /** Resolves once the service knows of the stream, and so will check nothing that its events could come before. */
  static async open(settings: StreamSettings): Promise<Stream> {
    const { service, run, name, patienceMs } = settings;
    const sample = (): Promise<Sample> => patiently(patienceMs, () => sampleClock(service));
    const samples: [Sample, ...Sample[]] = [await sample()];
    while (samples.length < FIRST_SAMPLES) samples.push(await sample());
    const clock = new ServiceClock(samples, service.isLoopback);
    await patiently(patienceMs, () => service.text(batchRequest({ path: batchPath(run, name, 0), body: "" })));
    await outwaitError(clock);
    return new Stream(settings, clock);
  }

  private constructor(settings: StreamSettings, clock: ServiceClock) {
    this.settings = settings;
    this.clock = clock;
    this.outbox = new Outbox(settings.service, settings.spool, (error) => this.fail(error));
    this.name = settings.name;
  }

  /** Gives a promise if the stream is resting. No event may be added until that resolves. */
  wake(): Promise<void> | undefined {
    if (this.state === "open") return undefined;
    this.waking ??= this.reopen().finally(() => {
      this.waking = undefined;
    });
    return this.waking;
  }

  countOpen(change: 1 | -1): void {
    this.openOperations += change;
    this.hasOperations = true;
  }

  /** Takes an event's fields other than `time`, and returns its line. */
  add(local: bigint, fields: string): string {
    const { time, error } = this.clock.read(local);
    const line = `{"time":${time},${fields}}\n`;
    this.clockError = max(this.clockError, error);
    this.lines += line;
    this.activeAtTick = this.ticks;
    if (this.lines.length >= MAX_BATCH_LENGTH) this.cut();
    return line;
  }

  /** Throws unless the service has acknowledged every event. */
  async close(): Promise<void> {
    const { outbox, settings } = this;
    clearInterval(this.timer);
    if (this.state !== "resting") this.cut(true);
    this.state = "closed";
    await outbox.drain(settings.patienceMs);
    outbox.abandon();
    if (outbox.pending === 0 && !this.failure) return;
    const cause = this.trouble();
    if (!(cause instanceof AlibiError) || cause.code === "unwritable") throw cause;
    const where = `the events that it has not taken are in ${settings.spool.folder}`;
    throw new AlibiError(cause.code, `${messageOf(cause)}; ${where}`);
  }

  /** Whether the run is known to have the streams of other recorders. */
  async hasCompany(): Promise<boolean> {
    const { service, run, name } = this.settings;
    const status = await runStatus(service, run).catch(() => undefined);
    return status?.streams.some((stream) => !stream.name.startsWith(name)) ?? false;
  }

  private tick(): void {
    this.ticks++;
    const due = this.outbox.pending === 0 || this.ticks - this.cutAtTick >= MAX_TICKS_A_BATCH;
    if (due && this.lines !== "") this.cut();
    if (!this.clock.shared && !this.sampling && this.ticks % TICKS_A_SAMPLE === 0) void this.resample();
    if (this.isIdle() && !this.asking && (this.ticks - this.activeAtTick) % IDLE_TICKS === 0) void this.offerToRest();
  }

  private isIdle(): boolean {
    const isQuiet = this.ticks - this.activeAtTick >= IDLE_TICKS && this.openOperations === 0;
    return isQuiet && this.state === "open" && this.outbox.pending === 0;
  }

  private async offerToRest(): Promise<void> {
    const { service, run } = this.settings;
    this.asking = true;
    const status = await runStatus(service, run, { background: true }).catch(() => undefined);
    this.asking = false;
    if (status?.waitingFor !== this.name || status.checked >= status.events || !this.isIdle()) return;
    const needsSessions = status.consistencyModels?.some((level) => !REAL_TIME_LEVEL.test(level));
    if ((this.hasOperations && needsSessions) || status.streams.length >= MAX_STREAMS_TO_REST) return;
    this.cut(true);
    this.state = "resting";
  }

  private async reopen(): Promise<void> {
    if (this.state === "resting") {
      [this.state, this.name, this.seq] = ["waking", `${this.settings.name}.${++this.rests}`, 0];
      this.cut();
    }
    await this.outbox.drain(this.settings.patienceMs);
    if (this.outbox.pending > 0) throw this.trouble();
    await outwaitError(this.clock);
    if (this.state === "waking") this.state = "open";
    this.activeAtTick = this.ticks;
  }

  private trouble(): unknown {
    return this.failure ?? this.outbox.outage ?? new AlibiError("unreachable", "the service does not answer");
  }

  private cut(last = false): void {
    const path = batchPath(this.settings.run, this.name, this.seq++);
    const flags = `${this.clockError > 0n ? `&clock-error=${this.clockError}` : ""}${last ? "&last=true" : ""}`;
    const body = this.lines;
    [this.lines, this.clockError, this.cutAtTick] = ["", 0n, this.ticks];
    this.outbox.add({ path: path + flags, body });
  }

  private async resample(): Promise<void> {
    this.sampling = true;
    // With no sample the error just goes on growing.
    const sample = await sampleClock(this.settings.service, true).catch(() => undefined);
    this.sampling = false;
    if (!sample || this.clock.adjust(sample)) return;
    // While the stream rests, no event is stamped with the wrong time.
    if (this.state === "open") this.add(process.hrtime.bigint(), CLOCK_JUMP);
  }

  private fail(error: unknown): void {
    this.failure ??= error;
    this.settings.onFailure(error);
  }
}

/** The service may have checked up to this moment, which a new stream's first event must be after, error and all. */
async function outwaitError(clock: ServiceClock): Promise<void> {
  const { error } = clock.read(process.hrtime.bigint());
  if (error > 0n) await sleep(1 + (2.1 * Number(error)) / 1e6);
}

async function sampleClock(service: Service, background = false): Promise<Sample> {
  const sent = process.hrtime.bigint();
  const text = await service.text({ method: "GET", path: "/v1/time", timeoutMs: SAMPLE_TIMEOUT_MS, background });
  const received = process.hrtime.bigint();
  // `JSON.parse` would round the clock of a host that has been up for 104 days.
  const digits = /"time":\s*(\d+)/.exec(text)?.[1];
  if (!digits) throw service.stranger(text);
  return { sent, remote: BigInt(digits), received };
}
