/** What a campaign has done, in files that survive its being killed at any moment. */

import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, renameSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { AlibiError } from "../../../histories/errors.ts";
import { toJson } from "../../../histories/json.ts";
import { orUnwritable } from "../../files.ts";
import { ATTEMPT } from "../attempt.ts";
import { PROPOSAL } from "../policy.ts";
import { jsonOf } from "./chat.ts";
import type { Campaign } from "./file.ts";
import { momentOf } from "./time-of-day.ts";

const FORMAT = 1;

const HEADER = z.object({
  format: z.literal(FORMAT),
  /** The label `campaign` of its runs. */
  id: z.string(),
  fingerprint: z.string(),
  until: z.string().optional(),
  deadline: z.iso.datetime().optional(),
  startedAt: z.iso.datetime().optional(),
});

const TRIAL = z.object({
  trial: z.int(),
  scenario: z.string(),
  seed: z.int(),
  control: z.boolean(),
  faultTypes: z.array(z.string()).readonly(),
  chosenBy: z.enum(["control", "declared", "least-tried", "proposer"]),
  proposal: PROPOSAL,
  /** Why the proposer's answer was replaced. */
  rejected: z.string().optional(),
  verdict: z.enum(["valid", "invalid", "unknown", "error"]),
  summary: z.string(),
  ending: z.string().optional(),
  run: z.string().optional(),
  folder: z.string().optional(),
  kept: z.string().optional(),
  coverage: z.record(z.string(), z.number()),
  faults: z.record(z.string(), z.object({ injected: z.number(), failed: z.number(), felt: z.number() })),
  findings: z.array(
    z.object({ id: z.string(), signature: z.string(), state: z.string(), count: z.number().optional() }),
  ),
  repair: ATTEMPT.optional(),
  at: z.string(),
});

const FIX = ATTEMPT.extend({ trial: z.int(), finding: z.string(), gate: z.string().optional(), at: z.string() });

export type Trial = z.output<typeof TRIAL>;
export type Fix = z.output<typeof FIX>;

/** The caller must have the folder to itself. */
export class Ledger {
  readonly id: string;
  readonly deadline: Date | undefined;
  /** Of its first start. A ledger that lacks it began no later than its first trial ended. */
  readonly startedAt: string;
  readonly trials: Journal<Trial>;
  readonly fixes: Journal<Fix>;

  constructor(folder: string, campaign: Pick<Campaign, "fingerprint" | "fingerprintWithSecrets" | "until">) {
    const { fingerprint, fingerprintWithSecrets, until } = campaign;
    const path = join(folder, "ledger-state.json");
    const saved = existsSync(path) ? HEADER.safeParse(jsonOf(readFileSync(path, "utf8"))) : undefined;
    if (saved?.error) throw new AlibiError("unreadable", `${path} is damaged, or from a later version of Alibi`);
    this.trials = new Journal(join(folder, "ledger.jsonl"), TRIAL);
    this.fixes = new Journal(join(folder, "fixes.jsonl"), FIX);
    const stray = this.trials.entries.findIndex(({ trial }, ordinal) => trial !== ordinal + 1);
    if (stray >= 0) throw new AlibiError("unreadable", `${this.trials.path} lacks trial ${stray + 1} in its place`);
    const last = saved?.data;
    const isSame = last && [fingerprint, fingerprintWithSecrets].includes(last.fingerprint);
    if (this.trials.entries.length > 0 && !isSame) {
      const what = "other scenarios, another seed or other controls";
      throw new AlibiError("refused", `${folder} holds a campaign with ${what}; choose another --out`);
    }
    this.id = last?.id ?? randomBytes(8).toString("hex");
    this.startedAt = last?.startedAt ?? this.trials.entries[0]?.at ?? new Date().toISOString();
    // A resume after the time has passed must not take it for tomorrow's.
    const settled = last?.until === until && last?.deadline ? new Date(last.deadline) : undefined;
    this.deadline = until === undefined ? undefined : (settled ?? momentOf(until, new Date()));
    const header = {
      format: FORMAT,
      id: this.id,
      fingerprint,
      until,
      deadline: this.deadline,
      startedAt: this.startedAt,
    };
    orUnwritable(`write ${path}`, () => {
      writeFileSync(`${path}.new`, `${JSON.stringify(header)}\n`, { flush: true });
      renameSync(`${path}.new`, path);
    });
  }
}

/** JSON Lines. An entry counts once its line is whole. */
class Journal<Entry> {
  readonly path: string;
  readonly entries: Entry[] = [];

  constructor(path: string, schema: z.ZodType<Entry>) {
    this.path = path;
    const bytes = existsSync(path) ? readFileSync(path) : Buffer.alloc(0);
    for (let start = 0, line = 1; start < bytes.length; line++) {
      const end = bytes.indexOf("\n", start) + 1;
      const text = bytes.toString("utf8", start, end || undefined).trim();
      const entry = schema.safeParse(jsonOf(text)).data;
      if (entry) this.entries.push(entry);
      else if (end > 0 && text !== "") throw new AlibiError("syntax", `${path}:${line}: the entry is damaged`);
      // The next entry must not be joined to what a kill has left.
      if (end === 0)
        orUnwritable(`write ${path}`, () => (entry ? appendFileSync(path, "\n") : truncateSync(path, start)));
      start = end || bytes.length;
    }
  }

  add(entry: Entry): void {
    orUnwritable(`write ${this.path}`, () => appendFileSync(this.path, `${toJson(entry)}\n`, { flush: true }));
    this.entries.push(entry);
  }
}
