import { expect, test } from "vitest";
import { Numbering } from "../../../checkers/graph/numbering.ts";

const COUNT = 5000;

test.each([
  ["are small", (i) => i],
  ["differ only in their upper halves", (i) => i * 2 ** 32],
  ["have halves that are alike", (i) => i * 2 ** 32 + i],
  ["have halves that go up together", (i) => i * 2 ** 32 + i + 1],
])("integers that %s are numbered in order, and each is found in a few comparisons", (_what, integer) => {
  const integers = Array.from({ length: COUNT }, (_, i) => integer(i));
  const numbering = new Numbering();
  expect(integers.map((each) => numbering.add(each))).toEqual([...integers.keys()]);
  let comparisons = 0;
  const get = (items, number) => {
    comparisons++;
    return items[number];
  };
  numbering.items = new Proxy(numbering.items, { get });
  expect(integers.map((each) => numbering.find(each))).toEqual([...integers.keys()]);
  expect(numbering.find(integer(COUNT))).toBe(-1);
  expect(comparisons).toBeLessThan(3 * COUNT);
});
