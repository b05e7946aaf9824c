/**
 * etcd's key-value store, for the linearizability engine. docs/etcd.md is its specification.
 *
 * Each answer has a revision, so it is legal in only one state of an order, and the search has a choice only where a
 * write that timed out has left a gap among them. It assumes that the store starts empty and has no other writers, that
 * reads are linearizable, and that a lease ends only by a revocation that the history has.
 */

import { equalTrees, everyFrom } from "../../../graph/treap.ts";
import { mention } from "../../linearizable/spec/cells.ts";
import { type Explanation, ILLEGAL, type Spec, type Violation } from "../../linearizable/spec/spec.ts";
import { Fault, quoteKey, quoteValue, textOf } from "./fault.ts";
import { type EtcdOp, reachOf, type Step } from "./operation.ts";
import { parseOperation } from "./parse.ts";
import { type EtcdState, hashState, INITIAL, sameRevisions } from "./state.ts";
import { stepOrFault } from "./step.ts";
import { viewsOf } from "./views.ts";
import { ownFault } from "./watch.ts";

const SHOWN_KEYS = 8;

export const etcdSpec: Spec<EtcdState, EtcdOp> = {
  initial: INITIAL,
  step(state, op) {
    const next = stepOrFault(state, op);
    return next instanceof Fault ? ILLEGAL : next;
  },
  hash: hashState,
  equal: (a, b) => a.compacted === b.compacted && equalTrees(a.leases, b.leases) && sameRevisions(a.latest, b.latest),
  isReadOnly: ({ writes }) => !writes,
  parse: parseOperation,
  // Even a put tells the revision.
  observes: ({ revision, f }) => revision > 0 || f === "watch",
  describe,
  show({ keys, latest, compacted }) {
    const shown: [string, string][] = [];
    const isAll = everyFrom(
      keys,
      "",
      (key, { value }) => shown.length < SHOWN_KEYS && shown.push([textOf(key), value.slice(1, 41)]) > 0,
    );
    return { revision: latest.number, keys: isAll ? shown : [...shown, "…"], ...(compacted >= 0 && { compacted }) };
  },
  whyIllegal(state, op) {
    const fault = stepOrFault(state, op) as Fault;
    return fault.cause === "revision" ? `the store is at revision ${state.latest.number}` : fault.why();
  },
  cause,
  views: viewsOf,
};

function describe(op: EtcdOp): string {
  const ending =
    "refusal" in op && op.refusal ? ` → ${op.refusal}` : op.revision > 0 ? ` → revision ${op.revision}` : "";
  switch (op.f) {
    case "txn": {
      const steps = (op.succeeded === false ? op.failure : op.success).map(describeStep).join(", ") || "nothing";
      const keys = op.conditions.map(({ key }) => quoteKey(key)).join(", ");
      return `${keys && `${op.succeeded === false ? "failed comparison" : "comparison"} of ${keys}, then `}${steps}${ending}`;
    }
    case "range":
      return `${describeStep(op.step)}${op.at > 0 ? ` as of revision ${op.at}` : ""}${ending}`;
    case "compact":
      return `compact at ${op.at}${ending}`;
    case "watch":
      return `watch ${quoteKey(op.key)}${op.from > 0 ? ` from revision ${op.from}` : ""} → ${op.events.length > 0 ? "events" : "progress"} up to ${reachOf(op)}`;
    default:
      return `${op.f} lease ${op.lease}${ending}`;
  }
}

function describeStep(step: Step): string {
  if (step.f === "range")
    return step.end === "" ? `get ${quoteKey(step.start)}` : `range ${quoteKey(step.start)} to ${quoteKey(step.end)}`;
  return step.f === "put" ? `put ${quoteKey(step.key)} = ${quoteValue(step.value)}` : `delete ${quoteKey(step.key)}`;
}

/** A state at the answer's own revision tells more than any other. */
function cause({ values, stuck, states, calls }: Violation<EtcdState, EtcdOp>): Explanation | undefined {
  const { op } = stuck;
  const faults = states.map((state) => stepOrFault(state, op)).filter((next) => next instanceof Fault);
  const fault = (op.f === "watch" && ownFault(op)) || (faults.find(({ cause }) => cause !== "revision") ?? faults[0]);
  if (!fault) return undefined;
  const all = [...calls()].filter((call) => call.operation !== stuck.operation && call.op.revision > 0);
  const detail = { cause: fault.cause };
  if (fault.cause !== "revision") {
    const stepsOf = (other: EtcdOp): readonly Step[] =>
      other.f !== "txn" ? [] : other.succeeded ? other.success : other.failure;
    const latest = fault.revision ?? ((op.f === "range" && op.at) || op.revision);
    const writers = all.filter(
      (call) =>
        call.op.revision <= latest && stepsOf(call.op).some((step) => step.f !== "range" && step.key === fault.key),
    );
    const writer = writers.sort((a, b) => a.op.revision - b.op.revision).at(-1);
    const text = `In the order of the revisions, ${fault.why()}.${writer ? `\nThe key's last acknowledged write by then is ${mention(etcdSpec, values, writer)}.` : ""}`;
    return { text, events: writer ? [writer.end] : [], detail };
  }
  const least = op.revision + Number(!op.writes || op.f !== "txn");
  const rival =
    op.revision > 0
      ? (all.findLast((call) => call.end < stuck.start && call.op.revision >= least) ??
        all.find(
          (call) => call.op.revision === op.revision && [call.op, op].every(({ f, writes }) => f === "txn" && writes),
        ))
      : undefined;
  if (!rival)
    return {
      text: "The writes that may have happened by then do not bring the store to that revision.",
      events: [],
      detail,
    };
  const how =
    rival.end < stuck.start ? "had finished before it began" : "has the same revision, which only one write can";
  return { text: `${mention(etcdSpec, values, rival)} ${how}.`, events: [rival.end], detail };
}
