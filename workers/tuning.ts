/** V8's settings for a process that checks histories. The library leaves its users' processes as they are. */

import { getHeapStatistics, setFlagsFromString } from "node:v8";

const AMPLE_HEAP_BYTES = 2 ** 31;

/** This thread's limit, or 0 if that is so low that a large young generation could overrun the old in one scavenge. */
export function ampleHeapBytes(): number {
  const limit = getHeapStatistics().heap_size_limit;
  return limit >= AMPLE_HEAP_BYTES ? limit : 0;
}

/**
 * Call it once the thread has started and loaded its code. With any flag changed, Node can no longer use the compiled
 * form of its own modules, and a thread takes twice as long to start.
 */
export function tuneV8(): void {
  // Compiling is a third of a short check's work, and most of that goes to the same helpers, inlined again and again.
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=200");
  if (!ampleHeapBytes()) return;
  // V8 would let garbage grow to three times what is live, which in a streaming check is a quarter of all memory.
  setFlagsFromString("--heap-growing-percent=40");
  // In a young generation that grows slowly, what the first windows parse survives, and V8 then allocates its like in
  // the old one.
  setFlagsFromString("--semi-space-growth-factor=32");
}
