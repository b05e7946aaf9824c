/** When an anomaly happened, where, and under which faults. None of it is a claim about its cause. */

import { eventName } from "../../histories/history.ts";
import { toJson } from "../../histories/json.ts";
import { NULL } from "../../histories/tokens.ts";
import { type FaultInterval, faultsAndRecoveries, reportedFault, shortName } from "./faults.ts";
import { failureHints, retryHint } from "./hints.ts";
import { type Judgement, kindOf, type PreparedCheck, type Stretch, signatureOf } from "./model.ts";
import type { Anomaly, AnomalyContext } from "./report.ts";
import { Scene } from "./scene.ts";

const MAX_FAULTS = 5;
const MAX_NODES = 16;

/** Adds to each anomaly its signature, its context and any hints. `ofModel` is the judgement without service levels. */
export function withContext(anomalies: readonly Anomaly[], prepared: PreparedCheck, ofModel: Judgement): Anomaly[] {
  if (anomalies.length === 0) return [];
  const { model, input } = prepared;
  const scene = new Scene(input);
  const faults = faultsAndRecoveries(input.values, input.operations);
  const proved = failureHints(scene, prepared, ofModel);
  return anomalies.map((anomaly) => {
    const kind = kindOf(model, anomaly);
    const hint = proved.get(anomaly) ?? retryHint(kind, anomaly, scene);
    return {
      ...anomaly,
      count: anomaly.count ?? 1,
      signature: signatureOf(model, anomaly),
      context: contextOf(scene, faults, anomaly, kind.window?.(anomaly, scene) ?? spanOf(scene, anomaly)),
      hints: hint ? [hint] : [],
    };
  });
}

function contextOf(
  scene: Scene,
  faults: readonly FaultInterval[],
  anomaly: Anomaly,
  [from, to]: Stretch,
): AnomalyContext {
  const { history } = scene.input;
  const bounds = [scene.operationAt(from), scene.operationAt(to)].filter((operation) => operation >= 0);
  // An operation may meet a fault at any time from its invocation on.
  const since = Math.min(from, ...bounds.map((operation) => scene.start(operation)));
  const active = faults.filter(({ start, end }) => start <= to && (end < 0 || end >= since));
  const operations = [...scene.involved(anomaly), ...bounds];
  const nodes = operations.flatMap((operation) => nodeOf(scene, operation) ?? []);
  return {
    window: { from: eventName(history, from), to: eventName(history, to) },
    nodes: [...new Set(nodes)].sort().slice(0, MAX_NODES),
    faults: active.slice(-MAX_FAULTS).map((fault) => reportedFault(history, fault)),
    ...(active.length > MAX_FAULTS && { moreFaults: active.length - MAX_FAULTS }),
  };
}

/** The node that answered, or else the one that was asked. */
function nodeOf(scene: Scene, operation: number): string | undefined {
  const { history, values } = scene.input;
  const at = [scene.end(operation), scene.start(operation)]
    .map((event) => values.fieldAt(event, "node"))
    .find((field) => history.tape[field] !== NULL);
  if (at === undefined) return undefined;
  const node = values.decode(at);
  return shortName(typeof node === "string" ? node : toJson(node));
}

/** From the first event that the anomaly names to the last. Where they all overlap, it opens as the first began. */
function spanOf(scene: Scene, { ops }: Anomaly): Stretch {
  const events = scene.events(ops);
  const [first, last] = [events[0] ?? 0, events.at(-1) ?? 0];
  const starts = events.map((event) => (scene.operationAt(event) < 0 ? event : scene.start(scene.operationAt(event))));
  return [first < starts.at(-1)! ? first : starts.reduce((a, b) => Math.min(a, b), first), last];
}
