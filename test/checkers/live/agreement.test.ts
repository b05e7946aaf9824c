/** No part of a run, and no run with a part missing, is invalid unless the whole is. */

import { describe, expect, test } from "vitest";
import { prepareCheck } from "../../../checkers/check.ts";
import { provesInvalid, startLiveCheck } from "../../../checkers/live.ts";
import { Analysis } from "../../../checkers/models/transactions/check/analysis.ts";
import { toJson } from "../../../histories/json.ts";
import { GAP, historyOf } from "../../../histories/objects.ts";
import { verify } from "../../../src/index.ts";
import { follow, offline } from "./harness.ts";
import { FAMILIES, recordings } from "./recordings.ts";

const seed = Number(process.env.SEED ?? 13);
const count = 120 * Number(process.env.PROPERTY_SCALE ?? 1);

/** A run of registers that has been plain so far is taken to stay so, which only real time makes sure of. */
async function stopsBeingPlain(events, length, options) {
  if (options.model !== "rw-register" || /^strong-(?!session)|strict/.test(options.consistencyModels)) return false;
  const isPlain = async (some) =>
    new Analysis((await prepareCheck(historyOf(some), options)).input, "register").evidence.versions.isPlain;
  return !(await isPlain(events)) && isPlain(events.slice(0, length));
}

describe.each(FAMILIES)("%s", (family) => {
  test("a live invalid holds offline, and verifies against the whole run", async () => {
    let proofs = 0;
    for (const { events, options, roll } of recordings(family, count, seed)) {
      const live = await startLiveCheck(options);
      const found = [live && follow(live, events, () => 1 + roll(4)).report].filter(Boolean);
      for (let length = 1; length < events.length; length += 1 + roll(3)) {
        const report = await offline([...events.slice(0, length), GAP], options);
        if (provesInvalid(report)) found.push({ ...report, coverage: { ...report.coverage, events: length } });
      }
      const reports = [];
      for (const report of found)
        if (!(await stopsBeingPlain(events, report.coverage.events, options))) reports.push(report);
      const story = toJson({ options, events });
      if (reports.length > 0) expect((await offline(events, options)).verdict, story).toBe("invalid");
      for (const report of reports.slice(0, 2)) {
        const { verdict, reason } = await verify(events, report);
        expect(verdict, `${reason}: ${story}`).toBe("verified");
      }
      proofs += reports.length;
    }
    expect(proofs).toBeGreaterThan(0);
  });

  test("events that are lost after a gap cause no alarm and no error", async () => {
    for (const { whole, events, options } of recordings(family, count, seed + 1)) {
      if (events === whole) continue;
      const [all, some] = [await offline(whole, options), await offline(events, options)];
      const allowed = all.verdict === "invalid" || /write cycle|--independent/.test(all.reason) ? ["invalid"] : [];
      expect(some.verdict, toJson({ options, events, whole })).toBeOneOf(["unknown", ...allowed]);
    }
  });
});
