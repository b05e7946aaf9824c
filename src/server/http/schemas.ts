/** The shapes of requests and answers. They check the former, and describe both in the OpenAPI document. */

import { z } from "zod";
import { flagOf } from "../../../checkers/engine/option-types.ts";
import { type CheckOptions, OPTIONS } from "../../../checkers/options.ts";
import { RUN_STATES } from "../../contracts/runs.ts";
import { VERDICTS } from "../../contracts/status.ts";
import type { RunFilter } from "../../store/records.ts";
import { parseMillis } from "../../units.ts";
import { isId } from "../ids.ts";
import { MAX_WAIT_SECONDS } from "../settings.ts";
import { MEDIA_TYPES } from "./bodies.ts";

const MAX_LABELS = 64;
/** Of any list, unless the request gives a `limit`. */
export const PAGE_SIZE = 50;

export const COUNT = z
  .string()
  .regex(/^\d{1,15}$/, "must be a whole number")
  .transform(Number);
const decimal = z
  .string()
  .regex(/^\d{1,18}(\.\d*)?(e[+-]?\d)?$/i, "must be a number of at least 0")
  .transform(Number);
/** A name alone, as in `?last`, is true. */
const flag = z.stringbool({ truthy: ["true", "1", ""], falsy: ["false", "0"], error: "must be true or false" });

export const ID = z.string().refine(isId, "must be an id, in hex digits");

export const ID_PARAMS = z.object({ id: z.string() });

export const NEW_RUN = z.strictObject({
  model: z.string(),
  consistencyModels: z.array(z.string()).nullish(),
  name: z.string().max(200).nullish(),
  labels: z
    .record(
      z.string().regex(/^[^=\0]{1,100}$/, "must have 1 to 100 characters, and no ="),
      z.union([z.string().max(1000), z.number(), z.boolean()]),
    )
    .refine((labels) => Object.keys(labels).length <= MAX_LABELS, `may be at most ${MAX_LABELS}`)
    .nullish(),
  options: z.record(z.string(), z.unknown()).nullish().describe("Further options, as the library names them"),
  stallAfter: z
    .string()
    .transform(parseMillis)
    .refine((millis) => millis > 0 && millis < 2 ** 52, "must be a time with its unit, such as 30s")
    .nullish()
    .describe("How long the run may be silent, such as 30s"),
});

export const APPEND_QUERY = z.strictObject({
  stream: z
    .string()
    .regex(/^[^/\p{Cc}]{1,200}$/u, "must have 1 to 200 characters, and no /")
    .optional(),
  seq: COUNT.optional().describe("Counts the stream's batches from 0"),
  last: flag.optional().describe("This batch ends the stream"),
  "clock-error": decimal
    .refine(Number.isFinite)
    .transform((nanos) => BigInt(Math.ceil(nanos)))
    .optional()
    .describe("How far, in nanoseconds, the batch's times may be from the server's clock"),
});

export const HEARTBEAT_QUERY = z.strictObject({
  stream: APPEND_QUERY.shape.stream,
  seq: COUNT.describe("Of the stream's next batch"),
  until: z
    .string()
    .regex(/^\d{1,21}$/, "must be a whole number of nanoseconds")
    .transform(BigInt)
    .describe("No event from that batch on truly happened before this time, on the clock that the streams share"),
});

export const WAIT_QUERY = z.strictObject({
  wait: decimal
    .transform((seconds) => Math.min(seconds, MAX_WAIT_SECONDS))
    .optional()
    .describe("Seconds to wait for the run to turn invalid, stall or be finally judged"),
});

export const LIST_QUERY = z.strictObject({
  state: z.enum(RUN_STATES).optional(),
  verdict: z.enum(VERDICTS).optional(),
  label: z
    .union([z.string(), z.array(z.string()).max(MAX_LABELS)])
    .optional()
    .describe("NAME=VALUE, or NAME for any value. Each must match"),
  finding: ID.optional().describe("Only those that showed this finding"),
  q: z.string().max(200).optional().describe("Words that must each be in the name, id, model, labels or signatures"),
  limit: COUNT.pipe(z.number().min(1).max(500)).optional(),
  cursor: COUNT.optional().describe("The `next` of the page before"),
});

export function filterOf({ label = [], q, limit = PAGE_SIZE, cursor, ...rest }: z.infer<typeof LIST_QUERY>): RunFilter {
  const labels = [label].flat().map((text) => text.split(/=(.*)/s, 2) as [string, string?]);
  return { ...rest, labels, search: q, limit, before: cursor };
}

/** The flags of `alibi check` that are options of the check, but for those that name a file. */
const CHECK_FLAGS = Object.entries(OPTIONS)
  .filter(([, { type }]) => !type.inFile)
  .map(([name, spec]) => ({ name, key: flagOf(name).slice(2), ...spec }));

export const CHECK_QUERY = z.strictObject(
  Object.fromEntries(
    CHECK_FLAGS.map(({ key, help, type }) => [key, (type.parse ? z.string() : flag).optional().describe(help)]),
  ),
);

export function optionsOf(query: z.infer<typeof CHECK_QUERY>): CheckOptions {
  const given = CHECK_FLAGS.filter(({ key }) => query[key] !== undefined && !(key === "model" && query[key] === ""));
  return Object.fromEntries(
    given.map(({ name, key, type }) => [name, type.parse ? type.parse(query[key] as string) : query[key]]),
  );
}

export const ERROR = z.object({
  error: z.object({ code: z.string(), message: z.string(), line: z.number().optional() }),
  expectedSeq: z.number().optional(),
});

export const APPENDED = z.object({
  seq: z.number(),
  repeated: z.boolean().describe("The batch was there already"),
  events: z.number().describe("In the whole run"),
  verdict: z.enum(VERDICTS),
});

/** A history's bytes are checked by the threads that read them. */
export const HISTORY_BODY = { consumes: Object.keys(MEDIA_TYPES), body: z.unknown() };
