/** The parts of a check that can be sent to another thread. Each loads its code on first use. */

import { type CheckInput, inputOf } from "../checkers/engine/input.ts";
import type { Keys } from "../checkers/engine/keys.ts";
import { type Totals, totalsOf } from "../checkers/engine/tally.ts";
import type { CheckOptions } from "../checkers/options.ts";
import type { History } from "../histories/history.ts";
import { pairOperations } from "../histories/operations.ts";
import { Values } from "../histories/values.ts";
import { readChunk } from "./chunk.ts";

export interface ShardTask extends Pick<CheckInput, "history" | "options"> {
  /** A name in the registry, or a user's module. That is code to run, so it must never be taken from a queue. */
  readonly model: string | { readonly url: string };
  /** Without these, the history has just the shard's events. */
  readonly operations?: CheckInput["operations"];
  readonly keys?: Keys;
}

/** Parsed and remembered whole, these take about a hundred megabytes, besides a few times the length of their values. */
const MAX_SMALL_SHARD_OPERATIONS = 100_000;

export const TASKS = {
  readChunk,

  /** A shard of a check that has been prepared elsewhere. */
  async checkShard(task: ShardTask): Promise<unknown> {
    const { checker, input } = await opened(task);
    return checker.sharding!.check(input, task.keys);
  },

  /** The coverage of such a check. The command's main thread takes this task, so it is not for a user's model. */
  async countTotals(task: ShardTask): Promise<Totals> {
    const { checker, input } = await opened(task);
    return totalsOf(checker, input);
  },

  checkWhole: async ({ history, options }: { history: History; options: CheckOptions }) =>
    (await import("../checkers/check.ts")).checkHistory(history, options),
};

export type Tasks = typeof TASKS;

/** Whether the memory that its check takes is known to be modest. That of a user's model is not. */
export function isSmallShard({ model, keys }: ShardTask): boolean {
  if (typeof model !== "string" || !keys) return false;
  return keys.starts.at(-1)! - keys.starts[0]! + keys.shared.length <= MAX_SMALL_SHARD_OPERATIONS;
}

async function opened({ model, history, options, operations }: ShardTask) {
  const entry =
    typeof model === "string"
      ? (await import("../checkers/registry.ts")).modelNamed(model)
      : (await (await import("./custom-model.ts")).localModel(new URL(model.url))).entry;
  const values = new Values(history);
  return {
    checker: await entry.checker(options),
    input: inputOf(values, operations ?? pairOperations(values), options),
  };
}
