/** The shapes of a finding and of its audit trail. */

import { z } from "zod";
import { TRAITS } from "../../contracts/account.ts";
import { ACTIONS, type AuditEntry, FINDING_KINDS, FINDING_STATES, type Finding } from "../../contracts/findings.ts";
import { RUN_FINDING } from "../../contracts/status.ts";
import { ONSET } from "./account.ts";
import { ID } from "./schemas.ts";

export const TEXT = z.string().trim().min(1, "must not be blank").max(4000);

export const MERGE = z.strictObject({ into: ID.describe("The finding that stays") });
export const SPLIT = z.strictObject({ trait: z.enum(TRAITS), value: z.string().min(1).max(200) });
const STAMP = { by: z.string(), at: z.string() };
const PROPOSED = { number: z.number(), reason: z.string(), ...STAMP };
export const PROOF = z.strictObject({ gate: ID, test: TEXT, control: TEXT, folder: TEXT });

export const FINDING = RUN_FINDING.omit({ count: true, excused: true, wasFixed: true }).extend({
  occurrences: z.number().describe("How many runs showed it"),
  kind: z.enum(FINDING_KINDS),
  subject: z.string().optional(),
  promised: z.array(z.string()).readonly(),
  firstSeenAt: z.string(),
  lastSeenAt: z.string(),
  lastRun: z.string(),
  claim: z.object({ holder: z.string(), agent: z.string().optional(), expiresAt: z.string() }).optional(),
  needs: ONSET.optional().describe("The longest that a chaos run took to show it, and the most faults"),
  fix: z.object({ gate: z.string(), at: z.string(), run: z.string().optional(), by: z.string().optional() }).optional(),
  mergedInto: z.string().optional(),
  proof: PROOF.extend(STAMP).optional(),
  proposals: z
    .array(z.union([MERGE.extend(PROPOSED), SPLIT.extend(PROPOSED)]))
    .readonly()
    .optional(),
}) satisfies z.ZodType<Finding>;

export const ENTRY = z.object({
  at: z.string(),
  action: z.enum(ACTIONS),
  state: z.enum(FINDING_STATES),
  by: z.string().optional(),
  agent: z.string().optional(),
  run: z.string().optional(),
  gate: z.string().optional(),
  text: z.string().optional(),
}) satisfies z.ZodType<AuditEntry>;
