/** The flags of `alibi findings` and its subcommands. */

import type { Command } from "commander";
import { TRAITS } from "../contracts/account.ts";
import { FINDING_STATES, RULINGS } from "../contracts/findings.ts";
import type * as Work from "./findings.ts";
import { durationFlag } from "./flags.ts";
import { addServerFlag } from "./remote-commands.ts";

export function addFindingsCommand(program: Command): void {
  const findings = program.command("findings").description("list, read, claim and rule on a service's findings");
  const add = (name: keyof typeof Work.ACTIONS, description: string): Command => {
    const command = addServerFlag(findings.command(name, { isDefault: name === "list" }).description(description));
    if (name !== "list") command.argument("<id>", "the finding");
    if (name !== "brief") command.option("--json", "print one line of JSON");
    return command.action(async () => {
      process.exitCode = await (await import("./findings.ts")).findings(name, command.args, command.opts());
    });
  };
  const lease = ["--lease <lease>", "what the claim printed"] as const;
  const agent = ["--agent <name>", "a name for the audit trail"] as const;

  add("list", "list them, newest first")
    .option("--state <state>", FINDING_STATES.join(", "))
    .option("--run <id>", "only those that this run showed")
    .option("--wait <time>", "wait this long while there is none, and then exit 3", durationFlag("--wait"));
  add("show", "print one, with its latest runs and notes");
  add("brief", "print its brief, as Markdown");
  add("audit", "print every change to it, newest first");
  add("claim", "claim it under a lease, or renew the lease")
    .option("--for <time>", "how long the lease lasts (default: 30m)", durationFlag("--for"))
    .option(...lease)
    .option(...agent);
  add("release", "end a claim")
    .option(...lease)
    .option("--force", "for the operator: without the lease");
  add("note", "add a note")
    .argument("<text>", "the note")
    .option(...lease)
    .option(...agent);
  add("propose", "propose to merge it into another, or to split it")
    .option("--merge-into <id>", "the finding that stays")
    .option("--split <trait=value>", `the sightings that are a bug of their own, by ${TRAITS.join(", ")}`)
    .requiredOption("--reason <text>", "why")
    .option(...agent);
  add("decide", "for the operator: accept or reject a proposal")
    .argument("<number>", "the proposal")
    .argument("<decision>", "accept or reject")
    .option("--reason <text>", "why (default: the proposal's)");
  add("rule", "for the operator: rule on it, open it again, or close it on its proof")
    .argument("<state>", RULINGS.join(", "))
    .requiredOption("--reason <text>", "why");
}
