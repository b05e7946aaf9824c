/**
 * Coarse models that follow one cell of an object. Most timed-out writes do not touch a given cell, so a violation
 * that shows in one can be proved without trying them all. A view may allow more than the model, and never less.
 */

import { hashString, mix } from "../../../graph/hash.ts";
import { get } from "../../../graph/sorted-map.ts";
import { ILLEGAL, type Machine, type View } from "../../linearizable/spec/spec.ts";
import type { Bytes } from "./bytes.ts";
import { type Cell, type Content, cellName, observationOf } from "./cells.ts";
import { closest } from "./diff.ts";
import { comparisonEndings } from "./execution.ts";
import {
  type Compare,
  type Copy,
  ENDINGS,
  type ObjectOp,
  type RadosOp,
  type RadosStep,
  STEP_KINDS,
} from "./operation.ts";
import type { RadosState } from "./state.ts";

const MAX_CELLS = 8;
const MAY_DO_NOTHING = new Set(["truncate", "zero", "omap-clear"]);

/** The view has lost track, as after a rollback. The next read settles it. */
const ANY = false;
type Held = Content | typeof ANY;

interface Effect {
  /** `fill` sets the cell only if it is absent, as a write further on does to a byte. */
  readonly f: "set" | "fill";
  readonly value: Held;
}

interface CellState {
  readonly held: Held;
  /** The highest version that an operation on the cell has reported. It tells the order of concurrent writes. */
  readonly version: number;
}

interface CellOp {
  readonly seen: Content | undefined;
  /** A comparison with the cell, and whether it held. */
  readonly test: { readonly step: Compare; readonly passed: boolean } | undefined;
  readonly effect: Effect | undefined;
  readonly version: number | undefined;
  /** Its version must be above all before it, and not just as high. */
  readonly raises: boolean;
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
  const best = [...votes.values()].sort((a, b) => b.count - a.count).slice(0, MAX_CELLS);
  const versioned = stuck.version !== undefined || states.some(({ head }) => head.version > 0);
  for (const { cell } of best) {
    const views = [cell.part !== "version" && viewOf(cell, false), versioned && viewOf(cell, true)];
    for (const view of views) if (view) yield view;
  }
}

/** Without versions, a view is quicker to search, since every write of the cell then leaves one state. */
export function viewOf(cell: Cell, versioned: boolean): View<RadosOp> | undefined {
  if (cell.part === "size" || cell.part === "snapshot") return undefined;
  const machine = { initial: { held: cell.part === "header" ? "" : null, version: 0 }, ...CELL };
  const name = cell.part === "object" ? "whether the object exists" : cellName(cell);
  const unversioned = (op: RadosOp): CellOp | undefined => {
    const projected = project(op, cell);
    return (
      projected && { seen: projected.seen, test: projected.test, effect: projected.effect, version: 0, raises: false }
    );
  };
  return { name, machine, project: versioned ? (op) => project(op, cell) : unversioned };
}

/** What the operation leaves in the cell if it takes effect, where that does not depend on the state. */
export function contentSetBy(op: RadosOp, cell: Cell): Content | undefined {
  const effect = project(op, cell)?.effect;
  return effect?.f === "set" && effect.value !== ANY ? effect.value : undefined;
}

/** Whether the operation, if it takes effect, could leave that content in the cell. Data is judged by its first byte. */
export function mayLeave(op: RadosOp, cell: Cell, content: Content): boolean {
  if (cell.part === "version") return op.f === "op" && op.writes;
  // A change of size makes the last byte appear, or the next one vanish.
  if (cell.part === "size") {
    const byte = (off: number): Cell => ({ part: "data", off, len: 1 });
    return mayLeave(op, byte(Number(content)), null) || mayLeave(op, byte(Math.max(0, Number(content) - 1)), true);
  }
  const value = effectOn(op, cell)?.value;
  if (value === undefined || value === ANY) return value === ANY;
  if (content === true) return value !== null;
  return value === (cell.part === "data" && content !== null ? (content as Bytes)[0] : content);
}

/** The version that a write reported, if the model holds it to be above that of every write before it. */
export function raisedVersion(op: RadosOp): number | undefined {
  if (op.f !== "op" || !op.writes || op.version === undefined || op.snap !== undefined) return undefined;
  // The model ignores what a rollback reports, and a write that may leave a missing object missing.
  if (op.steps.some(({ name }) => name === "rollback" || name === "remove")) return undefined;
  return op.steps.some(({ name }) => STEP_KINDS[name] === "mutation" && !MAY_DO_NOTHING.has(name))
    ? op.version
    : undefined;
}

const CELL: Omit<Machine<CellState, CellOp>, "initial"> = {
  step(state, { seen, test, effect, version, raises }) {
    let { held } = state;
    if (version !== undefined && version < state.version + (raises ? 1 : 0)) return ILLEGAL;
    if (seen !== undefined && held !== ANY && (seen === true ? held === null : held !== seen)) return ILLEGAL;
    if (test && held !== ANY) {
      const endings = comparisonEndings(test.step, (held as Bytes | null) ?? "");
      if (!(endings & (test.passed ? ENDINGS.ok : ENDINGS.ECANCELED))) return ILLEGAL;
    }
    if (seen !== undefined && seen !== true) held = seen;
    if (effect && (effect.f === "set" || held === null)) held = effect.value;
    const next = version ?? state.version;
    return held === state.held && next === state.version ? state : { held, version: next };
  },
  hash: ({ held, version }) => mix(hashString(String(held)), version | 0),
  equal: (a, b) => a.held === b.held && a.version === b.version,
  isReadOnly: ({ effect }) => !effect,
  overwrites: ({ test, effect, version, raises }) => effect?.f === "set" && !test && version === 0 && !raises,
  stateAfter({ seen, effect, version }) {
    if (version === undefined) return undefined;
    if (effect) return effect.f === "set" ? { held: effect.value, version } : undefined;
    return seen === undefined || seen === true ? undefined : { held: seen, version };
  },
  identify({ seen, test, effect, version, raises }) {
    return test ? undefined : JSON.stringify({ seen, effect, version, raises });
  },
};

function project(op: RadosOp, cell: Cell): CellOp | undefined {
  if (op.f !== "op" || op.snap !== undefined) return undefined;
  const seen = observationOf(op, cell);
  const test = testOf(op, cell);
  const effect = effectOn(op, cell);
  const version = op.writes ? raisedVersion(op) : op.version;
  if (cell.part === "version") {
    // The cell itself stays empty. A write sets it, so that it does not pass for a read.
    const [nothing, kept] = op.writes ? [undefined, set(null)] : [null, undefined];
    return version === undefined ? undefined : { seen: nothing, test, effect: kept, version, raises: op.writes };
  }
  if (seen === undefined && !test && !effect) return undefined;
  // A write that only tests the cell is a read of it, and a read may share its version with the one before.
  return { seen, test, effect, version, raises: effect !== undefined };
}

/** A comparison after a mutation may be irregular, and an ECANCELED among several could be that of any. */
function testOf({ steps, ending }: ObjectOp, cell: Cell): CellOp["test"] {
  if (cell.part !== "omap" && cell.part !== "xattr") return undefined;
  if (ending !== "ok" && (ending !== "ECANCELED" || steps.filter(isCompare).length !== 1)) return undefined;
  for (const step of steps) {
    if (STEP_KINDS[step.name] === "mutation") break;
    if (!isCompare(step) || step.key !== cell.key || (step.name === "omap-cmp") !== (cell.part === "omap")) continue;
    return { step, passed: ending === "ok" };
  }
  return undefined;
}

function isCompare(step: RadosStep): step is Compare {
  return step.name === "omap-cmp" || step.name === "cmpxattr";
}

function effectOn(op: RadosOp, cell: Cell): Effect | undefined {
  if (op.f !== "op" || op.snap !== undefined || !op.writes || op.ending !== "ok") return undefined;
  let total: Effect | undefined;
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

function effectOf(step: RadosStep, cell: Cell): Effect | undefined {
  if (step.name === "rollback") return set(ANY);
  if (step.name === "remove") return set(cell.part === "header" ? "" : null);
  if (step.name === "copy-from") return effectOfCopy(step, cell);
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

function effectOfCopy({ payload, xattrs, omap, header }: Copy, cell: Cell): Effect | undefined {
  if (cell.part === "omap" || cell.part === "xattr")
    return set(get(cell.part === "omap" ? omap : xattrs, cell.key) ?? null);
  if (cell.part === "data") return set(payload.bytes[cell.off] ?? null);
  if (cell.part === "header") return set(get(header, "") ?? "");
  return cell.part === "object" ? set(true) : undefined;
}

function effectOnByte(step: RadosStep, at: number): Effect | undefined {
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

function set(value: Held): Effect {
  return { f: "set", value };
}

function setIfGiven(value: Held | undefined): Effect | undefined {
  return value === undefined ? undefined : set(value);
}
