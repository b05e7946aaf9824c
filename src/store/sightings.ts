/**
 * The bugs that a run shows, and which are the same bug. A ruling covers a whole finding, so a finding holds only what
 * one ruling can speak for: one signature, in one subject, against one promise. Its scenario and seed do not matter.
 * Users keep ids, so what goes into one must not change between releases.
 */

import { createHash } from "node:crypto";
import { signatureOf } from "../../checkers/engine/model.ts";
import type { Anomaly, Report } from "../../checkers/engine/report.ts";
import { durationText, parseDuration } from "../../checkers/engine/service-level-options.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { modelNamed } from "../../checkers/registry.ts";
import { plainName } from "../../histories/history.ts";
import type { Account } from "../contracts/account.ts";
import type { Exhibit, Finding } from "../contracts/findings.ts";
import { clipped } from "../report/words.ts";
import type { RunRecord } from "./records.ts";

export interface Sighting extends Pick<Finding, "id" | "signature" | "kind" | "subject" | "promised"> {
  readonly exhibit: Exhibit;
  /** The ids of the run's other sightings that this may be a mere symptom of. */
  readonly causes?: readonly string[];
}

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
  const chaos = account && {
    scenario: account.scenario.name,
    seed: account.seed,
    folder: account.folder,
    again: account.again,
    losses: account.losses,
  };
  const sighting = (kind: Finding["kind"], signature: string, text: string, anomaly?: Anomaly): Sighting => {
    const promised = !anomaly ? [] : kind === "anomaly" ? levelsOf(report!, options) : [LIMITS[anomaly.type]!(options)];
    const identity = JSON.stringify([signature, subject ?? null, promised]);
    const exhibit = {
      run: run.id,
      name: run.name,
      model: report?.model ?? options.model!,
      text: clipped(text, MAX_TEXT),
      ops: anomaly?.ops.slice(0, MAX_OPS) ?? [],
      hints: anomaly?.hints?.map((hint) => hint.text) ?? [],
      chaos,
    };
    const id = createHash("sha256").update(identity).digest("hex").slice(0, ID_DIGITS);
    return { id, signature, kind, subject, promised, exhibit };
  };

  const found = report?.verdict === "invalid" ? report.anomalies : [];
  const ofAnomaly = (anomaly: Anomaly): Sighting => {
    const kind = Object.hasOwn(LIMITS, anomaly.type) ? "service-level" : "anomaly";
    return sighting(
      kind,
      anomaly.signature ?? signatureOf(modelNamed(report!.model), anomaly),
      anomaly.explanation,
      anomaly,
    );
  };
  const anomalies = found.map((anomaly) => ({
    ...ofAnomaly(anomaly),
    causes: found
      .filter(({ type }) => modelNamed(report!.model).mayExplain?.(type, anomaly.type))
      .map((cause) => ofAnomaly(cause).id),
  }));
  const tripwires = (account?.tripwires ?? []).map(({ signature, node, text }) =>
    sighting("tripwire", signature, node === undefined ? text : `${node}: ${text}`),
  );
  const silence = `No batch came for ${durationText(1e6 * run.stallMillis)}, after ${run.events} events.`;
  const all = [...anomalies, ...tripwires, ...(run.state === "stalled" ? [sighting("stall", "stall", silence)] : [])];
  return all.filter(({ id }, at) => all.findIndex((other) => other.id === id) === at);
}

/** Aliases, order and a level that another implies make no difference. */
function levelsOf({ model, consistencyModels }: Report, { anomalies = [] }: CheckOptions): string[] {
  const levels = modelNamed(model).levels.strongest(consistencyModels);
  return [...new Set([...levels.toSorted(), ...anomalies.map((name) => `no ${plainName(name)}`).sort()])];
}
