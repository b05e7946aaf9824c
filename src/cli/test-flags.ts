/** The flags with which the operator sets a gate's test and control, for `alibi gate` and `alibi mcp`. */

import { resolve } from "node:path";
import type { Command } from "commander";
import { AlibiError } from "../../histories/errors.ts";
import type { TestTerms } from "../agent/jobs/test-gate.ts";
import { durationFlag } from "./flags.ts";

export interface TestFlags extends Partial<Omit<TestTerms, "timeoutMs">> {
  readonly timeout?: number;
}

export function addTestFlags(command: Command): Command {
  return command
    .option("--test <command>", "a shell command that must fail before the change, and pass after it")
    .option("--control <command>", "with --test: one that must pass on both sides")
    .option("--pre-dir <folder>", "with --test: where both run before the change")
    .option("--post-dir <folder>", "with --test: where both run after it")
    .option("--timeout <time>", "with --test: the limit on each (default: 1h)", durationFlag("--timeout"));
}

export function testTermsOf({ preDir, postDir, test, control, timeout }: TestFlags): TestTerms | undefined {
  if ((preDir ?? postDir ?? test ?? control ?? timeout) === undefined) return undefined;
  if (!preDir || !postDir || test === undefined || control === undefined) {
    throw new AlibiError("usage", "--test, --control, --pre-dir and --post-dir go together");
  }
  return { preDir: resolve(preDir), postDir: resolve(postDir), test, control, timeoutMs: timeout };
}
