/** The entry point of the threads that read what clients send. */

import { answerTasks } from "../../../workers/pool.ts";
import { digestOf, takeIn } from "./intake.ts";
import { vetOptions } from "./validate.ts";

const api = { vetOptions, digestOf, takeIn };

export type IntakeApi = typeof api;

export default answerTasks(api);
