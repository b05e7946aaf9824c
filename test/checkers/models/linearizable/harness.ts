import fc from "fast-check";
import { counterChecker } from "../../../../checkers/models/linearizable/spec/counter.ts";
import { CallReader, KeyHistory } from "../../../../checkers/models/linearizable/spec/key-history.ts";
import { kvChecker } from "../../../../checkers/models/linearizable/spec/kv.ts";
import { multiRegisterChecker } from "../../../../checkers/models/linearizable/spec/multi-register.ts";
import { mutexChecker } from "../../../../checkers/models/linearizable/spec/mutex.ts";
import { queueChecker } from "../../../../checkers/models/linearizable/spec/queue.ts";
import { casRegisterChecker, registerChecker } from "../../../../checkers/models/linearizable/spec/register.ts";
import { historyOf } from "../../../../histories/objects.ts";
import { pairOperations } from "../../../../histories/operations.ts";
import { Values } from "../../../../histories/values.ts";

export const CHECKERS = {
  register: registerChecker,
  "cas-register": casRegisterChecker,
  "multi-register": multiRegisterChecker,
  kv: kvChecker,
  mutex: mutexChecker,
  "fifo-queue": queueChecker,
  counter: counterChecker,
};

export function inputOf(events, options = {}) {
  const history = historyOf(events);
  const values = new Values(history);
  return { history, values, operations: pairOperations(values), options, progress() {} };
}

/** The model and the whole of a history that has one key. */
export function keyOf(name, events) {
  const input = inputOf(events);
  const model = CHECKERS[name].modelFor(input);
  const members = Array.from({ length: input.operations.count }, (_, operation) => operation);
  const reader = new CallReader(model, input.values, input.operations, false);
  return { model, history: new KeyHistory(reader, members, events.length - 1) };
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
    if (["ok", "fail", "info"].includes(word))
      return { process: Number(process), type: word, ...open.get(process), ...value };
    open.set(process, { f: word, key });
    return { process: Number(process), type: "invoke", f: word, key, ...value };
  });
}
