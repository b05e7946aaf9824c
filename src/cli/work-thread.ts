/** The entry point of the thread that does a command's work. */

import { setFlagsFromString } from "node:v8";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { answerCalls, Caller } from "../../workers/calls.ts";
import type { Volunteer } from "../../workers/pool.ts";
import { isSmallShard, type ShardTask, type Tasks } from "../../workers/tasks.ts";
import { WORK } from "./work.ts";

/** The main thread, if that helps. It outlives this one. */
const help: { port: MessagePort; fits: boolean; flags: readonly string[] } | undefined = workerData;
const volunteer: Volunteer<Tasks> | undefined = help && {
  // Running out of memory there would abort the process.
  takes({ name, argument }) {
    if (name === "checkShard") return help.fits && isSmallShard(argument as ShardTask);
    return name === "readChunk" || name === "countTotals";
  },
  caller: new Caller(help.port, new Promise(() => {})),
};

/** The thread is ended once it has answered, so what a user's model printed must have left it by then. */
function flushed(): Promise<unknown> {
  return Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
}

const calls = Object.entries(WORK).map(([name, work]) => [
  name,
  (task: never) => {
    // By now both threads have loaded what they need of Node, whose cached code holds only for the default flags.
    help?.flags.forEach(setFlagsFromString);
    return work(task, volunteer).finally(flushed);
  },
]);
answerCalls(parentPort!, Object.fromEntries(calls) as typeof WORK);
