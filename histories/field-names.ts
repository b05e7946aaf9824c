/** What the fields that have columns may hold, for the builder and the scanners alike. */

import { type Atoms, NUMBER } from "./atoms.ts";
import { AlibiError } from "./errors.ts";
import { TYPE } from "./field-codes.ts";
import { type History, plainName, TYPE_NAMES } from "./history.ts";
import { isInteger } from "./integers.ts";
import { brief } from "./json.ts";
import { isScalar, payloadOf } from "./tokens.ts";
import { scalarOf, Values } from "./values.ts";

/** By their codes in field-codes.ts. */
const KNOWN_NAMES = ["", "type", "process", "f", "index", "time", "key", "value", ...TYPE_NAMES, "call", "request"];

export function codeOfName(atoms: Atoms, token: number): number {
  const name = scalarOf(atoms, token);
  return typeof name === "string" ? Math.max(0, KNOWN_NAMES.indexOf(plainName(name))) : 0;
}

/** Digits in a string count as an index. Anything else, such as Jepsen's -1 for none, is an ordinary field and gives -1. */
export function indexSpeltBy(atoms: Atoms, token: number): number {
  const value = isScalar(token) ? scalarOf(atoms, token) : null;
  return typeof value === "string" && /^\d{1,9}$/.test(value) ? Number(value) : -1;
}

/** The columns say all that such a time did. A date or a fraction keeps its spelling on the tape. */
export function isIntegerToken(atoms: Atoms, token: number): boolean {
  if (token < 0 && atoms.kinds[payloadOf(token)] !== NUMBER) return false;
  const value = scalarOf(atoms, token);
  return isInteger(value);
}

/** Each of these is about the event after the last of `history`, which is still open. */
export function badEvent({ line, length }: Pick<History, "line" | "length">, message: string): AlibiError {
  return new AlibiError("bad-event", message, line[length]);
}

export function fieldTwice(history: History, code: number): AlibiError {
  return badEvent(history, `the event has two "${KNOWN_NAMES[code]}" fields`);
}

export function badField(history: History, code: number, at: number): AlibiError {
  const value = brief(new Values(history).decode(at));
  if (code === TYPE) return badEvent(history, `the type is ${value}, but must be invoke, ok, fail or info`);
  return badEvent(history, `"${KNOWN_NAMES[code]}" is ${value}, but must be a number or a string`);
}

export function noType(history: History): AlibiError {
  return badEvent(history, 'the event has no "type": invoke, ok, fail or info');
}

export const NOT_A_MAP = "an event must be a map with fields such as type, process, f and value";
