/** The HTTP side of the service: guards, bodies, routes, and one shape for every error. */

import { STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import swagger from "@fastify/swagger";
import Fastify, { type FastifyError, type FastifyReply, type FastifyRequest } from "fastify";
import { jsonSchemaTransform, validatorCompiler, type ZodTypeProvider } from "fastify-type-provider-zod";
import { AlibiError, messageOf } from "../../../histories/errors.ts";
import { brief } from "../../../histories/json.ts";
import manifest from "../../../package.json" with { type: "json" };
import { isCoded, Refusal, statusOf } from "../errors.ts";
import { errorPage } from "../pages/frame.ts";
import type { Api, App } from "./api.ts";
import { addBodies } from "./bodies.ts";
import { addFindingActs } from "./finding-acts.ts";
import { addFindingReads } from "./findings.ts";
import { addGateRoutes } from "./gates.ts";
import { addServiceRoutes } from "./general.ts";
import { addGuards } from "./guards.ts";
import { addPageRoutes } from "./pages.ts";
import { sendPage, wantsPage } from "./parts.ts";
import { addRunRoutes } from "./runs.ts";
import { addStreamRoutes } from "./streams.ts";

/** For receiving a request. Its answer may take longer. */
const REQUEST_MILLIS = 120_000;
const TIMEOUT_CHECK_MILLIS = 1000;
const RETRY_SECONDS: Readonly<Record<number, number>> = { 429: 1, 503: 1, 507: 10 };

export async function buildApp(parts: Omit<Api, "app">): Promise<App> {
  const { context } = parts;
  const { draining } = context;
  const refuse = (thrown: unknown, request: FastifyRequest, reply: FastifyReply): void => {
    const error = context.stopped.aborted ? new Refusal("stopping", "the service is stopping") : coded(thrown);
    const status = statusOf(error);
    if (status === 500) context.log(`${request.method} ${request.routeOptions.url} failed: ${messageOf(thrown)}`);
    if (status === 401) reply.header("www-authenticate", "Bearer");
    if (RETRY_SECONDS[status]) reply.header("retry-after", RETRY_SECONDS[status]);
    // Closing on a client that is still sending would lose it the answer.
    reply.removeHeader("connection").removeHeader("content-disposition").type("application/json; charset=utf-8");
    const { code, message, line } = error;
    if (wantsPage(request)) sendPage(reply.code(status), errorPage(status, message));
    else reply.code(status).send({ error: { code, message, line }, expectedSeq: (error as Refusal).expectedSeq });
  };

  const app = Fastify({
    requestTimeout: REQUEST_MILLIS,
    http: { connectionsCheckingInterval: TIMEOUT_CHECK_MILLIS },
    return503OnClosing: false,
    frameworkErrors: refuse,
    clientErrorHandler: refuseOnSocket,
  });
  app.setValidatorCompiler(validatorCompiler);
  // Answers are built from typed values, so their schemas only describe them.
  app.setSerializerCompiler(() => (value) => `${JSON.stringify(value)}\n`);
  app.setErrorHandler(refuse);
  app.setNotFoundHandler(async ({ method, url }) => {
    throw new Refusal("not-found", `there is no route ${method} ${brief(url)}; /v1/openapi.json lists them`);
  });
  app.addHook("onRequest", async () => {
    if (draining.aborted) throw new Refusal("stopping", "the service is stopping");
  });
  addGuards(app, context.settings, parts.tokens);
  addBodies(app, context);
  app.addHook("onSend", async (_request, reply) => {
    reply.header("x-content-type-options", "nosniff").header("cache-control", "no-store");
    if (draining.aborted) reply.header("connection", "close");
  });
  app.addHook("onResponse", async ({ method, routeOptions }, reply) => {
    const labels = { method, route: routeOptions.url ?? "none", status: reply.statusCode };
    context.metrics.requestSeconds.observe(labels, reply.elapsedTime / 1000);
  });

  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Alibi", description: manifest.description, version: manifest.version },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{}, { token: [] }],
    },
    transform: jsonSchemaTransform,
  });
  const api = { ...parts, app: app.withTypeProvider<ZodTypeProvider>() };
  addRunRoutes(api);
  addStreamRoutes(api);
  addFindingReads(api);
  addFindingActs(api);
  addGateRoutes(api);
  addServiceRoutes(api);
  addPageRoutes(api);
  return api.app;
}

/** For what goes wrong below HTTP, where there is no request to reply to. */
function refuseOnSocket(cause: NodeJS.ErrnoException, socket: Socket): void {
  const [status, code, message] =
    cause.code === "ERR_HTTP_REQUEST_TIMEOUT"
      ? [408, "timeout", "the request did not arrive in time"]
      : [cause.code === "HPE_HEADER_OVERFLOW" ? 431 : 400, "usage", `the request cannot be read: ${cause.message}`];
  const body = `${JSON.stringify({ error: { code, message } })}\n`;
  const headers = `content-type: application/json\r\ncontent-length: ${Buffer.byteLength(body)}\r\nconnection: close`;
  if (socket.writable) socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${body}`);
  socket.destroy();
}

function coded(thrown: unknown): Refusal | AlibiError {
  if (isCoded(thrown)) return thrown;
  const { validation, validationContext, statusCode = 500 } = thrown as FastifyError;
  const [issue] = validation ?? [];
  if (issue) {
    const where = issue.instancePath.slice(1).replaceAll("/", ".") || (validationContext === "body" ? "body" : "query");
    return new AlibiError("usage", `${where}: ${issue.message}`);
  }
  if (statusCode === 415) return new Refusal("unsupported-type", "the Content-Type is not a media type");
  if (statusCode < 500) return new AlibiError("usage", messageOf(thrown));
  if (process.env.ALIBI_DEBUG) console.error(thrown);
  return new Refusal("internal", `Alibi itself failed: ${messageOf(thrown)}`);
}
