/** Validates a run's options before it starts. */

import { validateOptions } from "../../../checkers/check.ts";
import { modelNamed } from "../../../checkers/registry.ts";
import { parseOptions } from "./options.ts";

/** Refuses options that make no sense, and returns whether they ask only for what needs no real time. */
export async function vetOptions(text: string): Promise<{ keepsSessions: boolean }> {
  const options = parseOptions(text);
  await validateOptions(options);
  return { keepsSessions: !modelNamed(options.model!).levels.needsRealTime(options) };
}
