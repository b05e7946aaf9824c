/** What a group of routes is given. */

import type {
  FastifyBaseLogger,
  FastifyInstance,
  FastifyReply,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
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

/** Sends JSON that is text already, as one line. */
export function sendJson(reply: FastifyReply, json: string): FastifyReply {
  return reply.type("application/json; charset=utf-8").send(`${json}\n`);
}
