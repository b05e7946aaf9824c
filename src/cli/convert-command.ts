/** The flags of `alibi convert`. */

import type { Command } from "commander";
import type { ConvertFlags } from "./convert.ts";
import { FORMAT_FLAG } from "./flags.ts";

export function addConvertCommand(program: Command): void {
  program
    .command("convert")
    .description("write a history in another format")
    .argument("<history>", "a file; - is standard input")
    .argument("[output]", "the file to write; - is standard output", "-")
    .option(...FORMAT_FLAG)
    .option("--to <name>", "the output's format (default: by extension)")
    .action(async (input: string, output: string, flags: ConvertFlags) => {
      process.exitCode = await (await import("./convert.ts")).convertFile(input, output, flags);
    });
}
