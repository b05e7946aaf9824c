/**
 * A quick try at a legal order of one register's operations. Nearly every key of a sound store has one that is found
 * with little backtracking, and this finds it with no objects, and with little code for V8 to compile. Failing proves
 * nothing.
 *
 * It goes by rules 1, 2, 3 and 5 of search.ts, depth first. Each open operation has a slot, which is a bit in the masks. One
 * that timed out stays open for a while, and is then taken not to have happened.
 */

import { mix } from "../../../graph/hash.ts";
import { NEVER } from "./layer.ts";

/** A row is the events between which an operation may take effect, and the numbers of the values it needs and leaves. */
export const ROW = 4;
export const START = 0;
/** -1 if its outcome is unknown. */
export const END = 1;
/** `ANY` for a write. */
export const NEEDS = 2;
/** `ANY` for a mismatch, which needs any other value and changes nothing. */
export const LEAVES = 3;
export const ANY = -1;
/** It gives up where more are open at once. */
export const MAX_OPEN = 30;

/** One whose outcome is unknown stays open until this many more have begun. */
const PATIENCE = 48;
const ALL_SLOTS = 2 ** MAX_OPEN - 1;
/** A node is the operations taken in, the state, three masks, and the last choice that was tried. */
const NODE = 6;
/** It can go back over this many nodes, and this many operations. */
const REMEMBERED = 1 << 10;
const SEEN_BITS = 14;
/** Each operation that it gets to earns it this many nodes, and it can save up this many. */
const NODES_PER_OPERATION = 32;
const SAVED_NODES = 1 << 13;

// A choice is a slot in one of these rounds: an overwritten write that gets the completing operation done; a cas that is
// legal now, where that operation is a write and will erase it; that operation or one that makes it legal; any other.
const HIDING = 0;
const ERASED = 32;
const NEEDED = 64;
const OTHER = 96;
const NO_CHOICE = 128;

export class Dash {
  private readonly rows: Int32Array;
  /** By slot: where its row is, and that row's parts. */
  private readonly rowOf = new Int32Array(32);
  private readonly end = new Int32Array(32);
  private readonly needs = new Int32Array(32);
  private readonly leaves = new Int32Array(32);
  /** By operation, in a ring: its slot, and the row that had that before. */
  private readonly replaced = new Int32Array(2 * REMEMBERED);
  private readonly nodes = new Int32Array(NODE * REMEMBERED);
  /** Hashes of the nodes that were tried. A collision loses an order, and never makes one. */
  private readonly seen = new Int32Array(1 << SEEN_BITS);
  private taken = 0;
  private last = 0;
  private state = 0;
  private open = 0;
  private done = 0;
  /** Those that were open at the last write. */
  private covered = 0;

  constructor(rows: Int32Array) {
    this.rows = rows;
  }

  /** Whether it finds an order of the rows from `first` up to `last`, which are in order of `START`. */
  explains(first: number, last: number, initial: number): boolean {
    const { nodes } = this;
    this.taken = first;
    this.last = last;
    this.state = initial;
    this.open = this.done = this.covered = 0;
    let furthest = first;
    let allowance = SAVED_NODES;
    for (let depth = 0, oldest = 0; allowance-- > 0; depth++) {
      let due = this.advance();
      if (due < 0) return this.taken === last;
      if (this.taken > furthest) {
        allowance = Math.min(SAVED_NODES, allowance + NODES_PER_OPERATION * (this.taken - furthest));
        furthest = this.taken;
      }
      let choice = this.isNew() ? this.choiceAfter(-1, due) : NO_CHOICE;
      while (choice === NO_CHOICE) {
        const at = NODE * (--depth & (REMEMBERED - 1));
        if (depth < oldest || furthest - nodes[at]! >= REMEMBERED) return false;
        this.restore(at);
        due = this.firstToEnd();
        choice = this.choiceAfter(nodes[at + 5]!, due);
      }
      oldest = Math.max(oldest, depth + 1 - REMEMBERED);
      this.save(NODE * (depth & (REMEMBERED - 1)), choice);
      this.apply(choice);
    }
    return false;
  }

  /** Goes on to the completion of an operation that is not done, and returns its slot; or -1 at the end, or if slots run out. */
  private advance(): number {
    const { rows, end, replaced, last } = this;
    for (let due = this.firstToEnd(); ; ) {
      const row = ROW * this.taken;
      if (this.taken < last && (due < 0 || rows[row + START]! < end[due]!)) {
        if (this.open === ALL_SLOTS) return -1;
        const slot = lowestOf(~this.open);
        replaced[2 * (this.taken & (REMEMBERED - 1))] = slot;
        replaced[2 * (this.taken++ & (REMEMBERED - 1)) + 1] = this.rowOf[slot]!;
        this.fill(slot, row);
        this.open |= 1 << slot;
        this.takeReads(1 << slot, this.state);
        if (due < 0 || end[slot]! < end[due]!) due = slot;
        continue;
      }
      if (due < 0 || (!(this.done & (1 << due)) && this.isCertain(due))) return due;
      this.open &= ~(1 << due);
      this.done &= this.open;
      this.covered &= this.open;
      due = this.firstToEnd();
    }
  }

  private choiceAfter(tried: number, due: number): number {
    const { needs, leaves, state, covered } = this;
    let best = NO_CHOICE;
    for (let rest = this.open & ~this.done; rest !== 0; rest &= rest - 1) {
      const slot = lowestOf(rest);
      const isWrite = needs[slot] === ANY;
      if (leaves[slot] === ANY || (!isWrite && needs[slot] !== state)) continue;
      const finishes = slot === due || isRead(needs[due]!, leaves[due]!, leaves[slot]!);
      let round = finishes || leaves[slot] === needs[due] ? NEEDED : OTHER;
      if (isWrite && finishes && (covered >> slot) & (covered >> due) & 1 && HIDING + slot > tried) round = HIDING;
      else if (!isWrite && needs[due] === ANY && this.isCertain(slot)) round = ERASED;
      if (round + slot > tried && round + slot < best && this.isWorthTrying(slot, round)) best = round + slot;
    }
    return best;
  }

  /** Not if a twin ends sooner. A write that is not needed now can be hidden later, unless a cas is to follow it. */
  private isWorthTrying(slot: number, round: number): boolean {
    const { needs, leaves, end, covered } = this;
    let isWanted = round !== OTHER || needs[slot] !== ANY;
    for (let rest = this.open & ~this.done; rest !== 0; rest &= rest - 1) {
      const other = lowestOf(rest);
      const isTwin = needs[other] === needs[slot] && leaves[other] === leaves[slot] && this.isCertain(other);
      if (isTwin && end[other]! < end[slot]! && (round !== HIDING || (covered >> other) & 1)) return false;
      isWanted ||= needs[other] === leaves[slot] && leaves[other] !== ANY && leaves[other] !== needs[other];
    }
    return isWanted;
  }

  private isCertain(slot: number): boolean {
    return this.rows[this.rowOf[slot]! + END]! >= 0;
  }

  private apply(choice: number): void {
    const slot = choice & 31;
    this.done |= 1 << slot;
    if (choice < ERASED) {
      this.takeReads(this.covered & ~this.done, this.leaves[slot]!);
      return;
    }
    if (this.needs[slot] === ANY) this.covered = this.open;
    this.state = this.leaves[slot]!;
    this.takeReads(this.open & ~this.done, this.state);
  }

  private takeReads(slots: number, state: number): void {
    for (let rest = slots; rest !== 0; rest &= rest - 1) {
      const slot = lowestOf(rest);
      if (isRead(this.needs[slot]!, this.leaves[slot]!, state)) this.done |= 1 << slot;
    }
  }

  private firstToEnd(): number {
    let first = -1;
    for (let rest = this.open; rest !== 0; rest &= rest - 1) {
      const slot = lowestOf(rest);
      if (first < 0 || this.end[slot]! < this.end[first]!) first = slot;
    }
    return first;
  }

  private fill(slot: number, row: number): void {
    const { rows } = this;
    this.rowOf[slot] = row;
    const end = rows[row + END]!;
    const later = row + ROW * PATIENCE;
    this.end[slot] = end >= 0 ? end : later < ROW * this.last ? rows[later + START]! : NEVER;
    this.needs[slot] = rows[row + NEEDS]!;
    this.leaves[slot] = rows[row + LEAVES]!;
  }

  private isNew(): boolean {
    const { taken, state, open, done, covered } = this;
    const hash = mix(mix(mix(mix(taken, state), open), done), covered & ~done);
    const place = hash >>> (32 - SEEN_BITS);
    const isNew = this.seen[place] !== hash;
    this.seen[place] = hash;
    return isNew;
  }

  private save(at: number, choice: number): void {
    const { nodes } = this;
    nodes[at] = this.taken;
    nodes[at + 1] = this.state;
    nodes[at + 2] = this.open;
    nodes[at + 3] = this.done;
    nodes[at + 4] = this.covered;
    nodes[at + 5] = choice;
  }

  private restore(at: number): void {
    const { nodes, replaced } = this;
    while (this.taken > nodes[at]!) {
      const ring = 2 * (--this.taken & (REMEMBERED - 1));
      this.fill(replaced[ring]!, replaced[ring + 1]!);
    }
    this.state = nodes[at + 1]!;
    this.open = nodes[at + 2]!;
    this.done = nodes[at + 3]!;
    this.covered = nodes[at + 4]!;
  }
}

/** Whether the operation is legal in the state, and changes nothing in any. */
function isRead(needs: number, leaves: number, state: number): boolean {
  return leaves === ANY ? needs !== state : needs === state && leaves === state;
}

function lowestOf(mask: number): number {
  return 31 - Math.clz32(mask & -mask);
}
