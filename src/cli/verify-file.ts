/** Reads a history and re-checks a report against it, for `alibi verify`. */

import { type Verification, verifyReport } from "../../checkers/witness/verify.ts";
import { Pool } from "../../workers/pool.ts";
import { readSaved } from "../../workers/read.ts";
import { modelAtPath } from "./own-model.ts";

export interface VerifyFlags {
  readonly model?: string;
  readonly format?: string;
  readonly maxSteps?: number;
  readonly json?: boolean;
}

export interface VerifyTask extends VerifyFlags {
  readonly file: string;
  readonly report: unknown;
}

export async function verifyFile({ file, report, model, format, maxSteps }: VerifyTask): Promise<Verification> {
  const pool = new Pool();
  const history = await readSaved(file, format, pool).finally(() => pool.close());
  return verifyReport(history, report, { own: (await modelAtPath(model))?.entry, maxSteps });
}
