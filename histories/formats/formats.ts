/** The formats, by name and by extension. Each one's code loads on first use. */

import { AlibiError } from "../errors.ts";
import type { Codec } from "./format.ts";

interface Format {
  readonly extensions: readonly string[];
  /** Whether chunks that are cut between events can be read in parallel. */
  readonly splits: boolean;
  load(): Promise<Codec>;
}

export const FORMATS = {
  jsonl: { extensions: ["jsonl", "ndjson"], splits: true, load: async () => (await import("./json.ts")).jsonLines },
  json: { extensions: ["json"], splits: true, load: async () => (await import("./json.ts")).jsonArray },
  edn: { extensions: ["edn"], splits: true, load: async () => (await import("./edn.ts")).edn },
  msgpack: { extensions: ["msgpack"], splits: true, load: async () => (await import("./msgpack.ts")).msgpack },
  log: { extensions: ["log", "txt"], splits: true, load: async () => (await import("./jepsen-log.ts")).jepsenLog },
  plume: { extensions: ["plume"], splits: false, load: async () => (await import("./plume.ts")).plume },
} as const satisfies Record<string, Format>;

export type FormatName = keyof typeof FORMATS;

export interface Encoding {
  readonly format: FormatName;
  readonly gzip: boolean;
}

/** The path that stands for standard input or output. */
export const STANDARD_STREAM = "-";

/** How a file is encoded: as `asked` says, such as "edn" or "edn.gz", or else as its extension does. */
export function encodingOf(path: string, asked?: string): Encoding {
  const spelt = (asked ?? (path === STANDARD_STREAM ? "jsonl" : path)).toLowerCase();
  const format = formatOf(spelt);
  if (format) return { format, gzip: /\.gz$/i.test(path) || spelt.endsWith(".gz") };
  const problem = asked === undefined ? "the extension does not tell the format" : `there is no format "${asked}"`;
  throw new AlibiError("usage", `${problem}; name one of ${Object.keys(FORMATS).join(", ")}`);
}

/** The format that a file's name tells, if any. */
export function formatOf(path: string): FormatName | undefined {
  const extension = path.toLowerCase().replace(/\.gz$/, "").split(".").at(-1)!;
  const names = Object.keys(FORMATS) as FormatName[];
  return names.find((format) => (FORMATS[format].extensions as readonly string[]).includes(extension));
}
