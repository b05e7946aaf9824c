/** The routes for findings. Only the operator can make one `fixed` here, and only once a test has proved the fix. */

import { randomBytes } from "node:crypto";
import { z } from "zod";
import { AlibiError } from "../../../histories/errors.ts";
import { TRAITS } from "../../contracts/account.ts";
import {
  ACTIONS,
  type AuditEntry,
  FINDING_KINDS,
  FINDING_STATES,
  type Finding,
  type Regrouping,
  RULINGS,
} from "../../contracts/findings.ts";
import { RUN_FINDING } from "../../contracts/status.ts";
import { shown } from "../../store/transitions.ts";
import { Refusal } from "../errors.ts";
import { ONSET } from "./account.ts";
import { type Api, departure, sendJson } from "./api.ts";
import { ERROR, ID, LIST_QUERY, PAGE_SIZE, ID_PARAMS as params, WAIT_QUERY } from "./schemas.ts";

const DEFAULT_LEASE_SECONDS = 1800;
const MAX_LEASE_SECONDS = 86_400;

const text = z.string().trim().min(1, "must not be blank").max(4000);
const agent = z.string().min(1).max(100).optional().describe("A name for the trail, where agents share a token");
const lease = z.string().max(100).optional().describe("What the claim gave");
const next = z.string().optional();
const PAGING = LIST_QUERY.pick({ limit: true, cursor: true });

const MERGE = z.strictObject({ into: ID.describe("The finding that stays") });
const SPLIT = z.strictObject({ trait: z.enum(TRAITS), value: z.string().min(1).max(200) });
const STAMP = { by: z.string(), at: z.string() };
const PROPOSED = { number: z.number(), reason: z.string(), ...STAMP };
const PROOF = z.strictObject({ gate: ID, test: text, control: text, folder: text });

const FINDING = RUN_FINDING.omit({ count: true, excused: true, wasFixed: true }).extend({
  occurrences: z.number().describe("How many runs showed it"),
  kind: z.enum(FINDING_KINDS),
  subject: z.string().optional(),
  promised: z.array(z.string()).readonly(),
  firstSeenAt: z.string(),
  lastSeenAt: z.string(),
  lastRun: z.string(),
  claim: z.object({ holder: z.string(), agent: z.string().optional(), expiresAt: z.string() }).optional(),
  needs: ONSET.optional().describe("The longest that a chaos run took to show it, and the most faults"),
  fix: z.object({ gate: z.string(), at: z.string(), run: z.string().optional(), by: z.string().optional() }).optional(),
  mergedInto: z.string().optional(),
  proof: PROOF.extend(STAMP).optional(),
  proposals: z
    .array(z.union([MERGE.extend(PROPOSED), SPLIT.extend(PROPOSED)]))
    .readonly()
    .optional(),
}) satisfies z.ZodType<Finding>;

const ENTRY = z.object({
  at: z.string(),
  action: z.enum(ACTIONS),
  state: z.enum(FINDING_STATES),
  by: z.string().optional(),
  agent: z.string().optional(),
  run: z.string().optional(),
  gate: z.string().optional(),
  text: z.string().optional(),
}) satisfies z.ZodType<AuditEntry>;

export function addFindingRoutes(api: Api): void {
  addReads(api);
  addRunReads(api);
  addActs(api);
}

function addReads({ app, context, runs, findings, waiters }: Api): void {
  const config = { rights: ["read", "agent"] } as const;

  app.get(
    "/v1/findings",
    {
      config,
      schema: {
        summary: "List findings, newest first",
        querystring: PAGING.extend({
          state: z.enum(FINDING_STATES).optional(),
          run: ID.optional().describe("Only those that this run showed"),
          wait: WAIT_QUERY.shape.wait.describe("Seconds to wait while there is none"),
        }),
        response: { 200: z.object({ findings: z.array(FINDING), next }), default: ERROR },
      },
    },
    async ({ query: { state, run, wait = 0, limit = PAGE_SIZE, cursor } }, reply) => {
      for (const deadline = performance.now() + 1000 * wait; ; ) {
        const { version } = findings;
        const page = await findings.list({ state, run, limit, before: cursor });
        const left = deadline - performance.now();
        if (page.findings.length > 0 || left <= 0 || context.draining.aborted || reply.raw.destroyed) {
          return { findings: page.findings, next: page.next?.toString() };
        }
        await waiters.until(reply, findings, () => context.draining.aborted || findings.version !== version, left);
      }
    },
  );

  const entries = z.array(ENTRY).readonly();
  const DETAIL = FINDING.extend({ runs: z.array(z.string()).readonly(), notes: entries, fixes: entries });
  app.get(
    "/v1/findings/:id",
    {
      config,
      schema: {
        summary: "A finding, with its latest runs and notes",
        params,
        response: { 200: DETAIL, default: ERROR },
      },
    },
    (request) => findings.get(request.params.id),
  );

  app.get(
    "/v1/findings/:id/brief",
    {
      config,
      schema: {
        summary: "A finding as Markdown, short enough for a prompt",
        params,
        response: { 200: { content: { "text/markdown": { schema: z.string() } } }, default: ERROR },
      },
    },
    async (request, reply) => {
      const brief = await runs.briefs.of(await findings.get(request.params.id), departure(reply));
      return reply.type("text/markdown; charset=utf-8").send(brief);
    },
  );

  app.get(
    "/v1/findings/:id/audit",
    {
      config,
      schema: {
        summary: "Every change to a finding, newest first",
        params,
        querystring: PAGING,
        response: { 200: z.object({ entries: z.array(ENTRY), next }), default: ERROR },
      },
    },
    async ({ params, query: { limit = PAGE_SIZE, cursor } }) => {
      const { id } = await findings.get(params.id);
      const page = await context.store.call("audit", { id, limit, before: cursor });
      return { entries: page.items, next: page.next?.toString() };
    },
  );
}

function addRunReads({ app, context: { store }, runs }: Api): void {
  app.get(
    "/v1/expected",
    {
      config: { rights: ["record", "read", "agent"] },
      schema: {
        summary: "The signatures that are ruled expected, which a chaos run goes on past",
        querystring: z.strictObject({ subject: z.string().optional() }),
        response: { 200: z.object({ signatures: z.array(z.string()) }), default: ERROR },
      },
    },
    async ({ query }) => ({ signatures: await store.call("expected", query.subject) }),
  );

  app.get(
    "/v1/runs/:id/account",
    {
      config: { rights: ["read", "agent"] },
      schema: { summary: "What a chaos run last said of itself", params, response: { default: ERROR } },
    },
    async ({ params }, reply) => {
      const account = await store.call("account", (await runs.get(params.id)).id);
      if (!account) throw new Refusal("not-found", "the run has given no account");
      return sendJson(reply, JSON.stringify(account));
    },
  );
}

function addActs({ app, findings, tokens }: Api): void {
  const config = { rights: ["agent"] } as const;
  const response = { 200: FINDING, default: ERROR };
  const vet = async (id: string, { into }: Regrouping): Promise<void> => {
    const { subject } = await findings.get(id);
    if (into !== undefined && (into === id || (await findings.get(into)).subject !== subject)) {
      throw new AlibiError("usage", "a finding can only be merged into another of the same subject");
    }
  };

  app.post(
    "/v1/findings/:id/claim",
    {
      config,
      schema: {
        summary: "Claim an open finding under a lease, or renew the lease",
        params,
        body: z
          .strictObject({ agent, lease, seconds: z.number().positive().max(MAX_LEASE_SECONDS).optional() })
          .nullish(),
        response: { 200: FINDING.extend({ lease: z.string() }), default: ERROR },
      },
    },
    async ({ params, body, holder }) => {
      const { seconds = DEFAULT_LEASE_SECONDS, ...given } = body ?? {};
      const [millis, newLease] = [1000 * seconds, randomBytes(16).toString("hex")];
      const claimed = await findings.act(params.id, { type: "claim", by: holder!.name, ...given, millis, newLease });
      return { ...shown(claimed), lease: claimed.lease! };
    },
  );

  app.post(
    "/v1/findings/:id/release",
    {
      config,
      schema: {
        summary: "End a claim",
        params,
        body: z
          .strictObject({ lease, force: z.boolean().optional().describe("The operator needs no lease") })
          .nullish(),
        response,
      },
    },
    async ({ params, body, holder }) => {
      const { lease, force = false } = body ?? {};
      if (force) tokens.require(holder!, ["operator"]);
      return shown(await findings.act(params.id, { type: "release", by: holder!.name, lease, force }));
    },
  );

  app.post(
    "/v1/findings/:id/notes",
    { config, schema: { summary: "Add a note", params, body: z.strictObject({ text, agent, lease }), response } },
    async ({ params, body, holder }) =>
      shown(await findings.act(params.id, { type: "note", by: holder!.name, ...body })),
  );

  app.post(
    "/v1/findings/:id/proof",
    {
      config,
      schema: {
        summary: "Record a test that failed before a change and passed after it",
        params,
        body: PROOF,
        response,
      },
    },
    async ({ params, body: proof, holder }) => {
      // Like a history, it is taken on trust.
      tokens.require(holder!, ["record"]);
      const isOperator = holder!.rights.includes("operator");
      return shown(await findings.act(params.id, { type: "prove", by: holder!.name, proof, isOperator }));
    },
  );

  app.post(
    "/v1/findings/:id/proposals",
    {
      config,
      schema: {
        summary: "Propose to merge a finding into another, or to split it by a trait",
        params,
        body: z.union([MERGE.extend({ reason: text, agent }), SPLIT.extend({ reason: text, agent })]),
        response,
      },
    },
    async ({ params, body: { reason, agent, ...regrouping }, holder }) => {
      await vet(params.id, regrouping);
      return shown(await findings.act(params.id, { type: "propose", by: holder!.name, agent, regrouping, reason }));
    },
  );

  app.post(
    "/v1/findings/:id/regrouping",
    {
      schema: {
        summary: "Merge or split a finding at once. The answer is the finding that took it in or was split off",
        params,
        body: z.union([MERGE.extend({ reason: text }), SPLIT.extend({ reason: text })]),
        response,
      },
    },
    async ({ params: { id }, body: { reason, ...regrouping }, holder }) => {
      await vet(id, regrouping);
      return shown(await findings.regroup({ id, by: holder!.name, regrouping, reason }));
    },
  );

  app.post(
    "/v1/findings/:id/decision",
    {
      schema: {
        summary: "Accept or reject a proposal. If accepted, the answer is the finding that took it in or was split off",
        params,
        body: z.strictObject({ number: z.int().min(1), accept: z.boolean(), reason: text.optional() }),
        response,
      },
    },
    async ({ params: { id }, body, holder }) => shown(await findings.decide({ id, by: holder!.name, ...body })),
  );

  app.post(
    "/v1/findings/:id/ruling",
    {
      schema: {
        summary: "Rule a finding expected or tool-fault, open it again, or close it on its proof",
        params,
        body: z.strictObject({ state: z.enum(RULINGS), reason: text }),
        response,
      },
    },
    async ({ params, body, holder }) => {
      if (body.state === "fixed" && !(await findings.get(params.id)).proof) {
        throw new AlibiError("usage", "only a gate closes a finding, unless a test has proved its fix");
      }
      return shown(await findings.act(params.id, { type: "rule", by: holder!.name, ...body }));
    },
  );
}
