/** The shape of what a chaos run says of itself. */

import { z } from "zod";
import type { Account } from "../../contracts/account.ts";
import { TRAITS_SHOWN } from "../../contracts/status.ts";

const MAX_DIAGNOSES = 64;
const MAX_LINES = 100;
const MAX_CALLS = 2048;
const MAX_TRIPWIRES = 256;
const MAX_FAULT_TYPES = 256;
const MAX_TEXT = 4000;
const MAX_WORD = 4096;

const tally = z.int().min(0);
const name = z.string().min(1).max(200);
/** To refuse a long line of a log would be to lose the account. */
const text = z.string().overwrite((whole) => whole.slice(0, MAX_TEXT));
const OUTCOMES = z.object({ ok: tally, fail: tally, info: tally });

const LINES = z.array(text).max(MAX_LINES).readonly();

export const ONSET = z.object({ durationMs: z.number().min(0), faults: tally });
export const DIGESTS = z.record(z.string().max(MAX_WORD), z.string().regex(/^[0-9a-f]{64}$/, "must be a SHA-256"));

/** A brief shows it outside its data blocks. */
const SIGNATURE = z.string().regex(/^(?!tripwire:)[\w-]{1,64}(:[\w-]{1,64}){1,2}$/, "must be an anomaly's signature");
const DIAGNOSIS = z.object({
  signature: SIGNATURE,
  shownAs: z.array(SIGNATURE).max(MAX_LINES).readonly(),
  traits: TRAITS_SHOWN,
  hasGlimpses: z.boolean().optional(),
  count: tally,
  explanation: text,
  ops: z.array(z.int()).max(MAX_LINES).readonly(),
  onset: ONSET.optional(),
  timeline: LINES.optional(),
  shrunk: z.object({ file: name, total: tally, events: LINES }).optional(),
});
const SERVED = z.object({
  calls: z
    .array(
      OUTCOMES.extend({ kind: name, node: name.optional(), timeouts: tally.optional(), stranded: tally.optional() }),
    )
    .max(MAX_CALLS)
    .readonly(),
  recoveries: tally,
  recoveryMs: z.number().min(0),
});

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
        count: tally.optional(),
        onset: ONSET.optional(),
        timeline: LINES.optional(),
      }),
    )
    .max(MAX_TRIPWIRES)
    .readonly(),
  faults: z
    .record(name, z.object({ injected: tally, failed: tally, felt: tally }))
    .refine((faults) => Object.keys(faults).length <= MAX_FAULT_TYPES, `may have at most ${MAX_FAULT_TYPES} types`),
  work: z.object({ reads: OUTCOMES, writes: OUTCOMES }),
  test: DIGESTS.optional(),
  programs: DIGESTS.optional(),
  diagnosing: z.boolean().optional(),
  diagnoses: z.array(DIAGNOSIS).max(MAX_DIAGNOSES).readonly().optional(),
  served: SERVED.optional(),
  files: LINES.optional(),
}) satisfies z.ZodType<Account>;
