/** Producers that send 0, 1, 2 and so on, and consumers that are given a few keys and poll them. */

import type { Value } from "../../../../histories/history.ts";
import {
  type Call,
  type Dice,
  keyChooser,
  type Workload,
  type WorkloadSettings,
} from "../../../simulation/workload.ts";

export type LogStep = readonly [f: "send", key: number, value: number] | readonly [f: "poll"];

/** A poll with a `key` reads that partition whole. Its answer is marked as rewound and final. */
export type LogCall =
  | { readonly f: "send" | "poll" | "txn"; readonly key?: number; readonly value: readonly LogStep[] }
  | { readonly f: "assign"; readonly value: readonly number[] };

export const READ_WHOLE: { readonly [mark: string]: Value } = { "seek-to-beginning?": true, "final?": true };

const ASSIGN_SHARE = 0.02;
const ASSIGNED_KEYS = 3;

export function logWorkload(random: Dice, settings: WorkloadSettings): Workload<LogCall & Call> {
  const { keys, minLength, maxLength, reads, writesPerKey } = settings;
  const chooseSlot = keyChooser(random, settings);
  const slots = Array.from({ length: keys }, (_, key) => ({ key, sends: 0 }));
  let freshKey = keys;
  let value = 0;
  const step = (): LogStep => {
    if (random.chance(reads)) return ["poll"];
    const slot = chooseSlot();
    if (writesPerKey > 0 && slots[slot]!.sends === writesPerKey) slots[slot] = { key: freshKey++, sends: 0 };
    slots[slot]!.sends++;
    return ["send", slots[slot]!.key, value++];
  };
  return {
    next() {
      if (random.chance(ASSIGN_SHARE)) {
        return {
          f: "assign",
          value: [...new Set(Array.from({ length: ASSIGNED_KEYS }, () => slots[chooseSlot()]!.key))],
        };
      }
      const steps = Array.from({ length: random.between(minLength, maxLength) }, step);
      return { f: steps.length > 1 ? "txn" : steps[0]![0], value: steps };
    },
    *readBack() {
      for (let key = freshKey - 1; key >= 0; key--) yield { f: "poll", key, value: [["poll"]] };
    },
  };
}
