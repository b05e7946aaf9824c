/** The pages of findings. */

import { z } from "zod";
import { FINDING_STATES } from "../../contracts/findings.ts";
import { markup } from "../../report/markup.ts";
import { briefPart, findingPart, findingsPart, isFound, trailPart } from "../pages/findings.ts";
import { operatorNote } from "../pages/frame.ts";
import { Listing, pageOf } from "../pages/lists.ts";
import { triagePart, waitingPart } from "../pages/triage.ts";
import { type Api, departure } from "./api.ts";
import { addFrame, READERS as config, PAGE, sendPart, typedQuery } from "./parts.ts";
import { LIST_QUERY, PAGE_SIZE, ID_PARAMS as params } from "./schemas.ts";

export function addFindingPages({ app, context: { store }, runs, findings, tokens }: Api): void {
  addFrame(app, "/findings", (path, query) => ({ title: "Findings", section: "Findings", parts: [[path + query]] }));
  const querystring = typedQuery({ state: z.enum(FINDING_STATES).optional(), q: LIST_QUERY.shape.q, page: PAGE });
  app.get("/pages/findings", { config, schema: { hide: true, querystring } }, async (request, reply) => {
    const { state, q, page } = request.query;
    const { items, place } = pageOf(
      (await findings.all({ state })).filter((one) => isFound(one, q)),
      page,
      PAGE_SIZE,
    );
    return sendPart(request, reply, findingsPart(items, new Listing("/findings", request.query), place, state));
  });

  addFrame(app, "/findings/:id", (path) => ({
    title: "Finding",
    section: "Findings",
    parts: [[path], [`${path}/triage`], [`${path}/trail`], [`${path}/brief`, "Making the brief…"]],
  }));
  app.get("/pages/findings/:id", { config, schema: { hide: true, params } }, async (request, reply) => {
    const finding = await findings.get(request.params.id);
    const [exhibit, gates] = await Promise.all([store.call("exhibit", finding.id), store.call("gates", undefined)]);
    const own = gates.filter((gate) => gate.findings.includes(finding.id)).map(({ id }) => id);
    // The parts below are costly, and are asked for again only when this one changes. So it changes with any finding.
    const stamp = markup`<span hidden>${findings.version} ${request.holder!.rights.join()}</span>`;
    return sendPart(request, reply, markup`${findingPart(finding, exhibit!, new Set(own))}${stamp}`);
  });
  app.get("/pages/findings/:id/triage", { config, schema: { hide: true, params } }, async (request, reply) => {
    const finding = await findings.get(request.params.id);
    if (!request.holder!.rights.includes("operator")) {
      const note = operatorNote("rule on it, merge it or split it", tokens.accessOf(request.holder!).operator?.folder);
      return sendPart(request, reply, waitingPart(finding, note), true);
    }
    const targets = (await findings.all({})).filter(
      ({ id, subject, state }) => id !== finding.id && subject === finding.subject && state !== "merged",
    );
    return sendPart(
      request,
      reply,
      triagePart(finding, { targets, splits: await store.call("splits", finding.id) }),
      true,
    );
  });
  app.get("/pages/findings/:id/trail", { config, schema: { hide: true, params } }, async (request, reply) => {
    const { id } = await findings.get(request.params.id);
    const { items, next } = await store.call("audit", { id, limit: PAGE_SIZE });
    return sendPart(request, reply, trailPart(id, items, next !== undefined), true);
  });
  app.get("/pages/findings/:id/brief", { config, schema: { hide: true, params } }, async (request, reply) => {
    const finding = await findings.get(request.params.id);
    return sendPart(request, reply, briefPart(finding.id, await runs.briefs.of(finding, departure(reply))), true);
  });
}
