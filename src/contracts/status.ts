/** A run as clients see it. The schemas describe it in the OpenAPI document. */

import { z } from "zod";
import { DAMAGES, NODE_STATES } from "./account.ts";
import { FINDING_STATES } from "./findings.ts";
import { RUN_STATES } from "./runs.ts";

export const VERDICTS = ["pending", "valid", "invalid", "unknown", "error"] as const;

export const REPORT = z
  .looseObject({ file: z.string(), verdict: z.enum(VERDICTS).exclude(["pending"]) })
  .describe("What `alibi check --json` prints");

const WORD = z.string().min(1).max(200);

export const TRAITS_SHOWN = z
  .object({ damage: z.enum(DAMAGES), state: z.enum(NODE_STATES), node: WORD, fault: WORD, scenario: WORD })
  .partial();

export const RUN_FINDING = z.object({
  id: z.string(),
  signature: z.string(),
  state: z.enum(FINDING_STATES),
  ruling: z.object({ by: z.string(), reason: z.string(), at: z.string() }).optional(),
  traits: TRAITS_SHOWN.optional().describe("What tells it from others with the same signature"),
  count: z.number().optional().describe("How often this run showed it"),
  excused: z.boolean().optional().describe("It was ruled expected by then"),
  wasFixed: z.boolean().optional().describe("It was fixed by then"),
});

export const RUN_SUMMARY = z.object({
  id: z.string(),
  state: z.enum(RUN_STATES),
  verdict: z.enum(VERDICTS).describe("Of the run as a whole: its history, and its account if it gave one"),
  reason: z.string().optional().describe("What in its account decided the verdict"),
  historyVerdict: z.enum(VERDICTS).describe("Of its history alone, as in the report"),
  events: z.number(),
  name: z.string().optional(),
  labels: z.record(z.string(), z.string()),
  model: z.string(),
  consistencyModels: z.array(z.string()).readonly().optional(),
  createdAt: z.string(),
  updatedAt: z.string(),
  hash: z.string().optional().describe("The SHA-256 of the sealed run's download"),
  findings: z.array(RUN_FINDING).optional().describe("Those that it showed, with any rulings"),
});

export const RUN_STATUS = RUN_SUMMARY.extend({
  options: z.record(z.string(), z.unknown()).describe("The further options that it was started with"),
  checked: z.number().describe("How many events have been checked"),
  streams: z.array(
    z.object({ name: z.string(), nextSeq: z.number(), events: z.number(), ended: z.boolean(), heardAt: z.string() }),
  ),
  waitingFor: z.string().optional().describe("The stream that holds live checking back"),
  problem: z.string().optional().describe("Why live checking has stopped or is held up"),
  report: REPORT.extend({
    abridged: z.literal(true).optional().describe("The run's /report has all of it"),
  }).optional(),
});

export type RunSummary = z.infer<typeof RUN_SUMMARY>;
export type RunStatus = z.infer<typeof RUN_STATUS>;
