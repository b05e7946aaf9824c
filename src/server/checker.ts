/**
 * Starts a process that reads the store and checks what it holds.
 *
 * A thread would not do. Node ends a thread that reaches its heap limit by small steps, but where one large allocation
 * takes it there, as when a `Map` doubles, it aborts the whole process. And no thread's limit binds typed arrays.
 */

import { Child } from "../../workers/child.ts";
import { AMPLE_HEAP_BYTES, LONG_CHECK } from "../../workers/tuning.ts";
import { childEnvironment } from "../environment.ts";
import type { CheckApi } from "./work/check-process.ts";

/**
 * After its first full collection, V8 lets a small heap grow by only about 16 MB before the next, and counts array
 * buffers as growth. Those of the batches would then cause one after another. Until the first, scavenges free them.
 */
const LATE_FIRST_COLLECTION = "--initial-old-space-size=64";

export function startChecker(folder: string, heapBytes: number): Child<CheckApi> {
  let outOfMemory = false;
  const child = new Child<CheckApi>("src/server/work/check-process", {
    args: [folder],
    execArgv: [
      `--max-old-space-size=${Math.ceil(heapBytes / 2 ** 20)}`,
      ...(heapBytes < AMPLE_HEAP_BYTES ? [] : [...LONG_CHECK.flags, LATE_FIRST_COLLECTION]),
    ],
    // It opens no connection, and reading certificates can take longer than all the rest of Node's start.
    env: { ...childEnvironment(), NODE_EXTRA_CA_CERTS: undefined },
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    epitaph(ending) {
      if (outOfMemory) return "it ran out of memory, which --check-heap limits";
      if (ending === "SIGKILL") return "its process was killed, as happens when memory runs out";
      return `its process crashed with ${ending}`;
    },
  });
  child.process.stderr?.on("data", (bytes: Buffer) => {
    outOfMemory ||= /out of memory|allocation failed/i.test(bytes.toString());
    if (process.env.ALIBI_DEBUG) process.stderr.write(bytes);
  });
  return child;
}
