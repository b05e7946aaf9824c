/** The routes that make, change, list and show runs. */

import { z } from "zod";
import { AlibiError } from "../../../histories/errors.ts";
import { toJson } from "../../../histories/json.ts";
import { REPORT, RUN_STATUS, RUN_SUMMARY } from "../../contracts/status.ts";
import { Refusal } from "../errors.ts";
import type { Run } from "../run.ts";
import { statusJson } from "../views.ts";
import { ACCOUNT } from "./account.ts";
import { type Api, sendJson, sendReport } from "./api.ts";
import { bodyOf } from "./bodies.ts";
import * as schemas from "./schemas.ts";

const { ID_PARAMS: params, ERROR } = schemas;

export function addRunRoutes({ app, context, runs, findings, waiters }: Api): void {
  app.post(
    "/v1/runs",
    {
      config: { rights: ["record"] },
      schema: { summary: "Start a run", body: schemas.NEW_RUN, response: { 201: RUN_STATUS, default: ERROR } },
    },
    async ({ body }, reply) => {
      const twice = ["model", "consistencyModels"].find((name) => body.options?.[name] !== undefined);
      if (twice) throw new AlibiError("usage", `${twice} goes beside options, not in them`);
      const run = await runs.create({
        options: { ...body.options, model: body.model, consistencyModels: body.consistencyModels ?? undefined },
        name: body.name ?? undefined,
        labels: Object.fromEntries(Object.entries(body.labels ?? {}).map(([name, value]) => [name, String(value)])),
        stallMillis: body.stallAfter ?? undefined,
      });
      return sendJson(reply.code(201).header("location", `/v1/runs/${run.id}`), statusJson(run, []));
    },
  );

  app.get(
    "/v1/runs",
    {
      config: { rights: ["read", "agent"] },
      schema: {
        summary: "List runs, newest first",
        querystring: schemas.LIST_QUERY,
        response: {
          200: z.object({ runs: z.array(RUN_SUMMARY), next: z.string().optional() }),
          default: ERROR,
        },
      },
    },
    async ({ query }) => {
      const page = await context.store.call("list", schemas.filterOf(query));
      return { runs: await findings.summariesOf(page.runs), next: page.next?.toString() };
    },
  );

  app.get(
    "/v1/runs/:id",
    {
      // A recorder must learn its run's verdict. It cannot list runs, so it knows no id but its own.
      config: { rights: ["record", "read", "agent"] },
      schema: {
        summary: "A run's state and verdict",
        params,
        querystring: schemas.WAIT_QUERY,
        response: { 200: RUN_STATUS, default: ERROR },
      },
    },
    async (request, reply) => {
      const run = await runs.get(request.params.id);
      const isDone = (): boolean => context.draining.aborted || run.deleted || hasNews(run);
      await waiters.until(reply, run, isDone, 1000 * (request.query.wait ?? 0));
      const status = await findings.beside(run, statusJson);
      run.requirePresent();
      return sendJson(reply, status);
    },
  );

  app.get(
    "/v1/runs/:id/report",
    {
      config: { rights: ["record", "read", "agent"] },
      schema: { summary: "The status's report, never abridged", params, response: { 200: REPORT, default: ERROR } },
    },
    async (request, reply) => {
      const { report } = await runs.get(request.params.id);
      if (!report) throw new Refusal("not-found", "the run has no report yet");
      return sendReport(reply, report);
    },
  );

  app.post(
    "/v1/runs/:id/events",
    {
      config: { rights: ["record"], takesHistory: true },
      schema: {
        summary: "Add a batch. It is on disk when the answer comes",
        params,
        querystring: schemas.APPEND_QUERY,
        ...schemas.HISTORY_BODY,
        response: { 200: schemas.APPENDED, default: ERROR },
      },
    },
    async (request) => {
      const run = await runs.get(request.params.id);
      const { stream = "", seq, last = false, "clock-error": clockError = 0n } = request.query;
      const taken = await run.append({ stream, seq, last, clockError, body: bodyOf(request, context.settings) });
      return { ...taken, events: run.record.events, verdict: run.outcome.verdict };
    },
  );

  app.post(
    "/v1/runs/:id/heartbeat",
    {
      config: { rights: ["record"] },
      schema: {
        summary: "Say that an idle stream has nothing more from before a time, so that live checking can pass it",
        params,
        querystring: schemas.HEARTBEAT_QUERY,
        response: { 204: z.undefined(), default: ERROR },
      },
    },
    async ({ params: { id }, query: { stream = "", seq, until } }, reply) => {
      await (await runs.get(id)).heartbeat({ stream, seq, until });
      return reply.code(204).send(undefined);
    },
  );

  app.post(
    "/v1/runs/:id/seal",
    {
      config: { rights: ["record"] },
      schema: { summary: "End a run, and get its report", params, response: { 200: REPORT, default: ERROR } },
    },
    async (request, reply) => {
      const run = await runs.get(request.params.id);
      await run.seal();
      await waiters.until(reply, run, () => context.stopped.aborted || run.deleted || run.record.state === "sealed");
      run.requirePresent();
      if (run.record.state === "sealed") return sendReport(reply, run.report!);
      throw new Refusal("stopping", "the run is sealed, and will be judged when the service is back");
    },
  );

  app.put(
    "/v1/runs/:id/account",
    {
      config: { rights: ["record"] },
      schema: {
        summary: "Say how a chaos run was made and how it went. Each account replaces the last",
        params,
        body: ACCOUNT,
        response: { 204: z.undefined(), default: ERROR },
      },
    },
    async (request, reply) => {
      const run = await runs.get(request.params.id);
      await run.takeAccount(toJson(request.body));
      return reply.code(204).send(undefined);
    },
  );

  app.get(
    "/v1/runs/:id/account",
    {
      config: { rights: ["read", "agent"] },
      schema: { summary: "What a chaos run last said of itself", params, response: { default: ERROR } },
    },
    async ({ params }, reply) => {
      const account = await context.store.call("account", (await runs.get(params.id)).id);
      if (!account) throw new Refusal("not-found", "the run has given no account");
      return sendJson(reply, JSON.stringify(account));
    },
  );

  app.delete(
    "/v1/runs/:id",
    { schema: { summary: "Delete a run for good", params, response: { 204: z.undefined(), default: ERROR } } },
    async (request, reply) => {
      await runs.delete(await runs.get(request.params.id));
      return reply.code(204).send(undefined);
    },
  );
}

function hasNews({ record: { state }, outcome: { verdict } }: Run): boolean {
  return verdict === "invalid" || state === "stalled" || state === "sealed";
}
