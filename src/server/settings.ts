/** What can be set of a service. docs/operating.md gives the flags. It is light, since `alibi --help` loads it. */

import type { QueueExecutor } from "../../workers/queue/executor.ts";
import type { Grant } from "./tokens.ts";

const MIB = 2 ** 20;

export const DEFAULTS = {
  host: "127.0.0.1",
  port: 7411,
  folder: "alibi-data",
  stallMillis: 5 * 60_000,
  /** How long a run is kept after its last batch or its seal. */
  retentionMillis: Number.POSITIVE_INFINITY,
  minFreeBytes: 256 * MIB,
  maxBodyBytes: 64 * MIB,
  maxExpandedBytes: 256 * MIB,
  /** The bodies that have come and are not yet dealt with. */
  maxQueuedBytes: 512 * MIB,
  /** Streams of one run that have not ended. */
  maxStreams: 256,
  /** Runs that are open and not stalled. */
  maxRuns: 256,
  /** The heap of each process that checks. */
  checkHeapBytes: 4096 * MIB,
};

export interface Settings extends Readonly<typeof DEFAULTS> {
  /** How many long checks run at one time. */
  readonly workers?: number;
  /** With any, every request needs one. With none, only the operator does. */
  readonly grants?: readonly Grant[];
  /** Judges sealed runs in place of the local processes. The service closes it. */
  readonly executor?: QueueExecutor;
  /** Told what an operator should know, a line at a time. */
  readonly log?: (line: string) => void;
}

/** Limits with no flag, since no sound use comes near them. */
export const MAX_STREAMS_IN_ALL = 10_000;
export const MAX_OPEN_CALLS = 100_000;
export const MAX_QUEUED_CHECKS = 64;
export const MAX_WAITERS = 1024;
export const MAX_DOWNLOADS = 64;
export const MAX_WAIT_SECONDS = 3600;
export const MAX_SETTINGS_BYTES = MIB;
