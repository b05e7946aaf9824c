/** The entry point of the threads that read what clients send. */

import { validateOptions } from "../../../checkers/check.ts";
import { modelNamed } from "../../../checkers/registry.ts";
import { answerTasks } from "../../../workers/pool.ts";
import { digestOf, takeIn } from "./intake.ts";
import { parseOptions } from "./options.ts";

const api = { vetOptions, digestOf, takeIn };

export type IntakeApi = typeof api;

export default answerTasks(api);

/** Refuses options that make no sense, and returns whether they ask only for what needs no real time. */
async function vetOptions(text: string): Promise<{ keepsSessions: boolean }> {
  const options = parseOptions(text);
  await validateOptions(options);
  return { keepsSessions: !modelNamed(options.model!).levels.needsRealTime(options) };
}
