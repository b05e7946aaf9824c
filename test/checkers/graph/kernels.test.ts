import fc from "fast-check";
import { expect, test } from "vitest";
import { componentsInWorkspace, findComponents } from "../../../checkers/graph/components.ts";
import { openWorkspace, SLICE } from "../../../checkers/graph/kernels.ts";
import { partWithin } from "../../../checkers/graph/part.ts";
import { selectEdges, selectInWorkspace, WITHIN } from "../../../checkers/graph/select.ts";

/** Each edge is `[from, to, kind]`, and has its place for a cause. */
function listOf(vertexCount, edges) {
  const column = (type, part) => type.from(edges, (edge) => edge[part]);
  const [from, to, kind] = [column(Int32Array, 0), column(Int32Array, 1), column(Uint8Array, 2)];
  return { vertexCount, edgeCount: edges.length, from, to, kind, cause: Int32Array.from(edges.keys()) };
}

/** Each is `[from, to, label]`. */
function selectedByHand(vertexCount, edges, { mask, twins, leavingTwin, skippingTwin }) {
  const twinOf = (vertex) => (vertex < twins ? vertexCount + vertex : vertex);
  const taken = edges.flatMap(([from, to, kind], label) =>
    kind & ~mask ? [] : [[kind & leavingTwin ? twinOf(from) : from, kind & skippingTwin ? to : twinOf(to), label]],
  );
  return [...Array.from({ length: twins }, (_, vertex) => [twinOf(vertex), vertex, WITHIN]), ...taken];
}

function edgesOf({ vertexCount, starts, targets, labels }) {
  const edges = [];
  for (let from = 0; from < vertexCount; from++)
    for (let slot = starts[from]; slot < starts[from + 1]; slot++) edges.push([from, targets[slot], labels[slot]]);
  return edges;
}

/** The vertices on cycles, and the edges within their components as `[from, to, kind, cause]`. */
function cyclicPart(list, selection) {
  const { graph, workspace } = selectInWorkspace(list, selection);
  const { sccOf } = componentsInWorkspace(workspace, graph, list.vertexCount - 1);
  const { vertices, eachSlice } = partWithin(workspace, sccOf, list, selection);
  const edges = [];
  eachSlice(({ edgeCount, from, to, kind, cause }) => {
    for (let i = 0; i < edgeCount; i++) edges.push([vertices[from[i]], vertices[to[i]], kind[i], cause[i]]);
  });
  return { vertices: [...vertices], edges };
}

const VERTICES = 7;
const vertex = fc.nat(VERTICES - 1);
const edgeLists = fc.array(
  fc.tuple(vertex, vertex, fc.constantFrom(1, 2, 4, 129)).filter(([from, to]) => from !== to),
  { maxLength: 16 },
);
const selections = fc.record({
  mask: fc.constantFrom(3, 7, ~0),
  twins: fc.nat(VERTICES),
  leavingTwin: fc.constant(4),
  skippingTwin: fc.constantFrom(4, 5),
});

test("a selected graph has the edges of its kinds, and those that leave a vertex keep their order", () => {
  fc.assert(
    fc.property(edgeLists, selections, (edges, selection) => {
      const expected = selectedByHand(VERTICES, edges, selection).sort((a, b) => a[0] - b[0]);
      expect(edgesOf(selectEdges(listOf(VERTICES, edges), selection))).toEqual(expected);
    }),
    { seed: 3, numRuns: 500 },
  );
});

test("the cyclic part has exactly the edges whose targets lead back to their sources", () => {
  fc.assert(
    fc.property(edgeLists, selections, (edges, selection) => {
      const selected = selectedByHand(VERTICES, edges, selection);
      const onCycles = selected.filter(([from, to]) => {
        const reached = new Set([to]);
        for (const at of reached) for (const edge of selected) if (edge[0] === at) reached.add(edge[1]);
        return reached.has(from);
      });
      expect(cyclicPart(listOf(VERTICES, edges), selection)).toEqual({
        vertices: [...new Set(onCycles.map(([from]) => from % VERTICES))].sort(),
        edges: onCycles.filter(([, , label]) => label !== WITHIN).map(([, , label]) => [...edges[label], label]),
      });
    }),
    { seed: 3, numRuns: 500 },
  );
});

test("a graph of several slices has the same part as each of its pieces", () => {
  // Each piece is a cycle of two, and a vertex that leads to the next piece.
  const pieces = Array.from({ length: SLICE + 1 }, (_, piece) => 3 * piece);
  const edges = pieces.flatMap((at) => [
    [at, at + 1, 1],
    [at + 1, at, 4],
    [at + 1, at + 2, 1],
    [at + 2, at + 3, 1],
  ]);
  const vertexCount = 3 * pieces.length + 1;
  const part = cyclicPart(listOf(vertexCount, edges), { mask: 7, twins: vertexCount, leavingTwin: 4, skippingTwin: 4 });
  expect(part.vertices).toEqual(pieces.flatMap((at) => [at, at + 1]));
  expect(part.edges).toEqual(edges.map((edge, label) => [...edge, label]).filter((_, label) => label % 4 < 2));
});

test("a graph and its components outlast the workspace that they were made in", () => {
  const all = { mask: 1, twins: 0, leavingTwin: 0, skippingTwin: 0 };
  const graph = selectEdges(
    listOf(3, [
      [0, 1, 1],
      [1, 0, 1],
    ]),
    all,
  );
  const { sccOf, sccs } = findComponents(graph, 2);
  const workspace = openWorkspace(3, 2);
  workspace.ints(workspace.room).fill(77);
  expect(edgesOf(graph)).toEqual([
    [0, 1, 0],
    [1, 0, 1],
  ]);
  expect([[...sccOf], [...sccs.starts], [...sccs.members]]).toEqual([
    [0, 0, -1],
    [0, 2],
    [0, 1],
  ]);
});

test("a graph past 4 GiB is refused before any memory is taken", () => {
  expect(() => openWorkspace(2 ** 26, 2 ** 28)).toThrow(expect.objectContaining({ code: "limit" }));
});
