/** Reads the maps of an etcd operation off the tape, in any letter case, and refuses members of the wrong kind. */

import type { AlibiError } from "../../../../histories/errors.ts";
import { isInteger } from "../../../../histories/integers.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt } from "../../../../histories/operations.ts";
import { after, FALSE, isAtom, isList, isMap, isScalar, NULL, payloadOf, TRUE } from "../../../../histories/tokens.ts";
import type { Values } from "../../../../histories/values.ts";

const NAMES = [
  ...(["at", "clienterror", "compact", "conditions", "continues", "count", "defragment", "delete"] as const),
  ...(["deleted", "end", "error", "events", "expectedrevision", "expectedversion", "failure", "hash"] as const),
  ...(["iscreate", "isprogressnotify", "key", "keysonly", "kvs", "leasegrant", "leaseid", "leaserevoke"] as const),
  ...([
    "limit",
    "modrevision",
    "operationsonfailure",
    "operationsonsuccess",
    "prevvalue",
    "put",
    "range",
    "results",
  ] as const),
  ...(["revision", "start", "txn", "type", "value", "version", "watch", "withprefix"] as const),
];

/** A number from 1 for each member's name. */
export const N = Object.fromEntries(NAMES.map((name, i) => [name, i + 1])) as Record<(typeof NAMES)[number], number>;
const STRANGER = NAMES.length + 1;
const KEY_SLOTS = 1024;

/** What the atoms of one history mean, each worked out once. */
class Lexicon {
  readonly values: Values;
  readonly tape: Int32Array;
  private readonly names: Uint8Array;
  /** Direct-mapped by token. */
  private readonly keyTokens = new Int32Array(KEY_SLOTS);
  private readonly keys = new Array<string>(KEY_SLOTS).fill("");

  constructor(values: Values) {
    this.values = values;
    this.tape = values.history.tape;
    this.names = new Uint8Array(values.history.atoms.count);
  }

  nameOf(token: number): number {
    if (!isAtom(token)) return STRANGER;
    const atom = payloadOf(token);
    this.names[atom] ||= (NAMES as string[]).indexOf(this.values.name(token)) + 1 || STRANGER;
    return this.names[atom];
  }

  /** etcd orders keys by their bytes. So does `<`, once each character stands for one. */
  keyOf(owner: Member, name: number): string {
    const token = owner.tokenOf(name);
    const slot = payloadOf(token) & (KEY_SLOTS - 1);
    if (this.keyTokens[slot] !== token || token === 0) {
      const text = owner.textOf(name);
      this.keys[slot] = /[^\0-\x7f]/.test(text) ? Buffer.from(text).toString("latin1") : text;
      this.keyTokens[slot] = token;
    }
    return this.keys[slot]!;
  }
}

const lexicons = new WeakMap<Values, Lexicon>();

export function lexiconOf(values: Values): Lexicon {
  return lexicons.get(values) ?? lexicons.set(values, new Lexicon(values)).get(values)!;
}

const NO_ITEMS: readonly Member[] = [];

/** A place on the tape. Position 0 holds null, and so stands for whatever is left out. */
export class Member {
  declare readonly lexicon: Lexicon;
  declare readonly at: number;
  declare readonly token: number;
  declare private readonly event: number;
  declare private readonly name: number;

  constructor(lexicon: Lexicon, event: number, at: number, name = 0) {
    this.lexicon = lexicon;
    this.event = event;
    this.at = at;
    this.token = lexicon.tape[at]!;
    this.name = name;
  }

  get none(): Member {
    return new Member(this.lexicon, this.event, 0, this.name);
  }

  get(name: number): Member {
    return new Member(this.lexicon, this.event, this.find(name), name);
  }

  tokenOf(name: number): number {
    return this.lexicon.tape[this.find(name)]!;
  }

  itemsOf(name: number): readonly Member[] {
    const { lexicon } = this;
    const list = this.find(name);
    const token = lexicon.tape[list]!;
    if (token === NULL) return NO_ITEMS;
    if (!isList(token)) throw this.get(name).wrong("a list");
    const items: Member[] = [];
    for (let at = list + 1, end = at + payloadOf(token); at < end; at = after(lexicon.tape, at)) {
      items.push(new Member(lexicon, this.event, at, name));
    }
    return items;
  }

  textOf(name: number): string {
    const token = this.tokenOf(name);
    if (token === NULL) return "";
    const text = isScalar(token) ? this.lexicon.values.scalar(token) : undefined;
    if (typeof text !== "string") throw this.get(name).wrong("a string");
    return text;
  }

  keyOf(name: number): string {
    return this.lexicon.keyOf(this, name);
  }

  integerOf(name: number): number {
    const token = this.tokenOf(name);
    if (token >= 0) return token;
    if (token === NULL) return 0;
    const value = this.lexicon.values.decode(this.find(name));
    if (!Number.isSafeInteger(value)) throw this.get(name).wrong("an integer below 2^53");
    return value as number;
  }

  /** A lease's id, which may be past 2^53. */
  idOf(name: number): string {
    if (this.tokenOf(name) === NULL) return "0";
    const value = this.lexicon.values.decode(this.find(name));
    if (!isInteger(value)) throw this.get(name).wrong("an integer");
    return String(value);
  }

  flagOf(name: number): boolean {
    const token = this.tokenOf(name);
    if (token !== TRUE && token !== FALSE && token !== NULL) throw this.get(name).wrong("true or false");
    return token === TRUE;
  }

  wrong(shape: string): AlibiError {
    const found = this.at === 0 ? "and is missing" : `not ${brief(this.lexicon.values.decode(this.at))}`;
    return this.error(`${NAMES[this.name - 1] ?? "the value"} must be ${shape}, ${found}`);
  }

  error(message: string): AlibiError {
    return errorAt(this.lexicon.values.history, this.event, "bad-operation", message);
  }

  private find(name: number): number {
    const { lexicon, token } = this;
    if (token === NULL) return 0;
    if (!isMap(token)) throw this.wrong("a map");
    const { tape } = lexicon;
    for (let at = this.at + 1, end = at + payloadOf(token); at < end; at = after(tape, after(tape, at))) {
      if (lexicon.nameOf(tape[at]!) === name) return at + 1;
    }
    return 0;
  }
}
