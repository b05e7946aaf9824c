/** The judgement of a gate that has a test and a control in place of trials. */

import { GATE_STATUS, SIDES, type Side } from "./result.ts";

export const COMMANDS = ["control", "test"] as const;

export interface CommandRun {
  readonly side: Side;
  readonly command: (typeof COMMANDS)[number];
  /** Null if a signal or the time limit ended it, which is a failure. */
  readonly status: number | null;
  /** How it ended, in words. */
  readonly how: string;
  readonly durationMs: number;
  /** The file with what it printed. */
  readonly output: string;
}

interface TestReason {
  readonly code: "still-fails" | "control-fails" | "not-reproduced" | "control-fails-before" | "unfinished";
  readonly text: string;
}

export interface TestGateResult {
  readonly gate: string;
  readonly outcome: keyof typeof GATE_STATUS;
  readonly status: (typeof GATE_STATUS)[keyof typeof GATE_STATUS];
  readonly summary: string;
  readonly reasons: readonly TestReason[];
  /** A pass is recorded on it. */
  readonly finding?: string;
  readonly test: string;
  readonly control: string;
  readonly folder: string;
  readonly runs: readonly CommandRun[];
}

/** What a shell gives for a program that it cannot run, or cannot find. */
const NOT_RUN: readonly (number | null)[] = [126, 127];

export function judgeTests(
  runs: readonly CommandRun[],
): Pick<TestGateResult, "outcome" | "status" | "summary" | "reasons"> {
  const [control, test, controlAfter, testAfter] = SIDES.flatMap((side) =>
    COMMANDS.map((command) => runs.find((run) => run.side === side && run.command === command)),
  );
  const reason = (code: TestReason["code"], holds: unknown, text: string): TestReason[] =>
    holds ? [{ code, text }] : [];
  const fails = (run: CommandRun | undefined): boolean => run !== undefined && run.status !== 0;
  const failures = [
    ...reason("still-fails", fails(testAfter), `after the change, the test ${testAfter?.how}`),
    ...reason("control-fails", fails(controlAfter), `after the change, the control ${controlAfter?.how}`),
  ];
  const reasons = [
    ...failures,
    ...reason("not-reproduced", test?.status === 0, "the test passes before the change too"),
    ...reason(
      "not-reproduced",
      test && NOT_RUN.includes(test.status),
      `before the change, the test could not be run: it ${test?.how}`,
    ),
    ...reason("control-fails-before", fails(control), `before the change, the control ${control?.how}`),
    ...reason("unfinished", !testAfter, "the gate was interrupted"),
  ];
  const outcome = failures.length > 0 ? "failed" : reasons.length > 0 ? "inconclusive" : "passed";
  const passing = "the test fails before the change and passes after it, and the control passes on both sides";
  return { outcome, status: GATE_STATUS[outcome], summary: `${outcome}: ${reasons[0]?.text ?? passing}`, reasons };
}
