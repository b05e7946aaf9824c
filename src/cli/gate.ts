/** The work of `alibi gate`. */

import { AlibiError } from "../../histories/errors.ts";
import { toJson } from "../../histories/json.ts";
import { runGate } from "../agent/jobs/gate.ts";
import { runTestGate } from "../agent/jobs/test-gate.ts";
import { loadScenario } from "../chaos/plan/scenarios.ts";
import { gateText, testGateText } from "../gate/text.ts";
import { printable } from "../report/printable.ts";
import { describeError } from "../report/result.ts";
import { guarded } from "./run-guard.ts";
import { EXIT_STATUS, errorLine } from "./status.ts";
import { type TestFlags, testTermsOf } from "./test-flags.ts";

export interface GateFlags extends TestFlags {
  readonly pre?: string;
  readonly post?: string;
  readonly trials?: number;
  readonly finding?: string;
  readonly duration?: number;
  readonly seed?: number;
  readonly acceptChangedTest?: boolean;
  readonly out: string;
  readonly server?: string;
  readonly json?: boolean;
}

/** Returns the exit status. */
export async function gate(flags: GateFlags): Promise<number> {
  try {
    const result = await guarded((signal) => judged(flags, signal));
    console.log(flags.json ? toJson(result) : printable("test" in result ? testGateText(result) : gateText(result)));
    return result.status;
  } catch (thrown) {
    const error = describeError(thrown);
    if (flags.json) console.log(toJson({ outcome: "error", status: EXIT_STATUS.error, error }));
    console.error(errorLine("alibi", error).replace(/\s*\n\s*/g, " "));
    return EXIT_STATUS.error;
  }
}

async function judged(flags: GateFlags, signal: AbortSignal) {
  const { pre, post, trials, duration: durationMs, seed, acceptChangedTest, out, finding } = flags;
  const common = { out, finding, server: flags.server || undefined };
  const log = (line: string): void => console.error(printable(line));
  const terms = testTermsOf(flags);
  if (terms) {
    if ((pre ?? post ?? trials ?? durationMs ?? seed ?? acceptChangedTest) === undefined) {
      return runTestGate({ ...terms, ...common }, { signal }, log);
    }
    throw new AlibiError("usage", "--test runs no scenario, so it takes none of the flags for trials");
  }
  if (pre === undefined || post === undefined) {
    throw new AlibiError("usage", "give --pre and --post, or else --pre-dir, --post-dir, --test and --control");
  }
  const sides = { pre: loadScenario(pre), post: loadScenario(post) };
  return runGate({ ...sides, ...common, trials, durationMs, seed, acceptChangedTest, signal, log });
}
