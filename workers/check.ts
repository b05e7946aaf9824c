/** A whole check: bytes to History to Report, on the pool where that pays. */

import { checkHistory, validateOptions } from "../checkers/check.ts";
import type { CheckOptions } from "../checkers/options.ts";
import type { Report } from "../checkers/report.ts";
import { encodingOf } from "../histories/formats/formats.ts";
import { openSource } from "../histories/source.ts";
import type { Pool } from "./pool.ts";
import { readHistory } from "./read.ts";

/** Told the stage of a check and, where it is known, the share of that stage that is done. */
export type Progress = (stage: string, share?: number) => void;

export interface FileCheck {
  readonly path: string;
  readonly format: string | undefined;
  readonly options: CheckOptions;
  readonly progress?: Progress;
}

export async function checkFileOn(pool: Pool, { path, format, options, progress }: FileCheck): Promise<Report> {
  const encoding = encodingOf(path, format);
  await validateOptions(options);
  const source = openSource(path, encoding.gzip);
  const onProgress = (bytes: number): void =>
    progress?.(`reading, ${Math.round(bytes / 1e6)} MB`, source.size && bytes / source.size);
  return checkHistory(await readHistory(source, encoding.format, pool, { onProgress }), options, progress);
}
