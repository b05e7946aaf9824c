/**
 * One recorder's stream of a run: it puts events on the service's clock, and cuts them into batches.
 *
 * Live checking cannot pass the last event of an open stream, so an idle one sends heartbeats. Each quotes a reading of
 * the service's own clock. Whatever is recorded after that reading has come back truly happens after it, however wrong
 * the local clock is.
 */

import { setTimeout as sleep } from "node:timers/promises";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { max } from "../bigints.ts";
import { runStatus } from "../client/run-status.ts";
import { batchPath, batchRequest, heartbeatRequest } from "../client/runs.ts";
import { patiently, type Service } from "../client/service.ts";
import { type Sample, ServiceClock } from "./clock.ts";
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
  private seq = 1;
  private keepingTime: Promise<void> | undefined;
  private closed = false;
  private failure: unknown;

  /** Resolves once the service knows of the stream, and so will check nothing that its events could come before. */
  static async open(settings: StreamSettings): Promise<Stream> {
    const { service, run, name, patienceMs } = settings;
    const sample = (): Promise<Sample> => patiently(patienceMs, () => sampleClock(service));
    const samples: [Sample, ...Sample[]] = [await sample()];
    while (samples.length < FIRST_SAMPLES) samples.push(await sample());
    const clock = new ServiceClock(samples, service.isLoopback);
    await patiently(patienceMs, () => service.text(batchRequest({ path: batchPath(run, name, 0), body: "" })));
    // The service may have checked up to this moment, which the first event must be after, error and all.
    const { error } = clock.read(process.hrtime.bigint());
    if (error > 0n) await sleep(1 + (2.1 * Number(error)) / 1e6);
    return new Stream(settings, clock);
  }

  private constructor(settings: StreamSettings, clock: ServiceClock) {
    this.settings = settings;
    this.clock = clock;
    this.outbox = new Outbox(settings.service, settings.spool, (error) => this.fail(error));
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
    this.cut(true);
    this.closed = true;
    await outbox.drain(settings.patienceMs);
    outbox.abandon();
    if (outbox.pending === 0 && !this.failure) return;
    const cause = this.failure ?? outbox.outage ?? new AlibiError("unreachable", "the service does not answer");
    if (!(cause instanceof AlibiError) || cause.code === "unwritable") throw cause;
    const where = `the events that it has not taken are in ${settings.spool.folder}`;
    throw new AlibiError(cause.code, `${messageOf(cause)}; ${where}`);
  }

  /** Whether the run is known to have the streams of other recorders. */
  async hasCompany(): Promise<boolean> {
    const { service, run, name } = this.settings;
    const status = await runStatus(service, run).catch(() => undefined);
    return status?.streams.some((stream) => stream.name !== name) ?? false;
  }

  private tick(): void {
    this.ticks++;
    const due = this.outbox.pending === 0 || this.ticks - this.cutAtTick >= MAX_TICKS_A_BATCH;
    if (due && this.lines !== "") this.cut();
    if (this.keepingTime || this.ticks % TICKS_A_SAMPLE !== 0 || (this.clock.shared && !this.isIdle)) return;
    // With no sample the error just goes on growing, and with no heartbeat the live verdict waits.
    this.keepingTime = this.keepTime()
      .catch(() => {})
      .then(() => {
        this.keepingTime = undefined;
      });
  }

  private cut(last = false): void {
    const path = batchPath(this.settings.run, this.settings.name, this.seq++);
    const flags = `${this.clockError > 0n ? `&clock-error=${this.clockError}` : ""}${last ? "&last=true" : ""}`;
    const body = this.lines;
    [this.lines, this.clockError, this.cutAtTick] = ["", 0n, this.ticks];
    this.outbox.add({ path: path + flags, body });
  }

  /** Whether the service has every event, and none has come for a while. */
  private get isIdle(): boolean {
    return this.lines === "" && this.outbox.pending === 0 && this.ticks - this.activeAtTick >= TICKS_A_SAMPLE;
  }

  private async keepTime(): Promise<void> {
    const { service, run, name } = this.settings;
    const sample = await sampleClock(service, true);
    if (this.closed) return;
    if (!this.clock.shared && !this.clock.adjust(sample)) this.add(process.hrtime.bigint(), CLOCK_JUMP);
    if (!this.isIdle) return;
    await service.text({
      ...heartbeatRequest(run, name, this.seq, sample.remote),
      timeoutMs: SAMPLE_TIMEOUT_MS,
      background: true,
    });
  }

  private fail(error: unknown): void {
    this.failure ??= error;
    this.settings.onFailure(error);
  }
}

async function sampleClock(service: Service, background = false): Promise<Sample> {
  const sent = process.hrtime.bigint();
  const text = await service.text({ path: "/v1/time", timeoutMs: SAMPLE_TIMEOUT_MS, background });
  const received = process.hrtime.bigint();
  // `JSON.parse` would round the clock of a host that has been up for 104 days.
  const digits = /"time":\s*(\d+)/.exec(text)?.[1];
  if (!digits) throw service.stranger(text);
  return { sent, remote: BigInt(digits), received };
}
