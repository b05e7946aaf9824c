/** etcd's key-value store, with its revisions, leases, compaction and watches. */

import { ETCD_OPERATIONS } from "../../../histories/etcd-report.ts";
import { isRecord } from "../../../histories/json.ts";
import { sharedOptions } from "../../engine/options.ts";
import { linearizable } from "../linearizable/models.ts";
import type { Model } from "../model.ts";
import { ETCD } from "./simulation/store.ts";
import { CAUSES } from "./spec/fault.ts";

export const etcd: Model<"etcd"> = {
  ...linearizable(
    async () => {
      const { etcdSpec } = await import("./spec/spec.ts");
      return () => etcdSpec;
    },
    async () => (await import("./check/checker.ts")).etcdChecker,
    CAUSES,
  ),
  name: "etcd",
  summary: "etcd: revisions, ranges, transactions, leases, compaction and watches",
  options: sharedOptions("maxSteps"),
  // The value is the answer where there is one, and otherwise the request.
  recognises: ({ f, value }) => ETCD_OPERATIONS.includes(f) && isRecord(value),
  shrinker: async (input) => (await import("./shrink/shrinker.ts")).etcdShrinker(input),
  simulation: ETCD,
};
