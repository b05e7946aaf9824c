/** The pages of campaigns. */

import { brief } from "../../../histories/json.ts";
import { Refusal } from "../errors.ts";
import { campaignPart, campaignsPart } from "../pages/campaigns.ts";
import { Listing, pageOf } from "../pages/lists.ts";
import type { Api } from "./api.ts";
import { addFrame, addPart, PAGE, typedQuery } from "./parts.ts";
import { listOf, RUNS_QUERY } from "./run-pages.ts";
import { PAGE_SIZE } from "./schemas.ts";

export function addCampaignPages(api: Api): void {
  const { app, context, findings } = api;
  const { store } = context;

  addFrame(app, "/campaigns", (path, query) => ({ title: "Campaigns", section: "Campaigns", parts: [[path + query]] }));
  addPart(app, "/campaigns", typedQuery({ page: PAGE }), async ({ query }) => {
    const { items, place } = pageOf(await store.call("campaigns", undefined), query.page, PAGE_SIZE);
    return campaignsPart(items, new Listing("/campaigns", {}), place);
  });

  addFrame(app, "/campaigns/:id", (path, query) => ({
    title: "Campaign",
    section: "Campaigns",
    parts: [[path + query]],
  }));
  addPart(app, "/campaigns/:id", RUNS_QUERY, async ({ id, query }) => {
    const [campaign] = await store.call("campaigns", id);
    if (!campaign) throw new Refusal("not-found", `there is no campaign ${brief(id)}`);
    const shown = await findings.all({ campaign: id });
    const gates = (await store.call("gates", undefined)).filter((gate) =>
      shown.some(({ id }) => gate.findings.includes(id)),
    );
    const trials = await listOf(api, `/campaigns/${encodeURIComponent(id)}`, query, id);
    return campaignPart(campaign, shown, gates.slice(0, PAGE_SIZE), trials);
  });
}
