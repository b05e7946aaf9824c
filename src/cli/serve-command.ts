/** The flags of `alibi serve`. */

import type { Command } from "commander";
import { DEFAULTS } from "../server/settings.ts";
import { countFlag, durationFlag, jsonFileFlag, MAX_WORKERS, sizeFlag } from "./flags.ts";
import type { ServeFlags } from "./serve.ts";
import { queueOption } from "./worker-command.ts";

const MIB = 2 ** 20;
/** A body is held in one buffer. */
const MAX_BODY_BYTES = 1024 * MIB;

export function addServeCommand(program: Command): void {
  const command = program.command("serve").description("run the service, which judges runs while they are recorded");
  const size = (flag: string, help: string, usual: number, least: number, most?: number): void => {
    command.option(`${flag} <size>`, `${help} (default: ${usual / MIB}MiB)`, sizeFlag(flag, least, most));
  };
  const count = (flag: string, help: string, most?: number): void => {
    command.option(`${flag} <count>`, help, countFlag(flag, 1, most));
  };
  command
    .option("--port <number>", `0 takes any free one (default: ${DEFAULTS.port})`, countFlag("--port", 0, 65535))
    .option("--host <address>", `any but loopback needs --tokens (default: ${DEFAULTS.host})`)
    .option("--data <folder>", `where runs are kept (default: ${DEFAULTS.folder})`)
    .option("--tokens <file>", 'JSON: a list of {"name", "token", "rights"}', jsonFileFlag)
    .option(
      "--stall-after <time>",
      `a run this silent has stalled (default: ${DEFAULTS.stallMillis / 60_000}m)`,
      durationFlag("--stall-after"),
    )
    .option(
      "--retention <time>",
      "delete sealed and stalled runs after this, such as 30d",
      durationFlag("--retention"),
    );
  size("--min-free", "disk space to leave free", DEFAULTS.minFreeBytes, 0);
  size("--max-body", "the largest request", DEFAULTS.maxBodyBytes, 1, MAX_BODY_BYTES);
  size("--max-expanded", "the most that a gzip body may expand to", DEFAULTS.maxExpandedBytes, 1, MAX_BODY_BYTES);
  size("--max-queued", "the most that waiting bodies may add up to", DEFAULTS.maxQueuedBytes, 1);
  count("--max-streams", `open streams in one run (default: ${DEFAULTS.maxStreams})`);
  count("--max-runs", `open runs (default: ${DEFAULTS.maxRuns})`);
  count("--workers", "whole checks at one time (default: one for each core)", MAX_WORKERS);
  size("--check-heap", "the heap of each process that checks", DEFAULTS.checkHeapBytes, 16 * MIB);
  command.addOption(queueOption(command, "have sealed runs judged by `alibi worker`"));
  command.action(async (flags: ServeFlags) => {
    process.exitCode = await (await import("./serve.ts")).serve(flags);
  });
}
