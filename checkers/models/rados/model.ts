/** Ceph's objects, checked for linearizability. */

import { isList, isScalar, NULL } from "../../../histories/tokens.ts";
import { itemsAt } from "../../../histories/values.ts";
import { sharedOptions } from "../../engine/options.ts";
import { linearizable } from "../linearizable/models.ts";
import type { Model } from "../model.ts";
import { RADOS } from "./simulation/store.ts";
import { RADOS_LINEARIZABILITY } from "./witnesses.ts";

const VARIANTS = [
  ...["data", "header", "object", "snapshot", "version", "ending", "answer"],
  ...["omap", "xattr"].flatMap((part) => [`${part}-extra`, `${part}-lost`, `${part}-wrong`]),
];

const shared = linearizable(
  () =>
    import("./spec/spec.ts").then(
      ({ radosSpec }) =>
        () =>
          radosSpec,
    ),
  async () => (await import("./check/checker.ts")).radosChecker,
  VARIANTS,
);

export const rados: Model<"rados"> = {
  ...shared,
  name: "rados",
  aliases: ["omap"],
  summary: "Ceph objects: omap, xattrs, data, versions and snapshots, in atomic compound operations",
  options: sharedOptions("maxSteps"),
  recognises: ({ f, value }) =>
    f === "snap-create" || f === "snap-remove" || (f === "op" && Array.isArray(value) && value.every(Array.isArray)),
  witnesses: { ...shared.witnesses, linearizability: RADOS_LINEARIZABILITY },
  shrinker: async (input) => (await import("./shrink/shrinker.ts")).radosShrinker(input),
  unmasker: async (input) => (await import("./unmask.ts")).radosUnmasker(input),
  simulation: RADOS,

  /** Of a step on many omap keys, the count says more than the first few would. */
  showStep(name, [argument, result], tape, glimpse) {
    const keys = (count: number): string => `${count} key${count === 1 ? "" : "s"}`;
    const items = argument === undefined ? [] : itemsAt(tape, argument);
    const isBare = argument === undefined || (!isScalar(tape[argument]!) && items.length === 0);
    const count = name === "omap-rm" ? items.length : name === "omap-set" ? items.length / 2 : 0;
    const asked = isBare ? name : `${name} ${count > 1 ? keys(count) : glimpse(argument)}`;
    if (result === undefined || tape[result] === NULL) return asked;
    const isListing = name === "omap-get" || name === "omap-get-keys";
    const listing = isListing ? itemsAt(tape, result).find((item) => isList(tape[item]!)) : undefined;
    return `${asked} → ${listing === undefined ? glimpse(result) : keys(itemsAt(tape, listing).length)}`;
  },
};
