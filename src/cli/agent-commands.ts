/** The flags of `alibi mcp` and `alibi campaign`. */

import type { Command, Option } from "commander";
import { DEFAULT_LIMITS } from "../agent/policy-limits.ts";
import { DEFAULT_OUT } from "../chaos/run/result.ts";
import type { CampaignFlags } from "./campaign.ts";
import { countFlag, durationFlag, repeatedFlag, serverOption } from "./flags.ts";
import type { McpFlags } from "./mcp.ts";
import { addTestFlags } from "./test-flags.ts";

export function addAgentCommands(program: Command): void {
  const server = (): Option =>
    serverOption(program, "the service, whose token is in ALIBI_TOKEN (default: one of its own)");
  const { duration, clients, nodes, rate } = DEFAULT_LIMITS;

  addTestFlags(program.command("mcp"))
    .description("give an agent tools to check, run and gate, over the Model Context Protocol on standard input")
    .addOption(server())
    .option("--scenario <name-or-file>", "declare one; may be repeated (default: the simulated ones)", repeatedFlag)
    .option(
      "--allow <folder>",
      "where histories and evidence may be read; may be repeated (default: the working one)",
      repeatedFlag,
    )
    .option("--out <folder>", "where runs are saved", DEFAULT_OUT)
    .option(
      "--max-duration <time>",
      `the longest run that an agent may ask for (default: ${duration / 60_000}m)`,
      durationFlag("--max-duration"),
    )
    .option("--max-clients <count>", "the most clients", countFlag("--max-clients", 1), clients)
    .option("--max-nodes <count>", "the most nodes", countFlag("--max-nodes", 1), nodes)
    .option("--max-rate <count>", "the most operations a second", countFlag("--max-rate", 1), rate)
    .action(async (flags: McpFlags) => (await import("./mcp.ts")).mcp(flags));

  program
    .command("campaign")
    .description("run scenarios over many seeds and keep a ledger; the same command resumes it")
    .argument("<file>", "the campaign, in YAML or JSON")
    .option("--out <folder>", "where its ledger and runs go (default: alibi-campaigns/NAME)")
    .addOption(server())
    .option("--json", "print the ledger and the table as one line of JSON")
    .addHelpText("after", "\nExit status: 0 every trial valid, 1 a trial invalid, 2 an error, 3 unknown or cut short")
    .action(async (file: string, flags: CampaignFlags) => {
      process.exitCode = await (await import("./campaign.ts")).campaign(file, flags);
    });
}
