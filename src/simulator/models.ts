/** The models that can be simulated, which are also the workloads of chaos runs. */

import { findModel, MODELS, type Registered } from "../../checkers/registry.ts";
import type { Simulation } from "../../checkers/simulation/simulation.ts";
import { AlibiError } from "../../histories/errors.ts";
import { brief } from "../../histories/json.ts";

export type SimulatedName = NonNullable<Registered[number]["simulation"]>["name"];

export const SIMULATIONS = [...new Set(MODELS.flatMap(({ simulation }) => simulation ?? []))];
export const SIMULATED_NAMES = SIMULATIONS.map(({ name }) => name as SimulatedName);

export function simulationNamed(name: string): Simulation {
  const simulation = findModel(name)?.simulation;
  if (simulation) return simulation;
  throw new AlibiError("usage", `the simulator has no model ${brief(name)}; it has ${SIMULATED_NAMES.join(", ")}`);
}
