/** `alibi-checker/chaos`. docs/subjects.md describes it. */

import { WORKLOAD, type WorkloadModel } from "../contracts/scenario.ts";
import { vet } from "../settings-file.ts";
import { Random } from "../simulator/random.ts";
import { type Traffic, type TrafficSettings, trafficOf } from "./common/workloads.ts";

export type { ObjectPart } from "../../checkers/models/rados/simulation/workload.ts";
export type { Call } from "../../checkers/simulation/workload.ts";
export type { Ending, FaultTally, Tripwire } from "../contracts/account.ts";
export type { RunFinding } from "../contracts/findings.ts";
export type { Scenario, WorkloadModel, WorkloadPlan } from "../contracts/scenario.ts";
export { beforeEffect, DefiniteFailure, Mismatch } from "../recorder/outcome.ts";
export type { Traffic } from "./common/workloads.ts";
export { loadScenario, scenarioOf } from "./plan/scenarios.ts";
export { type ReproduceOptions, type Reproduction, reproduce } from "./reproduce/reproduce.ts";
export type { RunOptions, RunResult } from "./run/result.ts";
export { runScenario } from "./run/run.ts";
export type * from "./subject/subject.ts";

export interface WorkloadOptions extends Partial<TrafficSettings> {
  readonly model: WorkloadModel;
  /** The default is 1. */
  readonly seed?: number;
}

/** The generator of a scenario's workload, for your own clients. Values are unique within one generator. */
export function workload({ seed = 1, parts, ...fields }: WorkloadOptions): Traffic {
  return trafficOf(new Random(seed), { ...vet(WORKLOAD, fields, "the workload"), parts });
}
