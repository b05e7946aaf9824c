/** What ../workspace.ts calls. An array is its address, and nothing checks its bounds. */

export { assignComponents, beginComponents, renumberSccs } from "./components";
export { keepEdges, keepVertices } from "./part";
export { accumulate, countEdges, placeEdges, placeTwins } from "./select";
