/** The flags of `alibi simulate`. */

import type { Command } from "commander";
import { SIMULATE_OPTIONS } from "../simulator/options.ts";
import { addOptions } from "./flags.ts";
import type { SimulateFlags } from "./simulate.ts";

export function addSimulateCommand(program: Command): void {
  const command = program.command("simulate").description("write the history of a seeded, simulated store");
  addOptions(command, SIMULATE_OPTIONS);
  command
    .option("-o, --out <file>", "the file to write; - is standard output", "-")
    .option("-f, --format <name>", "its format (default: by extension, or jsonl)")
    .option("--list", "show the models, with their isolations and bugs")
    .action(async (flags: SimulateFlags) => (await import("./simulate.ts")).runSimulate(flags));
}
