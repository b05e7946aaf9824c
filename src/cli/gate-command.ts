/** The flags of `alibi gate`. */

import type { Command } from "commander";
import { DEFAULT_OUT } from "../chaos/run/result.ts";
import { MAX_TRIALS } from "../gate/luck.ts";
import { countFlag, durationFlag, serverOption } from "./flags.ts";
import type { GateFlags } from "./gate.ts";
import { addTestFlags } from "./test-flags.ts";

export function addGateCommand(program: Command): void {
  const command = program
    .command("gate")
    .description("judge a fix: run scenarios on the same seeds, or a test and a control, before and after it")
    .option("--pre <scenario>", "before the change: a built-in name, or a YAML or JSON file")
    .option("--post <scenario>", "after it: the same test, with another build or other settings")
    .option(
      "--trials <count>",
      "runs on each side (default: 5, or more after many attempts)",
      countFlag("--trials", 1, MAX_TRIALS),
    )
    .option("--finding <id>", "the bug that must show before (default: any)")
    .option("--duration <time>", "each run's time limit (default: its scenario's)", durationFlag("--duration"))
    .option("--seed <number>", "the first trial's (default: 1)", countFlag("--seed"))
    .option("--accept-changed-test", "for the operator: the subject's module may differ");
  addTestFlags(command)
    .option("--out <folder>", "where the gate's folder goes", DEFAULT_OUT)
    .addOption(serverOption(program, "the service that judges it (default: one of its own)"))
    .option("--json", "print the result as one line of JSON")
    .addHelpText(
      "after",
      "\nExit status: 0 passed, 1 something still fails, 2 bad input or usage, 3 too little evidence",
    )
    .action(async (flags: GateFlags) => {
      process.exitCode = await (await import("./gate.ts")).gate(flags);
    });
}
