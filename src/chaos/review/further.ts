/** A run may pass in spite of its anomalies, by a ruling or in a gate. This judges what they hide. */

import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Report } from "../../../checkers/engine/report.ts";
import { withoutRunDemands } from "../../../checkers/shrink.ts";
import { type Unmasked, unmask } from "../../../checkers/unmask.ts";
import { messageOf } from "../../../histories/errors.ts";
import { openSource } from "../../../histories/io/source.ts";
import { Pool } from "../../../workers/pool.ts";
import { readHistory } from "../../../workers/read.ts";
import type { Ending } from "../../contracts/account.ts";
import { HISTORY_FILE } from "../record/evidence.ts";
import type { Aftermath } from "./review.ts";

export const NOT_JUDGED = "the history was not judged past its anomalies";

/** A run that stopped early cannot pass, whatever else it holds. */
export function mustLookFurther({ verdict }: Report, ending: Ending): boolean {
  return verdict === "invalid" && ending === "time-limit";
}

/** It never rejects. */
export async function lookFurther(report: Report, { context, folder, signal }: Aftermath): Promise<Unmasked> {
  try {
    const history = await readHistory(openSource(join(folder.draft, HISTORY_FILE), false), "jsonl", new Pool(0));
    return await unmask(history, withoutRunDemands(context.prepared.check), report, {
      breathe: () => setImmediate(undefined, { signal }),
    });
  } catch (error) {
    return { hidden: [], doubt: `${NOT_JUDGED}: ${messageOf(error)}` };
  }
}
