/** The pages of findings. */

import { z } from "zod";
import { FINDING_STATES } from "../../contracts/findings.ts";
import { markup } from "../../report/markup.ts";
import { briefPart, findingPart, findingsPart, isFound, trailPart } from "../pages/findings.ts";
import { operatorNote } from "../pages/frame.ts";
import { Listing, pageOf } from "../pages/lists.ts";
import { triagePart, waitingPart } from "../pages/triage.ts";
import { type Api, departure } from "./api.ts";
import { ANY_QUERY, addFrame, addPart, PAGE, settled, typedQuery } from "./parts.ts";
import { LIST_QUERY, PAGE_SIZE } from "./schemas.ts";

const FINDINGS_QUERY = typedQuery({ state: z.enum(FINDING_STATES).optional(), q: LIST_QUERY.shape.q, page: PAGE });

export function addFindingPages({ app, context: { store }, runs, findings, tokens }: Api): void {
  addFrame(app, "/findings", (path, query) => ({ title: "Findings", section: "Findings", parts: [[path + query]] }));
  addPart(app, "/findings", FINDINGS_QUERY, async ({ query }) => {
    const { state, q, page } = query;
    const found = (await findings.all({ state })).filter((one) => isFound(one, q));
    const { items, place } = pageOf(found, page, PAGE_SIZE);
    return findingsPart(items, new Listing("/findings", query), place, state);
  });

  addFrame(app, "/findings/:id", (path) => ({
    title: "Finding",
    section: "Findings",
    parts: [[path], [`${path}/triage`], [`${path}/trail`], [`${path}/brief`, "Making the brief…"]],
  }));
  addPart(app, "/findings/:id", ANY_QUERY, async ({ id, holder }) => {
    const finding = await findings.get(id);
    const [exhibit, gates] = await Promise.all([store.call("exhibit", finding.id), store.call("gates", undefined)]);
    const own = gates.filter((gate) => gate.findings.includes(finding.id)).map(({ id }) => id);
    // The parts below are costly, and are asked for again only when this one changes. So it changes with any finding.
    const stamp = markup`<span hidden>${findings.version} ${holder.rights.join()}</span>`;
    return markup`${findingPart(finding, exhibit!, new Set(own))}${stamp}`;
  });
  addPart(app, "/findings/:id/triage", ANY_QUERY, async ({ id, holder }) => {
    const finding = await findings.get(id);
    if (!holder.rights.includes("operator")) {
      const note = operatorNote("rule on it, merge it or split it", tokens.accessOf(holder).operator?.folder);
      return settled(waitingPart(finding, note));
    }
    const targets = (await findings.all({})).filter(
      ({ id, subject, state }) => id !== finding.id && subject === finding.subject && state !== "merged",
    );
    return settled(triagePart(finding, { targets, splits: await store.call("splits", finding.id) }));
  });
  addPart(app, "/findings/:id/trail", ANY_QUERY, async (asked) => {
    const { id } = await findings.get(asked.id);
    const { items, next } = await store.call("audit", { id, limit: PAGE_SIZE });
    return settled(trailPart(id, items, next !== undefined));
  });
  addPart(app, "/findings/:id/brief", ANY_QUERY, async ({ id }, reply) => {
    const finding = await findings.get(id);
    return settled(briefPart(finding.id, await runs.briefs.of(finding, departure(reply))));
  });
}
