/** What the store holds. All of it is plain data. Dates are milliseconds since 1970; event times are nanoseconds. */

import type { Conduct } from "../contracts/outcome.ts";
import type { RunState, RunVerdict } from "../contracts/runs.ts";
import type { KeptReport } from "./reports.ts";

/** Before any time that an event can have. */
export const BEGINNING = -(10n ** 30n);

export interface RunRecord {
  readonly id: string;
  readonly name: string | null;
  readonly labels: { readonly [name: string]: string };
  /** The options of its check, the model among them, as JSON. */
  readonly options: string;
  readonly stallMillis: number;
  /** Its levels need each process's order and not real time, so merging must never overlap a process with itself. */
  readonly keepsSessions: boolean;
  readonly createdAt: number;
  /** When it last took a batch, or was sealed. */
  readonly updatedAt: number;
  readonly state: RunState;
  /** Of its history. */
  readonly verdict: RunVerdict;
  readonly batches: number;
  readonly events: number;
  readonly bytes: number;
  /** Whether its operations have invocations; null until the first. */
  readonly hasRealTime: boolean | null;
  /** No stream can still send an event that is merged before this time. */
  readonly frontier: bigint;
  /** How many batches proved it invalid before a second stream opened. They keep the order that they were checked in. */
  readonly soloBatches: number;
  readonly maxClockError: bigint;
  /** The SHA-256 of the download, once it is sealed. */
  readonly hash: string | null;
}

export interface StreamRecord {
  /** "" for plain appends. */
  readonly name: string;
  readonly nextSeq: number;
  readonly events: number;
  readonly ended: boolean;
  /** It has reported a gap, after which its events need not pair up. */
  readonly hasGap: boolean;
  /** Every operation so far has a time. */
  readonly timed: boolean;
  /** The earliest that its next operation can truly start. */
  readonly earliest: bigint;
  readonly heardAt: number;
}

export interface BatchRecord {
  /** Counts a run's batches from 0, in the order they were taken. */
  readonly ordinal: number;
  readonly stream: string;
  readonly seq: number;
  /** Tells a repeat of the request from another under the same `seq`. */
  readonly digest: string;
  readonly events: number;
  readonly clockError: bigint;
  /** The run's frontier when the batch came. None of its events is merged before this. */
  readonly floor: bigint;
  /** A bound on its merge times, at least `floor`, by which a reader knows when it must be loaded. */
  readonly earliest: bigint;
}

/** By process, the line of its open invocation. In a change, null says that it has completed. */
export type OpenCalls = Map<string, string>;
export type OpenCallChanges = ReadonlyMap<string, string | null>;

export interface NewBatch {
  readonly record: BatchRecord;
  /** JSON Lines: exactly one event a line. */
  readonly lines: Uint8Array;
  readonly openCalls: OpenCallChanges;
}

/** Written whole or not at all. */
export interface RunChange {
  readonly run: RunRecord;
  readonly streams?: readonly StreamRecord[];
  readonly batches?: readonly NewBatch[];
  /** As JSON. */
  readonly report?: string;
}

export interface ListedRun {
  readonly run: RunRecord;
  /** If it has given an account. */
  readonly conduct: Conduct | undefined;
}

export interface StoredRun extends ListedRun {
  readonly streams: readonly StreamRecord[];
  /** By stream. */
  readonly openCalls: Map<string, OpenCalls>;
  readonly report: KeptReport | undefined;
}

export interface RunFilter {
  readonly state?: RunState;
  /** Of the run as a whole. */
  readonly verdict?: RunVerdict;
  /** Each must match. A name alone matches any value. */
  readonly labels: readonly (readonly [name: string, value?: string])[];
  /** The id of a finding that it showed. */
  readonly finding?: string;
  /** Words that must each be in its name, id, model, labels or signatures, in either case. */
  readonly search?: string;
  /** The `next` of the page before. */
  readonly before?: number;
  readonly limit: number;
}

export interface BatchRange {
  readonly run: string;
  readonly from: number;
  readonly to: number;
}
