/** The work of `alibi serve`. */

import { startService } from "../server/http/service.ts";
import { GRANTS } from "../server/tokens.ts";
import { vet } from "../settings-file.ts";
import { log } from "./log.ts";
import { EXIT_STATUS } from "./status.ts";

export interface ServeFlags {
  readonly host?: string;
  readonly port?: number;
  readonly data?: string;
  readonly tokens?: unknown;
  readonly stallAfter?: number;
  readonly retention?: number;
  readonly minFree?: number;
  readonly maxBody?: number;
  readonly maxExpanded?: number;
  readonly maxQueued?: number;
  readonly maxStreams?: number;
  readonly maxRuns?: number;
  readonly workers?: number;
  readonly checkHeap?: number;
  readonly queue?: string;
}

const SIGNALS = ["SIGTERM", "SIGINT"] as const;

/** Returns the exit status, once the service has stopped. */
export async function serve(flags: ServeFlags): Promise<number> {
  // A log that cannot be written, as on a full disk, must not end the service.
  process.stderr.on("error", () => {});
  const signalled = new Promise<void>((resolve) => {
    for (const signal of SIGNALS) process.on(signal, () => resolve());
  });
  const grants = flags.tokens === undefined ? undefined : vet(GRANTS, flags.tokens, "--tokens");
  const { queue } = flags;
  const executor = queue ? new (await import("../../workers/queue/executor.ts")).QueueExecutor(queue, log) : undefined;
  const service = await startService({
    host: flags.host,
    port: flags.port,
    folder: flags.data,
    grants,
    stallMillis: flags.stallAfter,
    retentionMillis: flags.retention,
    minFreeBytes: flags.minFree,
    maxBodyBytes: flags.maxBody,
    maxExpandedBytes: flags.maxExpanded,
    maxQueuedBytes: flags.maxQueued,
    maxStreams: flags.maxStreams,
    maxRuns: flags.maxRuns,
    workers: flags.workers,
    checkHeapBytes: flags.checkHeap,
    executor,
    log,
  }).catch(async (error: unknown) => {
    await executor?.close();
    throw error;
  });
  console.log(`listening on ${service.url}`);
  const cause = await Promise.race([signalled, service.broken]);
  if (cause) log(`the store has failed: ${cause.message}`);
  await service.close();
  return cause ? EXIT_STATUS.error : 0;
}
