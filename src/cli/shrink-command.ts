/** The flags of `alibi shrink`. */

import type { Command } from "commander";
import { addCheckOptions, FORMAT_FLAG, WORKERS_FLAG } from "./flags.ts";
import type { ShrinkFlags } from "./shrink.ts";

export function addShrinkCommand(program: Command): void {
  const command = program
    .command("shrink")
    .description("cut a failing history to a few operations that show the same violation")
    .argument("<history>", "a file; - is standard input")
    .requiredOption("--out <file>", "where to write it, in the format of the extension; - is standard output")
    .option("--test [file]", "also write a vitest regression test (default: beside --out, as NAME.test.ts)")
    .option("--type <anomaly>", "the kind of anomaly to keep (default: the first in the report)");
  addCheckOptions(command);
  command
    .option(...FORMAT_FLAG)
    .option(...WORKERS_FLAG)
    .addHelpText("after", "\nExit status: 0 written, 2 bad input or usage, or a history that does not fail")
    .action(async (file: string, flags: ShrinkFlags) => {
      process.exitCode = await (await import("./shrink.ts")).shrinkFile(file, flags);
    });
}
