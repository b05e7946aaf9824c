/** A lock with `acquire` and `release`, free at first. As in Knossos, any process may release it. */

import { AlibiError } from "../../../../histories/errors.ts";
import { FAIL } from "../../../../histories/history.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import { unknownOperation } from "./recorded.ts";
import { ILLEGAL, type Spec } from "./spec.ts";

type Lock = "free" | "held";
type MutexOp = "acquire" | "release";

const LEAVES = { acquire: "held", release: "free" } as const;

export function mutex({ initial = "free" }: CommonOptions): Spec<Lock, MutexOp> {
  if (initial !== "free" && initial !== "held") throw new AlibiError("usage", "--initial must be free or held");
  return {
    initial,
    parse(recorded) {
      const { f, outcome } = recorded;
      if (f !== "acquire" && f !== "release") throw unknownOperation(recorded, "mutex", "acquire and release");
      return outcome === FAIL ? undefined : f;
    },
    observes: () => true,
    step: (state, op) => (state === LEAVES[op] ? ILLEGAL : LEAVES[op]),
    hash: (state) => (state === "held" ? 1 : 0),
    equal: (a, b) => a === b,
    stateAfter: (op) => LEAVES[op],
    identify: (op) => op,
    describe: (op) => op,
    show: (state) => state,
    whyIllegal: (state) => (state === "held" ? "a held lock cannot be acquired" : "a free lock cannot be released"),
  };
}
