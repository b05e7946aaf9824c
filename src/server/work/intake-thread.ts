/** The entry point of the threads that read what clients send. */

import { validateOptions } from "../../../checkers/check.ts";
import { modelNamed } from "../../../checkers/registry.ts";
import { moving, type Reply, replyTo } from "../../../workers/calls.ts";
import { answerTasks } from "../../../workers/pool.ts";
import { digestOf, type Intake, type IntakeTask, takeIn } from "./intake.ts";
import { parseOptions } from "./options.ts";

const api = { vetOptions, digestOf, takeInEach };

export type IntakeApi = typeof api;

export default answerTasks(api);

/** Each batch has an answer of its own, so one that is refused costs the others nothing. */
async function takeInEach(tasks: readonly IntakeTask[]): Promise<Reply[]> {
  const replies: Reply[] = [];
  for (const argument of tasks) replies.push(await replyTo({ takeIn }, { name: "takeIn", argument }));
  return moving(replies, ...replies.flatMap(({ result }) => (result ? [(result as Intake).lines] : [])));
}

/** Refuses options that make no sense, and returns whether they ask only for what needs no real time. */
async function vetOptions(text: string): Promise<{ keepsSessions: boolean }> {
  const options = parseOptions(text);
  await validateOptions(options);
  return { keepsSessions: !modelNamed(options.model!).levels.needsRealTime(options) };
}
