/** V8's settings for a process that checks histories. The library leaves its users' processes as they are. */

import type { ResourceLimits } from "node:worker_threads";

/** In a smaller heap, a large young generation can overrun the old in one scavenge, and V8 then aborts. */
export const AMPLE_HEAP_BYTES = 2 ** 31;

/** Held whole, a file of this size takes about as much memory as a stream does. */
export const FITTING_BYTES = 256 << 20;
const TINY_BYTES = 2 << 20;

export interface Tuning {
  /** Once they are set, Node cannot use the cache of its own code, so a thread then takes twice as long to start. */
  readonly flags: readonly string[];
  readonly limits: ResourceLimits;
}

const FLAGS = [
  // Compiling is a third of a check's work, and most of that goes to the same helpers, inlined again and again.
  "--max-inlined-bytecode-size-cumulative=200",
  // If what the first windows parse happens to survive, V8 allocates its like in the old generation from then on.
  // A stream then takes nearly twice as long.
  "--no-allocation-site-pretenuring",
  // Peeling compiles each loop twice, and inlining `filter` and its like takes long too. Even a long check gains little.
  "--no-turbo-loop-peeling",
  "--no-turbo-inline-array-builtins",
  // Checking and compiling keep the cores busy, so a scavenge would only wait for its helpers.
  "--no-parallel-scavenge",
];

/** A later Node has a quicker compiler for code that is not yet hot, and lacks some flags. */
const onNode20 = (...flags: string[]): string[] => (process.versions.node.startsWith("20.") ? flags : []);

/** For a check of a second or two. */
export const SHORT_CHECK: Tuning = {
  // A long loop is compiled early however large its function, and waits for that. Running on meanwhile gets little done.
  flags: [...FLAGS, ...onNode20("--bytecode-size-allowance-per-tick=2000", "--no-concurrent-osr")],
  // Half the default. Where keys are searched one by one, a larger one is no faster.
  limits: { maxYoungGenerationSizeMb: 24 },
};

/** For a file of up to `TINY_BYTES`. Most of its check is over before the code that V8 compiles for it arrives. */
const TINY_CHECK: Tuning = {
  // Four times the default.
  flags: [...FLAGS, ...onNode20("--interrupt-budget=270000")],
  limits: SHORT_CHECK.limits,
};

export const LONG_CHECK: Tuning = {
  // V8 would let garbage grow to three times what is live, which in a stream is a quarter of all memory.
  flags: [...FLAGS, "--heap-growing-percent=40"],
  // Twice the default. The searches of all its keys survive each scavenge, so half as many cost half as much.
  limits: { maxYoungGenerationSizeMb: 96 },
};

export function tuningFor(bytes: number): Tuning {
  return bytes > FITTING_BYTES ? LONG_CHECK : bytes > TINY_BYTES ? SHORT_CHECK : TINY_CHECK;
}
