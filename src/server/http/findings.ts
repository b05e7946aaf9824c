/** The routes that read findings. */

import { z } from "zod";
import { FINDING_STATES } from "../../contracts/findings.ts";
import { type Api, departure } from "./api.ts";
import { ENTRY, FINDING } from "./finding-schemas.ts";
import { ERROR, ID, LIST_QUERY, PAGE_SIZE, ID_PARAMS as params, WAIT_QUERY } from "./schemas.ts";

const next = z.string().optional();
const PAGING = LIST_QUERY.pick({ limit: true, cursor: true });

export function addFindingReads({ app, context, runs, findings, waiters }: Api): void {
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
    async ({ query }) => ({ signatures: await context.store.call("expected", query.subject) }),
  );
}
