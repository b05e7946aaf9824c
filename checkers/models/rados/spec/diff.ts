/** How the answer that an operation got differs from the one that a state gives. */

import { everyFrom, get } from "../../../graph/sorted-map.ts";
import type { Bytes, Entries } from "./bytes.ts";
import { type Cell, type Content, contentOf, covers, SHOWN_BYTES } from "./cells.ts";
import { isDropped } from "./clones.ts";
import { type Data, read } from "./data.ts";
import { Execution } from "./execution.ts";
import type { RadosStep, Read, Result, Snap } from "./operation.ts";
import { ENDINGS, type Ending, type Listing, type ObjectOp, type Page, type RadosOp } from "./operation.ts";
import { outOfTurn } from "./pipelines.ts";
import { PAGE_CAP, readLength, returns } from "./reads.ts";
import type { RadosState, StoredObject } from "./state.ts";
import { poolEnding } from "./step.ts";

/** The most differences that are kept. The rest are only counted. */
const MAX_DIFFERENCES = 100;
/** Differing bytes that lie this close together make one range. */
const RANGE_GAP_BYTES = 8;

export interface Difference {
  readonly cell: Cell;
  /** From 0. */
  readonly step: number;
  readonly expected: Content;
  /** True for a key that was listed without its value. Undefined where only a guard's verdict was seen. */
  readonly observed: Content | undefined;
}

export class Diff {
  readonly state: RadosState;
  differences: Difference[] = [];
  /** With those that were not kept. */
  count = 0;
  /** Faults of the answer that belong to no cell, as sentences. */
  readonly remarks: string[] = [];
  /** How the operation had to end, where it ended otherwise. */
  endings: Ending[] | undefined;
  /** How many keys the first wrong listing held, and how many it had to. */
  listed: { readonly part: "omap" | "xattr"; readonly observed: number; readonly expected: number } | undefined;
  /** The version had to be at least `expected`, not exactly that. */
  versionIsBound = false;
  /** The state has the very version that a read reported. */
  hasItsVersion = false;
  step = 0;

  constructor(state: RadosState) {
    this.state = state;
  }

  add(cell: Cell, expected: Content, observed: Content | undefined): void {
    if (this.count++ < MAX_DIFFERENCES) this.differences.push({ cell, step: this.step, expected, observed });
  }

  /** Drops the differences that have an excuse, unless they all have one. The counts of keys then no longer add up. */
  excuse(hasExcuse: (difference: Difference) => boolean): void {
    const left = this.differences.filter((difference) => !hasExcuse(difference));
    if (left.length === 0 || left.length === this.differences.length) return;
    this.count -= this.differences.length - left.length;
    this.differences = left;
    this.listed = undefined;
  }

  /** A wrong ending outweighs any content. So does a version, which tells what state the answer was meant to show. */
  get distance(): number {
    const faults = this.count + this.remarks.length + (this.endings ? 2 ** 33 : 0);
    return faults > 0 && !this.hasItsVersion ? faults + 2 ** 32 : faults;
  }
}

/** Of equally close states, the first. */
export function closest(states: readonly RadosState[], op: RadosOp): Diff {
  return states.map((state) => diffOf(state, op)).reduce((best, diff) => (diff.distance < best.distance ? diff : best));
}

/** Its distance is 0 exactly when the operation is legal in the state. */
export function diffOf(state: RadosState, op: RadosOp): Diff {
  const diff = new Diff(state);
  if (op.f === "op") compareSteps(diff, op);
  else if (op.ending !== poolEnding(state, op)) {
    diff.endings = [poolEnding(state, op)];
    addOpposite(diff, undefined, { part: "snapshot", key: op.snap });
  }
  return diff;
}

function compareSteps(diff: Diff, op: ObjectOp): void {
  if (!op.writes && isDropped(diff.state, op.snap)) return;
  const disorder = op.turn && outOfTurn(diff.state, op.turn);
  if (disorder) diff.remarks.push(disorder);
  const execution = new Execution(diff.state, op);
  for (const [index, step] of op.steps.entries()) {
    diff.step = index;
    const endings = execution.endings(step);
    if (op.ending !== "ok" && endings & ENDINGS[op.ending]) return;
    const result = op.results[index];
    if (!(endings & ENDINGS.ok)) {
      if (step.name === "getxattr" && endings === ENDINGS.ENODATA && result !== undefined) {
        diff.add({ part: "xattr", key: step.key }, null, result as Bytes);
        continue;
      }
      blameEnding(diff, op, endings);
      return;
    }
    const seen = result === undefined ? undefined : execution.seenBy(step as Read);
    if (seen && !returns(seen, step as Read, result!)) compareRead(diff, seen, step as Read, result!);
    execution.take(step);
  }
  const versions = execution.versions();
  diff.hasItsVersion = versions !== undefined && versions.least === op.version && versions.most === op.version;
  if (op.ending !== "ok") blameEnding(diff, op, ENDINGS.ok);
  else if (versions && op.version !== undefined && (op.version < versions.least || op.version > versions.most)) {
    diff.versionIsBound = versions.least !== versions.most;
    diff.add({ part: "version" }, versions.least, op.version);
  }
}

/** The steps that can give each error, besides ENOENT and EROFS. */
const SOURCES: { readonly [Error in Ending]?: readonly RadosStep["name"][] } = {
  EEXIST: ["create"],
  ENODATA: ["getxattr"],
  ECANCELED: ["cmpxattr", "omap-cmp"],
  ERANGE: ["assert-version"],
  EOVERFLOW: ["assert-version"],
};

/** The operation stops at `diff.step` with one of `endings`, but was recorded with another. */
function blameEnding(diff: Diff, op: ObjectOp, endings: number): void {
  const { state } = diff;
  const stop = op.steps[diff.step]!;
  diff.endings = (Object.keys(ENDINGS) as Ending[]).filter((ending) => endings & ENDINGS[ending]);
  if (op.writes && op.snap !== undefined) {
    diff.remarks.push("A snapshot cannot be written to.");
  } else if (endings & ENDINGS.ENOENT || op.ending === "ENOENT") {
    const snap = stop.name === "rollback" ? stop.snap : op.snap;
    if (typeof snap === "string" && (stop.name === "rollback" || !get(state.snapshots, snap))) {
      addOpposite(diff, undefined, { part: "snapshot", key: snap });
    } else if ((contentOf(state, op.snap, { part: "object" }) === true) === (op.ending === "ENOENT")) {
      addOpposite(diff, op.snap, { part: "object" });
    } else diff.remarks.push(`Whether step ${diff.step + 1} finds the object is decided by the steps before it.`);
  } else {
    const source = op.steps.findLastIndex(({ name }, at) => at <= diff.step && SOURCES[op.ending]?.includes(name));
    if (source >= 0) diff.step = source;
    if (source >= 0 || endings !== ENDINGS.ok) blameStep(diff, op, op.steps[diff.step]!);
    else diff.remarks.push(`None of its steps can give ${op.ending}.`);
  }
}

function blameStep(diff: Diff, op: ObjectOp, step: RadosStep): void {
  if (step.name === "create" && step.exclusive) addOpposite(diff, op.snap, { part: "object" });
  else if (step.name === "getxattr") addOpposite(diff, op.snap, { part: "xattr", key: step.key });
  else if (step.name === "cmpxattr" || step.name === "omap-cmp") {
    const cell: Cell = { part: step.name === "cmpxattr" ? "xattr" : "omap", key: step.key };
    diff.add(cell, contentOf(diff.state, op.snap, cell), undefined);
  } else if (step.name === "assert-version") {
    const cell: Cell = { part: contentOf(diff.state, op.snap, { part: "object" }) ? "version" : "object" };
    diff.add(cell, contentOf(diff.state, op.snap, cell), undefined);
  } else diff.remarks.push(`None of its steps can give ${op.ending}.`);
}

/** The answer denied something that is there, or implied something that is not. */
function addOpposite(diff: Diff, snap: Snap | undefined, cell: Cell): void {
  const expected = contentOf(diff.state, snap, cell);
  diff.add(cell, expected, expected === null ? true : null);
}

function compareRead(diff: Diff, object: StoredObject, step: Read, result: Result): void {
  const found = diff.count + diff.remarks.length;
  switch (step.name) {
    case "stat":
      diff.add({ part: "size" }, object.data.size, result as number);
      break;
    case "read":
      compareData(diff, object.data, step.off, step.len, result as Bytes);
      break;
    case "getxattr":
      diff.add({ part: "xattr", key: step.key }, get(object.xattrs, step.key) ?? null, result as Bytes);
      break;
    case "omap-get-header":
      diff.add({ part: "header" }, get(object.header, "") ?? "", result as Bytes);
      break;
    case "getxattrs":
      compareKeys(
        diff,
        "xattr",
        entriesWhile(object.xattrs, "", () => true),
        result as Page,
      );
      break;
    case "omap-get-by-keys": {
      const stored = step.keys.filter((key) => get(object.omap, key) !== undefined);
      const asked = new Set(step.keys);
      const expected = { keys: stored, values: stored.map((key) => get(object.omap, key)!) };
      compareKeys(
        diff,
        "omap",
        expected,
        within(diff, result as Page, (key) => asked.has(key)),
      );
      break;
    }
    default:
      compareListing(diff, object.omap, step, result as Page);
  }
  if (diff.count + diff.remarks.length === found) diff.remarks.push("The answer holds a key twice.");
}

function compareListing(diff: Diff, omap: Entries, step: Listing, whole: Page): void {
  const page = within(diff, whole, (key) => key >= step.from && key.startsWith(step.prefix));
  const { keys, more } = page;
  const isSorted = isAscending(keys);
  const sorted = isSorted ? keys : keys.toSorted();
  if (!isSorted) diff.remarks.push("The keys are not listed once each in the order of their bytes.");
  if (keys.length > step.max) diff.remarks.push(`The page has ${keys.length} keys, but its max is ${step.max}.`);
  if (more && whole.keys.length < Math.min(step.max, PAGE_CAP)) {
    diff.remarks.push(`The page says "more" but ends before both its max and an OSD's usual cap of ${PAGE_CAP} keys.`);
  }
  // A full page speaks only for the keys up to its last, whatever it says of the rest.
  const reach = { keys: sorted, values: page.values, more: more || keys.length >= step.max };
  const expected = entriesWhile(omap, step.from, (key) => covers(step, reach, key));
  const found = diff.count;
  compareKeys(diff, "omap", expected, page);
  if (!reach.more) return;
  let next: Bytes | undefined;
  everyFrom(omap, keys.length > 0 ? `${sorted.at(-1)}\0` : step.from, (key) => {
    if (key.startsWith(step.prefix)) next = key;
    return false;
  });
  if (!more && next !== undefined) diff.add({ part: "omap", key: next }, get(omap, next)!, null);
  if (more && next === undefined && diff.count === found)
    diff.remarks.push('The page says "more", but no key is left.');
}

/** The part of a page that was asked for. */
function within(diff: Diff, page: Page, asked: (key: Bytes) => boolean): Page {
  const { keys, values, more } = page;
  if (keys.every(asked)) return page;
  diff.remarks.push("The answer holds a key that was not asked for.");
  return { keys: keys.filter(asked), values: values.filter((_, at) => asked(keys[at]!)), more };
}

/** In the order of their keys. */
type Pairs = Pick<Page, "keys" | "values">;

function entriesWhile(entries: Entries, from: Bytes, wanted: (key: Bytes) => boolean): Pairs {
  const [keys, values]: [Bytes[], Bytes[]] = [[], []];
  everyFrom(entries, from, (key, value) => wanted(key) && keys.push(key) === values.push(value));
  return { keys, values };
}

function isAscending(keys: readonly Bytes[]): boolean {
  return keys.every((key, at) => at === 0 || key > keys[at - 1]!);
}

/** Of a key that is listed twice, the last value counts. */
function inOrder({ keys, values }: Page): Pairs {
  const sorted = [...new Map(keys.map((key, at) => [key, values[at]!]))].sort(([a], [b]) => (a < b ? -1 : 1));
  return { keys: sorted.map(([key]) => key), values: sorted.map(([, value]) => value) };
}

function compareKeys(diff: Diff, part: "omap" | "xattr", expected: Pairs, page: Page): void {
  const observed = isAscending(page.keys) ? page : inOrder(page);
  const found = diff.count;
  for (let ours = 0, theirs = 0; ours < expected.keys.length || theirs < observed.keys.length; ) {
    const own = ours < expected.keys.length ? expected.keys[ours] : undefined;
    const other = theirs < observed.keys.length ? observed.keys[theirs] : undefined;
    const key = own === other || other === undefined || (own !== undefined && own < other) ? own! : other;
    const held = key === own ? expected.values[ours++]! : null;
    const seen = key === other ? (observed.values[theirs++] ?? true) : null;
    if (seen === true ? held === null : seen !== held) diff.add({ part, key }, held, seen);
  }
  if (diff.count > found) diff.listed ??= { part, observed: observed.keys.length, expected: expected.keys.length };
}

function compareData(diff: Diff, data: Data, off: number, len: number, bytes: Bytes): void {
  if (len > 0 && bytes.length > len) diff.remarks.push(`It has ${bytes.length} bytes, but asked for ${len}.`);
  const observed = len > 0 ? bytes.slice(0, len) : bytes;
  const length = readLength(data, off, len, observed.length);
  // The object may be far larger than the answer, so only what can be shown is read.
  const stored = read(data, off, Math.min(length, observed.length + SHOWN_BYTES));
  const [shared, end] = [Math.min(length, observed.length), Math.max(length, observed.length)];
  for (let from = 0; from < end; from++) {
    if (stored[from] === observed[from]) continue;
    let to = from + 1;
    for (let at = from; at < end && at < to + RANGE_GAP_BYTES; at = Math.max(at + 1, to)) {
      if (stored[at] !== observed[at]) to = at < shared ? at + 1 : end;
    }
    const shown = (source: Bytes): Content => source.slice(from, Math.min(to, from + SHOWN_BYTES)) || null;
    diff.add({ part: "data", off: off + from, len: to - from }, shown(stored), shown(observed));
    from = to;
  }
}
