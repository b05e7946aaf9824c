/** When an anomaly of a smaller history is the one that is being shrunk. Sound steps make it real, but not the same. */

import type { Value } from "../../histories/history.ts";
import type { Anomaly } from "../engine/report.ts";
import type { LinearizabilityWitness } from "../models/linearizable/check/explain.ts";
import type { RadosDiff } from "../models/rados/spec/witness.ts";
import { fieldOf, idOf, isList, isMap, namesOf, type Op } from "./op.ts";
import type { Part } from "./step.ts";

export function sameReason(original: Anomaly, found: Anomaly): boolean {
  if (found.type !== original.type) return false;
  const [was, is] = [original.witness as Value, found.witness as Value];
  const same = (...fields: string[]): boolean =>
    fields.every((field) => idOf(fieldOf(was, field)) === idOf(fieldOf(is, field)));
  const within = (...fields: string[]): boolean => {
    const known = new Set(valuesNamed(was, fields).map(idOf));
    return valuesNamed(is, fields).every((value) => known.has(idOf(value)));
  };
  switch (fieldOf(was, "kind")) {
    case "read":
    case "cycle":
    case "refutation":
    case "core": {
      const actors = valuesNamed(is, fieldOf(is, "kind") === "read" ? ["op"] : ["from", "to"]);
      return actors.every((actor) => original.ops.includes(actor as number)) && within("key");
    }
    case "linearizability":
      return idOf(found.key) === idOf(original.key) && sameImpasse(original.witness, found.witness);
    case "session-order":
      return idOf(found.key) === idOf(original.key);
    default:
      return (
        idOf(found.key) === idOf(original.key) && same("kind", "read", "element", "account", "id", "emptied", "keys")
      );
  }
}

function sameImpasse(original: object, found: object): boolean {
  const [was, is] = [original, found] as [LinearizabilityWitness, LinearizabilityWitness];
  if (was.shortest && (is.at !== was.at || is.stuck !== was.stuck)) return false;
  if (fieldOf(was.detail, "kind") === "rados-diff") {
    const [before, after] = [was.detail, is.detail].map((diff) => faultsIn(diff as RadosDiff | undefined));
    return after!.length === 0 ? before!.length === 0 : after!.some((fault) => before!.includes(fault));
  }
  const [cause, now] = [was.detail, is.detail].map((detail) => fieldOf(detail, "cause"));
  // With less going on, a cause may become plain. It must not become that nothing wrote the value.
  return cause === undefined ? now !== "unwritten" : now === cause;
}

/** A violation that a short search found may have no diff. */
function faultsIn(diff: RadosDiff | undefined): string[] {
  const { differences = [], ending } = diff ?? {};
  const faults = differences.map(({ kind, part, key = "" }) => `${kind} ${part} ${key}`);
  return ending ? [...faults, ending.observed] : faults;
}

/** The operations, elements and keys that the anomaly names, as steps spell them. */
export function suspectsOf(anomaly: Anomaly, ops: readonly Op[]): Set<Part> {
  const witness = anomaly.witness as Value;
  const named = new Set(anomaly.ops);
  const [difference] = (fieldOf(witness, "detail") as RadosDiff | undefined)?.differences ?? [];
  return new Set([
    ...ops.filter((op) => namesOf(op).some((name) => named.has(name))).map(({ id }) => id),
    ...valuesNamed(witness, ["element"]).map(idOf),
    ...(difference ? [`${difference.part} ${difference.key}`] : []),
  ]);
}

/** The values of the fields with these names, at any depth of a witness. */
function valuesNamed(value: Value, fields: readonly string[]): Value[] {
  if (isList(value)) return value.flatMap((item) => valuesNamed(item, fields));
  if (!isMap(value)) return [];
  return Object.entries(value).flatMap(([name, item]) => {
    if (fields.includes(name)) return [item];
    return name === "value" || name === "key" ? [] : valuesNamed(item, fields);
  });
}
