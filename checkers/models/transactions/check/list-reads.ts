/** Compares the reads of a list with its longest, as runs of tokens. */

import { after, isList, payloadOf } from "../../../../histories/tokens.ts";
import { itemsAt } from "../../../../histories/values.ts";
import type { Transactions } from "./transactions.ts";

/** The number of tokens in the list that a read saw. */
export function spanOf(token: number): number {
  return isList(token) ? payloadOf(token) : 0;
}

/** Where on the tape the elements that a read saw are. */
export function elementsOf({ history, valueAt }: Transactions, read: number): number[] {
  return itemsAt(history.tape, valueAt[read]!);
}

/** The key's first longest read, or -1. */
export function longestReadOf({ readsOfKey: { starts, members }, token }: Transactions, key: number): number {
  let longestRead = -1;
  for (let at = starts[key]!, longestSpan = -1; at < starts[key + 1]!; at++) {
    const span = spanOf(token[members[at]!]!);
    longestRead += Number(span > longestSpan) * (members[at]! - longestRead);
    longestSpan = Math.max(longestSpan, span);
  }
  return longestRead;
}

/** How many elements the read has, if it is a prefix of the longest, which has `elements`. Otherwise -1. */
export function prefixLength(txns: Transactions, read: number, longestRead: number, elements: number): number {
  const { valueAt, token, history } = txns;
  if (elements !== spanOf(token[longestRead]!)) {
    // Some elements are lists or maps, so tokens and elements differ in number.
    const { length } = elementsOf(txns, read);
    return commonLength(txns, read, longestRead) === length ? length : -1;
  }
  const { tape } = history;
  const span = spanOf(token[read]!);
  const mine = valueAt[read]!;
  const theirs = valueAt[longestRead]!;
  for (let i = 1; i <= span; i++) if (tape[mine + i] !== tape[theirs + i]) return -1;
  return span;
}

/** How many elements two reads begin with alike. */
export function commonLength({ values, valueAt, token, history }: Transactions, read: number, other: number): number {
  let mine = valueAt[read]! + 1;
  let theirs = valueAt[other]! + 1;
  let length = 0;
  for (const end = mine + Math.min(spanOf(token[read]!), spanOf(token[other]!)); mine < end; length++) {
    if (!values.equal(mine, theirs)) break;
    mine = after(history.tape, mine);
    theirs = after(history.tape, theirs);
  }
  return length;
}
