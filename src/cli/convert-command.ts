/** The flags of `alibi convert`. */

import type { Command } from "commander";

export function addConvertCommand(program: Command): void {
  program
    .command("convert")
    .description("write a history in another format")
    .argument("<input>", "a history; - is standard input")
    .argument("[output]", "the file to write; - is standard output", "-")
    .option("-f, --format <name>", "the input's format (default: by extension)")
    .option("--to <name>", "the output's format (default: by extension)")
    .action(async (input: string, output: string, flags: { format?: string; to?: string }) => {
      const { convertFile } = await import("./convert.ts");
      process.exitCode = await convertFile(input, output, flags);
    });
}
