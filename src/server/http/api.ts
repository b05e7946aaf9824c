/** What a group of routes is given. */

import { Readable } from "node:stream";
import type {
  FastifyBaseLogger,
  FastifyInstance,
  FastifyReply,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import type { KeptReport } from "../../store/reports.ts";
import type { Context } from "../context.ts";
import type { Findings } from "../findings.ts";
import type { Runs } from "../runs.ts";
import type { Tokens } from "../tokens.ts";
import type { Waiters } from "./waiters.ts";

export type App = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

export interface Api {
  readonly app: App;
  readonly context: Context;
  readonly runs: Runs;
  readonly findings: Findings;
  readonly tokens: Tokens;
  readonly waiters: Waiters;
}

const JSON_TYPE = "application/json; charset=utf-8";

/** Sends JSON that is text already, as one line. */
export function sendJson(reply: FastifyReply, json: string): FastifyReply {
  return reply.type(JSON_TYPE).send(`${json}\n`);
}

export function sendReport(reply: FastifyReply, { line }: KeptReport): FastifyReply {
  // Fastify would take bytes in shared memory for an object, and spell it as JSON.
  const bytes = Readable.from(Buffer.from(line.buffer, line.byteOffset, line.length));
  return reply.type(JSON_TYPE).header("content-length", line.length).send(bytes);
}

/** Aborted when the client has gone, or has its answer. */
export function departure({ raw }: FastifyReply): AbortSignal {
  const left = new AbortController();
  if (raw.destroyed) left.abort();
  else raw.on("close", () => left.abort());
  return left.signal;
}
