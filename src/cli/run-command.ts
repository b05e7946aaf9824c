/** The flags of `alibi run`. */

import type { Command } from "commander";
import { DEFAULT_OUT } from "../chaos/run/result.ts";
import { countFlag, durationFlag, serverOption, VERDICT_STATUS_HELP } from "./flags.ts";
import type { RunFlags } from "./run.ts";

export function addRunCommand(program: Command): void {
  program
    .command("run")
    .description("start a cluster, put it through faults, and stop at the first violation with the evidence saved")
    .argument("[scenario]", "a built-in name, or a YAML or JSON file")
    .option("--duration <time>", "the time limit (default: the scenario's)", durationFlag("--duration"))
    .option("--seed <number>", "fixes the schedule of faults (default: 1)", countFlag("--seed"))
    .option("--out <folder>", "where each run's folder goes", DEFAULT_OUT)
    .option("--cluster <folder>", "where the daemons' files go (default: under the temporary folder)")
    .addOption(serverOption(program, "the service to report to (default: one of its own)"))
    .option("--json", "print the result as one line of JSON")
    .option("--keep", "leave the cluster up")
    .option("--clean", "end and wipe the cluster that was left up with this --out or --cluster")
    .option("--list", "show the built-in scenarios")
    .addHelpText("after", VERDICT_STATUS_HELP)
    .action(async (scenario: string | undefined, flags: RunFlags) => {
      process.exitCode = await (await import("./run.ts")).run(scenario, flags);
    });
}
