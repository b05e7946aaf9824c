/** The work of `alibi convert`. */

import { encodingOf, FORMATS } from "../../histories/formats/formats.ts";
import { locateHistory } from "../../histories/io/locate.ts";
import { readBatches } from "../../histories/io/reader.ts";
import { writeHistory } from "../../histories/io/sink.ts";
import { openSource } from "../../histories/io/source.ts";
import { Pool } from "../../workers/pool.ts";
import { readLocated } from "../../workers/read.ts";
import { describeError } from "../report/result.ts";
import { printError } from "./status.ts";

export interface ConvertFlags {
  readonly format?: string;
  readonly to?: string;
}

/** Returns the exit status. */
export async function convertFile(input: string, output: string, flags: ConvertFlags): Promise<number> {
  const from = locateHistory(input, flags.format);
  const to = encodingOf(output, flags.to);
  const codec = await FORMATS[from.format].load();
  try {
    const batches = from.parts
      ? [await readLocated(from, new Pool(0))]
      : readBatches(codec, openSource(from.path, from.gzip).chunks);
    await writeHistory(output, to, batches);
    return 0;
  } catch (error) {
    return printError(input, describeError(error));
  }
}
