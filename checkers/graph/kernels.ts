/** The workspace in which the kernels of assembly/ work on one graph. */

import { Kernels, type Workspace } from "./workspace.ts";

type Kernel =
  | "countEdges"
  | "accumulate"
  | "placeTwins"
  | "placeEdges"
  | "beginComponents"
  | "assignComponents"
  | "renumberSccs"
  | "keepVertices"
  | "keepEdges";

export type GraphWorkspace = Workspace<Kernel>;

/** One call takes this many edges or roots. */
export const SLICE = 1 << 14;

/** A target and a label. */
const INTS_PER_EDGE = 2;
/** A start, seven for the components, and two for the part on cycles. */
const INTS_PER_VERTEX = 10;
const SPARE_INTS = 8 * SLICE;

const kernels = new Kernels<Kernel>(new URL("./kernels.wasm", import.meta.url));

/** With room for such a graph, its components and a part of it. The arrays of any earlier one may be overwritten. */
export function openWorkspace(vertexCount: number, edgeCount: number): GraphWorkspace {
  return kernels.open(INTS_PER_VERTEX * vertexCount + INTS_PER_EDGE * edgeCount + SPARE_INTS);
}
