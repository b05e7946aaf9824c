/** A string under each key, empty at first, with `get`, `put` and `append`. */

import { AlibiError } from "../../../../histories/errors.ts";
import { FAIL, OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import { hashText } from "./cells.ts";
import { badArgument, badResult, requireSameValue, unknownOperation } from "./recorded.ts";
import { ILLEGAL, type Recorded, type Spec, type View } from "./spec.ts";

/** With its hash, so that an append costs only its own length. */
export interface Text {
  readonly text: string;
  readonly hash: number;
}

export interface KvOp extends Text {
  readonly f: "get" | "put" | "append";
}

const SHOWN_CHARACTERS = 200;
const QUOTED_CHARACTERS = 40;

export function kv({ initial = "" }: CommonOptions): Spec<Text, KvOp> {
  if (typeof initial !== "string") throw new AlibiError("usage", `--initial must be a string, such as '"0"'`);
  return {
    initial: { text: initial, hash: hashText(initial) },
    parse,
    observes: ({ f }) => f === "get",
    step(state, op) {
      if (op.f === "get") return state.hash === op.hash && state.text === op.text ? state : ILLEGAL;
      return op.f === "put" ? op : { text: state.text + op.text, hash: hashText(op.text, state.hash) };
    },
    hash: (state) => state.hash,
    equal: (a, b) => a.text === b.text,
    isReadOnly: ({ f }) => f === "get",
    overwrites: ({ f }) => f === "put",
    stateAfter: (op) => (op.f === "append" ? undefined : op),
    identify: ({ f, text }) => (f === "get" ? undefined : `${f} ${text}`),
    describe: ({ f, text }) => `${f} ${f === "get" ? "→ " : ""}${brief(text)}`,
    show: ({ text }) => (text.length > SHOWN_CHARACTERS ? `…${text.slice(-SHOWN_CHARACTERS)}`.toWellFormed() : text),
    whyIllegal: (state, op) => difference(state.text, op.text),
    views: ({ f, text }) => (f === "get" ? [prefixView(initial, text)] : []),
  };
}

function parse(recorded: Recorded): KvOp | undefined {
  const { f, values, outcome } = recorded;
  if (f === "get") {
    if (outcome !== OK) return undefined;
    const text = values.decode(recorded.resultAt) ?? "";
    if (typeof text !== "string") throw badResult(recorded, "a string");
    return { f, text, hash: hashText(text) };
  }
  if (f !== "put" && f !== "append") throw unknownOperation(recorded, "kv", "get, put and append");
  const text = values.decode(recorded.argumentAt);
  if (typeof text !== "string") throw badArgument(recorded, "a string");
  requireSameValue(recorded);
  return outcome === FAIL ? undefined : { f, text, hash: hashText(text) };
}

/** The string is not the beginning of the one in view. */
const ASTRAY = -1;

/** Keeps only how much of one string has been built, so that all the wrong orders of appends are one state. */
function prefixView(initial: string, goal: string): View<KvOp, number, { f: KvOp["f"]; text: string; length: number }> {
  const lengthOf = (text: string): number => (goal.startsWith(text) ? text.length : ASTRAY);
  return {
    name: `how much of ${brief(goal)} has been built`,
    machine: {
      initial: lengthOf(initial),
      step(built, { f, text, length }) {
        if (f === "get") return built === length ? built : ILLEGAL;
        if (f === "put") return length;
        return built !== ASTRAY && length !== ASTRAY && goal.startsWith(text, built) ? built + length : ASTRAY;
      },
      hash: (built) => built,
      equal: (a, b) => a === b,
      isReadOnly: ({ f }) => f === "get",
      overwrites: ({ f }) => f === "put",
      stateAfter: ({ f, length }) => (f === "append" ? undefined : length),
      identify: ({ f, text, length }) => (f === "append" ? text : f === "put" ? length : undefined),
    },
    project({ f, text }) {
      if (f !== "append") return { f, text, length: lengthOf(text) };
      return goal.includes(text) ? { f, text, length: text.length } : { f: "put", text, length: ASTRAY };
    },
  };
}

function difference(held: string, returned: string): string {
  let same = 0;
  while (same < held.length && held[same] === returned[same]) same++;
  const rest = (text: string): string =>
    same === text.length ? "ends" : `has ${brief(text.slice(same, same + QUOTED_CHARACTERS).toWellFormed())}`;
  return `${same === 0 ? "at the start" : `after ${same} characters`} it ${rest(held)}, where the get ${rest(returned)}`;
}

/** Tells whether a text is one of `heads` followed by some of `tails`, and the pieces if it is so in one way only. */
export function splitter(heads: ReadonlySet<string>, tails: ReadonlySet<string>) {
  const [headLengths, lengths] = [heads, tails].map((texts) => [...new Set([...texts].map(({ length }) => length))]);
  return (text: string): { readonly splits: boolean; readonly sole?: string[] } => {
    /** By length of prefix: in how many ways it splits, up to 2, and where its last piece starts, or -1 for a head. */
    const ways = new Uint8Array(text.length + 1);
    const lastPiece = new Int32Array(text.length + 1).fill(-1);
    for (const length of headLengths!) if (length <= text.length && heads.has(text.slice(0, length))) ways[length] = 1;
    for (let at = 0; at < text.length; at++) {
      for (const length of ways[at] ? lengths! : []) {
        if (at + length > text.length || !tails.has(text.slice(at, at + length))) continue;
        ways[at + length] = Math.min(2, ways[at + length]! + ways[at]!);
        lastPiece[at + length] = at;
      }
    }
    if (ways[text.length] !== 1) return { splits: ways[text.length] === 2 };
    const pieces: string[] = [];
    for (let end = text.length; end >= 0; end = lastPiece[end]!)
      pieces.push(text.slice(Math.max(0, lastPiece[end]!), end));
    return { splits: true, sole: pieces.reverse() };
  };
}
