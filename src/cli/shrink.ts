/** The work of `alibi shrink`. */

import { dirname, relative, sep } from "node:path";
import type { CheckOptions } from "../../checkers/options.ts";
import { type Shrunk, withoutRunDemands } from "../../checkers/shrink.ts";
import { AlibiError } from "../../histories/errors.ts";
import { encodingOf, FORMATS, STANDARD_STREAM } from "../../histories/formats/formats.ts";
import { writeHistory } from "../../histories/io/sink.ts";
import { historyOf } from "../../histories/objects.ts";
import { printable, printableLine } from "../report/printable.ts";
import { regressionTest } from "../report/regression-test.ts";
import { describeError } from "../report/result.ts";
import { isSameFile, requireNoHistory, saveText } from "./files.ts";
import { checkOptionsOf } from "./flags.ts";
import { inOwnHeap } from "./own-heap.ts";
import { isModelPath } from "./own-model.ts";
import { printError } from "./status.ts";

export interface ShrinkFlags extends CheckOptions {
  readonly out: string;
  /** The test's path, or true for one beside `out`. */
  readonly test?: string | true;
  readonly type?: string;
  readonly format?: string;
  readonly workers?: number;
}

/** Returns the exit status. */
export async function shrinkFile(file: string, flags: ShrinkFlags): Promise<number> {
  const { out, format, workers, type } = flags;
  const options = checkOptionsOf(flags);
  const test = testPath(flags);
  if (isSameFile(file, out) || isSameFile(file, test) || isSameFile(out, test)) {
    throw new AlibiError("usage", "the history, --out and --test must be different files");
  }
  requireNoHistory("--test", test, [file]);
  const to = encodingOf(out);
  // Plume's format has no indexes, real time or outcomes, so it cannot hold the violation.
  if (to.format === "plume" || !(await FORMATS[to.format].load()).writer) {
    throw new AlibiError("usage", `a shrunk history cannot be written in the ${to.format} format; use .jsonl`);
  }
  try {
    const { shrunk, operations } = await inOwnHeap("shrink", { file, format, options, workers, type }, options.model);
    await writeHistory(out, to, [historyOf(shrunk.events)]);
    if (test !== undefined) {
      const modelPath = isModelPath(options.model) ? relative(dirname(test), options.model).split(sep) : undefined;
      await saveText(test, regressionTest(shrunk, withoutRunDemands(options), modelPath));
    }
    (out === STANDARD_STREAM ? process.stderr : process.stdout).write(summary(out, test, shrunk, operations));
    return 0;
  } catch (error) {
    return printError(file, describeError(error));
  }
}

function testPath({ test, out }: ShrinkFlags): string | undefined {
  if (test === STANDARD_STREAM || (test === true && out === STANDARD_STREAM)) {
    throw new AlibiError("usage", "--test needs the name of a file here");
  }
  return test === true ? out.replace(/(\.\w+)?(\.gz)?$/i, ".test.ts") : test;
}

function summary(out: string, test: string | undefined, shrunk: Shrunk, operations: number): string {
  const { report, anomaly, minimal, twin } = shrunk;
  const control = twin ? `with a control in which ${twin.change}` : "with no control, as no passing twin was found";
  const lines = [
    `${printableLine(out)}: ${report.coverage.operations} of ${operations} operations`,
    ...(minimal ? [] : ["The budget ran out, so shrinking this file again may make it smaller."]),
    ...(test === undefined ? [] : [`${printableLine(test)}: a regression test, ${control}`]),
    "",
    anomaly.type,
    ...anomaly.explanation.split("\n").map((line) => `  ${line}`.trimEnd()),
  ];
  return printable(`${lines.join("\n")}\n`);
}
