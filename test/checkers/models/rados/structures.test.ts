import fc from "fast-check";
import { expect, test } from "vitest";
import { hashString } from "../../../../checkers/graph/hash.ts";
import {
  countBelow,
  entry,
  entryOf,
  equalTrees,
  everyFrom,
  get,
  leaf,
  merge,
  remove,
  removeRange,
  treeOf,
} from "../../../../checkers/graph/sorted-map.ts";
import {
  holds,
  NO_DATA,
  PAGE_BYTES,
  Payload,
  read,
  truncate,
  write,
  zero,
} from "../../../../checkers/models/rados/spec/data.ts";

const merged = (pairs) => pairs.reduce((tree, [key, value]) => merge(tree, entry(key, value)), null);
const whole = (pairs) => treeOf(pairs.map(([key, value]) => entryOf(key, value, hashString(value))));

function nodesOf(tree, nodes = new Set()) {
  if (tree) for (const item of tree.items) nodesOf(tree.isBottom ? null : item, nodes.add(tree));
  return nodes;
}

function countNew(old, changed) {
  const shared = nodesOf(old);
  return [...nodesOf(changed)].filter((node) => !shared.has(node)).length;
}

test("a tree acts as a sorted map, and equal maps are equal however they came about", () => {
  const key = fc.noBias(fc.string({ unit: fc.constantFrom(..."abcdefg"), maxLength: 4 }));
  const pairs = fc.array(fc.tuple(key, key), { maxLength: 150, size: "max" });
  const change = fc.tuple(fc.constantFrom("set", "set", "remove", "range"), key, key, pairs);
  const agrees = (size, changes) => {
    const map = new Map(
      Array.from({ length: size }, (_, i) => [[...i.toString(7)].map((digit) => "abcdefg"[digit]).join(""), ""]),
    );
    let tree = whole([...map]);
    for (const [kind, from, to, pairs] of changes) {
      if (kind === "set") for (const pair of pairs) map.set(...pair);
      else
        for (const held of map.keys())
          if (kind === "remove" ? held === from : held >= from && held < to) map.delete(held);
      tree =
        kind === "set"
          ? merge(tree, whole(pairs))
          : kind === "remove"
            ? remove(tree, from)
            : removeRange(tree, from, to);
      const listed = [];
      everyFrom(tree, to, (...pair) => listed.push(pair) > 0);
      expect(listed).toEqual([...map].filter(([held]) => held >= to).sort(([a], [b]) => (a < b ? -1 : 1)));
      expect(get(tree, from)).toBe(map.get(from));
      expect(equalTrees(tree, merged([...map].reverse()))).toBe(true);
      expect(countBelow(tree, to)).toBe(map.size - listed.length);
    }
  };
  fc.assert(fc.property(fc.constantFrom(0, 0, 40, 2000), fc.array(change), agrees), { seed: 1, numRuns: 100 });
});

test("trees with one hash and different values are not equal", () => {
  expect(equalTrees(entry("k", "a"), leaf("k", "b", hashString("a")))).toBe(false);
});

test("data acts as an array of bytes across the edges of pages, and equal data has equal pages", () => {
  const place = fc
    .tuple(fc.nat(4), fc.integer({ min: -2, max: 2 }))
    .map(([page, by]) => Math.abs(page * PAGE_BYTES + by));
  const change = fc.tuple(
    fc.constantFrom("write", "write", "zero", "truncate"),
    place,
    place,
    fc.constantFrom("a", "bc\0", "\0"),
  );
  const agrees = (changes) => {
    let text = "";
    let data = NO_DATA;
    for (const [kind, off, length, fill] of changes) {
      if (kind === "truncate") [text, data] = [text.slice(0, off).padEnd(off, "\0"), truncate(data, off)];
      else if (kind === "write" || off + length <= text.length) {
        const bytes = "".padEnd(length, kind === "write" ? fill : "\0");
        text = text.slice(0, off).padEnd(off, "\0") + bytes + text.slice(off + length);
        data = kind === "write" ? write(data, off, new Payload(bytes)) : zero(data, off, off + length);
      }
      expect(read(data, 0, data.size)).toBe(text);
      expect(holds(data, length, text.slice(length))).toBe(true);
      expect(holds(data, 0, `${text}!`)).toBe(false);
      expect(equalTrees(data.pages, write(NO_DATA, 0, new Payload(text)).pages)).toBe(true);
    }
  };
  fc.assert(fc.property(fc.array(change), agrees), { seed: 2, numRuns: 300 });
});

test("a change to a large omap or object copies only a few nodes", () => {
  const omap = merged(Array.from({ length: 30_000 }, (_, i) => [`key${i}`, "v"]));
  expect(countNew(omap, merge(omap, entry("key15000x", "w")))).toBeLessThan(100);
  expect(countNew(omap, removeRange(omap, "key1", "key2"))).toBeLessThan(100);
  const data = write(NO_DATA, 0, new Payload("x".repeat(4 << 20)));
  expect(countNew(data.pages, write(data, 2_000_001, new Payload("y".repeat(600))).pages)).toBeLessThan(100);
  expect(countNew(data.pages, zero(data, 100, 3 << 20).pages)).toBeLessThan(100);
  expect(nodesOf(write(NO_DATA, 2 ** 50, new Payload("far")).pages).size).toBe(1);
});
