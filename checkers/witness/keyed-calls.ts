/** The operations of a history by key, as a linearizable model reads them. */

import type { Value } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import { type Activity, noActivity } from "../activity.ts";
import { noteActivity } from "../linearizable/activity.ts";
import { CallReader, KeyHistory } from "../linearizable/key-history.ts";
import { keyValue, membersOf, splitByKey } from "../linearizable/keys.ts";
import type { Call, Model } from "../linearizable/model.ts";
import { demand, type Source, spell } from "./claims.ts";

export interface Key {
  /** Undefined for the operations that have none. */
  readonly key: Value | undefined;
  /** Its operations, ascending. */
  readonly members: Int32Array;
}

export function* keysOf({ input }: Source, appliesToEveryKey: (f: string) => boolean = () => false): Generator<Key> {
  const { values, operations, options } = input;
  const keys = splitByKey(values, operations, { independent: options.independent ?? false, appliesToEveryKey });
  for (const [index, at] of keys.keyAt.entries()) yield { key: keyValue(values, at), members: membersOf(keys, index) };
}

export function membersOfKey(source: Source, keys: Iterable<Key>, claimed: unknown): Int32Array {
  const name = spell(claimed);
  const alike: Int32Array[] = [];
  for (const each of keys) if (spell(each.key) === name) alike.push(each.members);
  const members = source.readings.oneOf(alike);
  demand(members, claimed === undefined ? "it names no key" : `the history has no key ${brief(claimed)}`);
  return members;
}

export class KeyedCalls<State = unknown, Op = unknown> {
  readonly source: Source;
  readonly model: Model<State, Op>;
  readonly reader: CallReader<Op>;

  constructor(source: Source, model: Model<State, Op>) {
    const { values, operations, options } = source.input;
    this.source = source;
    this.model = model;
    this.reader = new CallReader(model, values, operations, options.independent ?? false);
  }

  keys(): Iterable<Key> {
    return keysOf(this.source, (f) => this.model.appliesToEveryKey?.(f) ?? false);
  }

  activity(): Activity {
    const activity = noActivity();
    const { length } = this.source.input.history;
    for (const { members } of this.keys())
      noteActivity(this.model, new KeyHistory(this.reader, members, length), activity);
    return activity;
  }

  /** Those that change or observe anything, as the prefix that ends with the event `limit` knows them. */
  calls(members: Int32Array, limit = this.source.input.history.length): Call<Op>[] {
    const { call } = this.source.input.operations;
    return [...members].flatMap((member) => (call[member]! <= limit && this.reader.read(member, limit)) || []);
  }
}
