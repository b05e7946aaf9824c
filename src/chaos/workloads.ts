/** The simulator's generators as a long run needs them: with unique values, key rotation and reads of everything. */

import type { WorkloadModel, WorkloadPlan } from "../contracts/scenario.ts";
import { failureFields, type Outcome } from "../recorder/outcome.ts";
import type { Random } from "../simulator/random.ts";
import { casRegisterWorkload } from "../simulator/workloads/cas-register.ts";
import { bankWorkload, counterWorkload, setWorkload } from "../simulator/workloads/invariants.ts";
import { keyChooser } from "../simulator/workloads/keys.ts";
import { type ObjectPart, type RadosCall, radosWorkload } from "../simulator/workloads/rados.ts";
import { type TransactionCall, transactionWorkload } from "../simulator/workloads/transactions.ts";
import type { Call } from "../simulator/workloads/workload.ts";

export interface Traffic {
  next(): Call;
  /** A read of each key that has been used, the newest first. */
  readBack(): Iterable<Call>;
}

export type TrafficSettings = Pick<
  WorkloadPlan,
  "model" | "keys" | "distribution" | "reads" | "maxLength" | "writesPerKey"
> & {
  readonly parts?: readonly ObjectPart[];
};

/** Lists and sets are read whole, so theirs are low. Each object has to be scrubbed, so theirs is high. */
const WRITES_PER_KEY: Record<WorkloadModel, number> = {
  "list-append": 32,
  "rw-register": 32,
  "cas-register": 128,
  set: 64,
  counter: 1024,
  bank: 0,
  rados: 1024,
};
const READ = { f: "read", value: null };

/** With 0, keys stay. */
export function writesPerKeyOf({ model, writesPerKey }: TrafficSettings): number {
  return writesPerKey ?? WRITES_PER_KEY[model];
}

export function trafficOf(random: Random, given: TrafficSettings): Traffic {
  const { model, keys, reads } = given;
  const writesPerKey = writesPerKeyOf(given);
  const settings = { ...given, writesPerKey };
  switch (model) {
    case "list-append":
    case "rw-register": {
      let keyCount = keys;
      const write = model === "list-append" ? "append" : "w";
      const workload = transactionWorkload(random, write, { ...settings, minLength: 1 }, () => keyCount++);
      return {
        next: () => workload.next(0),
        *readBack() {
          for (let key = keyCount - 1; key >= 0; key--) yield { f: "txn", value: [["r", key, null]] };
        },
      };
    }
    case "bank": {
      const workload = bankWorkload(random, reads, keys);
      return { next: () => workload.next(0), readBack: () => [READ] };
    }
    case "set":
    case "counter": {
      const workload = (model === "set" ? setWorkload : counterWorkload)(random, reads);
      const chooseKey = keyChooser(random, settings);
      return rotating(() => ({ ...workload.next(0), key: chooseKey() }), READ, writesPerKey);
    }
    case "cas-register": {
      const workload = casRegisterWorkload(random, { ...settings, values: 0 });
      return rotating(() => workload.next(0), READ, writesPerKey);
    }
    case "rados": {
      const workload = radosWorkload(random, settings);
      const [readAll] = workload.finalCalls!();
      return rotating(() => workload.next(0), readAll!, writesPerKey);
    }
  }
}

export function isWrite(call: Call): boolean {
  if (call.f === "txn") return (call as TransactionCall).value.some(([f]) => f !== "r");
  if (call.f === "op") return (call as RadosCall).value.some((step) => step.length < 3);
  return call.f !== "read";
}

/** The names of its steps, or its own if it has none. */
export function kindsOf(call: Call): Set<string> {
  const hasSteps = call.f === "txn" || call.f === "op";
  return new Set(hasSteps ? (call as TransactionCall | RadosCall).value.map(([name]) => name) : [call.f]);
}

/** Whether a read has told what the key holds. That a RADOS object is missing comes as an error. */
export function isAnswer(call: Call, outcome: Outcome<unknown>): boolean {
  if (outcome.type !== "fail" || call.f !== "op") return outcome.type === "ok";
  return failureFields(outcome.error).error === "ENOENT";
}

/** Gives each key a generation, as in "3-0", which moves on after so many writes. With 0 it never does. */
function rotating(next: () => Call, read: Call, writesPerKey: number): Traffic {
  /** By the generator's own key. */
  const writes = new Map<string, number>();
  const generationOf = (count: number): number =>
    writesPerKey > 0 && count > 0 ? Math.floor((count - 1) / writesPerKey) : 0;
  return {
    next() {
      const call = next();
      const slot = String(call.key);
      const count = (writes.get(slot) ?? 0) + Number(isWrite(call));
      writes.set(slot, count);
      return { ...call, key: `${slot}-${generationOf(count)}` };
    },
    *readBack() {
      let left = [...writes].map(([slot, count]) => ({ slot, generation: generationOf(count) }));
      for (; left.length > 0; left = left.filter((key) => --key.generation >= 0)) {
        for (const { slot, generation } of left) yield { ...read, key: `${slot}-${generation}` };
      }
    },
  };
}
