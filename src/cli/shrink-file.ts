/** Reads a history and shrinks it, for `alibi shrink`. */

import { validateOptions } from "../../checkers/check.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { Pool } from "../../workers/pool.ts";
import { readSaved } from "../../workers/read.ts";
import { shrinkOn } from "../../workers/shrink.ts";
import { modelAtPath } from "./own-model.ts";
import { ProgressLine } from "./progress.ts";

export interface ShrinkTask {
  readonly file: string;
  readonly format: string | undefined;
  readonly options: CheckOptions;
  readonly workers: number | undefined;
  readonly type: string | undefined;
}

export async function shrinkFile({ file, format, options, workers, type }: ShrinkTask): ReturnType<typeof shrinkOn> {
  const pool = new Pool(workers);
  const line = new ProgressLine(file);
  try {
    const local = await modelAtPath(options.model);
    await validateOptions(options, local?.entry);
    return await shrinkOn(pool, await readSaved(file, format, pool), { options, local, progress: line.show }, type);
  } finally {
    line.clear();
    await pool.close();
  }
}
