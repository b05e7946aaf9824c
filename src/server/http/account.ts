/** The shape of what a chaos run says of itself. */

import { z } from "zod";
import type { Account } from "../../contracts/account.ts";

const MAX_TRIPWIRES = 256;
const MAX_FAULT_TYPES = 256;
const MAX_TEXT = 4000;
const MAX_WORD = 4096;

const tally = z.int().min(0);
const name = z.string().min(1).max(200);
/** To refuse a long line of a log would be to lose the account. */
const text = z.string().overwrite((whole) => whole.slice(0, MAX_TEXT));
const OUTCOMES = z.object({ ok: tally, fail: tally, info: tally });

export const WRITTEN_SCENARIO = z.looseObject({ name }).describe("The whole scenario, with what it extends merged in");

/** Unknown fields are dropped, so that a newer runner can report to this service. */
export const ACCOUNT = z.object({
  scenario: WRITTEN_SCENARIO,
  subject: name,
  seed: z.int(),
  limitMs: z.number().min(0),
  durationMs: z.number().min(0),
  ending: z.enum(["time-limit", "violation", "tripwire", "disk-floor", "interrupted"]).optional(),
  folder: z.string().max(MAX_WORD).optional(),
  doubt: text.optional(),
  losses: z.array(text).max(16).readonly().optional(),
  again: z.array(z.string().max(MAX_WORD)).max(64).readonly(),
  tripwires: z
    .array(
      z.object({
        name,
        signature: z.string().regex(/^tripwire:\P{Cc}{1,400}$/u, "must be tripwire:SUBJECT:NAME"),
        node: name.optional(),
        text,
      }),
    )
    .max(MAX_TRIPWIRES)
    .readonly(),
  faults: z
    .record(name, z.object({ injected: tally, failed: tally, felt: tally }))
    .refine((faults) => Object.keys(faults).length <= MAX_FAULT_TYPES, `may have at most ${MAX_FAULT_TYPES} types`),
  work: z.object({ reads: OUTCOMES, writes: OUTCOMES }),
}) satisfies z.ZodType<Account>;
