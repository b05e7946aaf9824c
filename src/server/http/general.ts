/** The routes that concern no run. */

import { z } from "zod";
import { AlibiError } from "../../../histories/errors.ts";
import { STANDARD_STREAM } from "../../../histories/formats/formats.ts";
import manifest from "../../../package.json" with { type: "json" };
import { REPORT } from "../../contracts/status.ts";
import { Refusal } from "../errors.ts";
import { outcomeOf, outcomeOfFailure } from "../outcomes.ts";
import { MAX_QUEUED_CHECKS } from "../settings.ts";
import { ACCESS } from "../tokens.ts";
import { type Api, departure, sendJson } from "./api.ts";
import { bodyOf } from "./bodies.ts";
import { CHECK_QUERY, ERROR, HISTORY_BODY, optionsOf } from "./schemas.ts";

/** Rough, since they bear only on where and when a check runs. */
const BYTES_AN_EVENT = 100;
const PACKED_BYTES_AN_EVENT = 10;

export function addServiceRoutes({ app, context, tokens }: Api): void {
  const { settings, scheduler, metrics, stopped } = context;

  app.post(
    "/v1/check",
    {
      config: { rights: ["record", "agent"], takesHistory: true },
      schema: {
        summary: "Check a history, and store nothing",
        querystring: CHECK_QUERY,
        ...HISTORY_BODY,
        response: { 200: REPORT, default: ERROR },
      },
    },
    async (request, reply) => {
      const options = optionsOf(request.query);
      const body = bodyOf(request, settings);
      if (scheduler.load.waiting >= MAX_QUEUED_CHECKS)
        throw new Refusal("busy", `${MAX_QUEUED_CHECKS} checks are waiting`);
      const terms = {
        events: body.bytes.length / (body.gzip ? PACKED_BYTES_AN_EVENT : BYTES_AN_EVENT),
        signal: departure(reply),
      };
      const outcome = await scheduler.once("checkBody", { body, options }, terms).then(
        (report) => outcomeOf(STANDARD_STREAM, report),
        (error) => {
          if (error instanceof AlibiError) throw error;
          if (stopped.aborted) throw new Refusal("stopping", "the service stopped before the check was done");
          return outcomeOfFailure(STANDARD_STREAM, options, 0, error);
        },
      );
      return sendJson(reply, outcome.json);
    },
  );

  app.get(
    "/v1/time",
    {
      config: { rights: ["record", "read", "agent"] },
      schema: { summary: "The monotonic clock, in nanoseconds", response: { 200: z.object({ time: z.number() }) } },
    },
    async (_request, reply) => sendJson(reply, `{"time":${process.hrtime.bigint()}}`),
  );

  app.get(
    "/v1/access",
    {
      config: { rights: ["record", "read", "agent"] },
      schema: { summary: "The sender's name and rights", response: { 200: ACCESS, default: ERROR } },
    },
    async ({ holder }) => tokens.accessOf(holder!),
  );

  app.get(
    "/v1/health",
    {
      config: { rights: "public" },
      schema: {
        summary: "Whether the service is up",
        response: { 200: z.object({ status: z.literal("ok"), version: z.string() }) },
      },
    },
    async () => ({ status: "ok" as const, version: manifest.version }),
  );

  app.get(
    "/metrics",
    { config: { rights: ["read"] }, schema: { summary: "Metrics, in Prometheus's text format" } },
    async (_request, reply) => reply.type(metrics.registry.contentType).send(await metrics.registry.metrics()),
  );

  app.get("/v1/openapi.json", { config: { rights: "public" }, schema: { summary: "This document" } }, async () =>
    app.swagger(),
  );
}
