/** The transactional models, as the registry sees them. */

import { plainName, type Value } from "../../../histories/history.ts";
import type { ModelEntry, SampledOperation } from "../../engine/model.ts";

export const TRANSACTION_MODELS: readonly ModelEntry[] = [
  {
    name: "list-append",
    summary: "transactions that append unique values to lists and read whole lists",
    options: ["anomalies", "allLevels", "maxSteps"],
    recognises: (operation) => isTransaction(operation, "append", (read) => read === null || Array.isArray(read)),
    load: async () => (await import("./check/checker.ts")).listAppend,
  },
  {
    name: "rw-register",
    summary: "transactions that write unique values to registers and read them",
    options: ["anomalies", "allLevels", "maxSteps", "versionOrder", "commitTimeField"],
    recognises: (operation) => isTransaction(operation, "w", () => true),
    load: async () => (await import("./check/checker.ts")).rwRegister,
  },
];

function isTransaction({ f, value }: SampledOperation, write: string, isRead: (read: Value) => boolean): boolean {
  if ((f !== "txn" && f !== "") || !Array.isArray(value)) return false;
  return value.every((step: Value) => {
    if (!Array.isArray(step) || typeof step[0] !== "string") return false;
    return plainName(step[0]) === write || (plainName(step[0]) === "r" && isRead(step[2] ?? null));
  });
}
