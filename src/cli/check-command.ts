/** The flags of `alibi check`. */

import type { Command } from "commander";
import { MODELS } from "../../checkers/registry.ts";
import type { CheckFlags } from "./check.ts";
import { addCheckOptions, FORMAT_FLAG, VERDICT_STATUS_HELP, WORKERS_FLAG } from "./flags.ts";

/** elle-cli's flags for its search timeout and its plots. Alibi has neither, and takes them so that scripts run on. */
const IDLE_FLAGS = [
  "-s, --cycle-search-timeout <ms>",
  "-p, --plot-format <format>",
  "-t, --plot-timeout <ms>",
  "-b, --max-plot-bytes <bytes>",
];

export function addCheckCommand(program: Command): void {
  const command = program
    .command("check")
    .description("say whether saved histories could be true, and if not, why")
    .argument("<histories...>", "files; - is standard input");
  addCheckOptions(command);
  command
    .option(...FORMAT_FLAG)
    .option("--json", "print one line of JSON for each file")
    .option("-d, --directory <folder>", "also save each report there, as text and as JSON")
    .option("--html <file>", "also write one self-contained page, with the anomalies drawn")
    .option("--junit <file>", "also write JUnit XML, with a test case for each history")
    .option("--certificate <file>", "also write the order that proves a valid history, for verify to replay")
    .option(...WORKERS_FLAG);
  for (const flags of [...IDLE_FLAGS, "--verbose"]) command.addOption(command.createOption(flags).hideHelp());
  command.addOption(command.createOption("-v, --output <format>").choices(["text", "json"]).hideHelp());
  command.addHelpText("after", modelsHelp).addHelpText("after", VERDICT_STATUS_HELP);
  command.action(async (files: string[], flags: CheckFlags) => {
    process.exitCode = await (await import("./check.ts")).checkFiles(files, flags);
  });
}

function modelsHelp(): string {
  const width = Math.max(...MODELS.map(({ name }) => name.length));
  const models = MODELS.map(({ name, summary }) => `  ${name.padEnd(width)}  ${summary}`);
  models.push(`  ${"./FILE.js".padEnd(width)}  your own model; see docs/custom-models.md`);
  return ["", "Models:", ...models].join("\n");
}
