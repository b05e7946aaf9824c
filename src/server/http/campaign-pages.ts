/** The pages of campaigns. */

import { brief } from "../../../histories/json.ts";
import { Refusal } from "../errors.ts";
import { campaignPart, campaignsPart } from "../pages/campaigns.ts";
import { Listing, pageOf } from "../pages/lists.ts";
import type { Api } from "./api.ts";
import { addFrame, READERS as config, PAGE, sendPart, typedQuery } from "./parts.ts";
import { listOf, RUNS_QUERY } from "./run-pages.ts";
import { PAGE_SIZE, ID_PARAMS as params } from "./schemas.ts";

export function addCampaignPages(api: Api): void {
  const { app, context, findings } = api;
  const { store } = context;

  addFrame(app, "/campaigns", (path, query) => ({ title: "Campaigns", section: "Campaigns", parts: [[path + query]] }));
  const querystring = typedQuery({ page: PAGE });
  app.get("/pages/campaigns", { config, schema: { hide: true, querystring } }, async (request, reply) => {
    const { items, place } = pageOf(await store.call("campaigns", undefined), request.query.page, PAGE_SIZE);
    return sendPart(request, reply, campaignsPart(items, new Listing("/campaigns", {}), place));
  });

  addFrame(app, "/campaigns/:id", (path, query) => ({
    title: "Campaign",
    section: "Campaigns",
    parts: [[path + query]],
  }));
  app.get(
    "/pages/campaigns/:id",
    { config, schema: { hide: true, params, querystring: RUNS_QUERY } },
    async (request, reply) => {
      const { id } = request.params;
      const [campaign] = await store.call("campaigns", id);
      if (!campaign) throw new Refusal("not-found", `there is no campaign ${brief(id)}`);
      const shown = await findings.all({ campaign: id });
      const gates = (await store.call("gates", undefined)).filter((gate) =>
        shown.some(({ id }) => gate.findings.includes(id)),
      );
      const trials = await listOf(api, `/campaigns/${encodeURIComponent(id)}`, request.query, id);
      return sendPart(request, reply, campaignPart(campaign, shown, gates.slice(0, PAGE_SIZE), trials));
    },
  );
}
