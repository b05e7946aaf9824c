/** The operations of a history by key, as a linearizable model reads them. */

import { type Activity, noActivity } from "../../../engine/activity.ts";
import { eachKey, type Key, splitByKey } from "../../../engine/keys.ts";
import type { Source } from "../../../verify/claims.ts";
import { noteActivity } from "../spec/activity.ts";
import { CallReader, KeyHistory } from "../spec/key-history.ts";
import type { Call, Spec } from "../spec/spec.ts";

export class KeyedCalls<State = unknown, Op = unknown> {
  readonly source: Source;
  readonly model: Spec<State, Op>;
  readonly reader: CallReader<Op>;

  constructor(source: Source, model: Spec<State, Op>) {
    const { values, operations, options } = source.input;
    this.source = source;
    this.model = model;
    this.reader = new CallReader(model, values, operations, options.independent);
  }

  keys(): Iterable<Key> {
    const { input } = this.source;
    return eachKey(input.values, splitByKey(input, this.model.appliesToEveryKey));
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
