/**
 * Coarse models that follow one cell of an object. Most timed-out writes do not touch a given cell, so a violation
 * that shows in one can be proved without trying them all. A view may allow more than the model, and never less.
 */

import { ILLEGAL, type Machine, type View } from "../linearizable/model.ts";
import { hashBytes } from "./bytes.ts";
import { type Cell, type Content, cellName, observationOf } from "./cells.ts";
import { closest } from "./diff.ts";
import { type RadosOp, STEP_KINDS, type Step } from "./operation.ts";
import type { RadosState } from "./state.ts";
import { get } from "./tree.ts";

const MAX_VIEWS = 8;

/** The view has lost track, as after a rollback. The next read settles it. */
const ANY = false;
type Held = Content | typeof ANY;

interface CellOp {
  /** `fill` sets the cell only if it is absent, as a write further on does to a byte. */
  readonly f: "see" | "set" | "fill";
  readonly value: Held;
}

export function* viewsOf(stuck: RadosOp, states: readonly RadosState[]): Iterable<View<RadosOp>> {
  if (stuck.f !== "op" || stuck.snap !== undefined) return;
  // A cell that is wrong in only some states may be explained by an order that the search has yet to try.
  const votes = new Map<string, { cell: Cell; count: number }>();
  for (const state of states) {
    for (const { cell: whole } of closest([state], stuck).differences) {
      const cell = whole.part === "data" ? { ...whole, len: 1 } : whole;
      const name = cellName(cell);
      votes.set(name, { cell, count: (votes.get(name)?.count ?? 0) + 1 });
    }
  }
  const best = [...votes.values()].sort((a, b) => b.count - a.count).slice(0, MAX_VIEWS);
  for (const { cell } of best) {
    const view = viewOf(cell);
    if (view) yield view;
  }
}

export function viewOf(cell: Cell): View<RadosOp> | undefined {
  if (cell.part === "size" || cell.part === "snapshot") return undefined;
  if (cell.part === "version") return { name: "the version", machine: RISING, project: versionOf };
  const machine = { ...CELL, initial: cell.part === "header" ? "" : null };
  const name = cell.part === "object" ? "whether the object exists" : cellName(cell);
  return { name, machine, project: (op) => project(op, cell) };
}

/** What the operation leaves in the cell if it takes effect, where that does not depend on the state. */
export function contentSetBy(op: RadosOp, cell: Cell): Content | undefined {
  const effect = project(op, cell);
  return effect?.f === "set" && effect.value !== ANY ? effect.value : undefined;
}

const CELL: Machine<Held, CellOp> = {
  initial: null,
  step(held, { f, value }) {
    if (f === "set") return value;
    if (f === "fill") return held === null ? value : held;
    if (value === true) return held === null ? ILLEGAL : held;
    return held === ANY || held === value ? value : ILLEGAL;
  },
  hash: (held) => hashBytes(String(held)),
  equal: (a, b) => a === b,
  isReadOnly: ({ f }) => f === "see",
  overwrites: ({ f }) => f === "set",
  stateAfter: ({ f, value }) => (f === "set" || (f === "see" && value !== true) ? value : undefined),
  identify: ({ f, value }) => `${f} ${typeof value} ${value}`,
};

/** Reported versions never fall. */
const RISING: Machine<number, number> = {
  initial: 0,
  step: (highest, version) => (version >= highest ? version : ILLEGAL),
  hash: (highest) => highest | 0,
  equal: (a, b) => a === b,
  stateAfter: (version) => version,
  identify: (version) => version,
};

/** A write that may have left a missing object missing reports no version of the object's. */
function versionOf(op: RadosOp): number | undefined {
  if (op.f !== "op" || op.snap !== undefined || op.steps.some(({ name }) => name === "rollback")) return undefined;
  return !op.writes || project(op, { part: "object" })?.value === true ? op.version : undefined;
}

function project(op: RadosOp, cell: Cell): CellOp | undefined {
  if (op.f !== "op" || op.snap !== undefined) return undefined;
  if (!op.writes) {
    const value = observationOf(op, cell);
    return value === undefined ? undefined : { f: "see", value };
  }
  if (op.ending !== "ok") return undefined;
  let total: CellOp | undefined;
  for (const step of op.steps) {
    const effect = STEP_KINDS[step.name] === "mutation" ? effectOf(step, cell) : undefined;
    if (!effect) continue;
    // A range may miss a key that the same operation set.
    if (step.name === "omap-rm-range" && total && total.value !== null) total = set(ANY);
    else if (effect.f === "set" || !total) total = effect;
    else if (total.value === null) total = set(effect.value);
  }
  return total;
}

function effectOf(step: Step, cell: Cell): CellOp | undefined {
  if (step.name === "rollback") return set(ANY);
  if (step.name === "remove") return set(cell.part === "header" ? "" : null);
  switch (cell.part) {
    case "omap":
      if (step.name === "omap-set") return setIfGiven(get(step.entries, cell.key));
      if (step.name === "omap-rm") return step.keys.includes(cell.key) ? set(null) : undefined;
      if (step.name === "omap-rm-range") return step.from <= cell.key && cell.key < step.to ? set(null) : undefined;
      return step.name === "omap-clear" ? set(null) : undefined;
    case "xattr":
      if (step.name === "setxattr") return setIfGiven(get(step.entries, cell.key));
      return step.name === "rmxattr" && step.key === cell.key ? set(null) : undefined;
    case "header":
      if (step.name === "omap-set-header") return set(get(step.entries, "") ?? "");
      return step.name === "omap-clear" ? set("") : undefined;
    case "object":
      return step.name === "truncate" || step.name === "zero" ? undefined : set(true);
    case "data":
      return effectOnByte(step, cell.off);
    default:
      return undefined;
  }
}

function effectOnByte(step: Step, at: number): CellOp | undefined {
  switch (step.name) {
    case "write-full":
      return set(step.payload.bytes[at] ?? null);
    case "write":
      return at < step.off ? { f: "fill", value: "\0" } : setIfGiven(step.payload.bytes[at - step.off]);
    case "append":
      return { f: "fill", value: ANY };
    case "truncate":
      return at < step.size ? { f: "fill", value: ANY } : set(null);
    case "zero":
      return step.off <= at && at < step.off + step.len ? set(ANY) : undefined;
    default:
      return undefined;
  }
}

function set(value: Held): CellOp {
  return { f: "set", value };
}

function setIfGiven(value: Held | undefined): CellOp | undefined {
  return value === undefined ? undefined : set(value);
}
