/** etcd's key-value store, with its revisions, leases, compaction and watches. */

import { ETCD_OPERATIONS } from "../../../histories/etcd-report.ts";
import { isRecord } from "../../../histories/json.ts";
import { sharedOptions } from "../../engine/options.ts";
import { NONLINEARIZABLE } from "../linearizable/spec/witness.ts";
import { LINEARIZABILITY } from "../linearizable/witnesses.ts";
import { type Model, ONE_LEVEL } from "../model.ts";
import { ETCD } from "./simulation/store.ts";
import { CAUSES } from "./spec/fault.ts";

export const etcd: Model<"etcd"> = {
  name: "etcd",
  summary: "etcd: revisions, ranges, transactions, leases, compaction and watches",
  options: sharedOptions("maxSteps"),
  // The value is the answer where there is one, and otherwise the request.
  recognises: ({ f, value }) => ETCD_OPERATIONS.includes(f) && isRecord(value),
  levels: ONE_LEVEL,
  anomalyTypes: [NONLINEARIZABLE, ...CAUSES.map((cause) => `${NONLINEARIZABLE}:${cause}`)],
  witnesses: { linearizability: LINEARIZABILITY },
  checker: async () => (await import("./check/checker.ts")).etcdChecker,
  watcher: async () => (await import("./check/checker.ts")).watchEtcd,
  async verifier({ input, isLive, maxSteps }) {
    const { withoutKeys } = await import("../../engine/keys.ts");
    const { Source } = await import("../../verify/claims.ts");
    const { linearizabilityVerifier } = await import("../linearizable/verify/verifier.ts");
    const { etcdShortcuts } = await import("./verify/shortcuts.ts");
    const { orderUpTo } = await import("./check/checker.ts");
    const { etcdSpec } = await import("./spec/spec.ts");
    return linearizabilityVerifier(
      new Source(withoutKeys(input), isLive, maxSteps),
      etcdSpec,
      etcdShortcuts((limit) => orderUpTo(input, limit)),
    );
  },
  shrinker: async (input) => (await import("./shrink/shrinker.ts")).etcdShrinker(input),
  unmasker: async () => (await import("./unmask.ts")).etcdUnmasker,
  simulation: ETCD,
};
