/** The pages of gates. */

import { z } from "zod";
import { withOutcome } from "../../gate/result.ts";
import { GATE_OUTCOMES, gatePart, gatesPart } from "../pages/gates.ts";
import { Listing, pageOf } from "../pages/lists.ts";
import type { Api } from "./api.ts";
import { gateNamed } from "./gates.ts";
import { ANY_QUERY, addFrame, addPart, PAGE, typedQuery } from "./parts.ts";
import { PAGE_SIZE } from "./schemas.ts";

const GATES_QUERY = typedQuery({ outcome: z.enum(GATE_OUTCOMES).optional(), page: PAGE });

export function addGatePages({ app, context: { store } }: Api): void {
  addFrame(app, "/gates", (path, query) => ({ title: "Gates", section: "Gates", parts: [[path + query]] }));
  addPart(app, "/gates", GATES_QUERY, async ({ query }) => {
    const all = (await store.call("gates", undefined)).filter(({ outcome }) => outcome === (query.outcome ?? outcome));
    const { items, place } = pageOf(all, query.page, PAGE_SIZE);
    return gatesPart(items, new Listing("/gates", query), place);
  });

  addFrame(app, "/gates/:id", (path) => ({ title: "Gate", section: "Gates", parts: [[path]] }));
  addPart(app, "/gates/:id", ANY_QUERY, async ({ id }) => {
    const gate = await gateNamed(store, id);
    const held = gate.result ? [] : await store.call("trials", id);
    const trials = held.map(({ account, ...trial }) => withOutcome({ ...account, ...trial }, account?.doubt));
    return gatePart(gate, trials);
  });
}
