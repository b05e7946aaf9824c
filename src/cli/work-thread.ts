/** The entry point of the thread that does a command's work. */

import { parentPort } from "node:worker_threads";
import { answerCalls } from "../../workers/calls.ts";
import { WORK } from "./work.ts";

/** The thread is ended once it has answered, so what a user's model printed must have left it by then. */
function flushed(): Promise<unknown> {
  return Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
}

const calls = Object.entries(WORK).map(([name, work]) => [name, (task: never) => work(task).finally(flushed)]);
answerCalls(parentPort!, Object.fromEntries(calls) as typeof WORK);
