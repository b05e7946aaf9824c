/** The check of etcd ends at the first violation of the whole store. This takes violations out, so that the next can show. */

import { ownersOf, pairOperations } from "../../../histories/operations.ts";
import { Values } from "../../../histories/values.ts";
import { type CheckInput, inputOf } from "../../engine/input.ts";
import { RecentEvents } from "../../engine/recent-events.ts";
import type { Anomaly } from "../../engine/report.ts";
import { Scene } from "../../engine/scene.ts";
import { onlyEvents, positionsOf } from "../../engine/shards.ts";
import { opAt } from "../../shrink/op.ts";
import { CallReader } from "../linearizable/spec/key-history.ts";
import type { LinearizabilityWitness } from "../linearizable/spec/witness.ts";
import { asUncertain } from "../linearizable/unmask.ts";
import type { Recognition, Unmasker, Weakenings } from "../model.ts";
import { etcdChecker } from "./check/checker.ts";
import { Pass } from "./check/pass.ts";
import { etcdSpec } from "./spec/spec.ts";

/** In events. Each wrong read costs a few replays of a batch and its margin. */
const BATCH = 512;
const MARGIN = 1024;

export const etcdUnmasker: Unmasker = {
  weaken(part, [anomaly], isKnown) {
    const weakenings = withoutViolation(part, anomaly!);
    const isRead = weakenings && [...weakenings.values()].includes(undefined);
    const reads = isRead ? wrongReads(part, isKnown) : [];
    return reads.length > 0 ? new Map(reads.map((read) => [read, undefined])) : weakenings;
  },

  /**
   * The answer that ends the shortest bad prefix may be right. An earlier, wrong one may have passed for the effect of
   * a write with no outcome yet, or a write may be about to show itself lost. So it lets those answer last.
   */
  explainAway(part, anomaly, isKnown) {
    const [other] = etcdChecker.check(withReadsLast(part, new Scene(part).operation(anomaly.at!))).anomalies;
    return other && isKnown(other) ? withoutViolation(part, other) : undefined;
  },
};

/** The writes end as they did, then the blamed call if it is a read, then the reads before it. No later read is kept. */
function withReadsLast(part: CheckInput, blamed: number): CheckInput {
  const { call, completion, count } = part.operations;
  const reader = new CallReader(etcdSpec, part.values, part.operations);
  const all = new Int32Array(count).map((_, operation) => operation);
  const isRead = all.map((operation) => Number(reader.parse(operation, Infinity)?.writes === false));
  const earlier = all.filter((read) => isRead[read] && completion[read]! < completion[blamed]!);
  const reads = [...(isRead[blamed] ? [blamed] : []), ...earlier.sort((a, b) => completion[a]! - completion[b]!)];
  const writes = positionsOf(
    part.operations,
    all.filter((operation) => !isRead[operation]),
  );
  const first = Int32Array.from([...writes, ...reads.map((read) => call[read]!)]).sort();
  const order = Int32Array.from([...first, ...reads.map((read) => completion[read]!)]);
  const history = onlyEvents(part.history, order);
  // A process has only one call open at a time.
  const owners = ownersOf(part.operations, part.history.length);
  for (const [event, source] of order.entries()) history.process[event] = owners[source]!;
  const values = new Values(history);
  return { ...inputOf(values, pairOperations(values), part.options), isTrial: true };
}

/** Those that one pass finds, up to the first violation that is not known or is no read's. */
function wrongReads({ history, operations, options }: CheckInput, isKnown: Recognition): number[] {
  const owners = ownersOf(operations, history.length);
  const [pass, events] = [new Pass(options.maxSteps), new RecentEvents()];
  const reads: number[] = [];
  for (let from = 0; from < history.length && !pass.isLost && pass.undecided === undefined; from += BATCH) {
    const to = Math.min(from + BATCH, history.length);
    events.add(history, from, to, false);
    events.pair(false);
    const batch = { ...inputOf(events.values, events.operations, options), isTrial: true };
    pass.advance(batch, events.firstEvent, events.positions);
    while (pass.anomaly) {
      const start = isKnown(pass.anomaly) ? pass.overlook(batch, events.firstEvent, events.positions) : undefined;
      if (start === undefined) return reads;
      reads.push(owners[start]!);
    }
    pass.commit(MARGIN);
    events.trim(new Uint8Array(events.operations.count));
  }
  return reads;
}

/** Of two writes that claim one revision, the earlier may be the lost one, so neither is taken for sure. */
function withoutViolation(part: CheckInput, anomaly: Anomaly): Weakenings | undefined {
  if (!(anomaly.witness as LinearizabilityWitness).shortest) return undefined;
  const scene = new Scene(part);
  const reader = new CallReader(etcdSpec, part.values, part.operations);
  const blamed = scene.operation(anomaly.at!);
  const own = reader.parse(blamed, Infinity);
  if (own && !own.writes) return new Map([[blamed, undefined]]);
  const rivals = scene.involved(anomaly).filter((other) => {
    const op = reader.parse(other, Infinity);
    return op?.writes && op.revision > 0 && op.revision === own?.revision;
  });
  return new Map([blamed, ...rivals].map((write) => [write, asUncertain(opAt(part, write))]));
}
