/** V8's settings for a process that checks histories. The library leaves its users' processes as they are. */

import type { ResourceLimits } from "node:worker_threads";

/** In a smaller heap, a young generation that grows fast can overrun the old in one scavenge, and V8 then aborts. */
export const AMPLE_HEAP_BYTES = 2 ** 31;

export interface Tuning {
  readonly flags: readonly string[];
  /** For a thread that starts after the flags are set. */
  readonly limits: ResourceLimits;
}

const COLLECTOR_FLAGS = [
  // V8 would let garbage grow to three times what is live, which in a streaming check is a quarter of all memory.
  "--heap-growing-percent=40",
  // In a young generation that grows slowly, what the first windows parse survives, and V8 then allocates its like in
  // the old one.
  "--semi-space-growth-factor=32",
];

/** For a check of a second or two. */
export const SHORT_CHECK: Tuning = {
  flags: [
    ...COLLECTOR_FLAGS,
    // Compiling is a third of its work, and most of that goes to the same helpers, inlined again and again.
    "--max-inlined-bytecode-size-cumulative=200",
    // A window's typed arrays count against the old generation until a scavenge frees them. With less room than this,
    // every few windows start a full collection.
    "--initial-old-space-size=32",
  ],
  // Half the default. Where keys are searched one by one, a larger one is no faster.
  limits: { maxYoungGenerationSizeMb: 24 },
};

/** For a long stream, which has memory to spare and time to gain from inlining. */
export const LONG_CHECK: Tuning = {
  flags: [...COLLECTOR_FLAGS, "--initial-old-space-size=64"],
  // Twice the default. The searches of all its keys survive each scavenge, so half as many cost half as much.
  limits: { maxYoungGenerationSizeMb: 96 },
};
