/** Reads the arguments and results of steps off a history's tape, and refuses what has the wrong shape. */

import { ESCAPED_TEXT, TEXT } from "../../../../histories/atoms.ts";
import type { AlibiError } from "../../../../histories/errors.ts";
import { isInteger } from "../../../../histories/integers.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt } from "../../../../histories/operations.ts";
import {
  after,
  FALSE,
  FIRST_FREE_ATOM,
  isAtom,
  isList,
  isMap,
  NULL,
  payloadOf,
  TRUE,
} from "../../../../histories/tokens.ts";
import type { Values } from "../../../../histories/values.ts";
import type { Bytes } from "./bytes.ts";
import type { Snap } from "./operation.ts";

const CACHE_SLOTS = 1 << 10;

/** Positions are on the tape, where 0 holds null and so stands for anything that is left out. */
export class Fields {
  readonly values: Values;
  readonly tape: Int32Array;
  /** What an error points at: the event, and the name of the step if it is known. */
  event = 0;
  step = "";
  /** Of the event that was last entered. */
  snapAt = 0;
  snapcAt = 0;
  versionAt = 0;
  pipelineAt = 0;
  /** Of the step that was last entered. */
  argumentAt = 0;
  resultAt = 0;

  private readonly atomBytes: Buffer;
  /** Direct-mapped. A value that is written and read back is then one string, which compares at once. */
  private readonly cachedTokens = new Int32Array(CACHE_SLOTS);
  private readonly cachedBytes: Bytes[] = new Array(CACHE_SLOTS).fill("");

  constructor(values: Values) {
    const { bytes } = values.history.atoms;
    this.values = values;
    this.tape = values.history.tape;
    this.atomBytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  isNull(at: number): boolean {
    return this.tape[at] === NULL;
  }

  /** Finds the event's optional fields. Of two with one name, the first counts. */
  enterEvent(event: number): void {
    const { tape, values } = this;
    const { fieldsAt } = values.history;
    this.event = event;
    this.step = "";
    this.snapAt = this.snapcAt = this.versionAt = this.pipelineAt = 0;
    for (let at = fieldsAt[event]!, end = fieldsAt[event + 1]!; at < end; at = after(tape, at + 1)) {
      const name = values.name(tape[at]!);
      if (name === "version") this.versionAt ||= at + 1;
      else if (name === "snap") this.snapAt ||= at + 1;
      else if (name === "snapc") this.snapcAt ||= at + 1;
      else if (name === "pipeline") this.pipelineAt ||= at + 1;
    }
  }

  bytes(at: number, what: string): Bytes {
    const token = this.tape[at]!;
    const slot = payloadOf(token) & (CACHE_SLOTS - 1);
    return token < 0 && this.cachedTokens[slot] === token ? this.cachedBytes[slot]! : this.newBytes(at, what);
  }

  private newBytes(at: number, what: string): Bytes {
    const token = this.tape[at]!;
    const id = payloadOf(token);
    const slot = id & (CACHE_SLOTS - 1);
    const { kinds, starts } = this.values.history.atoms;
    const kind = isAtom(token) && id >= FIRST_FREE_ATOM ? kinds[id] : undefined;
    if (kind !== TEXT) throw this.wrong(at, what, kind === ESCAPED_TEXT ? "text that UTF-8 can hold" : "a string");
    this.cachedTokens[slot] = token;
    this.cachedBytes[slot] = latin1(this.atomBytes, starts[id]!, starts[id + 1]!);
    return this.cachedBytes[slot];
  }

  /** Above 2^53 it is rounded, which does no harm to a limit such as 2^64 - 1. */
  count(at: number, what: string): number {
    const token = this.tape[at]!;
    if (token >= 0) return token;
    const value = this.values.decode(at);
    if (isInteger(value) && Number(value) >= 0) return Number(value);
    throw this.wrong(at, what, "a whole number");
  }

  /** A pool snapshot has a name, and a self-managed one a number. */
  snap(at: number, what: string): Snap {
    return typeof this.values.decode(at) === "number" ? this.snapId(at, what) : this.bytes(at, what);
  }

  snapId(at: number, what: string): number {
    const id = this.count(at, what);
    if (id === 0 || !Number.isSafeInteger(id)) throw this.wrong(at, what, "a snapshot id from 1 to 2^53 - 1");
    return id;
  }

  flag(at: number, what: string): boolean {
    if (this.tape[at] !== TRUE && this.tape[at] !== FALSE) throw this.wrong(at, what, "true or false");
    return this.tape[at] === TRUE;
  }

  /** Where the list at `at` ends. Its items start at `at + 1`. */
  listEnd(at: number, what: string): number {
    if (!isList(this.tape[at]!)) throw this.wrong(at, what, "a list");
    return after(this.tape, at);
  }

  mapEnd(at: number, what: string): number {
    if (!isMap(this.tape[at]!)) throw this.wrong(at, what, "a map");
    return after(this.tape, at);
  }

  strings(at: number, what: string): Bytes[] {
    const strings: Bytes[] = new Array(this.listEnd(at, what) - at - 1);
    for (let item = 0; item < strings.length; item++) strings[item] = this.bytes(at + 1 + item, "a key");
    return strings;
  }

  /** Where each of `names` is in a map. Any other name is refused, since ignoring it would change the meaning. */
  named<const Names extends readonly string[]>(at: number, what: string, names: Names): { [N in keyof Names]: number } {
    const found: number[] = new Array(names.length);
    for (let which = 0; which < names.length; which++) found[which] = 0;
    const end = this.isNull(at) ? at : this.mapEnd(at, what);
    for (let item = at + 1; item < end; item = after(this.tape, item + 1)) {
      const which = names.indexOf(this.values.name(this.tape[item]!));
      if (which < 0) {
        const known = names.length > 0 ? `its fields are ${names.join(", ")}` : "it has none";
        throw this.error(`${what} has no field ${brief(this.values.decode(item))}; ${known}`);
      }
      found[which] = item + 1;
    }
    return found as { [N in keyof Names]: number };
  }

  /** Finds the argument and the result of the step at `at`, whose name is at `at + 1`. */
  enterStep(at: number): void {
    const { tape } = this;
    const end = after(tape, at);
    if (isList(tape[at]!) && at + 1 < end) {
      const argument = after(tape, at + 1);
      const result = argument < end ? after(tape, argument) : end;
      this.argumentAt = argument < end ? argument : 0;
      this.resultAt = result < end ? result : 0;
      if (result === end || after(tape, result) === end) return;
    }
    throw this.wrong(at, "a step", "[name], [name, argument] or [name, argument, result]");
  }

  wrong(at: number, what: string, shape: string): AlibiError {
    return this.error(
      `${what} must be ${shape}, ${at === 0 ? "and is missing" : `not ${brief(this.values.decode(at))}`}`,
    );
  }

  error(message: string): AlibiError {
    return errorAt(this.values.history, this.event, "bad-operation", this.step ? `${this.step}: ${message}` : message);
  }
}

/** For a few bytes, the call into Node costs several times what the string does. */
function latin1(b: Buffer, at: number, end: number): string {
  if (end - at > 8 || at + 8 > b.length) return b.toString("latin1", at, end);
  return String.fromCharCode(
    b[at]!,
    b[at + 1]!,
    b[at + 2]!,
    b[at + 3]!,
    b[at + 4]!,
    b[at + 5]!,
    b[at + 6]!,
    b[at + 7]!,
  ).slice(0, end - at);
}
