/** V8's settings for a process that checks histories. The library leaves its users' processes as they are. */

/** In a smaller heap, a young generation that grows fast can overrun the old in one scavenge, and V8 then aborts. */
export const AMPLE_HEAP_BYTES = 2 ** 31;

/** Half the default young generation. What a larger one saves in scavenges, it loses in misses of the cache. */
export const THREAD_LIMITS = { maxYoungGenerationSizeMb: 24 };
/** A stream's searches are all alive at once, and survive each scavenge, so a quarter as many cost a quarter as much. */
export const STREAMING_LIMITS = { maxYoungGenerationSizeMb: 96 };

/** Compiling is a third of a short check's work, and most of it goes to the same helpers, inlined again and again. */
const COMPILER_FLAGS = ["--max-inlined-bytecode-size-cumulative=200"];

const COLLECTOR_FLAGS = [
  // V8 would let garbage grow to three times what is live, which in a streaming check is a quarter of all memory.
  "--heap-growing-percent=40",
  // A window's typed arrays count against the old generation until a scavenge frees them. With less room than this,
  // every few windows start a full collection. Only a thread that starts later gets it.
  "--initial-old-space-size=32",
  // In a young generation that grows slowly, what the first windows parse survives, and V8 then allocates its like in
  // the old one.
  "--semi-space-growth-factor=32",
];

export function v8Flags(heapBytes: number): readonly string[] {
  return heapBytes >= AMPLE_HEAP_BYTES ? [...COMPILER_FLAGS, ...COLLECTOR_FLAGS] : COMPILER_FLAGS;
}
