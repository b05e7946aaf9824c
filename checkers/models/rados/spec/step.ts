/** The step function of the RADOS model. It is pure, and knows nothing of searching or of histories. */

import { get, leaf, merge, remove } from "../../../graph/sorted-map.ts";
import { ILLEGAL, type Next, OneOf } from "../../linearizable/spec/spec.ts";
import { clonesAfter, isDropped, withFrozen } from "./clones.ts";
import { Execution } from "./execution.ts";
import { ENDINGS, type ObjectOp, type PoolOp, type RadosOp, type Read } from "./operation.ts";
import { outOfTurn, withTurn } from "./pipelines.ts";
import { returns } from "./reads.ts";
import { hashObject, MISSING, type RadosState, type StoredObject } from "./state.ts";

/**
 * What the operation can leave if it runs on `state` and ends as it did. There are several states where a range removal
 * may miss a key or a write may freeze a snapshot. An operation that changes nothing leaves `state` itself.
 */
export function apply(state: RadosState, op: RadosOp): Next<RadosState> {
  if (op.f !== "op") return poolStep(state, op);
  if (!op.writes && isDropped(state, op.snap)) return state;
  if (op.ending !== "ok") return canFail(state, op) ? state : ILLEGAL;
  if (op.turn && outOfTurn(state, op.turn)) return ILLEGAL;
  const execution = new Execution(state, op);
  const next = succeed(execution, state, op);
  const mayFreeze = op.writes && (op.snapc.length > 0 || state.clones.length > 0);
  return execution.metNewKey || mayFreeze || op.turn ? variantsOf(next, execution, state, op) : (next ?? ILLEGAL);
}

function variantsOf(
  next: RadosState | undefined,
  execution: Execution,
  state: RadosState,
  op: ObjectOp,
): Next<RadosState> {
  const quirky = execution.metNewKey ? succeed(new Execution(state, op, true), state, op) : undefined;
  const choices = op.writes ? clonesAfter(state, op.snapc, execution.raises) : [state.clones];
  const states = [next, quirky]
    .flatMap((each) => (each ? choices.map((clones) => (clones === each.clones ? each : { ...each, clones })) : []))
    .map((each) => (op.turn ? withTurn(each, op.turn) : each));
  return states.length > 1 ? new OneOf(states) : (states[0] ?? ILLEGAL);
}

export function poolEnding({ snapshots }: RadosState, { f, snap }: PoolOp): PoolOp["ending"] {
  if (f === "snap-create") return get(snapshots, snap) ? "EEXIST" : "ok";
  return get(snapshots, snap) ? "ok" : "ENOENT";
}

function poolStep(state: RadosState, op: PoolOp): Next<RadosState> {
  if (op.ending !== poolEnding(state, op)) return ILLEGAL;
  if (op.ending !== "ok") return state;
  const { head, snapshots } = state;
  if (op.f === "snap-remove") return { ...state, snapshots: remove(snapshots, op.snap), snapshotted: true };
  return withSnapshot(state, op.snap, head.exists ? head : MISSING);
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
