import { expect, test } from "vitest";
import { keyCallsOf, Reach } from "../../../../checkers/models/linearizable/check/reach.ts";
import { eventOf } from "../../../../checkers/models/linearizable/spec/spec.ts";
import { Random } from "../../../../src/simulator/random.ts";

/** Calls start at even events and end at odd ones, some much later. One in fifty has no outcome. */
function callsOf(count, random) {
  const ends = new Set();
  return Array.from({ length: count }, (_, operation) => {
    let end = 2 * (operation + Math.floor(random.fraction() ** 8 * 3000)) + 1;
    while (ends.has(end)) end += 2;
    ends.add(end);
    return { operation, start: 2 * operation, end: random.fraction() < 0.02 ? -1 : end };
  });
}

/** As a key's history does, it makes new objects each time. */
function parsedAnew(calls) {
  const source = keyCallsOf(calls);
  return { ...source, calls: (since) => source.calls(since).map((call) => ({ ...call })) };
}

const numbers = (calls) => Array.from(calls, ({ operation }) => operation).join();

test.each([
  ["a short key", 300, 20],
  ["a key that is all within reach", 5000, 100],
  ["a long key", 26_000, 1500],
  ["a long key with a named call beyond the usual reach", 26_000, 23_000],
])("in %s, the calls are those of the whole list, in whatever order they are asked for", (_, count, back) => {
  const calls = callsOf(count, new Random(count + back));
  const named = [calls.slice(0, -back).findLast(({ end }) => end >= 0), calls.at(-1)];
  const horizon = Math.min(calls.at(-20_000)?.start ?? -1, named[0].start);
  const within = calls.filter(({ end }) => end < 0 || end >= horizon);
  const open = () => new Reach(parsedAnew(calls), new Set(named.map(eventOf)));

  expect(open().named).toEqual(named);
  expect(open().isAll).toBe(within.length === count);
  expect(numbers(open().latestFirst())).toBe(numbers(within.toSorted((a, b) => eventOf(b) - eventOf(a))));
  for (const event of [2 * count, named[0].start, named[0].start - 2000, 0, -1]) {
    expect(numbers(open().since(event))).toBe(numbers(within.filter(({ end }) => end < 0 || end >= event)));
    const isEarly = ({ start, end }) => start <= event && end >= 0;
    expect(open().findLast(isEarly)).toEqual(within.findLast(isEarly));
  }
  const reach = open();
  expect(reach.named.filter((call) => reach.since(-1).includes(call))).toHaveLength(2);
});
