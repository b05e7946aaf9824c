/** The entry point of a pool thread. */

import { TASKS, type TaskKind } from "./tasks.ts";

export default function run({ kind, task }: { kind: TaskKind; task: never }): Promise<unknown> {
  return TASKS[kind](task);
}
