/** The flags of `alibi simulate`. */

import type { Command } from "commander";
import { SIMULATE_OPTIONS } from "../simulator/options.ts";
import type { SimulateFlags } from "./simulate.ts";

export function addSimulateCommand(program: Command): void {
  const command = program.command("simulate").description("write the history of a seeded, simulated store");
  for (const { flags, help, type } of Object.values(SIMULATE_OPTIONS)) {
    const option = command.createOption(flags, help);
    command.addOption(type.parse ? option.argParser(type.parse) : option);
  }
  command
    .option("-o, --out <file>", "the file to write; - is standard output", "-")
    .option("-f, --format <name>", "its format (default: by extension, or jsonl)")
    .option("--list", "show the models, with their isolations and bugs")
    .action(async (flags: SimulateFlags) => (await import("./simulate.ts")).runSimulate(flags));
}
