/** The one pass, over a whole history or batch by batch. */

import { AlibiError } from "../../../../histories/errors.ts";
import { brief } from "../../../../histories/json.ts";
import type { Operations } from "../../../../histories/operations.ts";
import { noActivity, SAW_WRITE } from "../../../engine/activity.ts";
import { inputOf } from "../../../engine/input.ts";
import type { Checker, Judgement } from "../../../engine/model.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import type { Watcher } from "../../../engine/stream.ts";
import { quoteCell } from "../../linearizable/spec/cells.ts";
import { Pass } from "./pass.ts";
import { NONE } from "./tables.ts";

const NO_REAL_TIME = "without invocations, nothing shows which polls came after which sends";

export const logChecker: Checker = {
  validate({ consistencyModels: [level] = [] }) {
    if (level !== undefined) throw new AlibiError("usage", `the log model has no level ${brief(level)}`);
  },
  check(input) {
    const pass = new Pass(input.options);
    pass.advance(input, 0, true);
    return conclude(pass, input.operations);
  },
  // A batch may poll what an earlier one sent, and that is no fault of its form.
  validateBatch: (input) => new Pass(input.options).advance(input, 0),
};

export function watchLog(_: Checker, options: CommonOptions): Watcher {
  const pass = new Pass(options);
  return {
    needsRechecks: false,
    // It keeps no event, so small batches cost nothing, and take less memory.
    batches: 0.25,
    judge({ values, operations, firstEvent }) {
      pass.advance(inputOf(values, operations, options), firstEvent);
      return pass.ledger.anomalies.total > 0 ? judgementOf(pass, undefined) : undefined;
    },
    trim: (events) => void events.trim(new Uint8Array(events.operations.count)),
    finish: ({ operations }) => ({ judgement: conclude(pass, operations), operations: null }),
  };
}

function conclude(pass: Pass, { hasRealTime, count, gap }: Operations): Judgement {
  let unseen = 0;
  let example = "";
  const { ledger } = pass;
  const { messages } = ledger;
  for (const partition of ledger.partitions) {
    if (gap < 0) ledger.findLosses(partition);
    for (let message = partition.first; message !== NONE; message = messages.next[message]!) {
      if (messages.polled[message] !== NONE || !ledger.isStored(message) || ledger.lost.has(message)) continue;
      if (unseen++ === 0) example = `${quoteCell(messages.cellOf(message))} on key ${brief(partition.key)}`;
    }
  }
  const cure = "end the run by polling every key from the beginning, and mark the last poll final?";
  const doubt = `${unseen} of the messages that were stored went unseen by any poll, such as ${example}; ${cure}`;
  return judgementOf(pass, !hasRealTime && count > 0 ? NO_REAL_TIME : unseen > 0 ? doubt : undefined);
}

function judgementOf(
  { ledger: { anomalies, polled, lost, partitions }, counts }: Pass,
  reason: string | undefined,
): Judgement {
  return {
    consistencyModels: [],
    verdict: anomalies.total > 0 ? "invalid" : reason ? "unknown" : "valid",
    reason,
    ...anomalies.summary(),
    levels: {},
    coverage: { keys: partitions.length, reads: counts.polls, writes: counts.sends, writesRead: polled },
    activity:
      polled + lost.size > 0 || reason ? SAW_WRITE : { ...noActivity(), lastRead: counts.polls - 1, triedWrite: true },
  };
}
