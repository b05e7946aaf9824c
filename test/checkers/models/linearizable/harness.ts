import fc from "fast-check";
import * as checkers from "../../../../checkers/models/linearizable/check/checkers.ts";
import { CallReader, KeyHistory } from "../../../../checkers/models/linearizable/spec/key-history.ts";
import { historyOf } from "../../../../histories/objects.ts";
import { pairOperations } from "../../../../histories/operations.ts";
import { Values } from "../../../../histories/values.ts";

export const CHECKERS = {
  register: checkers.register,
  "cas-register": checkers.casRegister,
  "multi-register": checkers.multiRegister,
  kv: checkers.kv,
  mutex: checkers.mutex,
  "fifo-queue": checkers.fifoQueue,
  counter: checkers.counter,
};

export function inputOf(events, options = {}) {
  const history = historyOf(events);
  const values = new Values(history);
  return { history, values, operations: pairOperations(values), options, progress() {} };
}

/** The whole of a history that has one key. */
export function keyHistoryOf(model, events) {
  const { values, operations } = inputOf(events);
  const members = Array.from({ length: operations.count }, (_, operation) => operation);
  return new KeyHistory(new CallReader(model, values, operations, false), members, events.length - 1);
}

/** The same, with the built-in model of that name. */
export function keyOf(name, events) {
  const model = CHECKERS[name].specFor({});
  return { model, history: keyHistoryOf(model, events) };
}

export const SMALL_SHAPES = {
  operations: fc.integer({ min: 3, max: 12 }),
  clients: fc.integer({ min: 1, max: 5 }),
  values: fc.constantFrom(0, 2, 3),
  timeouts: fc.constantFrom(0, 0.15, 0.4),
  faults: fc.constantFrom(0, 0.2, 0.5),
};

/** Set PROPERTY_SCALE to run that many times as many cases. */
export function forSeeds(runs, shapes, property) {
  const numRuns = runs * Number(process.env.PROPERTY_SCALE ?? 1);
  fc.assert(fc.property(fc.noBias(fc.integer()), fc.noBias(fc.record(shapes)), property), { seed: 3, numRuns });
}

export function samples(numRuns, shapes) {
  return fc.sample(fc.noBias(fc.tuple(fc.integer(), fc.record(shapes))), { seed: 3, numRuns });
}

/** Events as `process f value` for an invocation and `process type value` for its completion; `f@key` has a key. */
export function story(text) {
  const open = new Map();
  return text.split(/\s*;\s*/).map((line) => {
    if (line === "gap") return { process: "recorder", type: "info", f: "gap" };
    const [, process, word, key, json] = /^(\d+) ([\w-]+)(?:@(\w+))? ?(.*)$/.exec(line);
    const value = json ? { value: JSON.parse(json) } : {};
    if (word === "mismatch") return { process: Number(process), type: "fail", ...open.get(process), error: word };
    if (["ok", "fail", "info"].includes(word))
      return { process: Number(process), type: word, ...open.get(process), ...value };
    open.set(process, { f: word, key });
    return { process: Number(process), type: "invoke", f: word, key, ...value };
  });
}
