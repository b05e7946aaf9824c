/** The pages of gates. */

import { z } from "zod";
import { withOutcome } from "../../gate/result.ts";
import { GATE_OUTCOMES, gatePart, gatesPart } from "../pages/gates.ts";
import { Listing, pageOf } from "../pages/lists.ts";
import type { Api } from "./api.ts";
import { gateNamed } from "./gates.ts";
import { addFrame, READERS as config, PAGE, sendPart, typedQuery } from "./parts.ts";
import { PAGE_SIZE, ID_PARAMS as params } from "./schemas.ts";

export function addGatePages({ app, context: { store } }: Api): void {
  addFrame(app, "/gates", (path, query) => ({ title: "Gates", section: "Gates", parts: [[path + query]] }));
  const querystring = typedQuery({ outcome: z.enum(GATE_OUTCOMES).optional(), page: PAGE });
  app.get("/pages/gates", { config, schema: { hide: true, querystring } }, async (request, reply) => {
    const { outcome, page } = request.query;
    const all = (await store.call("gates", undefined)).filter((gate) => gate.outcome === (outcome ?? gate.outcome));
    const { items, place } = pageOf(all, page, PAGE_SIZE);
    return sendPart(request, reply, gatesPart(items, new Listing("/gates", request.query), place));
  });

  addFrame(app, "/gates/:id", (path) => ({ title: "Gate", section: "Gates", parts: [[path]] }));
  app.get("/pages/gates/:id", { config, schema: { hide: true, params } }, async (request, reply) => {
    const { id } = request.params;
    const gate = await gateNamed(store, id);
    const held = gate.result ? [] : await store.call("trials", id);
    const trials = held.map(({ account, ...trial }) => withOutcome({ ...account, ...trial }, account?.doubt));
    return sendPart(request, reply, gatePart(gate, trials));
  });
}
