/** The command with every subcommand, in the order and the groups of the help. */

import type { Command } from "commander";
import { addAgentCommands } from "./agent-commands.ts";
import { addCheckCommand } from "./check-command.ts";
import { addConvertCommand } from "./convert-command.ts";
import { addFindingsCommand } from "./findings-command.ts";
import { addGateCommand } from "./gate-command.ts";
import { runProgram } from "./program.ts";
import { addRemoteCommands } from "./remote-commands.ts";
import { addReproduceCommand } from "./reproduce-command.ts";
import { addRunCommand } from "./run-command.ts";
import { addServeCommand } from "./serve-command.ts";
import { addShrinkCommand } from "./shrink-command.ts";
import { addSimulateCommand } from "./simulate-command.ts";
import { addVerifyCommand } from "./verify-command.ts";
import { addWorkerCommand } from "./worker-command.ts";

export const runCommand = (): Promise<void> => runProgram(addCommands);

function addCommands(program: Command): void {
  program.commandsGroup("Saved histories:");
  addCheckCommand(program);
  addVerifyCommand(program);
  addShrinkCommand(program);
  addConvertCommand(program);
  addSimulateCommand(program);

  program.commandsGroup("The service:");
  addServeCommand(program);
  addRemoteCommands(program);
  addFindingsCommand(program);
  addWorkerCommand(program);

  program.commandsGroup("Chaos runs and agents:");
  addRunCommand(program);
  addReproduceCommand(program);
  addGateCommand(program);
  addAgentCommands(program);

  program.commandsGroup("Help:").helpCommand(true);
}
