/** What one key's operations tested. */

import { FAIL, INFO, OK } from "../../../../histories/history.ts";
import { type Activity, hasTested, noteRead, noteWrite } from "../../../engine/activity.ts";
import type { KeyHistory } from "./key-history.ts";
import { ILLEGAL, type Spec } from "./spec.ts";

export function noteActivity<State, Op>(model: Spec<State, Op>, history: KeyHistory<Op>, activity: Activity): void {
  const { reader } = history;
  const { operations } = reader;
  const changes = (op: Op): boolean => model.changes?.(op) ?? !model.isReadOnly?.(op);
  for (let index = 0; index < history.length && !hasTested(activity); index++) {
    const operation = history.members[index]!;
    const call = history.callAt(index);
    if (!call) {
      // A failure that tells nothing is read again, as the effect that it lacked.
      const lacked = operations.outcome[operation] === FAIL && reader.read(operation, -1);
      if (lacked && changes(lacked.op)) noteWrite(activity, operations, operation);
      continue;
    }
    if (changes(call.op)) noteWrite(activity, operations, operation);
    if (call.outcome === INFO || (call.outcome === OK && !model.observes(call.op))) continue;
    noteRead(activity, operations, operation);
    // If the history has an order at all, some write came before an answer that the first state could not give.
    activity.wrote ||= model.step(model.initial, call.op) === ILLEGAL;
  }
}
