/** The routes whose answers are long or slow: a run's history, whole or shrunk, and its progress. */

import { PassThrough, Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { FastifyReply } from "fastify";
import { z } from "zod";
import type { Context } from "../context.ts";
import { Refusal } from "../errors.ts";
import type { Run } from "../run.ts";
import { MAX_DOWNLOADS } from "../settings.ts";
import { statusJson } from "../views.ts";
import { type Api, departure } from "./api.ts";
import { ERROR, ID_PARAMS as params } from "./schemas.ts";

const MAX_SHRINKING_MILLIS = 300_000;
const MIN_UPDATE_MILLIS = 200;
/** Proxies drop a connection that stays silent. */
const MAX_QUIET_MILLIS = 15_000;

export function addStreamRoutes(api: Api): void {
  const { app, context, runs } = api;
  const text = (type: string) => ({ 200: { content: { [type]: { schema: z.any() } } }, default: ERROR });
  let downloads = 0;

  app.get(
    "/v1/runs/:id/history",
    {
      config: { rights: ["read", "agent"] },
      exposeHeadRoute: false,
      schema: {
        summary: "Everything acknowledged, in the order checked",
        params,
        response: text("application/x-ndjson"),
      },
    },
    async (request, reply) => {
      const run = await runs.get(request.params.id);
      if (downloads >= MAX_DOWNLOADS) throw new Refusal("busy", `${MAX_DOWNLOADS} downloads are going on`);
      downloads++;
      // If a read fails the connection is cut, so that a part is never taken for the whole.
      const lines = Readable.from(linesOf(context, run), { objectMode: false }).on("close", () => downloads--);
      reply.header("content-disposition", `attachment; filename="${run.file}"`);
      return reply.type("application/x-ndjson").send(lines);
    },
  );

  app.get(
    "/v1/runs/:id/shrunk",
    {
      config: { rights: ["read", "agent"] },
      exposeHeadRoute: false,
      schema: {
        summary: "An invalid run's history, cut down to a few operations that show the same anomaly",
        params,
        querystring: z.strictObject({
          signature: z.string().optional().describe("The default is the first anomaly's"),
        }),
        response: text("application/x-ndjson"),
      },
    },
    async ({ params, query: { signature } }, reply) => {
      const run = await runs.get(params.id);
      if (run.record.verdict !== "invalid")
        throw new Refusal("conflict", "the run's history is not invalid, so there is nothing to shrink");
      if (downloads >= MAX_DOWNLOADS) throw new Refusal("busy", `${MAX_DOWNLOADS} downloads are going on`);
      downloads++;
      const asked = { extent: run.settled(), options: run.options, isOpen: run.isOpen, shrink: signature };
      const terms = {
        events: asked.extent.events,
        signal: AbortSignal.any([departure(reply), run.removed]),
        maxMillis: MAX_SHRINKING_MILLIS,
      };
      const lines = await context.scheduler.once("shrunk", asked, terms).finally(() => downloads--);
      reply.header("content-disposition", `attachment; filename="${run.id}.shrunk.jsonl"`);
      return reply.type("application/x-ndjson").send(lines);
    },
  );

  app.get(
    "/v1/runs/:id/progress",
    {
      config: { rights: ["record", "read", "agent"] },
      exposeHeadRoute: false,
      schema: {
        summary: "The run's status as it changes, until it is sealed",
        params,
        response: text("text/event-stream"),
      },
    },
    async (request, reply) => {
      const run = await runs.get(request.params.id);
      api.waiters.requireRoom();
      const out = new PassThrough();
      void sendProgress(api, run, reply, out).then(
        () => out.end(),
        () => out.destroy(),
      );
      return reply.type("text/event-stream").send(out);
    },
  );
}

async function* linesOf({ scheduler }: Context, run: Run): AsyncGenerator<Uint8Array> {
  const extent = run.extent();
  const job = scheduler.open();
  try {
    for (let part = 0; ; part++) {
      const lines = await job.call("lines", { id: job.id, extent, part }, { events: 0 });
      if (!lines) return;
      yield lines;
    }
  } finally {
    job.close();
  }
}

async function sendProgress(
  { waiters, context, findings }: Api,
  run: Run,
  reply: FastifyReply,
  out: PassThrough,
): Promise<void> {
  const isOver = (): boolean => context.draining.aborted || run.deleted || run.record.state === "sealed";
  const changing = (): unknown[] => [run.record, run.conduct, run.checked, run.problem];
  for (let sent = ""; !out.destroyed && !run.deleted; ) {
    const [status, over, seen] = await findings.beside(
      run,
      (_run, shown) => [statusJson(run, shown), isOver(), changing()] as const,
    );
    // Each message is the whole status, so a slow reader loses nothing by missing some.
    if (over || !out.writableNeedDrain) {
      out.write(status === sent ? ":\n\n" : `data: ${status}\n\n`);
      sent = status;
    }
    if (over) return;
    await sleep(MIN_UPDATE_MILLIS);
    const hasChanged = (): boolean => changing().some((part, at) => part !== seen[at]);
    await waiters.until(reply, run, () => isOver() || hasChanged(), MAX_QUIET_MILLIS);
  }
}
