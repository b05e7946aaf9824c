/**
 * Tells Jepsen's `[key, value]` pairs from values that are lists of two. The first operation that fits only one
 * reading decides, and only its first event counts, so a run and each prefix that has decided agree.
 */

import { OK, type Value } from "../histories/history.ts";
import { brief } from "../histories/json.ts";
import { errorAt, type Operations } from "../histories/operations.ts";
import { listToken, NULL } from "../histories/tokens.ts";
import type { Values } from "../histories/values.ts";
import { isPair } from "./linearizable/keys.ts";
import type { ModelEntry } from "./model.ts";
import type { CheckOptions } from "./options.ts";

export type Shape = "pairs" | "plain" | "either";

const TWO_SCALARS = listToken(2);

/** Follows the shape of a history that may still grow. */
export class ShapeFinder {
  shape: Shape;
  private readonly takes: ModelEntry["takes"];

  constructor({ takes }: ModelEntry, { independent }: CheckOptions) {
    this.takes = independent === undefined ? takes : undefined;
    this.shape = this.takes ? "either" : independent ? "pairs" : "plain";
  }

  /** Looks at the operations from `first` on. One that is plainly a pair among others that are not is an error. */
  advance(values: Values, { count, call }: Operations, first = 0): Shape {
    const { history } = values;
    const { tape, valueAt, keyAt } = history;
    for (let operation = first; this.takes && this.shape !== "pairs" && operation < count; operation++) {
      const event = call[operation]!;
      const at = valueAt[event]!;
      const isKeyed = tape[keyAt[event]!] !== NULL;
      if (this.shape === "either") this.shape = isKeyed ? "plain" : this.shapeOf(values, event);
      const mayBePair = this.shape === "plain" && tape[at] === TWO_SCALARS && tape[at + 2] === NULL;
      if (!mayBePair || this.shapeOf(values, event) !== "pairs") continue;
      const clash = isKeyed ? 'its event has a "key" too' : "an earlier operation has none";
      const message = `${brief(values.decode(at))} looks like a [key, value] pair, but ${clash}; pass --no-independent if it is no pair`;
      throw errorAt(history, event, "bad-operation", message);
    }
    return this.shape;
  }

  private shapeOf(values: Values, event: number): Shape {
    const { tape, valueAt, type, f } = values.history;
    if (!isPair(tape, valueAt[event]!)) return "plain";
    const name = values.name(f[event]!);
    const pair = values.decode(valueAt[event]!) as readonly Value[];
    const [isPlain, isPaired] = [pair, pair[1]!].map((value) => this.takes!(name, value, type[event] === OK));
    return isPlain === isPaired ? "either" : isPaired ? "pairs" : "plain";
  }
}

/** The options, with pairs that were recognised as if `--independent` had been given. */
export function withShape(options: CheckOptions, shape: Shape): CheckOptions {
  return shape === "pairs" ? { ...options, independent: true } : options;
}
