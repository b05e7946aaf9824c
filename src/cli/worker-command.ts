/** The flags of `alibi worker`. */

import type { Command, Option } from "commander";

export interface WorkerFlags {
  readonly queue: string;
  readonly server: string;
}

/** The environment keeps a password out of the list of processes. */
export function queueOption(command: Command, help: string): Option {
  return command.createOption("--queue <url>", `redis://HOST:PORT: ${help}`).env("ALIBI_QUEUE");
}

export function addWorkerCommand(program: Command): void {
  const command = program.command("worker").description("take checks from the queue of a service");
  command
    .addOption(queueOption(command, "the same as the service's").makeOptionMandatory())
    .requiredOption("--server <url>", "the service, which gives the histories; ALIBI_TOKEN holds its token")
    .action(async (flags: WorkerFlags) => (await import("./worker.ts")).work(flags));
}
