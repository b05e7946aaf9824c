/**
 * Names for values that outlast their History, whose tokens mean nothing in another. A small integer is its own
 * fingerprint. Any other value has a negative one, a hash of 52 bits, so two values share one by a chance of 2^-52.
 */

import type { History } from "./history.ts";
import { FIRST_FREE_ATOM, isScalar, payloadOf } from "./tokens.ts";
import { canonicalText, type Values } from "./values.ts";

const LOW = 0x85ebca6b;
const HIGH = 0xc2b2ae35;

export function fingerprintAt({ history }: Values, at: number): number {
  const token = history.tape[at]!;
  return token >= 0 ? token : hashAt(history, at);
}

function hashAt(history: History, at: number): number {
  const token = history.tape[at]!;
  let low = 1;
  let high = 2;
  if (isScalar(token)) {
    const { kinds, starts, bytes } = history.atoms;
    const id = payloadOf(token);
    if (id < FIRST_FREE_ATOM) return token;
    low += kinds[id]!;
    for (let i = starts[id]!, end = starts[id + 1]!; i < end; i++) {
      low = stir(low ^ bytes[i]!, LOW);
      high = stir(high + low, HIGH);
    }
  } else {
    const text = canonicalText(history.tape, history.atoms, at);
    for (let i = 0; i < text.length; i++) {
      low = stir(low ^ text.charCodeAt(i), LOW);
      high = stir(high + low, HIGH);
    }
  }
  return joined(low, high);
}

/** The fingerprint of one value followed by another. */
export function chained(first: number, second: number): number {
  const high = stir(stir((first / 2 ** 32) ^ 0x5bd1e995, HIGH) ^ first, LOW);
  const low = stir(stir((first + 0x27d4eb2f) | 0, LOW) ^ second, HIGH);
  return joined(low, stir(high + second, HIGH) ^ (second / 2 ** 32));
}

/** Adds an item, by its fingerprint, to that of a list. That is the two words at `at`, which are zeros for an empty one. */
export function extendList(lists: Int32Array, at: number, item: number): void {
  const low = stir((lists[at]! + 0x27d4eb2f) ^ item, LOW);
  lists[at] = low;
  lists[at + 1] = stir((lists[at + 1]! + low) ^ (item < 0 ? item / 2 ** 32 - 1 : 0), HIGH);
}

function joined(low: number, high: number): number {
  const upper = stir(high + stir(low, LOW), HIGH);
  return -1 - (stir(low ^ upper, LOW) >>> 0) - (upper >>> 12) * 2 ** 32;
}

function stir(bits: number, factor: number): number {
  const product = Math.imul(bits ^ (bits >>> 16), factor);
  return product ^ (product >>> 15);
}
