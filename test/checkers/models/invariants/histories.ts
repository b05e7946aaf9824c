import fc from "fast-check";
import type { Event, Value } from "../../../../src/index.ts";

/** An operation that is open from `start` to `end`. With the type "open", it never ends. `final` is a read so marked. */
export interface Op {
  readonly f: string;
  readonly value: Value;
  readonly type: "ok" | "fail" | "info" | "open";
  readonly start: number;
  readonly end: number;
  readonly key?: string;
}

const ASKS_WITH_VALUE = ["add", "broadcast", "enqueue", "transfer", "write"];

/** At equal times invocations go first, so one operation precedes another exactly if its `end` is below the `start`. */
export function eventsOf(ops: readonly Op[]): Event[] {
  const events = ops.flatMap(({ f, value, type, start, end, key }, process) => {
    const call = {
      process,
      type: "invoke",
      ...(f === "final" ? { f: "read", "final?": true } : { f }),
      key,
      value: ASKS_WITH_VALUE.includes(f) ? value : null,
      time: 2 * start,
    };
    return type === "open" ? [call] : [call, { ...call, type, value, time: 2 * end + 1 }];
  });
  return events.sort((a, b) => a.time - b.time) as Event[];
}

/** `add:1 read:[1] add:2?` are operations one after another. `!` marks a failure, `?` a timeout, and `k/` a key. */
export function sequence(text: string): Event[] {
  return text.split(" ").flatMap((word, process) => {
    if (word === "gap") return [{ process: "recorder", type: "info", f: "gap" }];
    const [, key, f, json = "null", mark] = /^(?:(\w)\/)?(\w+)(?::(.*?))?([!?])?$/.exec(word)!;
    const type = mark === "!" ? "fail" : mark === "?" ? "info" : "ok";
    return eventsOf([{ f: f!, key, value: JSON.parse(json), type, start: 0, end: 0 }]).map((event) => ({
      ...event,
      process,
    }));
  });
}

/** A few operations that overlap at random, with values from `valuesByF`. */
export function randomOps(valuesByF: Record<string, fc.Arbitrary<Value>>): fc.Arbitrary<Op[]> {
  const op = fc.tuple(
    fc.oneof(...Object.entries(valuesByF).map(([f, value]) => fc.record({ f: fc.constant(f), value }))),
    fc.constantFrom(...(["ok", "ok", "ok", "ok", "ok", "ok", "fail", "info", "open"] as const)),
    fc.nat(4),
    fc.nat(3),
  );
  return fc.array(op, { minLength: 1, maxLength: 8 }).map((ops) =>
    ops.map(([call, type, delay, length], i) => {
      // No two starts or ends coincide, so "the last" is never in doubt.
      const start = 10 * (i + delay) + i;
      return { ...call, type, start, end: start + 10 * length };
    }),
  );
}
