/** The kernels that ../kernels.ts names. */

export { assignComponents, beginComponents, renumberSccs } from "./components";
export { keepEdges, keepVertices } from "./part";
export { accumulate, countEdges, placeEdges, placeTwins } from "./select";
