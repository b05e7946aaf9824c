/** The step function of the RADOS model. It is pure, and knows nothing of searching or of histories. */

import { get, leaf, merge, remove } from "../../../graph/treap.ts";
import { clonesAfter, isDropped, withFrozen } from "./clones.ts";
import { Execution } from "./execution.ts";
import { ENDINGS, type ObjectOp, type PoolOp, type RadosOp, type Read } from "./operation.ts";
import { outOfTurn, withTurn } from "./pipelines.ts";
import { returns } from "./reads.ts";
import { hashObject, MISSING, type RadosState, type StoredObject } from "./state.ts";

const NONE: readonly RadosState[] = [];

/**
 * The states that the operation can leave if it runs on `state` and ends as it did: none if it cannot, and several
 * where a range removal may miss a key or a write may freeze a snapshot. An operation that changes nothing leaves `state` itself.
 */
export function successors(state: RadosState, op: RadosOp): readonly RadosState[] {
  if (op.f !== "op") return poolSuccessors(state, op);
  if (!op.writes && isDropped(state, op.snap)) return [state];
  if (op.ending !== "ok") return canFail(state, op) ? [state] : NONE;
  if (op.turn && outOfTurn(state, op.turn)) return NONE;
  const execution = new Execution(state, op);
  const next = succeed(execution, state, op);
  const quirky = execution.metNewKey ? succeed(new Execution(state, op, true), state, op) : undefined;
  let states = quirky ? (next ? [next, quirky] : [quirky]) : next ? [next] : NONE;
  if (op.writes && (op.snapc.length > 0 || state.clones.length > 0)) {
    const choices = clonesAfter(state, op.snapc, execution.raises);
    states = states.flatMap((each) => choices.map((clones) => (clones === each.clones ? each : { ...each, clones })));
  }
  return op.turn ? states.map((each) => withTurn(each, op.turn!)) : states;
}

export function poolEnding({ snapshots }: RadosState, { f, snap }: PoolOp): PoolOp["ending"] {
  if (f === "snap-create") return get(snapshots, snap) ? "EEXIST" : "ok";
  return get(snapshots, snap) ? "ok" : "ENOENT";
}

function poolSuccessors(state: RadosState, op: PoolOp): readonly RadosState[] {
  if (op.ending !== poolEnding(state, op)) return NONE;
  if (op.ending !== "ok") return [state];
  const { head, snapshots } = state;
  if (op.f === "snap-remove") return [{ ...state, snapshots: remove(snapshots, op.snap), snapshotted: true }];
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
  if (op.snap !== undefined) {
    if (object === execution.before) return state;
    return typeof op.snap === "string" ? withSnapshot(state, op.snap, object) : withFrozen(state, op.snap, object);
  }
  const { head, snapshots, clones, pipelines } = state;
  const snapshotted = state.snapshotted || op.snapc.length > 0;
  const tombstone = !object.exists && (state.tombstone || (snapshotted && execution.removed));
  if (object === head && tombstone === state.tombstone && snapshotted === state.snapshotted) return state;
  return { head: object, snapshots, clones, pipelines, snapshotted, tombstone };
}

function withSnapshot(state: RadosState, name: string, frozen: StoredObject): RadosState {
  return { ...state, snapshots: merge(state.snapshots, leaf(name, frozen, hashObject(frozen))), snapshotted: true };
}
