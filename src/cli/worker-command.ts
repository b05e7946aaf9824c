/** The flags of `alibi worker`. */

import type { Command, Option } from "commander";
import { serverOption } from "./flags.ts";
import type { WorkerFlags } from "./worker.ts";

/** The environment keeps a password out of the list of processes. */
export function queueOption(command: Command, help: string): Option {
  return command.createOption("--queue <url>", `redis://HOST:PORT: ${help}`).env("ALIBI_QUEUE");
}

export function addWorkerCommand(program: Command): void {
  const command = program.command("worker").description("take checks from the queue of a service");
  const server = serverOption(command, "the service; ALIBI_TOKEN holds the token, if it needs one");
  command
    .addOption(queueOption(command, "the same as the service's").makeOptionMandatory())
    .addOption(server.makeOptionMandatory())
    .action(async (flags: WorkerFlags) => (await import("./worker.ts")).work(flags));
}
