/** The pages for people, and the sessions in which they read them. */

import { whoPart } from "../pages/frame.ts";
import type { Api } from "./api.ts";
import { addCampaignPages } from "./campaign-pages.ts";
import { addFindingPages } from "./finding-pages.ts";
import { addGatePages } from "./gate-pages.ts";
import { sendPart } from "./parts.ts";
import { addRunPages } from "./run-pages.ts";

export function addPageRoutes(api: Api): void {
  const { app, tokens } = api;
  const options = { config: { rights: "public" }, schema: { hide: true } } as const;

  app.get("/pages/session", options, async (request, reply) => {
    const holder = tokens.inSession(request.headers.authorization);
    return sendPart(request, reply, whoPart(holder ?? tokens.anyone, holder !== undefined));
  });
  app.post("/pages/session", options, async ({ headers }) => ({ session: tokens.openSession(headers.authorization) }));
  app.delete("/pages/session", options, async ({ headers }, reply) => {
    tokens.closeSession(headers.authorization);
    return reply.code(204).send();
  });

  addRunPages(api);
  addFindingPages(api);
  addGatePages(api);
  addCampaignPages(api);
}
