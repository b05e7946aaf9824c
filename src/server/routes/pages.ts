/** The pages for people. Their frames are public and hold no data; their parts need the rights that the data does. */

import { createHash } from "node:crypto";
import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import type { Page } from "../../report/html/document.ts";
import { FINAL_HEADER, listFrame, runFrame, runList, runStatus } from "../../report/html/runs.ts";
import { Drawings } from "../drawings.ts";
import { LIST_QUERY, RUN_PARAMS as params } from "../schemas.ts";
import { statusOf, summaryOf } from "../views.ts";
import type { Api } from "./api.ts";

const RUNS_A_PAGE = 50;
const HTML = "text/html; charset=utf-8";

export function addPageRoutes({ app, context, runs }: Api): void {
  const drawings = new Drawings(context);
  const querystring = z.object({ cursor: LIST_QUERY.shape.cursor });
  const frame = { rights: "public" } as const;
  const part = { rights: ["read", "agent"] } as const;

  app.get("/", { config: frame, schema: { hide: true, querystring } }, async ({ query }, reply) =>
    sendFrame(reply, listFrame(query.cursor)),
  );

  app.get("/runs/:id", { config: frame, schema: { hide: true, params } }, async (request, reply) =>
    sendFrame(reply, runFrame(request.params.id)),
  );

  app.get("/pages/runs", { config: part, schema: { hide: true, querystring } }, async (request, reply) => {
    const page = await runs.list({ labels: [], limit: RUNS_A_PAGE, before: request.query.cursor });
    const summaries = page.runs.map((record) => summaryOf(record));
    return sendPart(request, reply, runList(summaries, page.next).source, false);
  });

  app.get("/pages/runs/:id", { config: part, schema: { hide: true, params } }, async (request, reply) => {
    const status = statusOf(await runs.get(request.params.id));
    return sendPart(
      request,
      reply,
      runStatus(status, !context.settings.grants?.length).source,
      status.state === "sealed",
    );
  });

  app.get("/pages/runs/:id/report", { config: part, schema: { hide: true, params } }, async (request, reply) => {
    const run = await runs.get(request.params.id);
    const { html, isFinal } = await drawings.of(run);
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
