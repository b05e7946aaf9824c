/** The pages of runs. */

import { z } from "zod";
import { Drawings } from "../drawings.ts";
import { Refusal } from "../errors.ts";
import { Listing } from "../pages/lists.ts";
import { runPart } from "../pages/run.ts";
import { type RunList, runsPart } from "../pages/runs.ts";
import { Timelines } from "../timelines.ts";
import { statusOf } from "../views.ts";
import { type Api, departure } from "./api.ts";
import { ANY_QUERY, addFrame, addPart, READERS as config, typedQuery } from "./parts.ts";
import { COUNT, filterOf, LIST_QUERY, ID_PARAMS as params } from "./schemas.ts";

export const RUNS_QUERY = typedQuery(LIST_QUERY.omit({ limit: true }).shape);
const DRAWING = z.object({ events: COUNT, independent: z.stringbool() });

export function addRunPages(api: Api): void {
  const { app, context, runs, findings } = api;
  const drawings = new Drawings(context);

  addFrame(app, "/", (path, query) => ({ title: "Runs", section: "Runs", parts: [[path + query]] }));
  app.get("/runs", { config: { rights: "public" }, schema: { hide: true } }, async ({ url }, reply) =>
    reply.redirect(`/${/\?.*/s.exec(url)?.[0] ?? ""}`),
  );
  addPart(app, "/runs", RUNS_QUERY, async ({ query }) => runsPart(await listOf(api, "/", query), query.verdict));

  addFrame(app, "/runs/:id", (path) => ({
    title: "Run",
    section: "Runs",
    parts: [[path], [`${path}/report`, "Drawing the run…"]],
  }));
  addPart(app, "/runs/:id", ANY_QUERY, async ({ id, holder }) => {
    const status = await findings.beside(await runs.get(id), statusOf);
    return runPart(status, await context.store.call("account", status.id), holder.rights.includes("operator"));
  });
  addPart(app, "/runs/:id/report", ANY_QUERY, async ({ id }, reply) => {
    const run = await runs.get(id);
    const drawing = await drawings.of(run, departure(reply));
    run.requirePresent();
    return drawing;
  });

  addTimelineRoutes(api);
}

function addTimelineRoutes({ app, context, runs }: Api): void {
  const timelines = new Timelines(context);

  const slice = DRAWING.extend({ from: COUNT, to: COUNT, key: z.string().default("") });
  app.get(
    "/pages/runs/:id/timeline/slice",
    { config, schema: { hide: true, params, querystring: slice } },
    async ({ params, query: { events, independent, ...view } }) =>
      timelines.ask(await runs.get(params.id), { events, independent, view }),
  );

  const call = DRAWING.extend({ at: COUNT.optional(), event: COUNT.optional() });
  app.get(
    "/pages/runs/:id/timeline/call",
    { config, schema: { hide: true, params, querystring: call } },
    async ({ params, query }) => {
      const found = await timelines.ask(await runs.get(params.id), query);
      if (!found) throw new Refusal("not-found", `The run has no event ${query.event ?? query.at}.`);
      return found;
    },
  );
}

export async function listOf(
  { context: { store }, findings }: Api,
  path: string,
  query: z.infer<typeof RUNS_QUERY>,
  campaign?: string,
): Promise<RunList> {
  const asked = filterOf(query);
  const filter =
    campaign === undefined ? asked : { ...asked, labels: [...asked.labels, ["campaign", campaign] as const] };
  const [{ runs, next }, { total, before, previous }] = await Promise.all([
    store.call("list", filter),
    store.call("place", filter),
  ]);
  const [newer, older] = [
    before > 0 ? { cursor: previous } : undefined,
    next === undefined ? undefined : { cursor: next },
  ];
  return {
    listing: new Listing(path, query),
    labels: [query.label ?? []].flat(),
    finding: query.finding,
    runs: await findings.summariesOf(runs),
    place: { total, before, shown: runs.length, newer, older },
  };
}
