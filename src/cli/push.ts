/** The work of `alibi push`. */

import { basename } from "node:path";
import { batchValidator, prepareCheck, validateOptions } from "../../checkers/check.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import type { History } from "../../histories/history.ts";
import { Pool } from "../../workers/pool.ts";
import { readSaved } from "../../workers/read.ts";
import { batchPath, batchRequest, createRun, finalAnswer, type RunAnswer } from "../client/runs.ts";
import { patiently, type Service } from "../client/service.ts";
import { describeError } from "../report/result.ts";
import { linesOf } from "../server/work/lines.ts";
import { checkOptionsOf } from "./flags.ts";
import { PATIENCE_MILLIS, printAnswer, type RemoteFlags, withServer } from "./remote.ts";
import { printError } from "./status.ts";

export interface PushFlags extends RemoteFlags, CheckOptions {
  readonly format?: string;
  readonly name?: string;
  readonly label?: readonly string[];
}

const BATCH_BYTES = 1 << 20;
const MAX_EVENTS_A_SLICE = 5000;
const MAX_TOKENS_A_SLICE = 1 << 18;

/** Returns the exit status. */
export function push(file: string, flags: PushFlags): Promise<number> {
  return withServer(flags, (service) =>
    upload(service, file, flags).then(
      (answer) => printAnswer(answer, flags),
      (thrown) => printError(file, describeError(thrown), flags.json),
    ),
  );
}

async function upload(service: Service, file: string, flags: PushFlags): Promise<RunAnswer> {
  const given = checkOptionsOf(flags);
  const { history, model } = await readSound(file, flags.format, given);
  const { model: _named, consistencyModels, ...options } = given;
  const name = flags.name ?? basename(file).slice(0, 200);
  const labels = Object.fromEntries(
    (flags.label ?? []).map((label) => `${label}${label.includes("=") ? "" : "="}`.split(/=(.*)/s, 2)),
  );
  // With no patience, so that a wrong address is told at once.
  const run = await createRun(service, { model, consistencyModels, options, name, labels }, 0);
  console.error(`alibi: run ${run}`);

  let seq = 0;
  const send = (body: Uint8Array | string, query = ""): Promise<string> => {
    // The stream has a name, so that an upload which is cut short can never pass for a whole one.
    const request = batchRequest({ path: batchPath(run, "push", seq++) + query, body });
    return patiently(PATIENCE_MILLIS, () => service.text(request));
  };
  for (const body of batchesOf(history)) await send(body);
  await send("", "&last=true");
  return finalAnswer(service, run, PATIENCE_MILLIS);
}

/** A bad file is refused here, with its own line numbers, and leaves no run behind. */
async function readSound(
  file: string,
  named: string | undefined,
  options: CheckOptions,
): Promise<{ history: History; model: string }> {
  await validateOptions(options);
  const history = await readSaved(file, named, new Pool(0));
  const { model, input } = await prepareCheck(history, options);
  (await batchValidator({ ...options, model: model.name }))(input.values, input.operations);
  return { history, model: model.name };
}

function* batchesOf(history: History): Generator<Uint8Array> {
  const { length, fieldsAt } = history;
  for (let from = 0, to = 0; from < length; from = to) {
    const last = Math.min(length, from + MAX_EVENTS_A_SLICE);
    while (to < last && fieldsAt[to]! - fieldsAt[from]! < MAX_TOKENS_A_SLICE) to++;
    let lines = linesOf(slice(history, from, to));
    while (lines.length > 0) {
      const end = lines.indexOf(0x0a, Math.min(BATCH_BYTES, lines.length - 1)) + 1;
      yield lines.subarray(0, end);
      lines = lines.subarray(end);
    }
  }
}

function slice(history: History, from: number, to: number): History {
  const { length: _length, tape, atoms, ...columns } = history;
  const moved = Object.entries(columns).map(([name, column]) => [name, column.subarray(from)]);
  return { ...(Object.fromEntries(moved) as typeof columns), length: to - from, tape, atoms };
}
