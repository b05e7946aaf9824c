/** The tape of one scan. histories/tokens.ts describes the tokens. */

import { allocate } from "./memory";

export const ABSENT = -1;
export const NULL = -5;
export const FALSE = -9;
export const TRUE = -13;
export const FIRST_FREE_ATOM = 4;
export const MAX_INLINE_INTEGER: u64 = 0x7fffffff;

const LIST = 1;
const MAP = 2;

export let tape: usize = 0;
/** The address of the next token. */
export let top: usize = 0;

export function clearTape(tokens: usize): void {
  tape = allocate(4 * tokens);
  top = tape;
  push(NULL);
}

export function push(token: i32): void {
  store<i32>(top, token);
  top += 4;
}

export function setTop(address: usize): void {
  top = address;
}

export function indexOf(address: usize): i32 {
  return ((address - tape) >> 2) as i32;
}

/** Fills in the token at `head`, for a list or a map whose items end at `stop`. A token takes 4 bytes, as its span does. */
export function close(head: usize, stop: usize, isMap: bool): void {
  store<i32>(head, ~(((stop - head - 4) as i32) | (isMap ? MAP : LIST)));
}

export function atomToken(id: i32): i32 {
  return ~(id << 2);
}

export function payloadOf(token: i32): i32 {
  return ~token >> 2;
}

export function isAtom(token: i32): bool {
  return (token & 0x80000003) === 0x80000003;
}

export function isScalar(token: i32): bool {
  return token >= 0 || (token & 3) === 3;
}
