/** Records a run to its folder and to the service, in real time or in virtual time. */

import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type LiveCheck, startLiveCheck } from "../../../checkers/live.ts";
import { historyOf } from "../../../histories/objects.ts";
import { runStatus, type Standing } from "../../client/run-status.ts";
import { batchPath, batchRequest, createRun, download, finalAnswer, type RunAnswer } from "../../client/runs.ts";
import { jsonRequest, patiently, runPath, Service, usingService } from "../../client/service.ts";
import type { Account } from "../../contracts/account.ts";
import { type Client, type Journal, RecordingClient } from "../../recorder/client.ts";
import { encodeFields } from "../../recorder/encode.ts";
import { HistoryFile } from "../../recorder/file.ts";
import { openRecorder } from "../../recorder/index.ts";
import type { Fault } from "../../recorder/recorder.ts";
import { type Clock, VirtualClock } from "../common/clock.ts";
import type { Alarms } from "../context/alarms.ts";
import type { Prepared } from "../plan/prepare.ts";

export interface Recording {
  readonly run: string;
  client(): Client;
  fault(fault: Fault): Promise<void>;
  /** In virtual time: real work that is due before the clock may move on. */
  due(): Promise<void> | undefined;
  tell(account: Account): Promise<void>;
  seal(): Promise<RunAnswer>;
  status(): Promise<Standing>;
  /** Saves the history that the service holds. */
  download(path: string): Promise<void>;

  close(): Promise<void>;
}

export interface RecordingSettings {
  readonly prepared: Prepared;
  readonly clock: Clock;
  readonly alarms: Alarms;
  readonly file: string;
  readonly server: string;
  readonly token: string | undefined;
  readonly labels: { readonly [name: string]: string };
}

const PATIENCE_MILLIS = 30_000;
/** Longer than an integrity check may keep the clients waiting. */
const STALL_AFTER = "15m";
const EVENTS_A_CHECK = 200;
const BATCH_LENGTH = 1 << 19;

export async function openRecording(settings: RecordingSettings): Promise<Recording> {
  const { prepared, clock, server, token, labels } = settings;
  const { model, consistencyModels, ...options } = prepared.check;
  const service = new Service(server, token);
  const newRun = { model, consistencyModels, options, name: prepared.plan.name, labels, stallAfter: STALL_AFTER };
  const run = await createRun(service, newRun, PATIENCE_MILLIS);
  const events = await (clock instanceof VirtualClock ? virtualEvents : realEvents)(settings, service, run);

  return {
    ...events,
    run,
    async tell(account) {
      await patiently(PATIENCE_MILLIS, () => service.text(jsonRequest(`${runPath(run)}/account`, account, "PUT")));
    },
    seal: () => events.close().then(() => finalAnswer(service, run, PATIENCE_MILLIS)),
    status: () => patiently(PATIENCE_MILLIS, () => runStatus(service, run)),
    download: (path) => patiently(PATIENCE_MILLIS, () => writeFile(path, download(service, run))),

    close: () => events.close().finally(() => service.close()),
  };
}

type Events = Pick<Recording, "client" | "fault" | "due" | "close">;

async function realEvents(settings: RecordingSettings, _service: Service, run: string): Promise<Events> {
  const { prepared, alarms, file, server, token } = settings;
  const spool = join(dirname(file), "spool");
  const timeoutMs = prepared.plan.workload.timeout;
  const recorder = await openRecorder({ file, server, token, run, stream: "run", spool, timeoutMs });
  const { signal } = recorder;
  signal.addEventListener("abort", () =>
    recorder.violation ? alarms.violated(recorder.violation) : alarms.fail(signal.reason),
  );
  return {
    client: () => recorder.client(),
    fault: (fault) => recorder.fault(fault),
    due: () => undefined,
    close: () => recorder.close(),
  };
}

/**
 * The service's verdict comes at no fixed point of virtual time, so the same live check runs here too, every so many
 * events. It only says when to stop.
 */
async function virtualEvents(settings: RecordingSettings, service: Service, run: string): Promise<Events> {
  const { prepared, clock, alarms } = settings;
  const live: LiveCheck | undefined = await startLiveCheck(prepared.check);
  const file = new HistoryFile(settings.file);
  const unchecked: string[] = [];
  let unsent = "";
  let [processes, seq] = [0, 0];
  let closing: Promise<void> | undefined;

  const add = (who: string | number, type: string, fields: string): void => {
    if (!closing)
      unchecked.push(`{"time":${Math.round(clock.now() * 1e6)},"process":${who},"type":"${type}"${fields}}\n`);
  };
  const pass = async (last: boolean): Promise<void> => {
    const lines = unchecked.splice(0);
    file.write(lines.join(""));
    unsent += lines.join("");
    const violation = last ? undefined : live?.push(historyOf(lines.map((line) => JSON.parse(line))));
    if (violation) alarms.violated(violation);
    if (!last && unsent.length < BATCH_LENGTH) return;
    const request = batchRequest({ path: `${batchPath(run, "run", seq++)}&last=${last}`, body: unsent });
    unsent = "";
    await patiently(PATIENCE_MILLIS, () => service.text(request));
  };
  const journal: Journal = {
    newProcess: () => processes++,
    write: add,
    breathe: () => undefined,
    after: (millis, action) => clock.after(millis, action),
  };
  return {
    client: () => new RecordingClient(journal, { timeoutMs: prepared.plan.workload.timeout }, undefined),
    fault: async ({ type = "info", ...fields }) => add('"nemesis"', type, encodeFields(fields)),
    due: () => (unchecked.length >= EVENTS_A_CHECK ? pass(false).catch((error) => alarms.fail(error)) : undefined),
    close() {
      closing ??= pass(true).finally(() => file.close());
      return closing;
    },
  };
}

/** A service that cannot say has ruled nothing, and the run then stops at any trouble. */
export async function expectedIn(subject: string, server: string, token: string | undefined): Promise<string[]> {
  const path = `/v1/expected?${new URLSearchParams({ subject })}`;
  const answer = await usingService(server, token, (service) =>
    service.json<{ signatures?: string[] } | null>({ path }).catch(() => null),
  );
  return answer?.signatures ?? [];
}
