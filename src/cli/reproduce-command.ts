/** The flags of `alibi reproduce`. */

import type { Command } from "commander";
import { countFlag, durationFlag, serverOption } from "./flags.ts";
import type { ReproduceFlags } from "./reproduce.ts";

export function addReproduceCommand(program: Command): void {
  program
    .command("reproduce")
    .description("replay a failed run's faults, and write the smallest scenario that still shows its bug")
    .argument("<run>", "the run's folder, or the id of a run in alibi-runs")
    .option("--out <file>", "the scenario to write (default: smallest.yaml in the run's folder)")
    .option("--signature <text>", "the one bug to keep (default: any that the run showed)")
    .option("--time <time>", "how long to search (default: 10m)", durationFlag("--time"))
    .option("--runs <count>", "how many runs measure the rate (default: 5)", countFlag("--runs", 1, 1000))
    .addOption(serverOption(program, "the service to report to (default: one of its own)"))
    .option("--json", "print the result as one line of JSON")
    .addHelpText("after", "\nExit status: 0 a scenario was written, 2 bad input or usage, 3 the bug did not show again")
    .action(async (run: string, flags: ReproduceFlags) => {
      process.exitCode = await (await import("./reproduce.ts")).reproduceRun(run, flags);
    });
}
