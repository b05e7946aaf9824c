/** The parts of a check that can be sent to another thread. */

import type { CheckInput } from "../checkers/engine/input.ts";
import type { CheckOptions } from "../checkers/options.ts";
import type { History } from "../histories/history.ts";
import { Values } from "../histories/values.ts";
import { readChunk } from "./chunk.ts";
import type { CheckStep, StepResult } from "./steps.ts";

interface ShardTask extends Pick<CheckInput, "history" | "operations" | "options"> {
  /** A name in the registry, or a user's module. That is code to run, so it must never be taken from a queue. */
  readonly model: string | { readonly url: string };
  /** One of those that the model's `Sharding` gave. */
  readonly shard: unknown;
}

export const TASKS = {
  readChunk,

  /** A shard of a check that another thread has prepared. */
  async checkShard({ model, shard, ...input }: ShardTask): Promise<StepResult> {
    const entry =
      typeof model === "string"
        ? (await import("../checkers/registry.ts")).modelNamed(model)
        : (await (await import("./custom-model.ts")).localModel(new URL(model.url))).entry;
    const { sharding } = await entry.checker(input.options);
    return { ofShard: sharding!.check({ ...input, values: new Values(input.history), progress() {} }, shard) };
  },

  /** A step that came through the queue, with nothing prepared. */
  async takeStep({ history, options, step }: { history: History; options: CheckOptions; step: CheckStep }) {
    const [{ prepareCheck, streamOrHold }, { Steps }] = await Promise.all([
      import("../checkers/check.ts"),
      import("./steps.ts"),
    ]);
    const streamed = step.kind === "start" ? await streamOrHold(async () => history, options) : history;
    if ("verdict" in streamed) return { report: streamed };
    return new Steps(await prepareCheck(history, options)).take(step);
  },
};

export type Tasks = typeof TASKS;
