/** The workloads' calls, as a database that keeps one value under each key sees them. */

import { isReading, type TransactionStep } from "../../../checkers/models/transactions/simulation/workload.ts";
import type { Call } from "../../../checkers/simulation/workload.ts";
import type { Value } from "../../../histories/history.ts";
import type { WorkloadModel, WorkloadPlan } from "../../contracts/scenario.ts";

export const KEYED_MODELS: readonly WorkloadModel[] = [
  "list-append",
  "rw-register",
  "cas-register",
  "bank",
  "set",
  "counter",
];

export type Request =
  | { readonly kind: "txn"; readonly steps: readonly TransactionStep[] }
  | { readonly kind: "read"; readonly key: string }
  | { readonly kind: "write" | "insert" | "increment"; readonly key: string; readonly value: number }
  | { readonly kind: "cas"; readonly key: string; readonly expected: number | null; readonly value: number }
  | { readonly kind: "balances"; readonly accounts: readonly string[] }
  | { readonly kind: "transfer"; readonly from: string; readonly to: string; readonly amount: number };

export function requestOf(workload: WorkloadPlan, { f, key, value }: Call): Request {
  switch (f) {
    case "txn":
      return { kind: "txn", steps: value as unknown as TransactionStep[] };
    case "read":
      return workload.model === "bank"
        ? { kind: "balances", accounts: accountsOf(workload) }
        : { kind: f, key: `${key}` };
    case "write":
      return { kind: f, key: `${key}`, value: value as number };
    case "add":
      return { kind: workload.model === "set" ? "insert" : "increment", key: `${key}`, value: value as number };
    case "cas": {
      const [expected, next] = value as [number | null, number];
      return { kind: f, key: `${key}`, expected, value: next };
    }
    case "transfer": {
      const { from, to, amount } = value as { from: number; to: number; amount: number };
      return { kind: f, from: `${from}`, to: `${to}`, amount };
    }
    default:
      throw new Error(`no workload has the operation ${f}`);
  }
}

/** The keys that must hold the opening balance before the workload starts. */
export function accountsOf({ model, keys }: WorkloadPlan): string[] {
  return model === "bank" ? Array.from({ length: keys }, (_, account) => `${account}`) : [];
}

export function onlyReads(request: Request): boolean {
  if (request.kind === "txn") return request.steps.every(isReading);
  return request.kind === "read" || request.kind === "balances";
}

/** What a key that was never written reads as. */
export function unwritten(model: WorkloadModel): Value {
  if (model === "set" || model === "list-append") return [];
  return model === "counter" ? 0 : null;
}
