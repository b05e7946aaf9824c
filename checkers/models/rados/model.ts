/** The RADOS model as the registry knows it. */

import type { ModelEntry } from "../../engine/model.ts";

export const RADOS: ModelEntry = {
  name: "rados",
  aliases: ["omap"],
  summary: "Ceph objects: omap, xattrs, data, versions and snapshots, in atomic compound operations",
  options: ["maxSteps"],
  recognises: ({ f, value }) =>
    f === "snap-create" || f === "snap-remove" || (f === "op" && Array.isArray(value) && value.every(Array.isArray)),
  load: async () => (await import("./check/checker.ts")).radosChecker,
};
