/** The work of `alibi worker`. */

import { once } from "node:events";
import { Pool } from "../../workers/pool.ts";
import { QueueWorker, type Runs } from "../../workers/queue/worker.ts";
import { readHistory } from "../../workers/read.ts";
import { download } from "../client/runs.ts";
import { patiently, runPath, Service, Unavailable } from "../client/service.ts";
import { log } from "./log.ts";

export interface WorkerFlags {
  readonly queue: string;
  readonly server: string;
}

/** After this long without the service, the task is left to another worker. */
const PATIENCE_MS = 5000;

/** Ends the process on SIGTERM or SIGINT. */
export async function work({ queue, server }: WorkerFlags): Promise<never> {
  const service = new Service(server, process.env.ALIBI_TOKEN);
  // A wrong token should show now, and not when a run waits. A service that is down may come later.
  await service.json({ path: "/v1/runs?limit=1", timeoutMs: PATIENCE_MS }).catch((error: unknown) => {
    if (!(error instanceof Unavailable)) throw error;
    log(error.message);
  });
  const history: Runs["download"] = (run, signal) =>
    patiently(PATIENCE_MS, () => {
      signal.throwIfAborted();

      return readHistory({ size: undefined, chunks: download(service, run, signal) }, "jsonl", new Pool(0));
    });
  const confirm: Runs["confirm"] = (run, signal) => service.text({ path: runPath(run), signal });

  const signalled = Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
  const worker = new QueueWorker(queue, { download: history, confirm }, log, () =>
    console.log(`working for ${service.url}`),
  );
  await signalled;
  await worker.close();
  // With Redis away, BullMQ's own connection would go on trying.
  process.exit(0);
}
