/** How a page and its parts are sent. Frames are public and hold no data; parts need the rights that their data does. */

import { createHash } from "node:crypto";
import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import type { Page } from "../../report/html/document.ts";
import type { Markup } from "../../report/markup.ts";
import { type Frame, framePage } from "../pages/frame.ts";
import type { Holder } from "../tokens.ts";
import type { App } from "./api.ts";
import { COUNT } from "./schemas.ts";

const HTML = "text/html; charset=utf-8";

export const READERS = { rights: ["read", "agent"] } as const;
/** Of a list that is held whole, from 1. */
export const PAGE = COUNT.default(1);

/** An address that someone typed may have blank terms, other letter cases, and terms that mean nothing here. */
export function typedQuery<Shape extends z.ZodRawShape>(shape: Shape) {
  const tidied = (query: unknown): object => {
    const terms = Object.entries(query as object).filter(([, value]) => value !== "");
    const isWord = (name: string): boolean => ["verdict", "state", "outcome"].includes(name);
    return Object.fromEntries(terms.map(([name, value]) => [name, isWord(name) ? String(value).toLowerCase() : value]));
  };
  return z.preprocess(tidied, z.object(shape));
}

/** `frameOf` is given the path of its parts, and the query as it was sent. */
export function addFrame(app: App, route: string, frameOf: (path: string, query: string) => Frame): void {
  app.get(route, { config: { rights: "public" }, schema: { hide: true } }, async ({ url, params }, reply) => {
    const { id = "" } = params as { id?: string };
    const path = `/pages${route === "/" ? "/runs" : route.replace(":id", () => encodeURIComponent(id.toWellFormed()))}`;
    return sendPage(reply, framePage(frameOf(path, /\?.*/s.exec(url)?.[0] ?? "")));
  });
}

/** A part that `isFinal` is asked for again only when the page's main part has changed. */
type Part = Markup | { readonly html: string; readonly isFinal: boolean };

export function settled({ source }: Markup): Part {
  return { html: source, isFinal: true };
}

export const ANY_QUERY = z.unknown();

export function addPart<Query>(
  app: App,
  route: string,
  querystring: z.ZodType<Query>,
  partOf: (asked: { id: string; query: Query; holder: Holder }, reply: FastifyReply) => Promise<Part>,
): void {
  app.get(`/pages${route}`, { config: READERS, schema: { hide: true, querystring } }, async (request, reply) => {
    const { id = "" } = request.params as { id?: string };
    const part = await partOf({ id, query: request.query as Query, holder: request.holder! }, reply);
    return sendPart(request, reply, part);
  });
}

export function sendPage(reply: FastifyReply, { html, policy }: Page): FastifyReply {
  return reply.type(HTML).header("content-security-policy", `${policy}; frame-ancestors 'none'`).send(html);
}

export function sendPart(request: FastifyRequest, reply: FastifyReply, part: Part): FastifyReply {
  const { html, isFinal } = "html" in part ? part : { html: part.source, isFinal: false };
  const etag = `"${createHash("sha256").update(html).digest("base64url")}"`;
  reply.header("etag", etag).header("content-security-policy", "default-src 'none'; sandbox");
  if (isFinal) reply.header("alibi-settled", "true");
  return request.headers["if-none-match"] === etag ? reply.code(304).send() : reply.type(HTML).send(html);
}

/** Whether a person has come here in a browser, and so would rather have a page than JSON. */
export function wantsPage({ method, url, headers }: FastifyRequest): boolean {
  if (method !== "GET" || !headers.accept?.includes("text/html")) return false;
  return headers["sec-fetch-dest"] === "document" || !/^\/(v1\/|metrics)/.test(url);
}
