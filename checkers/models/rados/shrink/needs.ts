/**
 * Which operations on a RADOS object another one needs, to end as it did. The object is taken as separate cells: its
 * existence, data and header, and each omap key and xattr. An operation needs the visible writers of every cell that
 * bears on its answer, so what a later overwrite made irrelevant can go.
 */

import type { Value } from "../../../../histories/history.ts";
import { isRecord } from "../../../../histories/json.ts";
import { addTo } from "../../../graph/groups.ts";
import { Cells } from "../../../shrink/cell.ts";
import { fieldOf, idOf, listOf, nameOf, type Op, stepsOf } from "../../../shrink/op.ts";
import { bytesOf } from "../spec/bytes.ts";
import { STEP_KINDS, type StepName } from "../spec/operation.ts";

const EXISTENCE = "existence";
/** These succeed on any object, leave it existing and raise its version. */
const CREATING = ["write-full", "write", "append", "setxattr", "omap-set", "omap-set-header", "copy-from"];
const RAISING = [...CREATING, "create", "rmxattr", "omap-rm", "omap-rm-range"];
const REPLACING = ["remove", "rollback"];

export type RecordedStep = readonly Value[];

export const isMutation = (step: RecordedStep): boolean => STEP_KINDS[nameOf(step) as StepName] === "mutation";
export const versionOf = (op: Op): Value => (op.outcome === "ok" ? (op.completion!.event.version ?? null) : null);
export const omapCell = (key: Value | undefined): string => `omap ${key as string}`;
export const xattrCell = (key: Value | undefined): string => `xattr ${key as string}`;
export const keysIn = (value: Value | undefined): string[] => (isRecord(value) ? Object.keys(value) : []);

const has = (op: Op, names: readonly string[]): boolean => stepsOf(op).some((step) => names.includes(nameOf(step)));
const snapOf = (op: Op): Value => (op.invocation ?? op.completion)!.event.snap ?? null;
const contextOf = (op: Op): readonly Value[] => listOf((op.invocation ?? op.completion)!.event.snapc);
export const surelyRaises = (op: Op): boolean => has(op, RAISING) && !has(op, REPLACING);

export const creates = (step: RecordedStep): boolean =>
  CREATING.includes(nameOf(step)) || (nameOf(step) === "create" && !fieldOf(step[1], "exclusive"));

/** Whether it ends alike on any object: it only mutates, and begins by making sure that the object exists. */
export function isBlind(op: Op): boolean {
  const steps = stepsOf(op);
  return steps.length > 0 && creates(steps[0]!) && steps.every(isMutation) && !has(op, ["copy-from"]);
}

export function usesVersions(ops: readonly Op[]): boolean {
  return ops.some((op) => versionOf(op) !== null || has(op, ["assert-version"]));
}

/** The cells that some step sets. Any other never holds anything. */
export function cellNames(ops: readonly Op[]): string[] {
  const names = new Set(["data", "header"]);
  for (const step of ops.flatMap(stepsOf)) {
    if (nameOf(step) === "omap-set") for (const key of keysIn(step[1])) names.add(omapCell(key));
    if (nameOf(step) === "setxattr") for (const key of keysIn(step[1])) names.add(xattrCell(key));
    if (nameOf(step) !== "copy-from") continue;
    for (const key of keysIn(fieldOf(step[1], "omap"))) names.add(omapCell(key));
    for (const key of keysIn(fieldOf(step[1], "xattrs"))) names.add(xattrCell(key));
  }
  return [...names];
}

/** The cells that a read or a guard looks at. */
export function observedBy(step: RecordedStep, all: readonly string[]): string[] {
  const [, argument] = step;
  switch (nameOf(step)) {
    case "stat":
    case "read":
      return ["data"];
    case "omap-get-header":
      return ["header"];
    case "getxattr":
      return [xattrCell(argument)];
    case "cmpxattr":
      return [xattrCell(fieldOf(argument, "name"))];
    case "getxattrs":
      return all.filter((name) => name.startsWith(xattrCell("")));
    case "omap-cmp":
      return [omapCell(fieldOf(argument, "key"))];
    case "omap-get-by-keys":
      return listOf(argument).map(omapCell);
    case "omap-get":
    case "omap-get-keys": {
      const after = bytesOf(omapCell(fieldOf(argument, "after") ?? ""));
      const prefix = omapCell(fieldOf(argument, "prefix") ?? "");
      return all.filter((name) => name.startsWith(prefix) && bytesOf(name) > after);
    }
    default:
      return [];
  }
}

/** The cells that a mutation can change, besides existence. */
export function changedBy(step: RecordedStep, all: readonly string[]): readonly string[] {
  const [, argument] = step;
  switch (nameOf(step)) {
    case "write-full":
    case "write":
    case "append":
    case "truncate":
    case "zero":
      return ["data"];
    case "omap-set-header":
      return ["header"];
    case "setxattr":
      return keysIn(argument).map(xattrCell);
    case "rmxattr":
      return [xattrCell(argument)];
    case "omap-set":
      return keysIn(argument).map(omapCell);
    case "omap-rm":
      return listOf(argument).map(omapCell);
    case "omap-rm-range": {
      const [from, to] = ["from", "to"].map((end) => bytesOf(omapCell(fieldOf(argument, end))));
      return all.filter((name) => bytesOf(name) >= from! && bytesOf(name) < to!);
    }
    case "omap-clear":
      return all.filter((name) => name === "header" || name.startsWith(omapCell("")));
    case "remove":
    case "rollback":
    case "copy-from":
      return all;
    default:
      return [];
  }
}

export function radosNeeds(ops: readonly Op[]): (op: Op, kept: ReadonlySet<Op>) => Op[] {
  const all = cellNames(ops);
  const cells = new Cells();
  const mutators = ops.filter((op) => op.outcome !== "fail" && stepsOf(op).some(isMutation));
  const removers = mutators.filter((op) => has(op, REPLACING));
  const creators = mutators.filter((op) => has(op, [...CREATING, "create"]) && !has(op, REPLACING));
  const poolOps = ops.filter(({ f, outcome }) => f !== "op" && outcome !== "fail");
  const snapshotters = [...poolOps, ...mutators.filter((op) => contextOf(op).length > 0)];
  const versioned = usesVersions(ops);
  // A write at a snapshot takes no effect, but then it is never acknowledged either, and so overwrites nothing.
  for (const op of mutators) {
    const steps = stepsOf(op);
    // Whether a range removal misses a key that its own operation set depends on what was stored.
    const isQuirky = has(op, ["omap-rm-range"]) && has(op, ["omap-set"]);
    for (const name of new Set(steps.flatMap((step) => changedBy(step, all)))) {
      cells.at(name).add(op, name === "data" ? has(op, ["write-full", "copy-from", ...REPLACING]) : !isQuirky);
    }
    if (has(op, [...CREATING, "create", ...REPLACING])) cells.at(EXISTENCE).add(op, true);
  }

  /** One creator that stays anyway is enough, if nothing can have removed the object since. */
  const existence = (op: Op, kept: ReadonlySet<Op>): Op[] => {
    const creator = creators.findLast((other) => other.until < op.from && kept.has(other));
    const lasts =
      creator && !removers.some((other) => other !== op && other.from < op.until && other.until > creator.from);
    return lasts ? [] : cells.at(EXISTENCE).visibleTo(op);
  };

  /** Versions only rise, so a write that is known to have made one is its only source. Otherwise any that reports none may be. */
  const makers = new Map<Value | undefined, Op[]>();
  for (const op of mutators) addTo(makers, surelyRaises(op) ? versionOf(op) : null, op);
  const makersOf = (version: Value | undefined): Op[] => makers.get(version) ?? makers.get(null) ?? [];

  /** As with `nearestTo`, a stale value keeps the write that it came from. */
  const origins = (op: Op, step: RecordedStep): Op[] =>
    shownBy(step).flatMap(([name, value]) => {
      const explains = (writer: Op): boolean => stepsOf(writer).some((own) => sets(own, name, value));
      return cells.at(name).visibleTo(op).some(explains) ? [] : cells.at(name).nearestTo(op, explains);
    });

  /** A self-managed snapshot shows what any write did until one froze it, and a write that omits it can drop it. */
  const shapers = (op: Op, id: number): Op[] => {
    const names = (other: Op): boolean => contextOf(other).includes(id);
    const freezer = mutators.find((other) => other.outcome === "ok" && surelyRaises(other) && names(other));
    const isTooLate = (other: Op): boolean => freezer !== undefined && other.from > freezer.until && names(other);
    return mutators.filter((other) => other !== op && other.from < op.until && !isTooLate(other));
  };

  /** What an operation needs whatever else stays, and whether it also depends on the object's existence. */
  const standingNeeds = (op: Op): { needed: Op[]; asksExistence: boolean } => {
    const steps = stepsOf(op);
    const rollbacks = steps.filter((step) => nameOf(step) === "rollback").map((step) => step[1]);
    const snapshots = op.f === "op" ? [snapOf(op), ...rollbacks] : [op.argument];
    const needed = poolOps.filter(({ argument }) => snapshots.includes(argument));
    // A snapshot freezes every cell, and whether a write such as `zero` raises the version can depend on any.
    const seesAll = op.f === "snap-create" || (versioned && steps.some(isMutation) && !surelyRaises(op));
    const observed = seesAll ? all : snapOf(op) === null ? steps.flatMap((step) => observedBy(step, all)) : [];
    const groups = [...new Set(observed)].map((name) => cells.at(name).visibleTo(op));
    for (const id of snapshots) if (typeof id === "number") groups.push(shapers(op, id));
    if (versionOf(op) !== null && !surelyRaises(op)) groups.push(makersOf(versionOf(op)));
    for (const step of steps) {
      if (nameOf(step) === "assert-version") groups.push(op.outcome === "fail" ? mutators : makersOf(step[1]));
      if (op.outcome === "ok") groups.push(origins(op, step));
    }
    // These guards can pass on an object that was removed once the pool had a snapshot.
    if (has(op, ["cmpxattr", "assert-version"]) && removers.length > 0 && snapshotters.length > 0) {
      groups.push(removers, snapshotters);
    }
    const asksExistence = seesAll || (!isBlind(op) && snapOf(op) === null);
    return { needed: [...new Set(needed.concat(...groups))], asksExistence };
  };

  const known = new Map<Op, ReturnType<typeof standingNeeds>>();
  return (op, kept) => {
    if (!known.has(op)) known.set(op, standingNeeds(op));
    const { needed, asksExistence } = known.get(op)!;
    return asksExistence ? needed.concat(existence(op, kept)) : needed;
  };
}

/** The cells that an answer shows to be set, each with its value where that is shown too. */
function shownBy(step: RecordedStep): [cell: string, value: Value | undefined][] {
  const [, argument, result = null] = step;
  const entries = isRecord(result) ? Object.entries(result) : [];
  switch (result === null ? "" : nameOf(step)) {
    case "omap-get":
      return listOf(fieldOf(result, "entries")).map((entry) => [omapCell(listOf(entry)[0]), listOf(entry)[1]]);
    case "omap-get-keys":
      return listOf(fieldOf(result, "keys")).map((key) => [omapCell(key), undefined]);
    case "omap-get-by-keys":
      return entries.map(([key, value]) => [omapCell(key), value]);
    case "getxattrs":
      return entries.map(([key, value]) => [xattrCell(key), value]);
    case "getxattr":
      return [[xattrCell(argument), result]];
    case "omap-get-header":
      return [["header", result]];
    default:
      return [];
  }
}

function sets(step: RecordedStep, cell: string, value: Value | undefined): boolean {
  if (!CREATING.includes(nameOf(step)) || !changedBy(step, []).includes(cell)) return false;
  const [, argument] = step;
  const written = isRecord(argument) ? argument[cell.slice(cell.indexOf(" ") + 1)] : argument;
  return value === undefined || idOf(written) === idOf(value);
}
