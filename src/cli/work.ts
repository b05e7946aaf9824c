/** The part of each command that holds a history in memory. It takes and gives plain data, and prints no result. */

import { checkFile } from "./check-file.ts";
import type { ShrinkTask } from "./shrink-file.ts";
import type { VerifyTask } from "./verify-file.ts";

export const WORK = {
  check: checkFile,
  shrink: async (task: ShrinkTask) => (await import("./shrink-file.ts")).shrinkFile(task),
  verify: async (task: VerifyTask) => (await import("./verify-file.ts")).verifyFile(task),
};

export type Work = typeof WORK;
