/** `alibi-checker/recorder`. docs/recording.md describes it. It loads no checker and no server. */

import { randomBytes } from "node:crypto";
import { join, resolve } from "node:path";
import { AlibiError } from "../../histories/errors.ts";
import { brief } from "../../histories/json.ts";
import { batchRequest, createRun, type NewRun } from "../client/runs.ts";
import { patiently, Service } from "../client/service.ts";
import { type CallOptions, validateCallOptions } from "./client.ts";
import { HistoryFile } from "./file.ts";
import { type Destination, OpenRecorder, type Recorder } from "./recorder.ts";
import { Spool } from "./spool.ts";

export type { Report } from "../../checkers/engine/report.ts";
export { AlibiError } from "../../histories/errors.ts";
export type { NewRun } from "../client/runs.ts";
export type { Action, Attempt, CallOptions, Client, Operation } from "./client.ts";
export { beforeEffect, DefiniteFailure, type FailOn, Mismatch, type Outcome } from "./outcome.ts";
export type { ClientOptions, Fault, Recorder } from "./recorder.ts";

export interface ServiceOptions {
  /** The service's URL. */
  readonly server?: string;
  /** The default is the environment's `ALIBI_TOKEN`. */
  readonly token?: string;
  /** How long opening, closing and sealing wait for a service that is down. The default is 30,000. */
  readonly patienceMs?: number;
}

export interface RecorderOptions extends ServiceOptions, CallOptions {
  /** A JSON Lines file for this recorder's events. It is overwritten. */
  readonly file?: string;
  /** With a server: the id of the run to join, or the run to create. */
  readonly run?: string | NewRun;
  /** Names this recorder's processes in reports. A random ending makes it unique. */
  readonly stream?: string;
  /** The folder under which batches wait while the service is down. The default is `alibi-spool`. */
  readonly spool?: string;
}

const OPTION_NAMES = ["file", "server", "run", "token", "stream", "spool", "patienceMs", "timeoutMs", "failOn"];
const DEFAULT_PATIENCE_MS = 30_000;

export async function openRecorder(options: RecorderOptions): Promise<Recorder> {
  validate(options);
  const { server, run, stream = "recorder", timeoutMs, failOn, patienceMs = DEFAULT_PATIENCE_MS } = options;
  const service = server === undefined ? undefined : serviceOf(server, options);
  const file = options.file === undefined ? undefined : new HistoryFile(options.file);
  try {
    let destination: Destination | undefined;
    if (service) {
      // Two processes under one name would take each other's batches for repeats.
      const name = `${stream}-${randomBytes(4).toString("hex")}`;
      const spool = new Spool(join(resolve(options.spool ?? "alibi-spool"), name));
      const id = typeof run === "string" ? run : await createRun(service, run!, patienceMs);
      destination = { service, run: id, name, spool, patienceMs };
    }
    const recorder = new OpenRecorder(file, destination, { timeoutMs, failOn });
    if (destination) await recorder.connect(destination);
    return recorder;
  } catch (error) {
    file?.close();
    await service?.close();
    throw error;
  }
}

/** Sends the batches that a recorder left in `folder`, and deletes each once it is acknowledged. */
export async function sendSpool(folder: string, options: ServiceOptions & { readonly server: string }): Promise<void> {
  const service = serviceOf(options.server, options);
  const spool = new Spool(folder);
  try {
    const numbers = spool.list();
    if (numbers.length === 0)
      throw new AlibiError("usage", `${folder} holds no batches; name a folder inside the spool`);
    for (const number of numbers) {
      await patiently(options.patienceMs ?? DEFAULT_PATIENCE_MS, () => service.text(batchRequest(spool.get(number))));
      spool.remove(number);
    }
    spool.removeIfEmpty();
  } finally {
    await service.close();
  }
}

function serviceOf(server: string, { token = process.env.ALIBI_TOKEN }: ServiceOptions): Service {
  return new Service(server, token);
}

function validate(options: RecorderOptions): void {
  const fault = faultOf(options ?? {});
  if (fault) throw new AlibiError("usage", fault);
  validateCallOptions(options);
}

function faultOf(options: RecorderOptions): string | undefined {
  const { file, server, run, stream, patienceMs } = options;
  const stranger = Object.keys(options).find((name) => !OPTION_NAMES.includes(name));
  if (stranger) return `a recorder has no option ${brief(stranger)}; it has ${OPTION_NAMES.join(", ")}`;
  if (file === undefined && server === undefined) return "a recorder needs a file, a server or both";
  if (server === undefined && typeof run === "string") return "a recorder needs a server to join a run";
  if (server !== undefined && !run)
    return 'with a server, give "run": the id of a run to join, or { model } for a new one';
  if (stream !== undefined && !/^\w[\w.-]{0,47}$/.test(stream)) {
    return `a stream's name is up to 48 letters, digits, dots and dashes, not ${brief(stream)}`;
  }
  if (patienceMs !== undefined && !(typeof patienceMs === "number" && patienceMs > 0)) {
    return `patienceMs must be a number above 0, not ${brief(patienceMs)}`;
  }
  return undefined;
}
