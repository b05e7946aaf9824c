/** What every request must pass before its body is read. */

import { BlockList, isIP } from "node:net";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { brief } from "../../../histories/json.ts";
import { Refusal } from "../errors.ts";
import type { Settings } from "../settings.ts";
import type { Holder, Right, Tokens } from "../tokens.ts";

declare module "fastify" {
  interface FastifyContextConfig {
    /** Any one of these opens the route. A route that names none is the operator's. */
    rights?: readonly Right[] | "public";
  }
  interface FastifyRequest {
    /** Null on a public route. */
    holder: Holder | null;
  }
}

/** IPv6 has many spellings of an address, those of IPv4 among them. */
const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** No name but localhost counts, since whoever owns another can point it anywhere. */
export function isLoopback(host: string): boolean {
  const family = isIP(host);
  if (family === 4) return host.startsWith("127.");
  return family === 6 ? LOOPBACK.check(host, "ipv6") : host.toLowerCase() === "localhost";
}

export function addGuards(app: FastifyInstance, { host }: Settings, tokens: Tokens): void {
  const local = isLoopback(host);
  app.decorateRequest("holder", null);
  app.addHook("onRequest", async (request) => {
    if (local) requireLocalHost(request);
    requireSameOrigin(request);
    const { rights = ["operator"] } = request.routeOptions.config;
    if (rights !== "public" && !request.is404) request.holder = tokens.authorise(request.headers.authorization, rights);
  });
}

/** A web page can reach loopback through a name of its own (DNS rebinding), but cannot hide that name. */
function requireLocalHost({ headers: { host = "" } }: FastifyRequest): void {
  const [, bracketed, plain] = /^(?:\[([^\]]+)\]|([^:]+))(?::\d+)?$/.exec(host) ?? [];
  if (isLoopback(bracketed ?? plain ?? "")) return;
  throw new Refusal("forbidden", `the Host is ${brief(host)}, but this service answers only to loopback names`);
}

/** A browser lets any page post here, but says which page it was. */
function requireSameOrigin({ headers: { origin, host = "" } }: FastifyRequest): void {
  if (origin === undefined || origin.toLowerCase().replace(/^https?:\/\//, "") === host.toLowerCase()) return;
  throw new Refusal("forbidden", `a page from ${brief(origin)} may not use this service`);
}
