/** The process of one job. It loads only the code that its job needs. */

import { inspect } from "node:util";
import { answerParent, dieWithParent, tellParent } from "../../../workers/child.ts";
import type { ReproduceOptions } from "../../chaos/reproduce/reproduce.ts";
import { conceal } from "../../chaos/secrets/conceal.ts";
import type { AgentCall, Supervisor } from "./command.ts";
import type { GateOptions } from "./gate.ts";
import type { Checking, Looking } from "./histories.ts";
import type { TestGateOptions } from "./test-gate.ts";
import type { TrialOrder } from "./trial.ts";

/** With the parent gone, its service may be gone too, and a run would wait long for it. */
const ORPHAN_MILLIS = 10_000;

const stopping = new AbortController();
const { signal } = stopping;
const log = (line: string): void => tellParent({ line });
const supervisor: Supervisor = { signal, started: (started) => tellParent({ started }) };
let work: Promise<unknown> = Promise.resolve();

function job<Input, Result>(run: (input: Input) => Promise<Result>): (input: Input) => Promise<Result> {
  return (input) => {
    const result = run(input);
    work = result.catch(() => {});
    return result;
  };
}

function histories(): Promise<typeof import("./histories.ts")> {
  dieWithParent();
  return import("./histories.ts");
}

const api = {
  check: async (input: Checking) => (await histories()).check(input),
  shrink: async (input: Checking & { type?: string }) => (await histories()).shrink(input),
  operations: async (input: Looking) => (await histories()).operations(input),
  trial: job(async (order: TrialOrder) => (await import("./trial.ts")).runTrial(order, supervisor, log)),
  gate: job(async (options: GateOptions) => (await import("./gate.ts")).runGate({ ...options, signal, log })),
  testGate: job(async (options: TestGateOptions) =>
    (await import("./test-gate.ts")).runTestGate(options, supervisor, log),
  ),
  reproduce: job(async ({ folder, ...options }: ReproduceOptions & { folder: string }) =>
    (await import("../../chaos/reproduce/reproduce.ts")).reproduce(folder, { ...options, signal, log }),
  ),
  agent: job(async (call: AgentCall) => (await import("./command.ts")).runAgent(call, supervisor)),
  stop: (_: undefined) => stopping.abort(),
};

export type JobApi = typeof api;

// Whoever read it may be gone.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => stopping.abort());
process.on("uncaughtException", (error) => {
  console.error(conceal(inspect(error)));
  process.exit(1);
});
process.on("disconnect", () => {
  stopping.abort();
  // At an exit, a run kills whatever is left of its cluster.
  setTimeout(() => process.exit(), ORPHAN_MILLIS);
  void work.then(() => process.exit());
});
answerParent(api);
