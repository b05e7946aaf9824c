import fc from "fast-check";
import { expect, test } from "vitest";
import { sortedBy } from "../../../checkers/graph/sorted.ts";

test("sortedBy is a stable sort for any rank of 32 bits", () => {
  const rank = fc.oneof(fc.nat(3), fc.integer({ min: 0, max: 2 ** 32 - 1 }));
  const isStable = fc.property(fc.array(rank), (ranks) => {
    const places = [...ranks.keys()];
    expect(sortedBy(places, (at) => ranks[at])).toEqual(places.toSorted((a, b) => ranks[a] - ranks[b]));
  });
  fc.assert(isStable, { seed: 1 });
});
