/** A model's workload as a long run needs it: with unique values, and with keys that give way to fresh ones. */

import type { ObjectPart } from "../../../checkers/models/rados/simulation/workload.ts";
import type { Simulation } from "../../../checkers/simulation/simulation.ts";
import { type Call, keyChooser, type Workload } from "../../../checkers/simulation/workload.ts";
import type { WorkloadPlan } from "../../contracts/scenario.ts";
import { failureFields, type Outcome } from "../../recorder/outcome.ts";
import { simulationNamed } from "../../simulator/models.ts";
import type { Random } from "../../simulator/random.ts";

/** It reads the newest keys back first. */
export type Traffic = Workload;

export type TrafficSettings = Pick<
  WorkloadPlan,
  "model" | "keys" | "distribution" | "reads" | "maxLength" | "writesPerKey" | "scans" | "deletes"
> & {
  readonly parts?: readonly ObjectPart[];
};

/** With 0, keys stay. */
export function writesPerKeyOf({ model, writesPerKey }: TrafficSettings): number {
  return writesPerKey ?? simulationNamed(model).writesPerKey;
}

export function trafficOf(random: Random, given: TrafficSettings): Traffic {
  const simulation = simulationNamed(given.model);
  const settings = { ...given, writesPerKey: writesPerKeyOf(given), minLength: 1, values: 0 };
  const workload = simulation.workload(random, settings);
  if (simulation.keying === "own") return workload;
  const chooseKey = keyChooser(random, settings);
  const next = simulation.keying === "each" ? workload.next : () => ({ ...workload.next(), key: chooseKey() });
  const [read] = workload.readBack();
  return rotating(next, read!, (call) => stepsOf(simulation, call).writes, settings.writesPerKey);
}

/** The names of its steps, or its own if it has none, and whether it writes. */
export function stepsOf(simulation: Simulation, call: Call): { names: readonly string[]; writes: boolean } {
  return simulation.stepsOf?.(call) ?? { names: [call.f], writes: call.f !== "read" };
}

/** Whether a read has told what the key holds. That an object is missing may come as an error. */
export function isAnswer({ absence }: Simulation, outcome: Outcome<unknown>): boolean {
  if (outcome.type !== "fail" || absence === undefined) return outcome.type === "ok";
  return failureFields(outcome.error).error === absence;
}

/** Gives each key a generation, as in "3-0", which moves on after so many writes. With 0 it never does. */
function rotating(next: () => Call, read: Call, writes: (call: Call) => boolean, writesPerKey: number): Traffic {
  /** By the generator's own key. */
  const counts = new Map<string, number>();
  const generationOf = (count: number): number =>
    writesPerKey > 0 && count > 0 ? Math.floor((count - 1) / writesPerKey) : 0;
  return {
    next() {
      const call = next();
      const slot = String(call.key);
      const count = (counts.get(slot) ?? 0) + Number(writes(call));
      counts.set(slot, count);
      return { ...call, key: `${slot}-${generationOf(count)}` };
    },
    *readBack() {
      let left = [...counts].map(([slot, count]) => ({ slot, generation: generationOf(count) }));
      for (; left.length > 0; left = left.filter((key) => --key.generation >= 0)) {
        for (const { slot, generation } of left) yield { ...read, key: `${slot}-${generation}` };
      }
    },
  };
}
