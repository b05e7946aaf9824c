/**
 * The bugs that a run shows, and which are the same bug. A ruling covers a whole finding, so a finding holds only what
 * one ruling can speak for: one signature, in one subject, against one promise. Those make a family, and families.ts
 * tells its members apart. Users keep ids, so what goes into one must not change between releases.
 */

import { createHash } from "node:crypto";
import { signatureOf } from "../../checkers/engine/model.ts";
import type { Report } from "../../checkers/engine/report.ts";
import { durationText, parseDuration } from "../../checkers/engine/service-level-options.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { modelNamed } from "../../checkers/registry.ts";
import { plainName } from "../../histories/history.ts";
import { type Account, DAMAGES, type Diagnosis, type Onset, type Traits } from "../contracts/account.ts";
import type { Exhibit, Finding } from "../contracts/findings.ts";
import { clipped } from "../report/words.ts";
import { differ } from "./families.ts";
import type { RunRecord } from "./records.ts";

export interface Sighting extends Pick<Finding, "signature" | "kind" | "subject" | "promised"> {
  readonly family: string;
  readonly traits: Traits;
  /** Of any sighting in its run with its signature. */
  readonly hasGlimpses: boolean;
  readonly count: number;
  readonly shownAs: readonly string[];
  readonly onset: Onset | undefined;
  readonly exhibit: Exhibit;
  /** The families of the run's other sightings that this may be a mere symptom of. */
  readonly causes: readonly string[];
}

/** A diagnosis, or as much as a report or a tripwire gives of one. */
type Seen = Pick<Diagnosis, "signature" | "explanation"> & Partial<Diagnosis>;

const ID_DIGITS = 12;
const MAX_TEXT = 4000;
const MAX_OPS = 100;

const timeOf = (text: string | undefined): string => durationText(parseDuration(text!));

/** By the type of a breach, the limit that it broke, spelt one way. */
const LIMITS: Readonly<Record<string, (options: CheckOptions) => string>> = {
  "high-latency": ({ maxLatency, percentile = 100 }) => `${percentile}% of operations within ${timeOf(maxLatency)}`,
  "low-availability": ({ minAcknowledged }) => `a share of ${minAcknowledged} acknowledged`,
  "slow-recovery": ({ maxRecovery }) => `recovery within ${timeOf(maxRecovery)}`,
};

export function sightingsOf(run: RunRecord, report: Report | undefined, account: Account | undefined): Sighting[] {
  // A label cannot change, so a run keeps to one subject from its first verdict to its last.
  const { subject } = run.labels;
  const options: CheckOptions = JSON.parse(run.options);
  const found = report?.verdict === "invalid" ? report.anomalies : [];
  const signed = found.map((one) => ({
    ...one,
    signature: one.signature ?? signatureOf(modelNamed(report!.model), one),
  }));
  const chaos = account && chaosOf(account);
  // What is surest goes first, so that the rest find their findings.
  const sureness = ({ traits }: Diagnosis): number => [undefined, ...DAMAGES].indexOf(traits.damage);
  const diagnoses = found.length > 0 ? (account?.diagnoses ?? []).toSorted((a, b) => sureness(b) - sureness(a)) : [];

  const sighting = (kind: Finding["kind"], promised: string[], seen: Seen): Sighting => {
    const { signature, explanation, count = 1, shownAs = [], ops = [], onset, timeline, shrunk } = seen;
    const traits = { ...seen.traits, ...(account && { scenario: account.scenario.name }) };
    const hinted = signed.find((one) => [signature, ...shownAs].includes(one.signature));
    const exhibit = {
      run: run.id,
      name: run.name,
      model: report?.model ?? options.model!,
      text: clipped(explanation, MAX_TEXT),
      ops: ops.slice(0, MAX_OPS),
      hints: hinted?.hints?.map((hint) => hint.text) ?? [],
      ...chaos,
      traits,
      timeline,
      shrunk,
    };
    const hasGlimpses = diagnoses.some((one) => one.signature === signature && one.hasGlimpses);
    const family = idOf([signature, subject ?? null, promised]);
    return {
      family,
      signature,
      kind,
      subject,
      promised,
      traits,
      hasGlimpses,
      count,
      shownAs,
      onset,
      exhibit,
      causes: [],
    };
  };

  const rest = signed.filter(({ signature }) => !diagnoses.some(({ shownAs }) => shownAs.includes(signature)));
  const anomalies = [...diagnoses, ...rest].map((seen) => {
    const type = typeOf(seen);
    if (Object.hasOwn(LIMITS, type)) return sighting("service-level", [LIMITS[type]!(options)], seen);
    return sighting("anomaly", levelsOf(report!, options), seen);
  });
  const withCauses = anomalies.map((symptom) => ({
    ...symptom,
    causes: anomalies
      .filter((cause) => modelNamed(report!.model).mayExplain?.(typeOf(cause), typeOf(symptom)))
      .filter((cause) => !differ(cause.traits, symptom.traits))
      .map(({ family }) => family),
  }));
  const tripwires = (account?.tripwires ?? []).map(({ node, text, ...seen }) =>
    sighting("tripwire", [], {
      ...seen,
      explanation: node === undefined ? text : `${node}: ${text}`,
      traits: node === undefined ? {} : { node },
    }),
  );
  const explanation = `No batch came for ${durationText(1e6 * run.stallMillis)}, after ${run.events} events.`;
  const stalls = run.state === "stalled" ? [sighting("stall", [], { signature: "stall", explanation })] : [];
  return [...withCauses, ...tripwires, ...stalls];
}

export function idOf(identity: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, ID_DIGITS);
}

export function typeOf({ signature }: Pick<Finding, "signature">): string {
  return signature.split(":")[1]!;
}

function chaosOf({ diagnoses: _diagnoses, files, ...account }: Account): Pick<Exhibit, "chaos" | "account"> {
  const { scenario, seed, folder, again, losses } = account;
  return {
    chaos: { scenario: scenario.name, seed, folder, again, losses, files },
    account: { ...account, tripwires: [] },
  };
}

/** Aliases, order and a level that another implies make no difference. */
function levelsOf({ model, consistencyModels }: Report, { anomalies = [] }: CheckOptions): string[] {
  const levels = modelNamed(model).levels.strongest(consistencyModels);
  return [...new Set([...levels.toSorted(), ...anomalies.map((name) => `no ${plainName(name)}`).sort()])];
}
