/** A process for the scheduler. Its calls block as a check does, until the test makes a file. */

import { appendFileSync, existsSync } from "node:fs";
import { answerParent, dieWithParent } from "../../../workers/child.ts";

const calls = new Map<number, number>();

dieWithParent();
answerParent({
  /** `calls` is the job's state. */
  work({ id, gate }: { id: number; gate?: string }) {
    if (gate) appendFileSync(`${gate}.starts`, `${process.pid}\n`);
    while (gate && !existsSync(gate)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    calls.set(id, (calls.get(id) ?? 0) + 1);
    return { pid: process.pid, calls: calls.get(id) };
  },
  crash: () => process.kill(process.pid, "SIGKILL"),
  close: (id: number) => void calls.delete(id),
});
