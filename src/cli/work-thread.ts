/** The entry point of the thread that does a command's work. */

import { parentPort } from "node:worker_threads";
import { answerCalls } from "../../workers/calls.ts";
import { WORK } from "./work.ts";

answerCalls(parentPort!, WORK);
