/** The work of `alibi check`. */

import { basename, join } from "node:path";
import type { CheckOptions } from "../../checkers/options.ts";
import { AlibiError } from "../../histories/errors.ts";
import { STANDARD_STREAM } from "../../histories/formats/formats.ts";
import { toJson } from "../../histories/json.ts";
import { describeError, outcomeOf } from "../report/result.ts";
import { reportText } from "../report/text.ts";
import { isSameFile, requireNoHistory, saveText } from "./files.ts";
import { checkOptionsOf } from "./flags.ts";
import { inOwnHeap } from "./own-heap.ts";
import { type FileOutcome, printError, worstStatus } from "./status.ts";

export interface CheckFlags extends CheckOptions {
  readonly format?: string;
  readonly json?: boolean;
  readonly verbose?: boolean;
  readonly output?: string;
  readonly workers?: number;
  readonly directory?: string;
  readonly html?: string;
  readonly junit?: string;
  readonly certificate?: string;
}

/** Prints a report or an error for each file, and returns the exit status. */
export async function checkFiles(files: readonly string[], flags: CheckFlags): Promise<number> {
  const { format, directory, certificate, workers } = flags;
  const options = checkOptionsOf(flags);
  const json = flags.json || flags.verbose || flags.output === "json";
  if (certificate !== undefined && files.length > 1) {
    throw new AlibiError("usage", "--certificate takes one history at a time");
  }
  requireNoHistory("--certificate", certificate, files);
  const wantsPages = flags.html !== undefined || flags.junit !== undefined;
  const pages = wantsPages ? new (await import("./check-pages.ts")).Pages(flags, files) : undefined;
  const outcomes: FileOutcome[] = [];
  for (const [ordinal, file] of files.entries()) {
    try {
      const draws = flags.html !== undefined;
      const { report, html } = await inOwnHeap(
        "check",
        { file, format, options, workers, certificate, draws },
        options.model,
      );
      const asJson = (): string => `${toJson({ file, ...report })}\n`;
      if (directory !== undefined) {
        const path = join(directory, reportName(files, ordinal));
        requireNoHistory("--directory", `${path}.json`, files);
        if (files.some((other) => isSameFile(other, `${path}.txt`))) {
          throw new AlibiError("usage", `--directory would replace the history ${path}.txt`);
        }
        await saveText(`${path}.json`, asJson());
        await saveText(`${path}.txt`, reportText(file, report));
      }
      pages?.add({ file, report }, html);
      process.stdout.write(json ? asJson() : `${ordinal > 0 ? "\n" : ""}${reportText(file, report)}`);
      outcomes.push(outcomeOf(report));
    } catch (thrown) {
      const error = describeError(thrown);
      printError(file, error, json);
      pages?.add({ file, error });
      outcomes.push("error");
    }
  }
  await pages?.write();
  return worstStatus(outcomes);
}

/** Jepsen calls every history `history.edn`, so files that share a name are told apart by their place. */
function reportName(files: readonly string[], ordinal: number): string {
  const name = basename(files[ordinal]!);
  const shared = files.some((other, i) => i !== ordinal && basename(other) === name);
  return `${name === STANDARD_STREAM ? "stdin" : name}${shared ? `.${ordinal + 1}` : ""}.report`;
}
