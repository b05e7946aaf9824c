/** The pages for people. Their frames are public and hold no data; their parts need the rights that the data does. */

import { createHash } from "node:crypto";
import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { FINDING_STATES } from "../../contracts/findings.ts";
import type { Page } from "../../report/html/document.ts";
import { briefPart, findingFrame, findingList, findingStatus, findingsFrame } from "../../report/html/findings.ts";
import { FINAL_HEADER, listFrame, runFrame, runList, runStatus } from "../../report/html/runs.ts";
import { Drawings } from "../drawings.ts";
import { statusOf } from "../views.ts";
import { type Api, departure } from "./api.ts";
import { LIST_QUERY, PAGE_SIZE, ID_PARAMS as params } from "./schemas.ts";

const HTML = "text/html; charset=utf-8";

export function addPageRoutes({ app, context, runs, findings }: Api): void {
  const drawings = new Drawings(context);
  const querystring = z.object({ cursor: LIST_QUERY.shape.cursor });
  const findingsQuery = querystring.extend({ state: z.enum(FINDING_STATES).optional() });
  const frame = { rights: "public" } as const;
  const part = { rights: ["read", "agent"] } as const;

  app.get("/", { config: frame, schema: { hide: true, querystring } }, async ({ query }, reply) =>
    sendFrame(reply, listFrame(query.cursor)),
  );

  app.get("/runs/:id", { config: frame, schema: { hide: true, params } }, async (request, reply) =>
    sendFrame(reply, runFrame(request.params.id)),
  );

  app.get(
    "/findings",
    { config: frame, schema: { hide: true, querystring: findingsQuery } },
    async ({ query }, reply) => sendFrame(reply, findingsFrame(query.state, query.cursor)),
  );

  app.get("/findings/:id", { config: frame, schema: { hide: true, params } }, async (request, reply) =>
    sendFrame(reply, findingFrame(request.params.id)),
  );

  app.get(
    "/pages/findings",
    { config: part, schema: { hide: true, querystring: findingsQuery } },
    async (request, reply) => {
      const { state, cursor } = request.query;
      const page = await findings.list({ state, limit: PAGE_SIZE, before: cursor });
      return sendPart(request, reply, findingList(page.findings, state, page.next).source, false);
    },
  );

  app.get("/pages/findings/:id", { config: part, schema: { hide: true, params } }, async (request, reply) => {
    const finding = await findings.get(request.params.id);
    const exhibit = await context.store.call("exhibit", finding.id);
    const { items, next } = await context.store.call("audit", { id: finding.id, limit: PAGE_SIZE });
    return sendPart(request, reply, findingStatus(finding, exhibit!, items, next !== undefined).source, false);
  });

  app.get("/pages/findings/:id/brief", { config: part, schema: { hide: true, params } }, async (request, reply) => {
    const text = await runs.briefs.of(await findings.get(request.params.id), departure(reply));
    return sendPart(request, reply, briefPart(text).source, true);
  });

  app.get("/pages/runs", { config: part, schema: { hide: true, querystring } }, async (request, reply) => {
    const page = await runs.list({ labels: [], limit: PAGE_SIZE, before: request.query.cursor });
    const summaries = await findings.summariesOf(page.runs);
    return sendPart(request, reply, runList(summaries, page.next).source, false);
  });

  app.get("/pages/runs/:id", { config: part, schema: { hide: true, params } }, async (request, reply) => {
    const status = await findings.beside(await runs.get(request.params.id), statusOf);
    return sendPart(
      request,
      reply,
      runStatus(status, !context.settings.grants?.length).source,
      // A ruling may come at any time, and a tripwire after the seal.
      false,
    );
  });

  app.get("/pages/runs/:id/report", { config: part, schema: { hide: true, params } }, async (request, reply) => {
    const run = await runs.get(request.params.id);
    const { html, isFinal } = await drawings.of(run, departure(reply));
    run.requirePresent();
    return sendPart(request, reply, html, isFinal);
  });
}

function sendFrame(reply: FastifyReply, { html, policy }: Page): FastifyReply {
  return reply.type(HTML).header("content-security-policy", `${policy}; frame-ancestors 'none'`).send(html);
}

function sendPart(request: FastifyRequest, reply: FastifyReply, html: string, isFinal: boolean): FastifyReply {
  const etag = `"${createHash("sha256").update(html).digest("base64url")}"`;
  reply.header("etag", etag).header("content-security-policy", "default-src 'none'; sandbox");
  if (isFinal) reply.header(FINAL_HEADER, "true");
  return request.headers["if-none-match"] === etag ? reply.code(304).send() : reply.type(HTML).send(html);
}
