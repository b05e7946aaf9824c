/** Steps for a RADOS object. Each keeps a legal order legal, with less asked of it. */

import type { Value } from "../../../../histories/history.ts";
import { isRecord } from "../../../../histories/json.ts";
import type { CheckInput } from "../../../engine/input.ts";
import { fieldOf, listOf, nameOf, type Op, stepsOf, withCompletion, withSteps } from "../../../shrink/op.ts";
import { type Shrinker, seedsOnKey } from "../../../shrink/shrinker.ts";
import { droppingUnneeded, type Part, type ShrinkStep } from "../../../shrink/step.ts";
import { sameImpasse } from "../../linearizable/shrink/shrinker.ts";
import type { LinearizabilityWitness } from "../../linearizable/spec/witness.ts";
import { bytesOf } from "../spec/bytes.ts";
import { radosSpec } from "../spec/spec.ts";
import { diffIn } from "../spec/witness.ts";
import {
  cellNames,
  changedBy,
  creates,
  isBlind,
  isMutation,
  keysIn,
  observedBy,
  omapCell,
  type RecordedStep,
  radosNeeds,
  surelyRaises,
  usesVersions,
  versionOf,
  xattrCell,
} from "./needs.ts";

/** A version is an optional part of an answer, and only ever rules orders out. */
const withoutVersions: ShrinkStep = (ops) => ({
  parts: ops.filter((op) => versionOf(op) !== null).map(({ id }) => `version of ${id}`),
  without: (parts) =>
    ops.map((op) => (parts.has(`version of ${op.id}`) ? withCompletion(op, { version: undefined }) : op)),
});

const withoutOperations: ShrinkStep = (ops) => droppingUnneeded(ops, radosNeeds(ops));

/** Drops the chosen steps of operations that did not fail. A failure's error may come from any of its steps. */
function withoutSteps(ops: readonly Op[], isFree: (op: Op, step: RecordedStep) => boolean): ReturnType<ShrinkStep> {
  const partOf = (op: Op, place: number): string => `${op.id} step ${place} of ${listOf(op.argument).length}`;
  const isOpen = ({ f, outcome }: Op): boolean => f === "op" && outcome !== "fail";
  return {
    parts: ops
      .filter(isOpen)
      .flatMap((op) => stepsOf(op).flatMap((step, i) => (isFree(op, step) ? [partOf(op, i)] : []))),
    ownerOf: (part) => Number.parseInt(part as string, 10),
    without: (parts) =>
      ops.flatMap((op) =>
        isOpen(op) ? withSteps(op, (step, i) => (parts.has(partOf(op, i)) ? undefined : step)) : [op],
      ),
  };
}

/** A read or a guard that passed changes nothing. If a timed-out operation's guard failed, it now never happened. */
const withoutChecks: ShrinkStep = (ops) => withoutSteps(ops, (_, step) => !isMutation(step));

/**
 * Projects a blind compound write onto the parts that are looked at. It still begins with a step that creates the
 * object and raises its version, so the steps that go change nothing that anyone sees.
 */
const withoutUnseenParts: ShrinkStep = (ops) => {
  const all = cellNames(ops);
  const steps = ops.flatMap(stepsOf);
  const observed = new Set(steps.flatMap((step) => observedBy(step, all)));
  // Whether these raise the version depends on the content.
  const seesAll = usesVersions(ops) && steps.some((step) => ["zero", "omap-clear"].includes(nameOf(step)));
  const isSeen = (step: RecordedStep): boolean => seesAll || changedBy(step, all).some((cell) => observed.has(cell));
  return withoutSteps(ops, (op, step) => {
    const own = stepsOf(op);
    if (!isBlind(op) || !surelyRaises(op) || isSeen(step)) return false;
    return step !== own[0] || (own.length > 1 && creates(own[1]!) && isSeen(own[1]!));
  });
};

/**
 * Takes omap keys and xattrs out of every write and every answer, as if nobody had ever set them. Other keys do not
 * depend on them. An operation whose guard or error may depend on one loses that step, or goes if it failed.
 */
const withoutKeys: ShrinkStep = (ops) => {
  const all = cellNames(ops);
  return {
    parts: all.filter((cell) => cell !== "data" && cell !== "header"),
    without: (parts) =>
      ops.flatMap((op) => {
        if (op.f !== "op") return [op];
        const isLost = (step: RecordedStep): boolean =>
          ["getxattr", "cmpxattr", "omap-cmp"].includes(nameOf(step)) && parts.has(observedBy(step, all)[0]!);
        if (op.outcome === "fail" && stepsOf(op).some(isLost)) return [];
        return withSteps(op, (step) => (isLost(step) ? undefined : projected(step, parts, all)));
      }),
  };
};

function projected(step: RecordedStep, gone: ReadonlySet<Part>, all: readonly string[]): RecordedStep | undefined {
  const [name, argument = null, result = null] = step as [string, Value?, Value?];
  const cellOf = nameOf(step).includes("xattr") ? xattrCell : omapCell;
  const stays = (key: Value | undefined): boolean => !gone.has(cellOf(key));
  const entriesLeft = (map: Value): Value =>
    isRecord(map) ? Object.fromEntries(Object.entries(map).filter(([key]) => stays(key))) : map;
  switch (nameOf(step)) {
    case "omap-set":
    case "setxattr":
      return keysIn(argument).every(stays) ? step : [name, entriesLeft(argument)];
    case "copy-from": {
      const left = (part: string, cell: typeof cellOf): Value =>
        Object.fromEntries(Object.entries(fieldOf(argument, part) as object).filter(([key]) => !gone.has(cell(key))));
      return [name, { ...(argument as object), omap: left("omap", omapCell), xattrs: left("xattrs", xattrCell) }];
    }
    case "omap-rm":
      return listOf(argument).every(stays) ? step : [name, listOf(argument).filter(stays)];
    case "omap-get-by-keys":
      return listOf(argument).every(stays) ? step : [name, listOf(argument).filter(stays), entriesLeft(result)];
    case "getxattrs":
      return keysIn(result).every(stays) ? step : [name, argument, entriesLeft(result)];
    case "omap-get":
    case "omap-get-keys": {
      const inRange = observedBy(step, all);
      if (result === null || !inRange.some((cell) => gone.has(cell))) return step;
      const field = nameOf(step) === "omap-get" ? "entries" : "keys";
      const keyOf = (item: Value | undefined): Value | undefined => (field === "keys" ? item : listOf(item)[0]);
      const listed = listOf(fieldOf(result, field));
      const left = listed.filter((item) => stays(keyOf(item)));
      if (!fieldOf(result, "more")) return [name, argument, { [field]: left, more: false }];
      // A full page would no longer be full. It still tells the value or absence of each key up to its last.
      if (field === "keys" || listed.length === 0) return undefined;
      const last = bytesOf(omapCell(keyOf(listed.at(-1))));
      const covered = inRange.filter((cell) => !gone.has(cell) && bytesOf(cell) <= last);
      const keys = new Set([...covered.map((cell) => cell.slice(omapCell("").length)), ...left.map(keyOf)]);
      return ["omap-get-by-keys", [...keys] as Value, Object.fromEntries(left as [string, Value][])];
    }
    default:
      return step;
  }
}

export function radosShrinker(input: CheckInput): Shrinker {
  return {
    // A guard or a version makes an operation need others, which need yet others. So those go before operations do.
    steps: [withoutKeys, withoutChecks, withoutVersions, withoutOperations, withoutUnseenParts],
    seeds: (anomaly) => seedsOnKey(input, anomaly, radosSpec.appliesToEveryKey),
    sameReason: sameImpasse((was, is) => {
      const [before, after] = [faultsIn(was), faultsIn(is)];
      return !diffIn(was) || (after.length === 0 ? before.length === 0 : after.some((fault) => before.includes(fault)));
    }),
    suspects: ({ witness }) => {
      const [first] = diffIn(witness as LinearizabilityWitness)?.differences ?? [];
      return first ? [`${first.part} ${first.key}`] : [];
    },
  };
}

function faultsIn(witness: LinearizabilityWitness): string[] {
  const { differences = [], ending } = diffIn(witness) ?? {};
  const faults = differences.map(({ kind, part, key = "" }) => `${kind} ${part} ${key}`);
  return ending ? [...faults, ending.observed] : faults;
}
