/** The store as a sequential specification, by which the re-checker replays and searches orders. */

import { equalTrees, everyFrom } from "../../../graph/sorted-map.ts";
import { ILLEGAL, type Spec } from "../../linearizable/spec/spec.ts";
import { Fault, quoteKey, quoteValue, textOf } from "./fault.ts";
import { type EtcdOp, reachOf, type Step } from "./operation.ts";
import { parseOperation } from "./parse.ts";
import { type EtcdState, hashState, INITIAL, sameRevisions } from "./state.ts";
import { stepOrFault } from "./step.ts";
import { viewsOf } from "./views.ts";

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
