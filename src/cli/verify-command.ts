/** The flags of `alibi verify`. */

import type { Command } from "commander";
import { countFlag, FORMAT_FLAG } from "./flags.ts";
import type { VerifyFlags } from "./verify-file.ts";

export function addVerifyCommand(program: Command): void {
  program
    .command("verify")
    .description("re-check a report's witnesses, or replay a certificate, without the checker's search")
    .argument("<history>", "the history that was checked; - is standard input")
    .argument("<report>", "what check --json printed for it, or what check --certificate wrote")
    .option("-m, --model <file>", "your own model, if the check used one")
    .option(...FORMAT_FLAG)
    .option("--max-steps <count>", "the budget for each witness that takes a search", countFlag("--max-steps"))
    .option("--json", "print the result as one line of JSON")
    .addHelpText(
      "after",
      "\nExit status: 0 verified, 1 refused, 2 bad input or usage, 3 a budget was spent or there is no witness",
    )
    .action(async (history: string, report: string, flags: VerifyFlags) => {
      process.exitCode = await (await import("./verify.ts")).verifyFiles(history, report, flags);
    });
}
