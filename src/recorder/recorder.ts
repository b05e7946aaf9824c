/** Records one process's part of a run, to a file, the service or both. */

import { setImmediate as nextTurn } from "node:timers/promises";
import type { Report } from "../../checkers/engine/report.ts";
import { AlibiError } from "../../histories/errors.ts";
import type { EventType } from "../../histories/history.ts";
import { sealRun } from "../client/runs.ts";
import { type CallOptions, type Client, type Journal, type Operation, RecordingClient } from "./client.ts";
import { Encoder, encodeFields } from "./encode.ts";
import type { HistoryFile } from "./file.ts";
import { Stream, type StreamSettings } from "./stream.ts";
import { invalidReport } from "./watch.ts";

export interface ClientOptions extends CallOptions {
  /** The server that the client talks to. Reports show it. */
  readonly node?: string;
}

export interface Fault extends Operation {
  /** `fail` says that the fault did not take effect. */
  readonly type?: "info" | "fail";
}

export interface Recorder {
  /** The run's id on the service, by which other processes join it. */
  readonly run: string | undefined;
  /** Aborts when there is no point in going on: the run is invalid, or events can no longer be recorded. */
  readonly signal: AbortSignal;
  /** The live report, from the moment that the service finds the run invalid. */
  readonly violation: Report | undefined;
  client(options?: ClientOptions): Client;
  /** Records an event of the nemesis, such as `{ f: "kill", value: { target: "n1" } }`. */
  fault(fault: Fault): Promise<void>;
  /** Ends this process's part, and rejects unless all of it is saved. Operations that are still open count as `info`. */
  close(): Promise<void>;
  /** Closes, ends the whole run, and gives its final report. Call it once every other process has closed. */
  seal(): Promise<Report>;
}

export type Destination = Omit<StreamSettings, "onFailure">;

const NEMESIS = '"nemesis"';
/** Actions that never wait for I/O would otherwise keep batches from leaving, and the verdict from arriving. */
const MAX_TURN_NANOS = 10_000_000n;

export class OpenRecorder implements Recorder {
  violation: Report | undefined;
  private readonly file: HistoryFile | undefined;
  private readonly destination: Destination | undefined;
  private readonly defaults: CallOptions;
  private readonly encoder = new Encoder();
  private readonly stop = new AbortController();
  private readonly watching = new AbortController();
  private stream: Stream | undefined;
  private processes = 0;
  private wroteAt = 0n;
  private breathedAt = 0n;
  private closing: Promise<void> | undefined;

  private readonly journal: Journal = {
    newProcess: () => this.processes++,
    write: (process, type, fields) => this.write(String(process), type, fields),
    breathe: () => {
      if (this.wroteAt - this.breathedAt < MAX_TURN_NANOS) return undefined;
      return nextTurn().then(() => {
        this.breathedAt = this.wroteAt;
      });
    },
    after(millis, action) {
      const timer = setTimeout(action, millis);
      return () => clearTimeout(timer);
    },
  };

  constructor(file: HistoryFile | undefined, destination: Destination | undefined, defaults: CallOptions) {
    this.file = file;
    this.destination = destination;
    this.defaults = defaults;
  }

  get run(): string | undefined {
    return this.destination?.run;
  }

  get signal(): AbortSignal {
    return this.stop.signal;
  }

  async connect(destination: Destination): Promise<void> {
    this.stream = await Stream.open({ ...destination, onFailure: (error) => this.stop.abort(error) });
    await this.markSharedRun();
    invalidReport(destination.service, destination.run, this.watching.signal).then(
      (report) => {
        this.violation = report;
        this.stop.abort(new Error(`run ${destination.run} is invalid: ${report.anomalyTypes.join(", ")}`));
      },
      (error: Error) => {
        // Recording goes on, but nobody should wait for a verdict that cannot come.
        if (!this.watching.signal.aborted) process.emitWarning(`no live verdict: ${error.message}`, "AlibiWarning");
      },
    );
  }

  client({ node, timeoutMs = this.defaults.timeoutMs, failOn = this.defaults.failOn }: ClientOptions = {}): Client {
    return new RecordingClient(this.journal, { timeoutMs, failOn }, node, this.encoder);
  }

  async fault({ type = "info", ...fields }: Fault): Promise<void> {
    if (typeof fields.f !== "string" || (type !== "info" && type !== "fail")) {
      throw new AlibiError("usage", 'a fault needs an "f", such as "kill", and its type is info or fail');
    }
    this.write(NEMESIS, type, encodeFields(fields));
  }

  close(): Promise<void> {
    this.closing ??= this.finish();
    return this.closing;
  }

  async seal(): Promise<Report> {
    await this.close();
    if (!this.destination) throw new AlibiError("usage", "there is no server to seal the run; check the file instead");
    const { service, run, patienceMs } = this.destination;
    return sealRun(service, run, patienceMs).finally(() => service.close());
  }

  private async markSharedRun(): Promise<void> {
    if (this.file && (await this.stream?.hasCompany())) this.file.markPartial();
  }

  private write(who: string, type: EventType, rest: string): void {
    if (this.closing) {
      if (type === "invoke" || who === NEMESIS) throw new AlibiError("usage", "the recorder is closed");
      return;
    }
    const fields = `"process":${who},"type":"${type}"${rest}`;
    const now = process.hrtime.bigint();
    this.wroteAt = now;
    const line = this.stream?.add(now, fields) ?? `{"time":${now},${fields}}\n`;
    try {
      this.file?.write(line);
    } catch (error) {
      this.stop.abort(error);
    }
  }

  private async finish(): Promise<void> {
    try {
      await this.stream?.close();
      await this.markSharedRun();
    } finally {
      this.watching.abort();
      await this.destination?.service.close();
      this.file?.close();
    }
  }
}
