/** The command with no other subcommand than `check`. */

import { startThreadEarly } from "./heap-plan.ts";

export async function runCommand(): Promise<void> {
  startThreadEarly(process.argv.slice(3));
  const [{ runProgram }, { addCheckCommand }] = await Promise.all([
    import("./program.ts"),
    import("./check-command.ts"),
  ]);
  await runProgram(addCheckCommand);
}
