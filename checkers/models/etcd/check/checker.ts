/** The pass, over a whole history or batch by batch. */

import { eventName } from "../../../../histories/history.ts";
import { type Activity, hasTested, noActivity, SAW_WRITE } from "../../../engine/activity.ts";
import { type CheckInput, inputOf } from "../../../engine/input.ts";
import type { Checker, Judgement } from "../../../engine/model.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import { Anomalies } from "../../../engine/report.ts";
import type { Watcher } from "../../../engine/stream.ts";
import type { WindowSizes } from "../../../engine/window-sizes.ts";
import { LEVEL, linearizableChecker } from "../../linearizable/check/checker.ts";
import { noteActivity } from "../../linearizable/spec/activity.ts";
import { CallReader, KeyHistory } from "../../linearizable/spec/key-history.ts";
import { etcdSpec } from "../spec/spec.ts";
import { Pass } from "./pass.ts";

const NO_REAL_TIME = "the history has no invocations, and an answer of etcd does not repeat its request";
/** Small batches let most parsed calls die young. */
const BATCH_SHARE = 0.25;

export const etcdChecker: Checker = {
  validate: linearizableChecker(() => etcdSpec).validate,
  check(input) {
    const { hasRealTime, count } = input.operations;
    input.progress("replaying the revisions");
    return judgementOf(passOver(input), activityOf(input), hasRealTime || count === 0 ? undefined : NO_REAL_TIME);
  },
  certify(input, { verdict }) {
    const order = verdict === "valid" ? passOver(input).order() : undefined;
    return order && [{ order: order.map((event) => eventName(input.history, event)) }];
  },
};

/** A legal order of the events up to `limit`, as the positions of the invocations, if one is found. */
export function orderUpTo(input: CheckInput, limit: number): number[] | undefined {
  return passOver({ ...input, operations: { ...input.operations, gap: limit + 1 } }).order();
}

export function watchEtcd(_: Checker, options: CommonOptions, sizes: WindowSizes): Watcher {
  const pass = new Pass(options.maxSteps);
  let isTested = false;
  const isStuck = (): boolean => pass.isLost || pass.undecided !== undefined;
  return {
    batches: BATCH_SHARE,
    get needsRechecks() {
      return isStuck();
    },
    get needsWhole() {
      return isStuck();
    },
    judge({ values, operations, firstEvent, positions }) {
      const input = inputOf(values, operations, options);
      pass.advance(input, firstEvent, positions);
      pass.commit(sizes.margin >> 1);
      isTested ||= hasTested(activityOf(input));
      return pass.anomaly && judgementOf(pass, SAW_WRITE, undefined);
    },
    trim: (events) => void events.trim(new Uint8Array(events.operations.count)),
    finish: () =>
      isTested || pass.anomaly ? { judgement: judgementOf(pass, SAW_WRITE, undefined), operations: null } : undefined,
  };
}

function passOver(input: CheckInput): Pass {
  const pass = new Pass(input.options.maxSteps);
  pass.advance(input, 0);
  return pass;
}

function activityOf({ history, values, operations }: CheckInput): Activity {
  const activity = noActivity();
  const members = new Int32Array(operations.count).map((_, operation) => operation);
  noteActivity(
    etcdSpec,
    new KeyHistory(new CallReader(etcdSpec, values, operations), members, history.length),
    activity,
  );
  return activity;
}

function judgementOf(
  { anomaly, undecided, revisions }: Pass,
  activity: Activity,
  doubt: string | undefined,
): Judgement {
  const anomalies = new Anomalies();
  if (anomaly) anomalies.add(anomaly.type, () => anomaly);
  const spent = `the search for the writes that timed out and yet took effect spent its steps at revision ${undecided}; raise --max-steps, or watch the keys`;
  const reason = undecided === undefined ? doubt : spent;
  const verdict = anomaly ? "invalid" : reason ? "unknown" : "valid";
  return {
    consistencyModels: [LEVEL],
    verdict,
    reason,
    ...anomalies.summary(),
    levels: { [LEVEL]: verdict },
    coverage: verdict === "valid" ? { revisions } : {},
    activity,
  };
}
