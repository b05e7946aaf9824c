import fc from "fast-check";
import { expect, test } from "vitest";
import { findComponents } from "../../../checkers/graph/components.ts";
import { positionsIn, topologicalOrder } from "../../../checkers/graph/graph.ts";
import { membersOf } from "../../../checkers/graph/groups.ts";
import { solvePolygraph } from "../../../checkers/graph/polygraph.ts";

function graphOf(vertexCount, edges) {
  const sorted = edges.toSorted((a, b) => a[0] - b[0]);
  const starts = Int32Array.from({ length: vertexCount + 1 }, (_, v) => sorted.filter(([from]) => from < v).length);
  return {
    vertexCount,
    starts,
    targets: Int32Array.from(sorted, ([, to]) => to),
    labels: new Int32Array(edges.length),
  };
}

function reaches(edges, from, to) {
  const seen = new Set([from]);
  for (const vertex of seen) for (const edge of edges) if (edge[0] === vertex) seen.add(edge[1]);
  return seen.has(to);
}

/** Tries both orders of each pair of spans. Span `s` runs from vertex `2s` to vertex `2s + 1`. */
function solvable(edges, [pair, ...rest]) {
  if (!pair) return true;
  return [pair, pair.toReversed()].some(
    ([first, second]) =>
      !reaches(edges, 2 * second, 2 * first + 1) && solvable([...edges, [2 * first + 1, 2 * second]], rest),
  );
}

test("the solver agrees with trying every order of every pair", () => {
  const outcomes = { found: 0, impossible: 0 };
  const problems = fc.record({
    resources: fc.integer({ min: 4, max: 8 }),
    links: fc.array(fc.tuple(fc.nat(999), fc.nat(999)), { minLength: 30, maxLength: 70, size: "max" }),
  });
  fc.assert(
    fc.property(fc.noBias(problems), ({ resources, links }) => {
      const count = 2 * resources + 2;
      const spans = Array.from({ length: count }, (_, span) => span);
      // Edges from starts to the ends of other resources' spans force nothing by themselves, so the search must guess.
      const across = links.map(([a, b]) => [a % count, b % count]).filter(([a, b]) => a % resources !== b % resources);
      const edges = [...spans.map((s) => [s, s]), ...across].map(([a, b]) => [2 * a, 2 * b + 1]);
      const pairs = spans.flatMap((a) =>
        spans.filter((b) => a < b && a % resources === b % resources).map((b) => [a, b]),
      );
      const graph = graphOf(2 * count, edges);
      const problem = {
        resourceCount: resources,
        resource: Int32Array.from(spans, (s) => s % resources),
        start: Int32Array.from(spans, (s) => 2 * s),
        end: Int32Array.from(spans, (s) => 2 * s + 1),
      };
      const solution = solvePolygraph(graph, problem, topologicalOrder(graph)!, 1e7);
      outcomes[solution.outcome]++;
      if (solution.outcome === "found") {
        const at = positionsIn(solution.order);
        expect(edges.every(([from, to]) => at[from] < at[to])).toBe(true);
        expect(pairs.every(([a, b]) => at[2 * a + 1] < at[2 * b] || at[2 * b + 1] < at[2 * a])).toBe(true);
      } else {
        // What it names as the core must be unsolvable by itself.
        const core = edges.filter((edge) => edge.every((vertex) => solution.vertices.has(vertex)));
        expect(solvable(core, solution.pairs)).toBe(false);
      }
    }),
    { seed: 3, numRuns: Number(process.env.RUNS ?? 1500) },
  );
  expect(Math.min(outcomes.found, outcomes.impossible)).toBeGreaterThan(20);
});

test("two vertices share a component exactly when each reaches the other", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(7), fc.nat(7)), { maxLength: 14 }), fc.nat(7), (links, lastRoot) => {
      const edges = links.filter(([from, to]) => from !== to);
      const { of, sccOf, sccCount, sccs } = findComponents(graphOf(8, edges), lastRoot);
      for (let a = 0; a < 8; a++) {
        for (let b = 0; b < 8; b++) expect(of[a] === of[b]).toBe(reaches(edges, a, b) && reaches(edges, b, a));
        expect(sccOf[a] >= 0).toBe(of.filter((component) => component === of[a]).length > 1);
      }
      const groups = Array.from({ length: sccCount }, (_, scc) => [...membersOf(sccs, scc)]);
      const firsts = [...of.keys()].filter((a) => sccOf[a] >= 0 && of.indexOf(of[a]) === a);
      expect(groups).toEqual(firsts.map((first) => [...of.keys()].filter((a) => of[a] === of[first])));
      expect(firsts.map((first) => sccOf[first])).toEqual([...groups.keys()]);
      expect(edges.every(([from, to]) => of[from] >= of[to])).toBe(true);
    }),
    { seed: 3 },
  );
});

test("a cycle of a million vertices needs no call stack", () => {
  const n = 1_000_000;
  const starts = Int32Array.from({ length: n + 1 }, (_, v) => v);
  const targets = starts.slice(0, n).map((v) => (v + 1) % n);
  expect(findComponents({ vertexCount: n, starts, targets, labels: targets }, 0).sccCount).toBe(1);
});
