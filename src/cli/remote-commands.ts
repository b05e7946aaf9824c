/** The flags of `alibi wait` and `alibi push`, which talk to a service. */

import type { Command } from "commander";
import { DEFAULTS } from "../server/settings.ts";
import {
  addCheckOptions,
  durationFlag,
  FORMAT_FLAG,
  repeatedFlag,
  serverOption,
  VERDICT_STATUS_HELP,
} from "./flags.ts";
import type { PushFlags } from "./push.ts";
import type { WaitFlags } from "./wait.ts";

export function addServerFlag(command: Command): Command {
  const server = serverOption(command, "the service; ALIBI_TOKEN holds the token, if it needs one");
  return command.addOption(server.default(`http://${DEFAULTS.host}:${DEFAULTS.port}`));
}

export function addRemoteCommands(program: Command): void {
  const remote = (name: string, description: string): Command =>
    addServerFlag(program.command(name).description(description))
      .option("--json", "print the report as one line of JSON")
      .addHelpText("after", VERDICT_STATUS_HELP);

  const push = remote("push", "upload a saved history as a run, and print its report")
    .argument("<history>", "a file; - is standard input")
    .option(...FORMAT_FLAG)
    .option("--name <text>", "the run's name (default: the file's)")
    .option("--label <name=value>", "a label for the run; may be repeated", repeatedFlag);
  addCheckOptions(push);
  push.action(async (file: string, flags: PushFlags) => {
    process.exitCode = await (await import("./push.ts")).push(file, flags);
  });

  remote("wait", "wait until a run is invalid, stalled or finally judged, and print its report")
    .argument("<run>", "its id")
    .option("--timeout <time>", "give up after this long, with the status of unknown", durationFlag("--timeout"))
    .action(async (run: string, flags: WaitFlags) => {
      process.exitCode = await (await import("./wait.ts")).wait(run, flags);
    });
}
