/** No part of a run, and no run with a part missing, is invalid unless the whole is. */

import { describe, expect, test } from "vitest";
import { provesInvalid, startLiveCheck } from "../../../checkers/live.ts";
import { toJson } from "../../../histories/json.ts";
import { GAP } from "../../../histories/objects.ts";
import { verify } from "../../../src/index.ts";
import { follow, offline } from "./harness.ts";
import { FAMILIES, recordings } from "./recordings.ts";

const seed = Number(process.env.SEED ?? 13);
const count = 120 * Number(process.env.PROPERTY_SCALE ?? 1);

describe.each(FAMILIES)("%s", (family) => {
  test("a live invalid holds offline, and verifies against the whole run", async () => {
    let proofs = 0;
    for (const { events, options, roll } of recordings(family, count, seed)) {
      const live = await startLiveCheck(options);
      const reports = [live && follow(live, events, () => 1 + roll(4)).report].filter(Boolean);
      for (let length = 1; length < events.length; length += 1 + roll(3)) {
        const report = await offline([...events.slice(0, length), GAP], options);
        if (provesInvalid(report)) reports.push({ ...report, coverage: { ...report.coverage, events: length } });
      }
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
