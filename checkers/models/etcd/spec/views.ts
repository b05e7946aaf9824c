/**
 * Coarser stores in which an answer may be just as impossible. In the full one, each timed-out write that could have
 * filled a gap among the revisions is a choice of its own. In these, nearly all of them are alike, and are only counted.
 */

import { ILLEGAL, OneOf, type View } from "../../linearizable/spec/spec.ts";
import { Fault, quoteKey, sameStored } from "./fault.ts";
import { covers, type EtcdOp, type RangeStep, reachOf, type Step, type Stored } from "./operation.ts";
import type { EtcdState } from "./state.ts";
import { stepOrFault } from "./step.ts";
import { firstOf, ownFault } from "./watch.ts";

export function* viewsOf(stuck: EtcdOp, states: readonly EtcdState[]): Iterable<View<EtcdOp>> {
  yield REVISIONS as View<EtcdOp>;
  const faults = states.map((state) => stepOrFault(state, stuck)).filter((next) => next instanceof Fault);
  const asked = stuck.f === "range" && stuck.step.end === "" ? [stuck.step.start] : [];
  const keys = new Set([...faults.flatMap(({ key }) => key ?? []), ...asked]);
  for (const key of keys) yield keyView(key) as View<EtcdOp>;
}

/** An operation leaves the revision `after`, having found it at `least` or more. Undefined adds one. */
type Tick = { readonly least: number; readonly after: number | undefined; readonly writes: boolean };

function tickOf(op: EtcdOp): Tick | undefined {
  if (op.f === "watch") return { least: ownFault(op) ? Infinity : reachOf(op), after: undefined, writes: false };
  if (op.f === "compact" || (op.f === "range" && op.refusal)) return undefined;
  if (op.revision === 0) return op.f === "grant" ? undefined : { least: 0, after: undefined, writes: true };
  const surely = op.f === "txn" && op.writes;
  return { least: op.revision - Number(surely || op.f === "revoke"), after: op.revision, writes: surely };
}

/** The revisions that may follow. */
function ticked(now: number, op: EtcdOp, { least, after, writes }: Tick): number[] {
  if (now < least) return [];
  if (after !== undefined) return now <= after - Number(writes) ? [after] : [];
  return !writes ? [now] : op.isAcknowledged ? [now + 1, now] : [now + 1];
}

const oneOf = <State>(states: readonly State[]) => (states.length > 1 ? new OneOf(states) : (states[0] ?? ILLEGAL));

const REVISIONS: View<EtcdOp, number, { readonly op: EtcdOp; readonly tick: Tick }> = {
  name: "the revision",
  machine: {
    initial: 1,
    step: (now, { op, tick }) => oneOf(ticked(now, op, tick)),
    hash: (now) => now,
    equal: (a, b) => a === b,
    isReadOnly: ({ op }) => !op.writes,
    stateAfter: ({ tick }) => tick.after,
    identify: ({ op }) => (op.isAcknowledged ? undefined : "a write"),
  },
  project(op) {
    const tick = tickOf(op);
    return tick && { op, tick };
  },
};

/** What one key held from a revision on, newest first. A revision of 0, in `stored` too, is one that is not known. */
interface Past {
  readonly since: number;
  readonly stored: Stored | undefined;
}

type KeyOp = { readonly op: EtcdOp; readonly steps: readonly (readonly Step[])[] };

/**
 * One key, with no count of the revisions. An acknowledged write says at which it happened, and for one that timed out
 * that is unknown until a read tells. Past reads and watches bear on it only where they reach its latest change.
 */
export function keyView(key: string): View<EtcdOp, Past, KeyOp> {
  const touches = (step: Step): boolean => (step.f === "range" ? covers(step, key) : step.key === key);
  const run = (past: Past, steps: readonly Step[], revision: number): Past[] => {
    let now = past;
    for (const step of steps) {
      if (
        step.f === "range"
          ? !mayList(step, key, now.stored)
          : step.f === "delete" && step.deleted === Number(!now.stored)
      )
        return [];
      if (step.f === "put") now = { since: revision, stored: { value: step.value, mod: revision, version: 0 } };
      else if (step.f === "delete" && now.stored) now = { since: revision, stored: undefined };
    }
    return [now];
  };
  const next = (past: Past, { op, steps }: KeyOp): Past[] => {
    const { since, stored } = past;
    if (op.f === "revoke") return stored ? [past, { since: op.revision, stored: undefined }] : [past];
    if (op.f === "range") return op.at > 0 && (since === 0 || since > op.at) ? [past] : run(past, steps[0]!, 0);
    if (op.f === "watch") {
      const event = op.events.find((each) => each.key === key && each.revision === since);
      return since >= firstOf(op) && since <= reachOf(op) && (!event || event.value !== stored?.value) ? [] : [past];
    }
    if (op.f !== "txn") return [past];
    const own = op.conditions.filter((condition) => condition.key === key && condition.version === 0);
    const isSure = (mod: number): boolean | undefined =>
      stored?.mod === 0 && mod > 0 ? undefined : mod === (stored ? stored.mod || -1 : 0);
    const mayHold = own.every(({ mod }) => isSure(mod) !== false);
    const mayFail = own.length < op.conditions.length || own.some(({ mod }) => isSure(mod) !== true);
    return [
      ...(mayHold && op.succeeded !== false ? run(past, steps[0]!, op.revision) : []),
      ...(mayFail && op.succeeded !== true ? run(past, steps[1]!, op.revision) : []),
    ];
  };
  return {
    name: `key ${quoteKey(key)}`,
    machine: {
      initial: { since: 1, stored: undefined },
      step: (past, op) => oneOf(next(past, op)),
      hash: ({ since, stored }) => 2 * since + Number(Boolean(stored)),
      equal: (a, b) => a.since === b.since && a.stored?.value === b.stored?.value,
      isReadOnly: ({ op, steps }) =>
        op.f !== "revoke" && steps.every((branch) => branch.every(({ f }) => f === "range")),
      stateAfter({ op, steps }) {
        const last =
          op.f === "txn" && op.succeeded !== undefined
            ? steps[Number(!op.succeeded)]!.findLast(({ f }) => f !== "range")
            : undefined;
        if (last?.f === "put")
          return { since: op.revision, stored: { value: last.value, mod: op.revision, version: 0 } };
        return last?.f === "delete" && last.deleted === 1 ? { since: op.revision, stored: undefined } : undefined;
      },
      identify: ({ op }) => (op.f === "revoke" && !op.isAcknowledged ? "a revocation" : undefined),
    },
    project(op) {
      if (op.f === "watch")
        return (op.isPrefix ? key.startsWith(op.key) : key === op.key) ? { op, steps: [] } : undefined;
      if (op.f === "revoke") return { op, steps: [] };
      if (op.f === "range") return !op.refusal && touches(op.step) ? { op, steps: [[op.step]] } : undefined;
      if (op.f !== "txn") return undefined;
      const steps = [op.succeeded === false ? [] : op.success, op.succeeded === true ? [] : op.failure].map((branch) =>
        branch.filter(touches),
      );
      return steps.some(({ length }) => length > 0) || op.conditions.some((each) => each.key === key)
        ? { op, steps }
        : undefined;
    },
  };
}

/** A listing that its limit has cut short says nothing of the keys after its last. */
function mayList({ result, keysOnly, limit }: RangeStep, key: string, stored: Stored | undefined): boolean {
  if (!result || (limit > 0 && result.found.length >= limit && key > result.found.at(-1)!.key)) return true;
  return sameStored(
    stored,
    result.found.find((each) => each.key === key),
    keysOnly,
  );
}
