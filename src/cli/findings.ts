/** The work of `alibi findings`. */

import { AlibiError } from "../../histories/errors.ts";
import { plainName } from "../../histories/history.ts";
import { toJson } from "../../histories/json.ts";
import { FindingsClient } from "../client/findings.ts";
import { TRAITS, type Traits } from "../contracts/account.ts";
import type { AuditEntry, Finding, FindingProposal, FindingState, RULINGS } from "../contracts/findings.ts";
import { onsetText, regroupingText, traitsText } from "../report/finding-words.ts";
import { printable } from "../report/printable.ts";
import { counted, oneLine } from "../report/words.ts";
import { poll, type RemoteFlags, standingOf, withOperator, withServer } from "./remote.ts";
import { EXIT_STATUS } from "./status.ts";

export interface FindingFlags extends RemoteFlags {
  readonly state?: string;
  readonly run?: string;
  readonly wait?: number;
  readonly agent?: string;
  readonly for?: number;
  readonly lease?: string;
  readonly force?: boolean;
  readonly reason?: string;
  readonly mergeInto?: string;
  readonly split?: string;
}

interface Output {
  readonly json?: unknown;
  readonly lines: readonly string[];
  readonly status?: number;
}

type Action = (client: FindingsClient, args: readonly string[], flags: FindingFlags) => Promise<Output>;

export const ACTIONS = {
  async list(client, _args, { state, run, wait }) {
    const query = { state: (state && plainName(state)) as FindingState | undefined, run };
    const findings = await poll(
      wait ?? 0,
      (seconds) => client.all({ ...query, wait: seconds }),
      ({ length }) => length > 0,
    );
    const lines = findings.length > 0 ? findings.map(lineOf) : ["There are no such findings."];
    return { json: { findings }, lines, status: wait && findings.length === 0 ? EXIT_STATUS.unknown : 0 };
  },
  async show(client, [id]) {
    const finding = await client.get(id!);
    const { claim, fix, needs, proof, mergedInto, proposals = [], runs, notes } = finding;
    const lines = [
      lineOf(finding),
      `Seen from ${finding.firstSeenAt} to ${finding.lastSeenAt}, last in: ${runs.join(", ")}`,
      claim && `Claimed by ${oneLine(claim.agent ?? claim.holder)} until ${claim.expiresAt}`,
      finding.ruling && `It is ${standingOf(finding)}`,
      needs && `It has taken up to ${onsetText(needs)} to show`,
      proof && `Proved at ${proof.at} by the test ${toJson(proof.test)}, whose output is in ${proof.folder}`,
      fix &&
        `Fixed at ${fix.at} by gate ${fix.gate}${fix.run ? ` and run ${fix.run}` : fix.by ? ` and ${oneLine(fix.by)}` : ""}`,
      mergedInto && `Merged into ${mergedInto}`,
      ...proposals.map(proposalLine),
      ...notes.map(entryLine),
    ];
    return { json: finding, lines: lines.filter((line) => line !== undefined) };
  },
  brief: async (client, [id]) => ({ lines: [(await client.brief(id!)).trimEnd()] }),
  async audit(client, [id]) {
    const entries = await client.audit(id!);
    return { json: { entries }, lines: entries.map(entryLine) };
  },
  async claim(client, [id], { agent, lease, for: millis }) {
    const claimed = await client.claim(id!, { agent, lease, seconds: millis && millis / 1000 });
    return {
      json: claimed,
      lines: [lineOf(claimed), `Until ${claimed.claim!.expiresAt}, use --lease ${claimed.lease}`],
    };
  },
  release: async (client, [id], { lease, force }) => changed(await client.release(id!, { lease, force })),
  note: async (client, [id, text], { lease, agent }) => changed(await client.note(id!, { text: text!, lease, agent })),
  rule: async (client, [id, state], { reason }) =>
    changed(await client.rule(id!, { state: plainName(state!) as (typeof RULINGS)[number], reason: reason! })),
  async propose(client, [id], { mergeInto: into, split, reason, agent }) {
    const [, trait, value] = /^(\w+)=(.+)$/s.exec(split ?? "") ?? [];
    if ((into === undefined) === (split === undefined) || (split !== undefined && !TRAITS.includes(trait as never))) {
      throw new AlibiError("usage", `give --merge-into ID, or --split TRAIT=VALUE with one of ${TRAITS.join(", ")}`);
    }
    const regrouping = into === undefined ? { trait: trait as keyof Traits, value: value! } : { into };
    const finding = await client.propose(id!, { ...regrouping, reason: reason!, agent });
    return { json: finding, lines: [lineOf(finding), proposalLine(finding.proposals!.at(-1)!)] };
  },
  async decide(client, [id, number, decision], { reason }) {
    if (!/^\d+$/.test(number!) || !/^(accept|reject)$/i.test(decision!)) {
      throw new AlibiError("usage", "give the proposal's number, and then accept or reject");
    }
    return changed(
      await client.decide(id!, { number: Number(number), accept: plainName(decision!) === "accept", reason }),
    );
  },
} satisfies Record<string, Action>;

/** Returns the exit status. */
export async function findings(
  name: keyof typeof ACTIONS,
  args: readonly string[],
  flags: FindingFlags,
): Promise<number> {
  const act: Action = ACTIONS[name];
  const connect = name === "rule" || name === "decide" || flags.force ? withOperator : withServer;
  const { json, lines, status = 0 } = await connect(flags, (service) => act(new FindingsClient(service), args, flags));
  console.log(flags.json ? toJson(json) : printable(lines.join("\n")));
  return status;
}

function changed(finding: Finding): Output {
  return { json: finding, lines: [lineOf(finding)] };
}

function lineOf({ id, state, signature, traits, subject, promised, occurrences }: Finding): string {
  const told = traits ? `: ${traitsText(traits)}` : "";
  const where = subject === undefined ? "" : ` in ${oneLine(subject)}`;
  const against = promised.length > 0 ? ` (${promised.join(", ")})` : "";
  return `${id}  ${state.padEnd(10)}  ${counted(occurrences, "run").padEnd(8)}  ${oneLine(signature)}${where}${against}${told}`;
}

function proposalLine(proposal: FindingProposal): string {
  const { number, by, reason } = proposal;
  return `Proposal ${number}, by ${oneLine(by)}: ${regroupingText(proposal)}: ${toJson(reason)}`;
}

function entryLine({ at, action, state, by, agent, run, gate, text }: AuditEntry): string {
  const parts = [
    by && `by ${oneLine(by)}${agent ? ` as ${oneLine(agent)}` : ""}`,
    run && `in run ${run}`,
    gate && `gate ${gate}`,
    text && toJson(text),
  ];
  return [at, action.padEnd(8), state.padEnd(10), ...parts.filter(Boolean)].join("  ").trimEnd();
}
