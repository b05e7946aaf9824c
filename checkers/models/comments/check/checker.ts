/** The one pass, over a whole history or batch by batch. */

import { AlibiError } from "../../../../histories/errors.ts";
import { brief } from "../../../../histories/json.ts";
import type { Operations } from "../../../../histories/operations.ts";
import { inputOf } from "../../../engine/input.ts";
import type { Checker, Judgement } from "../../../engine/model.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import type { Watcher } from "../../../engine/stream.ts";
import { Pass } from "./pass.ts";

const EVENTS_BETWEEN_TRIMS = 256;
const NO_REAL_TIME = "without invocations, nothing shows which writes came after which";

export const commentsChecker: Checker = {
  validate({ consistencyModels: [level] = [] }) {
    if (level !== undefined) throw new AlibiError("usage", `the comments model has no level ${brief(level)}`);
  },
  check(input) {
    const pass = new Pass();
    pass.advance(input, 0);
    return judgementOf(pass, input.operations);
  },
};

export function watchComments(_: Checker, options: CommonOptions): Watcher {
  const pass = new Pass();
  return {
    needsRechecks: false,
    judge({ values, operations, firstEvent }) {
      pass.advance(inputOf(values, operations, options), firstEvent);
      return pass.anomalies.types.length > 0 ? judgementOf(pass, operations) : undefined;
    },
    trim(events) {
      if (events.isDueForTrim(EVENTS_BETWEEN_TRIMS)) events.trim(new Uint8Array(events.operations.count));
    },
    finish: ({ operations }) =>
      pass.anomalies.total === 0 && operations.hasRealTime ? { judgement: judgementOf(pass, operations) } : undefined,
  };
}

function judgementOf({ anomalies, coverage, activity }: Pass, { hasRealTime, count }: Operations): Judgement {
  const reason = hasRealTime || count === 0 ? undefined : NO_REAL_TIME;
  const verdict = anomalies.types.length > 0 ? "invalid" : reason ? "unknown" : "valid";
  return { consistencyModels: [], verdict, reason, ...anomalies.summary(), levels: {}, coverage, activity };
}
