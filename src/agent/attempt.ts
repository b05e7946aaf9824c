/** How an agent's attempt at a repair or a fix went, as a ledger holds it. */

import { z } from "zod";

export const ATTEMPT = z.object({
  won: z.boolean(),
  why: z.string(),
  finding: z.string().optional(),
  agentMs: z.number(),
  /** Of a win: from the call for the agent until the cluster had recovered, or the gate had passed. */
  recoveryMs: z.number().optional(),
  /** It has the brief, the agent's output, and the state before and after. */
  folder: z.string(),
});

export type Attempt = z.output<typeof ATTEMPT>;
