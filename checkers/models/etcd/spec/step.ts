/** What an operation does to the store, or why it cannot have had its answer there. */

import { brief } from "../../../../histories/json.ts";
import { get, leaf, merge, remove } from "../../../graph/sorted-map.ts";
import { Fault, quoteKey, quoteStored, sameStored } from "./fault.ts";
import type { Condition, EtcdOp, RangeStep, Stored } from "./operation.ts";
import {
  type Change,
  type EtcdState,
  following,
  keysAt,
  keysWithLease,
  listed,
  stateWith,
  withChange,
  withLeaseChange,
} from "./state.ts";
import { watchFault } from "./watch.ts";

/** The search meets this at nearly every wrong turn, so it is made once. */
const WRONG_REVISION = new Fault("revision", () => "the answer has another revision than it would have");

export function stepOrFault(state: EtcdState, op: EtcdOp): EtcdState | Fault {
  const now = state.latest.number;
  if (op.revision > 0 && op.revision !== now && (op.revision !== now + 1 || !op.writes)) return WRONG_REVISION;
  const next = apply(state, op);
  return next instanceof Fault || op.revision === 0 || op.revision === next.latest.number ? next : WRONG_REVISION;
}

export function holds({ mod, version }: Condition, stored: Stored | undefined): boolean {
  return version > 0 ? stored?.version === version : (stored?.mod ?? 0) === mod;
}

function apply(state: EtcdState, op: EtcdOp): EtcdState | Fault {
  const now = state.latest.number;
  switch (op.f) {
    case "txn":
      return transact(state, op);
    case "range": {
      const refusal = op.at > now ? "future" : op.at > 0 && op.at < state.compacted ? "compacted" : undefined;
      if (refusal !== op.refusal)
        return refusal === "future" || op.refusal === "future" ? WRONG_REVISION : compactionFault(state);
      return (!refusal && rangeFault(op.at > 0 ? keysAt(state, op.step, op.at) : state.keys, op.step)) || state;
    }
    case "compact": {
      const refusal = op.at <= state.compacted ? "compacted" : op.at > now ? "future" : undefined;
      if (refusal !== op.refusal)
        return refusal === "future" || op.refusal === "future" ? WRONG_REVISION : compactionFault(state);
      return refusal ? state : stateWith(state, { compacted: op.at });
    }
    case "grant":
      return stateWith(state, { leases: merge(state.leases, leaf(op.lease, true as const, 0)) });
    case "revoke": {
      if (!get(state.leases, op.lease)) return state;
      const changes = keysWithLease(state, op.lease).map(
        (key): Change => ({ key, was: get(state.keys, key), now: undefined }),
      );
      return committed(
        stateWith(state, { leases: remove(state.leases, op.lease) }),
        changes.reduce(withChange, state.keys),
        changes,
      );
    }
    case "watch":
      return watchFault(state, op) ?? state;
  }
}

function transact(state: EtcdState, op: Extract<EtcdOp, { f: "txn" }>): EtcdState | Fault {
  const unmet = op.conditions.find((condition) => !holds(condition, get(state.keys, condition.key)));
  if (op.succeeded === Boolean(unmet)) {
    const { key } = unmet ?? op.conditions[0] ?? { key: "" };
    const why = (): string =>
      `its conditions would ${unmet ? "fail" : "hold"}, as key ${quoteKey(key)} is ${quoteStored(get(state.keys, key))}`;
    return new Fault("condition", why, key);
  }
  let { keys } = state;
  const changes: Change[] = [];
  for (const step of unmet ? op.failure : op.success) {
    if (step.f === "range") {
      const fault = rangeFault(keys, step);
      if (fault) return fault;
      continue;
    }
    const { key } = step;
    const was = get(keys, key);
    if (step.f === "put" && step.lease !== "0" && !get(state.leases, step.lease)) return noLease(step.lease);
    if (step.f === "delete" && (step.deleted ?? Number(Boolean(was))) !== Number(Boolean(was))) {
      return new Fault(
        "value",
        () => `it deleted ${step.deleted}, but key ${quoteKey(key)} is ${quoteStored(was)}`,
        key,
      );
    }
    if (step.f === "delete" && !was) continue;
    const now =
      step.f === "put"
        ? { value: step.value, mod: state.latest.number + 1, version: (was?.version ?? 0) + 1, lease: step.lease }
        : undefined;
    changes.push({ key, was, now });
    keys = withChange(keys, changes.at(-1)!);
  }
  return committed(state, keys, changes);
}

function noLease(lease: string): Fault {
  const fault = new Fault("lease", () => "its lease does not exist");
  fault.lease = lease;
  return fault;
}

function committed(state: EtcdState, keys: EtcdState["keys"], changes: readonly Change[]): EtcdState {
  if (changes.length === 0) return state;
  const leased = changes.reduce(withLeaseChange, state.leased);
  return { keys, leases: state.leases, leased, compacted: state.compacted, latest: following(state.latest, changes) };
}

export function rangeFault(keys: EtcdState["keys"], step: RangeStep): Fault | undefined {
  const { result, limit, keysOnly } = step;
  if (!result) return undefined;
  const { first: all, count } = listed(keys, step, limit > 0 ? limit : Infinity);
  const due = all.length;
  for (let i = 0; i < Math.max(due, result.found.length); i++) {
    const ours = i < due ? all[i] : undefined;
    const theirs = result.found[i];
    if (ours?.key === theirs?.key && sameStored(ours, theirs, keysOnly)) continue;
    const key = !theirs || (ours && ours.key < theirs.key) ? ours!.key : theirs.key;
    const shown = theirs?.key === key ? theirs : undefined;
    const fault = new Fault(
      "value",
      () => `it has key ${quoteKey(key)} as ${quoteStored(shown)}, but that is ${quoteStored(get(keys, key))}`,
      key,
    );
    fault.facts = { ours: get(keys, key), theirs: shown };
    return fault;
  }
  return result.count === count
    ? undefined
    : new Fault("value", () => `it counts ${result.count} keys, but there are ${count}`);
}

function compactionFault({ compacted }: EtcdState): Fault {
  return new Fault("compaction", () =>
    compacted < 0 ? "nothing has been compacted" : `the store is compacted at revision ${brief(compacted)}`,
  );
}
