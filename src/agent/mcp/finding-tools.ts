/** The tools for findings. They keep the leases of this client's claims, so a model never has to copy one. */

import { z } from "zod";
import { type FindingQuery, FindingsClient } from "../../client/findings.ts";
import { TRAITS } from "../../contracts/account.ts";
import { FINDING_STATES, type Finding } from "../../contracts/findings.ts";
import { clipped, MAX_LINE_LENGTH, servicePage, type ToolAnswer } from "../answers.ts";
import { CURSOR, ID, LIMIT, type Toolbox, WAIT, type Workshop } from "./toolbox.ts";

const MAX_NOTE_LENGTH = 4000;
const MAX_NOTES = 5;
const AGENT = z.string().min(1).max(100).optional().describe("Your name, for the audit trail");

export function addFindingTools(tools: Toolbox, { service }: Workshop): void {
  const client = new FindingsClient(service);
  const leases = new Map<string, string>();

  const list = async (
    { limit, ...query }: FindingQuery & { limit: number },
    signal: AbortSignal,
  ): Promise<ToolAnswer> => {
    const { items, nextCursor } = await servicePage(limit, async (count) => {
      const { findings, next } = await client.list({ ...query, limit: count }, signal);
      return { items: findings.map(findingView), next };
    });
    return { nextCursor, untrusted: { findings: items } };
  };

  /** A lease that has run out, or whose claim has ended, is of no more use. */
  const leaseOn = async (id: string): Promise<string | undefined> => {
    if (leases.has(id) && (await client.get(id)).state !== "claimed") leases.delete(id);
    return leases.get(id);
  };

  tools.add(
    "list_findings",
    {
      description: "List findings, newest first. One finding is one kind of bug, however many runs showed it.",
      input: {
        state: z.enum(FINDING_STATES).optional(),
        run: ID.optional().describe("Only those that this run showed"),
        limit: LIMIT,
        cursor: CURSOR,
      },
    },
    list,
  );

  tools.add(
    "wait_for_finding",
    { description: "Wait until some finding is open. The list is empty if none came in time.", input: { wait: WAIT } },
    ({ wait }, signal) => list({ state: "open", wait: Math.round(1000 * wait) / 1000, limit: MAX_NOTES }, signal),
  );

  tools.add(
    "read_brief",
    {
      description:
        "Read a finding's brief: what was promised, which node broke it, a timeline, the shrunk history, where the " +
        "evidence is, and how to run it again.",
      input: { finding: ID },
    },
    ({ finding }, signal) => client.brief(finding, signal),
  );

  tools.add(
    "get_finding",
    { description: "Get a finding's state, its latest runs and its latest notes.", input: { finding: ID } },
    async ({ finding }) => {
      const { runs, notes, ...found } = await client.get(finding);
      const latest = notes
        .slice(0, MAX_NOTES)
        .map(({ at, by, agent, text }) => ({ at, by: agent ?? by, text: clipped(text, MAX_NOTE_LENGTH / 2) }));
      return { finding, state: found.state, runs, untrusted: { ...findingView(found), notes: latest } };
    },
  );

  tools.add(
    "claim_finding",
    {
      description: "Claim an open finding, so that other agents leave it to you. Call it again to renew the claim.",
      input: { finding: ID, seconds: z.int().min(1).optional().describe("By default 30 minutes"), agent: AGENT },
      effect: "records",
    },
    async ({ finding, ...request }) => {
      const { lease, state, claim } = await client.claim(finding, { ...request, lease: await leaseOn(finding) });
      leases.set(finding, lease);
      return { finding, state, expiresAt: claim?.expiresAt };
    },
  );

  tools.add(
    "release_finding",
    { description: "Give up your claim on a finding.", input: { finding: ID }, effect: "records" },
    async ({ finding }) => {
      const { state } = await client.release(finding, { lease: leases.get(finding) });
      leases.delete(finding);
      return { finding, state };
    },
  );

  tools.add(
    "add_note",
    {
      description: "Add a note to a finding, for the operator and later agents. It changes no state.",
      input: { finding: ID, text: z.string().min(1).max(MAX_NOTE_LENGTH), agent: AGENT },
      effect: "records",
    },
    async ({ finding, ...note }) => {
      const { state } = await client.note(finding, { ...note, lease: await leaseOn(finding) });
      return { finding, state };
    },
  );

  const propose = async (finding: string, proposal: Parameters<FindingsClient["propose"]>[1]): Promise<ToolAnswer> => {
    const { state, proposals } = await client.propose(finding, proposal);
    return { finding, state, proposal: proposals!.at(-1)!.number, next: "the operator decides" };
  };
  const grounds = { reason: z.string().min(1).max(MAX_NOTE_LENGTH), agent: AGENT };

  tools.add(
    "propose_merge",
    {
      description: "Propose to the operator that a finding has the same cause as another.",
      input: { finding: ID, into: ID.describe("The finding that stays"), ...grounds },
      effect: "records",
    },
    ({ finding, ...proposal }) => propose(finding, proposal),
  );

  tools.add(
    "propose_split",
    {
      description:
        "Propose to the operator that the sightings with one trait are a bug of their own, such as those whose " +
        "fault is pause. A brief gives its run's traits.",
      input: { finding: ID, trait: z.enum(TRAITS), value: z.string().min(1).max(200), ...grounds },
      effect: "records",
    },
    ({ finding, ...proposal }) => propose(finding, proposal),
  );
}

function findingView(finding: Finding): object {
  const { id, signature, traits, state, occurrences, subject, lastRun, claim, ruling, mergedInto, proof, needs } =
    finding;
  const reason = clipped(ruling?.reason, MAX_LINE_LENGTH);
  return {
    id,
    signature,
    traits,
    state,
    occurrences,
    subject: clipped(subject, MAX_LINE_LENGTH),
    lastRun,
    needs,
    claim,
    reason,
    mergedInto,
    provedBy: proof?.gate,
  };
}
