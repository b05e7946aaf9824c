/** A campaign's file. docs/campaigns.md describes each field. */

import { createHash } from "node:crypto";
import { basename, dirname, extname, resolve } from "node:path";
import { z } from "zod";
import { idOf } from "../../../checkers/shrink/op.ts";
import { AlibiError } from "../../../histories/errors.ts";
import type { Value } from "../../../histories/history.ts";
import { loadScenario, scenarioOf } from "../../chaos/plan/scenarios.ts";
import { withoutSecrets } from "../../chaos/secrets/variables.ts";
import { COMMAND, MAX_NODES, NAME, type Scenario, timeUpTo } from "../../contracts/scenario.ts";
import { MAX_TRIALS as MAX_GATE_TRIALS } from "../../gate/luck.ts";
import { readSettingsFile, vet } from "../../settings-file.ts";
import { type TestTerms, vetTestTerms } from "../jobs/test-gate.ts";
import { Policy, SEED } from "../policy.ts";
import { DEFAULT_LIMITS } from "../policy-limits.ts";
import type { Endpoint } from "./chat.ts";
import { momentOf, UNTIL_RULE } from "./time-of-day.ts";

const MAX_SCENARIOS = 64;
const MAX_TRIALS = 1_000_000;

const time = (longest: string) => timeUpTo(longest).transform(Math.ceil);

const WRITTEN = z.union([z.string(), z.record(z.string(), z.unknown())], "must be a scenario, or its name or path");
const ENTRY = z.preprocess(
  (given) => (typeof given === "object" && given !== null && "scenario" in given ? given : { scenario: given }),
  z.strictObject({ scenario: WRITTEN, candidate: WRITTEN.optional() }),
);

const AGENT = z.strictObject({
  command: COMMAND,
  timeout: time("7d").prefault("30m"),
  attempts: z.int().min(1).max(1000).default(1),
  gateTrials: z.int().min(1).max(MAX_GATE_TRIALS).optional(),
  test: z
    .strictObject({
      preDir: z.string(),
      postDir: z.string(),
      test: z.string(),
      control: z.string(),
      timeout: time("7d").optional(),
    })
    .optional(),
});

const PROPOSER = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: "must be a URL such as http://127.0.0.1:11434/v1", abort: true })
    .refine((url) => !new URL(url).username && !new URL(url).password, "may hold no password; use keyVariable"),
  model: z.string().min(1),
  keyVariable: z.string().optional(),
  // Node's fetch gives up on a silent server after five minutes.
  timeout: time("5m").prefault("1m"),
  request: z.record(z.string(), z.unknown()).default({}),
});

const CAMPAIGN = z
  .strictObject({
    name: NAME.optional(),
    scenarios: z.array(ENTRY).min(1).max(MAX_SCENARIOS),
    seed: SEED.optional(),
    seeds: z.array(SEED, "must be a list of seeds").min(1).max(MAX_TRIALS).optional(),
    trials: z.int().min(1).max(MAX_TRIALS).optional(),
    until: z
      .string(UNTIL_RULE)
      .refine((text) => momentOf(text, new Date()), UNTIL_RULE)
      .optional(),
    duration: time("7d").optional(),
    controlEvery: z.int().min(0).default(5),
    varyFaults: z.boolean().default(true),
    stopOnFailure: z.boolean().default(false),
    limits: z
      .strictObject({
        duration: time("7d").default(DEFAULT_LIMITS.duration),
        clients: z.int().min(1).default(DEFAULT_LIMITS.clients),
        nodes: z.int().min(1).max(MAX_NODES).default(DEFAULT_LIMITS.nodes),
        rate: z.number().min(1).default(DEFAULT_LIMITS.rate),
      })
      .prefault({}),
    agent: AGENT.optional(),
    proposer: PROPOSER.optional(),
  })
  .refine(({ trials, until, seeds }) => trials || until || seeds, "needs an end: trials, until, or a list of seeds")
  .refine(({ seed, seeds }) => seed === undefined || !seeds, "takes seed or seeds, not both");

export interface Entry {
  readonly scenario: Scenario;
  /** The build or settings that the agent works on. */
  readonly candidate?: Scenario;
}

export interface Campaign extends Omit<z.output<typeof CAMPAIGN>, "name" | "scenarios" | "proposer"> {
  readonly name: string;
  /** The file's own, from which its paths are taken. */
  readonly folder: string;
  readonly entries: readonly Entry[];
  readonly policy: Policy;
  readonly proposer?: Endpoint;
  /** It takes the place of the gate's trials. */
  readonly test?: TestTerms;
  /** Of all that gives a trial's number its meaning. */
  readonly fingerprint: string;
  /** The same with the scenarios' secrets, which is what the first release stored in a ledger. It is never saved. */
  readonly fingerprintWithSecrets?: string;
}

/** It takes the proposer's key out of the environment, so that no process that is started later inherits it. */
export function loadCampaign(path: string): Campaign {
  const { name, scenarios, proposer, ...settings } = vet(CAMPAIGN, readSettingsFile(path), path);
  const folder = dirname(resolve(path));
  const load = (written: z.output<typeof WRITTEN>, unnamed: string): Scenario => {
    const scenario =
      typeof written === "string" ? loadScenario(written, folder) : scenarioOf({ name: unnamed, ...written }, folder);
    return settings.duration === undefined ? scenario : { ...scenario, duration: `${settings.duration}ms` };
  };
  const entries = scenarios.map(({ scenario, candidate }, ordinal) => ({
    scenario: load(scenario, `scenario-${ordinal + 1}`),
    candidate: candidate === undefined ? undefined : load(candidate, `candidate-${ordinal + 1}`),
  }));
  const declared = entries.map(({ scenario }) => scenario);
  const fingerprintOf = (shown: (scenario: Scenario) => Scenario): string => {
    const meaning = {
      entries: entries.map(({ scenario, candidate }) => ({
        scenario: shown(scenario),
        candidate: candidate && shown(candidate),
      })),
      seed: settings.seed ?? 1,
      controlEvery: settings.controlEvery,
    };
    return createHash("sha256")
      .update(idOf(meaning as unknown as Value))
      .digest("hex");
  };
  return {
    ...settings,
    name: name ?? basename(path, extname(path)),
    folder,
    entries,
    policy: new Policy(declared, settings.limits),
    test: settings.agent?.test && testTermsOf(settings.agent.test, folder),
    proposer: proposer && withKey(proposer, path),
    fingerprint: fingerprintOf(withoutSecrets),
    fingerprintWithSecrets: fingerprintOf((scenario) => scenario),
  };
}

function testTermsOf(
  { preDir, postDir, timeout, ...commands }: NonNullable<z.output<typeof AGENT>["test"]>,
  folder: string,
): TestTerms {
  const terms = { ...commands, preDir: resolve(folder, preDir), postDir: resolve(folder, postDir), timeoutMs: timeout };
  vetTestTerms(terms);
  return terms;
}

function withKey({ keyVariable, ...endpoint }: z.output<typeof PROPOSER>, path: string): Endpoint {
  if (keyVariable === undefined) return endpoint;
  const key = process.env[keyVariable]?.trim() ?? "";
  if (!/^[!-~]+$/.test(key)) {
    throw new AlibiError("usage", `${path}: proposer.keyVariable must name an environment variable that holds a key`);
  }
  delete process.env[keyVariable];
  return { ...endpoint, key };
}
