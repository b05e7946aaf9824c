/** Starts a run on the service, adds to it, and ends it. */

import type { Report } from "../../checkers/engine/report.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { AlibiError } from "../../histories/errors.ts";
import { parseExactJson } from "../../histories/exact-json.ts";
import { toJson } from "../../histories/json.ts";
import { jsonRequest, patiently, type Request, runPath, type Service } from "./service.ts";

/** The body of `POST /v1/runs`. */
export interface NewRun {
  readonly model: string;
  readonly consistencyModels?: readonly string[];
  readonly options?: Omit<CheckOptions, "model" | "consistencyModels">;
  /** How long the run may be silent, such as "30s". */
  readonly stallAfter?: string;
  readonly name?: string;
  readonly labels?: { readonly [name: string]: string };
}

/** What `alibi check --json` would print for a run's history: its report, or why a checker refuses it. */
export type RunAnswer = { readonly file: string } & (
  | Report
  | { readonly verdict: "error"; readonly error: Pick<AlibiError, "code" | "message" | "line"> }
);

export async function createRun(service: Service, run: NewRun, patienceMs: number): Promise<string> {
  const request = jsonRequest("/v1/runs", run);
  const created = await patiently(patienceMs, () => service.json<{ id?: unknown } | null>(request));
  if (typeof created?.id !== "string") throw service.stranger(toJson(created));
  return created.id;
}

export function batchPath(run: string, stream: string, seq: number): string {
  return `${runPath(run)}/events?stream=${encodeURIComponent(stream)}&seq=${seq}`;
}

/** `seq` is that of the stream's next batch. */
export function heartbeatRequest(run: string, stream: string, seq: number, until: bigint): Request {
  return {
    method: "POST",
    path: `${runPath(run)}/heartbeat?stream=${encodeURIComponent(stream)}&seq=${seq}&until=${until}`,
  };
}

export function batchRequest({ path, body }: Pick<Request, "path" | "body">): Request {
  return { method: "POST", path, type: "application/x-ndjson", body };
}

/** Everything that the service has acknowledged, as JSON Lines. */
export function download(service: Service, run: string, signal?: AbortSignal): AsyncIterable<Uint8Array> {
  return service.chunks({ path: `${runPath(run)}/history`, signal });
}

export function finalAnswer(service: Service, run: string, patienceMs: number): Promise<RunAnswer> {
  const request = { method: "POST", path: `${runPath(run)}/seal`, timeoutMs: 0 } as const;
  return patiently(patienceMs, () => service.json<RunAnswer>(request, parseExactJson));
}

export async function sealRun(service: Service, run: string, patienceMs: number): Promise<Report> {
  return reportOf(await finalAnswer(service, run, patienceMs));
}

/** A history that a checker refuses throws. */
export function reportOf(answer: RunAnswer): Report {
  if (answer.verdict === "error") throw new AlibiError(answer.error.code, answer.error.message, answer.error.line);
  return answer;
}
