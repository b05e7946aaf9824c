/** The step function of the RADOS model. It is pure, and knows nothing of searching or of histories. */

import { Execution } from "./execution.ts";
import { ENDINGS, type ObjectOp, type PoolOp, type RadosOp, type Read } from "./operation.ts";
import { returns } from "./reads.ts";
import { hashObject, MISSING, type RadosState, type StoredObject } from "./state.ts";
import { get, leaf, merge, remove } from "./tree.ts";

const NONE: readonly RadosState[] = [];

/**
 * The states that the operation can leave if it runs on `state` and ends as it did: none if it cannot, and two where
 * a range removal may miss a key. An operation that changes nothing leaves `state` itself.
 */
export function successors(state: RadosState, op: RadosOp): readonly RadosState[] {
  if (op.f !== "op") return poolSuccessors(state, op);
  if (op.ending !== "ok") return canFail(state, op) ? [state] : NONE;
  const execution = new Execution(state, op);
  const next = succeed(execution, state, op);
  const quirky = execution.metNewKey ? succeed(new Execution(state, op, true), state, op) : undefined;
  if (quirky) return next ? [next, quirky] : [quirky];
  return next ? [next] : NONE;
}

export function poolEnding({ snapshots }: RadosState, { f, snap }: PoolOp): PoolOp["ending"] {
  if (f === "snap-create") return get(snapshots, snap) ? "EEXIST" : "ok";
  return get(snapshots, snap) ? "ok" : "ENOENT";
}

function poolSuccessors(state: RadosState, op: PoolOp): readonly RadosState[] {
  if (op.ending !== poolEnding(state, op)) return NONE;
  if (op.ending !== "ok") return [state];
  const { head, snapshots, tombstone } = state;
  if (op.f === "snap-remove") return [{ head, snapshots: remove(snapshots, op.snap), snapshotted: true, tombstone }];
  return [withSnapshot(state, op.snap, head.exists ? head : MISSING)];
}

/** The first step that fails gives the operation its error, and undoes the others. */
function canFail(state: RadosState, op: ObjectOp): boolean {
  const execution = new Execution(state, op);
  for (const step of op.steps) {
    const endings = execution.endings(step);
    if (endings & ENDINGS[op.ending]) return true;
    if (!(endings & ENDINGS.ok)) return false;
    execution.take(step);
  }
  return false;
}

function succeed(execution: Execution, state: RadosState, op: ObjectOp): RadosState | undefined {
  const { steps, results } = op;
  for (let at = 0; at < steps.length; at++) {
    const step = steps[at]!;
    if (!(execution.endings(step) & ENDINGS.ok)) return undefined;
    const result = at < results.length ? results[at] : undefined;
    if (result === undefined) execution.take(step);
    else {
      const seen = execution.seenBy(step as Read);
      if (seen && !returns(seen, step as Read, result)) return undefined;
    }
  }
  const object = execution.finish();
  if (!object) return undefined;
  // A read can show the version that a write did not report.
  if (op.snap !== undefined) return object === execution.before ? state : withSnapshot(state, op.snap, object);
  const { head, snapshots, snapshotted } = state;
  const tombstone = !object.exists && (state.tombstone || (snapshotted && execution.removed));
  return object === head && tombstone === state.tombstone ? state : { head: object, snapshots, snapshotted, tombstone };
}

function withSnapshot({ head, snapshots, tombstone }: RadosState, name: string, frozen: StoredObject): RadosState {
  return { head, snapshots: merge(snapshots, leaf(name, frozen, hashObject(frozen))), snapshotted: true, tombstone };
}
