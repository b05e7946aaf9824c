import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { numberKeys } from "../../../../checkers/engine/keys.ts";
import { easyKeys } from "../../../../checkers/models/linearizable/check/easy-keys.ts";
import { checkKey } from "../../../../checkers/models/linearizable/check/key-check.ts";
import { CHECKERS, forSeeds, inputOf, keyOf, SMALL_SHAPES, story } from "./harness.ts";
import { isLinearizable, SPECS, simulate } from "./oracle.ts";

function easyKeysOf(name, events, options) {
  const input = inputOf(events, options);
  return easyKeys(CHECKERS[name].specFor(input.options), input, numberKeys(input));
}

describe.each(["register", "cas-register"])("%s", (name) => {
  test("a short key is easy exactly if an exhaustive search finds an order", () => {
    const outcomes = new Set();
    forSeeds(1500, SMALL_SHAPES, (seed, shape) => {
      const events = simulate(SPECS[name], seed, shape);
      const easy = easyKeysOf(name, events);
      if (easy) expect(easy[0] === 1).toBe(isLinearizable(SPECS[name], events));
      outcomes.add(easy?.[0]);
    });
    expect(outcomes).toEqual(new Set([0, 1, undefined]));
  });

  test("a long key is easy only if the search finds an order, and most of those are", () => {
    const counts = { easy: 0, hard: 0, invalid: 0 };
    const shapes = {
      operations: fc.constantFrom(300, 3000),
      clients: fc.constantFrom(6, 12, 20),
      values: fc.constantFrom(3, 8),
      timeouts: fc.constantFrom(0, 0.01),
      faults: fc.constantFrom(0, 0.01, 0.03),
      keys: fc.constant(2),
    };
    forSeeds(40, shapes, (seed, shape) => {
      const events = simulate(SPECS[name], seed, shape);
      const easy = easyKeysOf(name, events);
      for (const [place, key] of [...new Set(events.map(({ key }) => key))].entries()) {
        const own = events.filter((event) => event.key === key);
        const { model, history } = keyOf(name, own);
        const { verdict } = checkKey(model, history, 1e6);
        if (easy[place]) expect(verdict).not.toBe("invalid");
        counts[easy[place] ? "easy" : verdict === "valid" ? "hard" : "invalid"]++;
      }
    });
    expect(counts.easy).toBeGreaterThan(4 * counts.hard);
    expect(counts.invalid).toBeGreaterThan(5);
  });
});

test.each([
  ["a read of the initial value", "a", '0 read null; 0 ok "a"; 0 write 1; 0 ok 1; 0 read null; 0 ok 1', [1]],
  [
    "a read of null, where that is not the initial value",
    "a",
    "0 read null; 0 ok null; 0 write 1; 0 ok 1; 0 read null; 0 ok 1",
    [0],
  ],
  ["a number read as a string", null, '0 write 1; 0 ok 1; 0 read null; 0 ok "1"', [0]],
  ["a negative number, which is no other value", null, "0 write -2; 0 ok -2; 0 read null; 0 ok null", [0]],
  ["a malformed operation", null, "0 write 1; 0 ok 1; 0 read null; 0 ok 1; 0 cas 3; 0 ok 3", undefined],
  ["reads that all come before the first write", null, "0 read null; 0 ok null; 0 write 1; 0 ok 1", undefined],
])("%s", (_rule, initial, text, easy) => {
  expect(easyKeysOf("cas-register", story(text), { initial })).toEqual(easy && Uint8Array.from(easy));
});
