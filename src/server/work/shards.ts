/** Splits a sealed run for an executor's workers, and joins what they find. Both steps read the run, and split it alike. */

import { prepareCheck } from "../../../checkers/check.ts";
import { buildReport } from "../../../checkers/engine/check.ts";
import type { Report } from "../../../checkers/engine/report.ts";
import { MIN_SHARDED_OPERATIONS, onlyEvents, positionsOf } from "../../../checkers/engine/shards.ts";
import { WINDOW_SIZES } from "../../../checkers/engine/window-sizes.ts";
import type { CheckOptions } from "../../../checkers/options.ts";
import { modelNamed } from "../../../checkers/registry.ts";
import { AlibiError } from "../../../histories/errors.ts";
import type { History } from "../../../histories/history.ts";
import { packEvents } from "../../../workers/queue/tasks.ts";
import { FITTING_BYTES } from "../../../workers/tuning.ts";
import type { Extent } from "./feed.ts";

export interface StoredSplit {
  readonly extent: Extent;
  readonly bytes: number;
  readonly options: CheckOptions;
  /** The most shards that are wanted. */
  readonly count: number;
}

export interface Split {
  /** For checking a shard. What the whole history has told of the values' shape is among them. */
  readonly options: CheckOptions;
  /** Each shard's events. There are none if the run must be checked whole. */
  readonly shards: readonly string[];
}

export async function splitRun(asked: StoredSplit, read: () => Promise<History>): Promise<Split> {
  const split = await splitOf(asked, read);
  if (!split) return { options: asked.options, shards: [] };
  const { history, options } = split.prepared.input;
  return { options, shards: split.shards.map((positions) => packEvents(onlyEvents(history, positions))) };
}

/** Nothing if only the check of the whole can tell. */
export async function joinRun(
  asked: StoredSplit,
  read: () => Promise<History>,
  results: readonly unknown[],
): Promise<Report | undefined> {
  const { prepared, sharding, shards } = (await splitOf(asked, read))!;
  const judgement = sharding.join(
    prepared.input,
    results.map((result, shard) => sharding.relocate(result, shards[shard]!)),
  );
  return judgement && buildReport(prepared, judgement);
}

/** A run is split only if `alibi check` would hold it whole, so that the report is the same. */
async function splitOf({ extent: { events }, bytes, options, count }: StoredSplit, read: () => Promise<History>) {
  try {
    const { sharding } = await modelNamed(options.model!).checker(options);
    const isHeld = events <= WINDOW_SIZES.short || (sharding?.keysOf && bytes <= FITTING_BYTES);
    if (!sharding || !isHeld || events < MIN_SHARDED_OPERATIONS) return undefined;
    const prepared = await prepareCheck(await read(), options);
    const { operations } = prepared.input;
    // After a gap, which events make an operation depends on the others.
    if (operations.count < MIN_SHARDED_OPERATIONS || operations.gap >= 0) return undefined;
    const shards = sharding.split(prepared.input, count).map((members) => positionsOf(operations, members));
    return shards.length > 1 ? { prepared, sharding, shards } : undefined;
  } catch (error) {
    // The check of the whole meets it again, and reports it.
    if (error instanceof AlibiError) return undefined;
    throw error;
  }
}
