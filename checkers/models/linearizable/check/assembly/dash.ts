/**
 * A quick try at a legal order of one register's operations. Nearly every key of a sound store has one that is found
 * with little backtracking. Failing proves nothing.
 *
 * It goes by rules 1, 2, 3 and 5 of ../search.ts, depth first. Each open operation has a slot, which is a bit in the masks.
 * One that timed out stays open for a while, and is then taken not to have happened.
 */

import { ANY, END, EXPLAINED, GAVE_UP, LEAVES, MAX_OPEN, NEEDS, PAUSED, ROW, START } from "../dash-layout";

type Ints = StaticArray<i32>;

/** One whose outcome is unknown stays open until this many more have begun. */
const PATIENCE = 48;
const SLOTS = 32;
const ALL_SLOTS = (1 << MAX_OPEN) - 1;
/** A node is the operations taken in, the state, three masks, and the last choice that was tried. */
const NODE = 6;
/** It can go back over this many nodes, and this many operations. */
const REMEMBERED = 1 << 10;
const SEEN_BITS = 14;
/** Each operation that it gets to earns it this many nodes, and it can save up this many. */
const NODES_PER_OPERATION = 32;
const SAVED_NODES = 1 << 13;
const NODES_PER_CALL = 1 << 12;

// A choice is a slot in one of these rounds: an overwritten write that gets the completing operation done; a cas that is
// legal now, where that operation is a write and will erase it; that operation or one that makes it legal; any other.
const HIDING = 0;
const ERASED = SLOTS;
const NEEDED = 2 * SLOTS;
const OTHER = 3 * SLOTS;
const NO_CHOICE = 4 * SLOTS;

// The tables are the first `TABLE_INTS` of the memory, and start as zeros.
/** By slot: where its row is, and that row's parts. */
const rowOf = changetype<Ints>(0);
const end = changetype<Ints>(4 * SLOTS);
const needs = changetype<Ints>(8 * SLOTS);
const leaves = changetype<Ints>(12 * SLOTS);
/** By operation, in a ring: its slot, and the row that had that before. */
const replaced = changetype<Ints>(4 * REMEMBERED);
const nodes = changetype<Ints>(12 * REMEMBERED);
/** Hashes of the nodes that were tried. A collision loses an order, and never makes one. */
const seen = changetype<Ints>(4 << SEEN_BITS);

let rows = changetype<Ints>(0);
let taken = 0;
let last = 0;
let state = 0;
let open = 0;
let done = 0;
/** Those that were open at the last write. */
let covered = 0;

let furthest = 0;
let allowance = 0;
let depth = 0;
/** The depth of the first node that is still remembered. */
let oldest = 0;

/** Seeks an order of the rows from `first` up to `stop`, which are in order of `START`. */
export function begin(table: Ints, first: i32, stop: i32, initial: i32): i32 {
  rows = table;
  taken = furthest = first;
  last = stop;
  state = initial;
  open = done = covered = depth = oldest = 0;
  allowance = SAVED_NODES;
  return resume();
}

export function resume(): i32 {
  for (let left = NODES_PER_CALL; left > 0; left--) {
    if (allowance-- <= 0) return GAVE_UP;
    let due = advance();
    if (due < 0) return taken === last ? EXPLAINED : GAVE_UP;
    if (taken > furthest) {
      allowance = min(SAVED_NODES, allowance + NODES_PER_OPERATION * min(taken - furthest, SAVED_NODES));
      furthest = taken;
    }
    let choice = isNew() ? choiceAfter(-1, due) : NO_CHOICE;
    while (choice === NO_CHOICE) {
      const at = NODE * (--depth & (REMEMBERED - 1));
      if (depth < oldest || furthest - nodes[at] >= REMEMBERED) return GAVE_UP;
      restore(at);
      due = firstToEnd();
      choice = choiceAfter(nodes[at + 5], due);
    }
    oldest = max(oldest, depth + 1 - REMEMBERED);
    save(NODE * (depth++ & (REMEMBERED - 1)), choice);
    apply(choice);
  }
  return PAUSED;
}

/** Goes on to the completion of an operation that is not done, and returns its slot; or -1 at the end, or if slots run out. */
function advance(): i32 {
  let due = firstToEnd();
  while (true) {
    const row = ROW * taken;
    if (taken < last && (due < 0 || rows[row + START] < end[due])) {
      if (open === ALL_SLOTS) return -1;
      const slot = ctz(~open);
      const ring = 2 * (taken++ & (REMEMBERED - 1));
      replaced[ring] = slot;
      replaced[ring + 1] = rowOf[slot];
      fill(slot, row);
      open |= 1 << slot;
      takeReads(1 << slot, state);
      if (due < 0 || end[slot] < end[due]) due = slot;
      continue;
    }
    if (due < 0 || (!has(done, due) && isCertain(due))) return due;
    open &= ~(1 << due);
    done &= open;
    covered &= open;
    due = firstToEnd();
  }
}

function choiceAfter(tried: i32, due: i32): i32 {
  let best = NO_CHOICE;
  for (let rest = open & ~done; rest !== 0; rest &= rest - 1) {
    const slot = ctz(rest);
    const isWrite = needs[slot] === ANY;
    if (leaves[slot] === ANY || (!isWrite && needs[slot] !== state)) continue;
    const finishes = slot === due || isRead(needs[due], leaves[due], leaves[slot]);
    let round = finishes || leaves[slot] === needs[due] ? NEEDED : OTHER;
    if (isWrite && finishes && has(covered, slot) && has(covered, due) && HIDING + slot > tried) round = HIDING;
    else if (!isWrite && needs[due] === ANY && isCertain(slot)) round = ERASED;
    if (round + slot > tried && round + slot < best && isWorthTrying(slot, round)) best = round + slot;
  }
  return best;
}

/** Not if a twin ends sooner. A write that is not needed now can be hidden later, unless a cas is to follow it. */
function isWorthTrying(slot: i32, round: i32): bool {
  let isWanted = round !== OTHER || needs[slot] !== ANY;
  for (let rest = open & ~done; rest !== 0; rest &= rest - 1) {
    const other = ctz(rest);
    const isTwin = needs[other] === needs[slot] && leaves[other] === leaves[slot] && isCertain(other);
    if (isTwin && end[other] < end[slot] && (round !== HIDING || has(covered, other))) return false;
    if (needs[other] === leaves[slot] && leaves[other] !== ANY && leaves[other] !== needs[other]) isWanted = true;
  }
  return isWanted;
}

function apply(choice: i32): void {
  const slot = choice & (SLOTS - 1);
  done |= 1 << slot;
  if (choice < ERASED) {
    takeReads(covered & ~done, leaves[slot]);
    return;
  }
  if (needs[slot] === ANY) covered = open;
  state = leaves[slot];
  takeReads(open & ~done, state);
}

function takeReads(slots: i32, value: i32): void {
  for (let rest = slots; rest !== 0; rest &= rest - 1) {
    const slot = ctz(rest);
    if (isRead(needs[slot], leaves[slot], value)) done |= 1 << slot;
  }
}

function firstToEnd(): i32 {
  let first = -1;
  for (let rest = open; rest !== 0; rest &= rest - 1) {
    const slot = ctz(rest);
    if (first < 0 || end[slot] < end[first]) first = slot;
  }
  return first;
}

function fill(slot: i32, row: i32): void {
  const later = row + ROW * PATIENCE;
  rowOf[slot] = row;
  end[slot] = rows[row + END] >= 0 ? rows[row + END] : later < ROW * last ? rows[later + START] : i32.MAX_VALUE;
  needs[slot] = rows[row + NEEDS];
  leaves[slot] = rows[row + LEAVES];
}

function isNew(): bool {
  const hash = mix(mix(mix(mix(taken, state), open), done), covered & ~done);
  const place = hash >>> (32 - SEEN_BITS);
  const isFresh = seen[place] !== hash;
  seen[place] = hash;
  return isFresh;
}

function save(at: i32, choice: i32): void {
  nodes[at] = taken;
  nodes[at + 1] = state;
  nodes[at + 2] = open;
  nodes[at + 3] = done;
  nodes[at + 4] = covered;
  nodes[at + 5] = choice;
}

function restore(at: i32): void {
  while (taken > nodes[at]) {
    const ring = 2 * (--taken & (REMEMBERED - 1));
    fill(replaced[ring], replaced[ring + 1]);
  }
  state = nodes[at + 1];
  open = nodes[at + 2];
  done = nodes[at + 3];
  covered = nodes[at + 4];
}

function isCertain(slot: i32): bool {
  return rows[rowOf[slot] + END] >= 0;
}

/** Whether the operation is legal with the value, and changes nothing with any. */
function isRead(needed: i32, left: i32, value: i32): bool {
  return left === ANY ? needed !== value : needed === value && left === value;
}

function has(mask: i32, slot: i32): bool {
  return (mask & (1 << slot)) !== 0;
}

function mix(a: i32, b: i32): i32 {
  const first = (a ^ (a >>> 16)) * 0x7feb352d + b;
  const second = (first ^ (first >>> 15)) * 0x846ca68b;
  return second ^ (second >>> 16);
}
