/** When an anomaly happened, where, and under which faults. None of it is a claim about its cause. */

import { eventName, OK, type Value } from "../../histories/history.ts";
import { toJson } from "../../histories/json.ts";
import { after, isList, NULL, payloadOf } from "../../histories/tokens.ts";
import { itemsAt } from "../../histories/values.ts";
import type { ReadAt } from "../models/transactions/spec/witness.ts";
import { type FaultInterval, reportedFault, shortName } from "./faults.ts";
import type { Anomaly, AnomalyContext } from "./report.ts";
import type { KnownWitness, Scene } from "./scene.ts";

const MAX_FAULTS = 5;
const MAX_NODES = 16;

/** Positions. */
type Window = readonly [from: number, to: number];

export function contextOf(scene: Scene, faults: readonly FaultInterval[], anomaly: Anomaly): AnomalyContext {
  const { history } = scene.input;
  const [from, to] = windowOf(scene, anomaly);
  const active = faults.filter(({ start, end }) => start <= to && (end < 0 || end >= from));
  const operations = [...scene.involved(anomaly), scene.operationAt(from), scene.operationAt(to)];
  const nodes = operations.flatMap((operation) => (operation < 0 ? [] : (nodeOf(scene, operation) ?? [])));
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

function windowOf(scene: Scene, anomaly: Anomaly): Window {
  const witness = anomaly.witness as KnownWitness;
  const operation = (name: number): number => scene.operations([name])[0]!;
  switch (witness.kind) {
    case "linearizability": {
      // The explanation names what the answer contradicts, so the latest of those was the last sign of health.
      const stuck = operation(witness.stuck);
      const before = scene.involved(anomaly).filter((other) => scene.end(other) < scene.start(stuck));
      const good = before.findLast((other) => scene.outcome(other) === OK);
      return [good === undefined ? lastAnswerBefore(scene, stuck) : scene.end(good), scene.events([witness.at])[0]!];
    }
    case "missing-element":
      return disappearance(scene, witness.element, operation(witness.known), operation(witness.read));
    case "counter-bounds":
    case "bank-total":
    case "bank-account":
    case "unexpected-element": {
      const read = operation(witness.read);
      return [lastAnswerBefore(scene, read, scene.f(read)), scene.end(read)];
    }
    case "read":
      if (anomaly.type !== "incompatible-order" || !witness.other) return spanOf(scene, anomaly);
      return divergence(scene, witness.read, witness.other);
    default:
      return spanOf(scene, anomaly);
  }
}

/** From the first event that the anomaly names to the last. Where they all overlap, it opens as the first began. */
function spanOf(scene: Scene, { ops }: Anomaly): Window {
  const events = scene.events(ops);
  const [first, last] = [events[0] ?? 0, events.at(-1) ?? 0];
  const starts = events.map((event) => (scene.operationAt(event) < 0 ? event : scene.start(scene.operationAt(event))));
  return [first < starts.at(-1)! ? first : starts.reduce((a, b) => Math.min(a, b), first), last];
}

/** The last `ok` on the operation's key before it began, with that `f` if one is given; or else its own start. */
function lastAnswerBefore(scene: Scene, bad: number, f?: string): number {
  for (let event = scene.start(bad) - 1; event >= 0; event--) {
    if (scene.acknowledgesSameKey(event, bad) && (f === undefined || scene.f(scene.operationAt(event)) === f)) {
      return event;
    }
  }
  return scene.start(bad);
}

/** From the last read before `absent` that held the element, or else from `known`, to the next read that lacked it. */
function disappearance(scene: Scene, element: Value, known: number, absent: number): Window {
  const { history, values } = scene.input;
  const text = toJson(element);
  const isIt = (at: number): boolean =>
    typeof element === "object" && element !== null
      ? toJson(values.decode(at)) === text
      : Object.is(values.decode(at), element);
  /** The reads that lack it, latest first. */
  const lacking = [absent];
  let good = Math.min(scene.end(known), scene.start(absent));
  for (let event = scene.start(absent) - 1; event > good; event--) {
    if (!scene.acknowledgesSameKey(event, absent) || scene.f(scene.operationAt(event)) !== "read") continue;
    const at = scene.valueAt(event);
    if (isList(history.tape[at]!) && itemsAt(history.tape, at).some(isIt)) good = event;
    else lacking.push(scene.operationAt(event));
  }
  return [good, scene.end(lacking.findLast((read) => scene.start(read) > good) ?? absent)];
}

/**
 * A witness sets a read against the longest of its key, which may have come much later. The window runs from the last
 * read that went with the earlier of the two to the first that went against it.
 */
function divergence(scene: Scene, one: ReadAt, other: ReadAt): Window {
  const { history, values } = scene.input;
  const { tape, valueAt } = history;
  const [first, last] = [one, other]
    .map(({ op, step }) => ({ event: scene.events([op])[0]!, step }))
    .sort((a, b) => a.event - b.event);
  const [, keyAt, listAt] = itemsAt(tape, itemsAt(tape, valueAt[first!.event]!)[first!.step]!) as number[];
  const span = (at: number): number => (isList(tape[at]!) ? payloadOf(tape[at]!) : 0);
  let good = first!.event;
  for (let event = good + 1; event < last!.event; event++) {
    if (!scene.acknowledgesSameKey(event, scene.operationAt(first!.event)) || !isList(tape[valueAt[event]!]!)) continue;
    for (let step = valueAt[event]! + 1; step < after(tape, valueAt[event]!); step = after(tape, step)) {
      const read = after(tape, step + 2);
      // An append has its element where a read has its list.
      if (read === after(tape, step) || !values.equal(step + 2, keyAt!)) continue;
      if (values.name(tape[step + 1]!) === "append") continue;
      const shared = Math.min(span(read), span(listAt!));
      for (let at = 1; at <= shared; at = after(tape, read + at) - read) {
        if (!values.equal(read + at, listAt! + at)) return [good, event];
      }
      if (shared === span(listAt!)) good = event;
    }
  }
  return [good === last!.event ? scene.start(scene.operationAt(good)) : good, last!.event];
}
