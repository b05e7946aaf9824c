/** The states and verdicts that a run can have. */

import type { Verdict } from "../../checkers/engine/report.ts";

export const RUN_STATES = ["open", "stalled", "judging", "sealed"] as const;
export type RunState = (typeof RUN_STATES)[number];
export type RunVerdict = Verdict | "pending" | "error";
