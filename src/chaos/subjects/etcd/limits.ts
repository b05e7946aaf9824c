/** What etcd cannot serve. A run would meet it as operations that are never answered, or a cluster that never recovers. */

import type { Plan, WorkloadPlan } from "../../../contracts/scenario.ts";
import { writesPerKeyOf } from "../../common/workloads.ts";

type Options = { readonly [name: string]: unknown };

/** etcd's defaults. */
const LIMITS = { "max-txn-ops": 128, "max-request-bytes": 1.5 * 2 ** 20 };

export const TOO_MANY_OPERATIONS = "etcdserver: too many operations in txn request";

/** How many keys one of its transactions reads. A bank's read takes every account. */
export function widthOf({ model, keys, maxLength }: WorkloadPlan): number {
  if (model === "bank") return keys;
  return model === "list-append" || model === "rw-register" ? Math.min(keys, maxLength) : 1;
}

export function tooWide(workload: WorkloadPlan): string {
  const field = workload.model === "bank" ? "keys" : "maxLength";
  const width = `this ${workload.model} workload reads ${widthOf(workload)} keys in one transaction`;
  return `${width}, which is over etcd's max-txn-ops; lower workload.${field}, or raise that option`;
}

/** A cluster that the run joins is asked for its `max-txn-ops` instead. */
export function obstacleTo(plan: Plan, options: Options): string | undefined {
  if (plan.subject.attach && plan.workload.model === "etcd") {
    return "the etcd workload counts every revision, so it needs a new cluster with no other writer; drop attach";
  }
  const limit = (name: keyof typeof LIMITS): number => Number(options[name] ?? LIMITS[name]);
  if (!plan.subject.attach && widthOf(plan.workload) > limit("max-txn-ops")) return tooWide(plan.workload);
  const bytes = requestBytes(plan);
  if (bytes <= limit("max-request-bytes")) return undefined;
  const size = `at its rate, this ${plan.workload.model} workload comes to write ${bytes} bytes in one request`;
  return `${size}, which is over etcd's max-request-bytes; lower workload.writesPerKey, or raise that option`;
}

/** A list or a set is written whole, as JSON. This is the size that the busiest keys reach at the least. */
function requestBytes({ workload, duration }: Plan): number {
  const { model, keys, rate, reads, maxLength } = workload;
  if (model !== "list-append" && model !== "set") return 0;
  const steps = model === "set" ? 1 : (1 + maxLength) / 2;
  const writes = Math.floor((rate * (duration / 1000) * steps * (1 - reads)) / keys);
  const length = Math.min(writes, writesPerKeyOf(workload) || writes);
  // Most elements have all but one of the digits of the last, and each has a comma.
  return widthOf(workload) * length * String(length).length;
}
