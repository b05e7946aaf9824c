/** JSON Lines, and JSON arrays with an event a line. One scanner reads both. */

import type { Codec } from "./format.ts";
import { JsonScanner } from "./json-scanner.ts";
import { JsonWriter } from "./json-writer.ts";

export const jsonLines: Codec = {
  resumable: true,
  scanner: (out) => new JsonScanner(out),
  writer: () => new JsonWriter(false),
};
export const jsonArray: Codec = {
  resumable: true,
  scanner: (out) => new JsonScanner(out),
  writer: () => new JsonWriter(true),
};
