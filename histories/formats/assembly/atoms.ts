/** The atoms of one scan, laid out as histories/atoms.ts describes. */

import { NOT_LOOKED_UP } from "../../field-codes";
import { codeOfName, notUtf8 } from "./host";
import { allocate, doubled, wordOf, zeroed } from "./memory";
import { atomToken, FIRST_FREE_ATOM, isAtom, payloadOf } from "./tape";
import { isUtf8 } from "./utf8";

export const TEXT = 1;
export const NUMBER = 2;

export let atomCount = 0;
export let kinds: usize = 0;
export let starts: usize = 0;
export let atomBytes: usize = 0;
/** By id, what the atom means as a name. */
let codes: usize = 0;
let atomRoom = 0;
let byteRoom: usize = 0;
/** Open addressing, at most half full. Each slot is a hash and an id; id 0 is never interned, so it marks a free slot. */
let slots: usize = 0;
let scratch: usize = 0;
let scratchRoom: usize = 0;

const FIRST_ROOM = 1024;
const SLOT_BYTES = 8;
const MULTIPLIER: u64 = 0x9e3779b97f4a7c15;

/** Texts of up to 15 bytes that were seen lately: two words that hold the bytes and the length, then the token. */
const CACHE_BITS = 9;
const CACHE_ENTRY_BYTES = 32;
const CACHE = memory.data(CACHE_ENTRY_BYTES << CACHE_BITS, 32);
const MAX_CACHED_LENGTH: usize = 15;

export function clearAtoms(): void {
  atomCount = FIRST_FREE_ATOM;
  atomRoom = FIRST_ROOM;
  byteRoom = 16 * FIRST_ROOM;
  scratchRoom = 0;
  kinds = zeroed(atomRoom);
  codes = zeroed(atomRoom);
  starts = zeroed(4 * atomRoom);
  atomBytes = allocate(byteRoom);
  slots = zeroed(2 * atomRoom * SLOT_BYTES);
  memory.fill(CACHE, 0, CACHE_ENTRY_BYTES << CACHE_BITS);
}

/** Room in which to spell an atom that the input does not spell so. The next call may give the same. */
export function scratchFor(length: usize): usize {
  if (length >= scratchRoom) {
    scratchRoom = 2 * length + 64;
    scratch = allocate(scratchRoom);
  }
  return scratch;
}

/** Most strings are short and come again. */
export function textToken(text: usize, length: usize): i32 {
  const token = recentToken(text, length);
  return token !== 0 ? token : internAndCache(text, length);
}

/** The token of a text that is in the cache, or else 0. */
export function recentToken(text: usize, length: usize): i32 {
  if (length > MAX_CACHED_LENGTH) return 0;
  const low = wordOf(text, length, 0);
  const high = highWordOf(text, length);
  const entry = cacheEntryOf(low, high);
  return ((load<u64>(entry) ^ low) | (load<u64>(entry, 8) ^ high)) === 0 ? load<i32>(entry, 16) : 0;
}

function internAndCache(text: usize, length: usize): i32 {
  const token = intern(TEXT, text, length);
  if (length > MAX_CACHED_LENGTH) return token;
  const low = wordOf(text, length, 0);
  const high = highWordOf(text, length);
  const entry = cacheEntryOf(low, high);
  store<u64>(entry, low);
  store<u64>(entry, high, 8);
  store<i32>(entry, token, 16);
  return token;
}

function highWordOf(text: usize, length: usize): u64 {
  return wordOf(text, length, 8) | (((length + 1) as u64) << 56);
}

function cacheEntryOf(low: u64, high: u64): usize {
  return CACHE + ((((low + rotl<u64>(high, 29)) * MULTIPLIER) >> (64 - CACHE_BITS)) as usize) * CACHE_ENTRY_BYTES;
}

/** Text must be UTF-8. That is tested when it is first met. */
export function intern(kind: i32, text: usize, length: usize): i32 {
  const hash = hashOf(kind, text, length);
  const mask = (2 * atomRoom - 1) as u32;
  let slot = hash & mask;
  for (let id = idIn(slot); id !== 0; id = idIn(slot)) {
    if (load<u32>(slots + slot * SLOT_BYTES) === hash && isSpelt(id, kind, text, length)) return atomToken(id);
    slot = (slot + 1) & mask;
  }
  if (kind === TEXT && !isUtf8(text, length)) notUtf8();
  store<u32>(slots + slot * SLOT_BYTES, hash);
  store<i32>(slots + slot * SLOT_BYTES, atomCount, 4);
  return add(kind, text, length);
}

/** As field-codes.ts has them. */
export function codeOf(token: i32): i32 {
  if (!isAtom(token)) return 0;
  const id = payloadOf(token);
  if (load<u8>(codes + id) === NOT_LOOKED_UP) store<u8>(codes + id, codeOfName(token));
  return load<u8>(codes + id);
}

/** The same without asking the host, so it may be `NOT_LOOKED_UP`. */
export function knownCodeOf(atom: i32): i32 {
  return load<u8>(codes + payloadOf(atom));
}

export function firstByteOf(token: i32): i32 {
  return load<u8>(atomBytes + load<usize>(starts + 4 * payloadOf(token)));
}

function idIn(slot: u32): i32 {
  return load<i32>(slots + slot * SLOT_BYTES, 4);
}

function hashOf(kind: i32, text: usize, length: usize): u32 {
  let hash = (kind as u64) + 4 * (length as u64);
  let at: usize = 0;
  for (; at + 8 < length; at += 8) hash = stir(hash * MULTIPLIER + load<u64>(text + at));
  return (stir(stir(hash * MULTIPLIER + wordOf(text + at, length - at, 0))) >> 32) as u32;
}

function stir(hash: u64): u64 {
  return (hash ^ (hash >> 32)) * MULTIPLIER;
}

function isSpelt(id: i32, kind: i32, text: usize, length: usize): bool {
  const start = load<usize>(starts + 4 * id);
  if (load<usize>(starts + 4 * id, 4) - start !== length || (load<u8>(kinds + id) as i32) !== kind) return false;
  const own = atomBytes + start;
  let at: usize = 0;
  for (; at + 8 < length; at += 8) if (load<u64>(own + at) !== load<u64>(text + at)) return false;
  return wordOf(own + at, length - at, 0) === wordOf(text + at, length - at, 0);
}

function add(kind: i32, text: usize, length: usize): i32 {
  const id = atomCount++;
  const start = load<usize>(starts + 4 * id);
  for (; start + length > byteRoom; byteRoom *= 2) atomBytes = doubled(atomBytes, byteRoom);
  for (let at: usize = 0; at < length; at += 16) v128.store(atomBytes + start + at, v128.load(text + at));
  store<u8>(kinds + id, kind);
  store<u8>(codes + id, NOT_LOOKED_UP);
  store<usize>(starts + 4 * id, start + length, 4);
  if (atomCount + 1 === atomRoom) doubleRoom();
  return atomToken(id);
}

function doubleRoom(): void {
  const old = slots;
  const oldEnd = old + 2 * atomRoom * SLOT_BYTES;
  kinds = doubled(kinds, atomRoom);
  codes = doubled(codes, atomRoom);
  starts = doubled(starts, 4 * atomRoom);
  atomRoom *= 2;
  slots = zeroed(2 * atomRoom * SLOT_BYTES);
  const mask = (2 * atomRoom - 1) as u32;
  for (let from = old; from < oldEnd; from += SLOT_BYTES) {
    if (load<i32>(from, 4) === 0) continue;
    let slot = load<u32>(from) & mask;
    while (idIn(slot) !== 0) slot = (slot + 1) & mask;
    store<u64>(slots + slot * SLOT_BYTES, load<u64>(from));
  }
}
