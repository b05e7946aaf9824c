/** The command with no other subcommand than `check`. */

import { addCheckCommand } from "./check-command.ts";
import { runProgram } from "./program.ts";

export const runCommand = (): Promise<void> => runProgram(addCheckCommand);
