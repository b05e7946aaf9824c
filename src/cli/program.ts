/** What all subcommands share: the parser, and how errors and exit statuses come out. */

import { createRequire } from "node:module";
import type * as Commander from "commander";
import manifest from "../../package.json" with { type: "json" };
import { describeError } from "../report/result.ts";
import { EXIT_STATUS, errorLine } from "./status.ts";

/** Each subcommand declares its flags at once, and loads its work only when it is run. */
export async function runProgram(addCommands: (program: Commander.Command) => void): Promise<void> {
  // Commander is CommonJS. Importing it would make Node parse it a second time, to find its exports.
  const { Command, CommanderError } = createRequire(import.meta.url)("commander") as typeof Commander;
  const program = new Command("alibi").description(manifest.description).version(manifest.version).exitOverride();
  // Commander's refusals take the shape of every other error.
  program.configureOutput({
    outputError(text, write) {
      const message = text
        .replace(/^error: /, "")
        .trim()
        .replaceAll("\n", " ");
      write(`${errorLine("alibi", { code: "usage", message })}\n`);
    },
  });
  addCommands(program);
  guardExitStatus();
  try {
    await program.parseAsync();
  } catch (error) {
    // Commander has printed its own message, or the help.
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT_STATUS.error;
    else {
      console.error(errorLine("alibi", describeError(error)));
      process.exitCode = EXIT_STATUS.error;
    }
  }
}

function guardExitStatus(): void {
  // A reader such as `head` may leave early. That is no fault, and must not change the status.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE") return;
    console.error(`alibi: cannot write the output: ${error.message}`);
    process.exit(EXIT_STATUS.error);
  });

  // Node's own status for an uncaught error is 1, which a script would take for `invalid`.
  process.on("uncaughtExceptionMonitor", () => {
    if (process.listenerCount("uncaughtException") > 0) return;
    process.once("exit", () => {
      process.exitCode = EXIT_STATUS.error;
    });
  });
}
