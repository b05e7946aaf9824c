/** The entry point of the threads that help with a check. */

import { answerTasks } from "./pool.ts";
import { TASKS } from "./tasks.ts";

export default answerTasks(TASKS);
