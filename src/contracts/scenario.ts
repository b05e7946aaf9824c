/** The shape of a scenario. docs/chaos.md describes each field. */

import { z } from "zod";
import { type CheckOptions, validateOptionTypes } from "../../checkers/options.ts";
import { DISTRIBUTIONS } from "../../checkers/simulation/workload.ts";
import { plainName } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import { vet } from "../settings-file.ts";
import { SIMULATED_NAMES, type SimulatedName, simulationNamed } from "../simulator/models.ts";
import { parseBytes, parseMillis } from "../units.ts";

export type WorkloadModel = SimulatedName;

export const MAX_NODES = 64;
const SIZE_RULE = "must be a size with its unit, such as 1GiB";

/** It gives milliseconds. */
export function timeUpTo(longest: string, mayBeZero = false) {
  const rule = `must be a time with its unit, such as 500ms or 30s, of ${longest} at most`;
  return z
    .string(rule)
    .transform(parseMillis)
    .refine((millis) => (millis > 0 || (mayBeZero && millis === 0)) && millis <= parseMillis(longest), rule);
}

const MILLIS = timeUpTo("7d");
const DELAY = timeUpTo("7d", true);
/** One time, or the least and the most. */
const spanOf = (time: typeof MILLIS) =>
  z
    .preprocess((given) => (Array.isArray(given) ? given : [given, given]), z.tuple([time, time]))
    .refine(([least, most]) => least <= most, "must give the shorter time first");
const SPAN = spanOf(MILLIS);
/** It names files, so it holds nothing that a path or a shell would act on. */
export const NAME = z.string().regex(/^\w[\w.-]{0,63}$/, "must be up to 64 letters, digits, dots and dashes");
/** Such as a workload or a fault, in any letter case. */
export const KEYWORD = z.string().transform(plainName);
/** YAML makes a number of `-9`, which is harmless, and also of `3.10`, which is not. */
const WORD = z.union([z.string(), z.int(), z.boolean()], "must be text; put it in quotes").transform(String);
export const COMMAND = z.array(WORD, "must be a list: the program, then each argument").min(1);
const PATTERN = z
  .string()
  .min(1)
  .max(1000)
  .transform((source, context) => {
    try {
      return new RegExp(source);
    } catch (error) {
      context.addIssue((error as SyntaxError).message);
      return z.NEVER;
    }
  });
const count = (least: number, most: number): z.ZodInt => z.int().min(least).max(most);

const NODE = z.strictObject(
  {
    name: NAME.optional(),
    zone: NAME.optional(),
    program: z.string().optional(),
    address: z.string().optional(),
    start: COMMAND.optional(),
  },
  // A stray field is not quoted, since YAML makes one of whatever follows a comma in a password.
  "must be a map with no fields but name, zone, program, address and start; put an address in quotes",
);

const COMMANDS = z.strictObject({
  name: NAME.default("commands"),
  init: COMMAND.optional(),
  start: COMMAND.optional(),
  setup: COMMAND.optional(),
  ready: COMMAND.optional(),
  leader: COMMAND.optional(),
  client: COMMAND,
});

const SUBJECT = z
  .strictObject({
    type: KEYWORD.optional(),
    module: z.string().optional(),
    commands: COMMANDS.optional(),
    nodes: z
      .preprocess(
        (given) =>
          Number.isInteger(given) ? Array(Math.max(0, Math.min(given as number, MAX_NODES + 1))).fill({}) : given,
        z.array(NODE).min(1).max(MAX_NODES),
      )
      .prefault(1),
    program: z.string().optional(),
    upgrade: z.string().optional(),
    attach: z.boolean().default(false),
    logLevel: z.union([z.string(), z.number()]).transform(String).optional(),
    settings: z.record(z.string(), z.unknown()).default({}),
  })
  .refine(
    ({ type, module, commands }) => [type, module, commands].filter((one) => one !== undefined).length === 1,
    "needs one of type, module and commands",
  )
  .refine(
    ({ nodes, commands }) => commands || nodes.every(({ start }) => !start),
    "a node has a start only with commands",
  );

export const WORKLOAD = z
  .strictObject({
    model: KEYWORD.pipe(z.enum(SIMULATED_NAMES)),
    clients: count(1, 1000).default(10),
    rate: z.number().positive().max(1e6).default(500),
    timeout: MILLIS.prefault("2s"),
    keys: count(1, 10_000).default(5),
    distribution: KEYWORD.pipe(z.enum(DISTRIBUTIONS)).default("uniform"),
    reads: z.number().min(0).max(1).default(0.5),
    maxLength: count(1, 100).default(4),
    writesPerKey: count(0, 1e9).optional(),
    scans: z.number().min(0).max(1).optional(),
    deletes: z.number().min(0).max(1).optional(),
  })
  .superRefine(({ model, keys, scans, deletes }, context) => {
    if ((scans || deletes) && model !== "rw-register") context.addIssue("only rw-register has scans and deletes");
    const refusal = simulationNamed(model).refusesKeys?.(keys);
    if (refusal) context.addIssue(refusal);
  });

const CUES = ["recovery", "catch-up", "leader-change"] as const;
const whenOf = <const Word extends string>(words: readonly [Word, ...Word[]]) =>
  z.union(
    [KEYWORD.pipe(z.enum(words)), z.strictObject({ log: PATTERN })],
    `must be ${words.join(", ")} or {log: PATTERN}, with a regular expression`,
  );
const ROLE = KEYWORD.pipe(z.enum(["same", "other", "leader", "follower"]));
const WAIT = { delay: spanOf(DELAY).optional(), within: MILLIS.prefault("2s") };

const TRIGGER = z.strictObject({
  when: whenOf(CUES),
  types: z.array(KEYWORD).min(1).max(64).optional(),
  role: KEYWORD.pipe(z.enum(["same", "other"])).optional(),
  ...WAIT,
});

const STEP = z.strictObject({
  type: KEYWORD,
  when: whenOf(["ready", "fault", ...CUES]).default("ready"),
  target: NAME.optional(),
  role: ROLE.optional(),
  hold: SPAN.optional(),
  seed: count(0, 2 ** 32).optional(),
  ...WAIT,
});
const MAX_STEPS = 100_000;

const FAULT_FIELDS = z.strictObject({
  types: z.array(KEYWORD).max(64).default([]),
  quiet: SPAN.prefault(["500ms", "1s"]),
  hold: SPAN.prefault(["500ms", "1500ms"]),
  together: count(1, 8).default(1),
  duringRecovery: z.number().min(0).max(0.8).default(0.5),
  vary: z.boolean().default(true),
  triggers: z.array(TRIGGER).max(64).default([]),
  schedule: z.array(STEP).min(1).max(MAX_STEPS).optional(),
  rounds: count(1, 1e6).optional(),
  budget: z.union([count(0, MAX_NODES), z.record(NAME, count(0, MAX_NODES))]).default(1),
  maxDown: count(1, MAX_NODES).optional(),
  latency: MILLIS.prefault("100ms"),
  skew: SPAN.prefault(["1s", "1m"]),
  tearing: KEYWORD.pipe(z.enum(["none", "sectors", "holes"])).default("sectors"),
  volatile: z.array(PATTERN).max(64).default([]),
  auditEvery: count(1, 1e6).default(10),
  recovery: MILLIS.prefault("1m"),
  commands: z
    .record(NAME, z.strictObject({ inject: COMMAND, heal: COMMAND.optional(), down: z.boolean().default(true) }))
    .default({}),
});

const FAULTS = FAULT_FIELDS.refine(({ schedule, rounds }) => schedule || !rounds, "has rounds only with a schedule")
  .refine(
    ({ types, triggers, schedule }) => schedule || types.length > 0 || triggers.every((trigger) => trigger.types),
    "needs types, of its own or in each trigger",
  )
  // A schedule says all that strikes.
  .overwrite((faults) =>
    faults.schedule
      ? { ...faults, types: [...new Set(faults.schedule.map(({ type }) => type))], triggers: [] }
      : faults,
  );

const TRIPWIRE = z.strictObject({ name: NAME, pattern: PATTERN });

const OUTSIDE_WORKLOAD = z.strictObject({
  name: NAME,
  command: COMMAND,
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), WORD).default({}),
  repeat: z.boolean().default(true),
});

export const SCENARIO = z.strictObject({
  name: NAME,
  description: z.string().max(500).default(""),
  subject: SUBJECT,
  workload: WORKLOAD,
  /** The checker vets these itself. */
  check: z
    .record(z.string(), z.unknown())
    .refine((options) => !("model" in options), "takes its model from the workload")
    .transform((options) => options as Omit<CheckOptions, "model">)
    .prefault({}),
  faults: FAULTS.prefault({}),
  tripwires: z.array(TRIPWIRE).max(64).default([]),
  outsideWorkloads: z
    .array(OUTSIDE_WORKLOAD)
    .max(16)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "must each have a name of its own")
    .default([]),
  duration: MILLIS.prefault("1m"),
  minFreeDisk: z
    .string(SIZE_RULE)
    .transform(parseBytes)
    .refine((bytes) => bytes >= 0, SIZE_RULE)
    .prefault("1GiB"),
});

/** A scenario with its defaults filled in. Times are milliseconds, and sizes bytes. */
export type Plan = z.output<typeof SCENARIO>;
export type WorkloadPlan = Plan["workload"];
export type FaultPlan = Plan["faults"];
export type Commands = z.output<typeof COMMANDS>;
export type Trigger = z.output<typeof TRIGGER>;
export type When = z.output<typeof STEP>["when"];
export type Role = z.output<typeof ROLE>;

/** A fault of a schedule, as a run records it and a scenario gives it. */
export interface WrittenStep {
  readonly type: string;
  readonly when: Exclude<When, object> | { readonly log: string };
  readonly within?: string;
  readonly delay: string;
  readonly hold: string;
  readonly target?: string;
  readonly role?: Role;
  readonly seed?: number;
}

/** A scenario as it is written, but whole: what it extends is merged in, and its paths are absolute. */
export interface Scenario {
  readonly name: string;
  readonly [field: string]: unknown;
}

export function isInRecovery(when: unknown): boolean {
  return when === "recovery" || when === "catch-up";
}

/** Each type that can strike, once. */
export function typesOf({ types, triggers }: FaultPlan): string[] {
  return [...new Set([...types, ...triggers.flatMap((trigger) => trigger.types ?? [])])];
}

/** What the faults wait for. */
export function cuesOf({ triggers, schedule = [] }: FaultPlan): When[] {
  return [...triggers, ...schedule].map(({ when }) => when);
}

/** With `durationMs` in place of its own. It opens no file that the scenario names. */
export function planOf(scenario: Scenario, durationMs?: number): Plan {
  const plan = vet(SCENARIO, scenario, `the scenario ${brief(scenario.name)}`);
  validateOptionTypes(plan.check);
  return { ...plan, duration: durationMs ?? plan.duration };
}
