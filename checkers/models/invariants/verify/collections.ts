/** Re-checks the anomalies of sets and queues. */

import { FAIL, INFO, OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { type Claim, demand, demandFacts, demandKind, demandOps, listOf } from "../../../verify/claims.ts";
import { failedAsEmpty } from "../../linearizable/spec/empty-queue.ts";
import type { Op, Subject } from "./subject.ts";

/** What puts elements in, and what returns them. */
export interface Collection {
  readonly put: string;
  readonly takes: readonly string[];
}

export const SET: Collection = { put: "add", takes: ["read"] };
export const QUEUE: Collection = { put: "enqueue", takes: ["dequeue", "drain"] };

export function verifyUnexpected(subject: Subject, claim: Claim, { put, takes }: Collection): void {
  demandKind(claim, "unexpected-element");
  const read = subject.acknowledgedAt(claim.witness.read, ...takes);
  const element = subject.source.meant(claim.witness.element, subject.elementsAt(read));
  demand(element !== undefined, `event ${read.name} does not hold ${brief(claim.witness.element)}`);
  const puts = subject.ops.filter((op) => op.f === put && subject.elementPut(op) === element);
  const source = puts.find((op) => op.outcome !== FAIL && !subject.precedes(read, op));
  demand(!source, `the ${put} of event ${source?.name} may have put it there`);
  subject.demandNoGapBefore(read);
  demandOps(claim, [read, ...puts.filter(({ name }) => claim.ops.includes(name))]);
}

/** A set may not hold it that often in one read, and a queue may not give it out that often in all. */
export function verifyRepeated(subject: Subject, claim: Claim, collection: Collection): void {
  demandKind(claim, "repeated-element");
  const reads = listOf(claim.witness.reads, "reads").map((name) => subject.acknowledgedAt(name, ...collection.takes));
  const element = reads[0] && subject.source.meant(claim.witness.element, subject.elementsAt(reads[0]));
  const holds = (read: Op): boolean => subject.elements(read).some((each) => each === element);
  demand(reads.length > 0 && reads.every(holds), `not each of its reads holds ${brief(claim.witness.element)}`);
  const last = collection === SET ? reads[0]! : reads.at(-1)!;
  const isInTime = (op: Op): boolean => !subject.source.input.operations.hasRealTime || op.start < last.end;
  const puts = subject.attempted(collection.put).filter((op) => subject.elementPut(op) === element && isInTime(op));
  const takers =
    collection === SET
      ? [last]
      : subject.acknowledged(...collection.takes).filter((op) => op.end <= last.end && holds(op));
  const copiesIn = (ops: readonly Op[]): number =>
    ops.flatMap((op) => subject.elements(op)).filter((each) => each === element).length;
  // A copy that came out before any could have gone in is an anomaly of its own, and need not be counted here.
  const timely = takers.filter((taker) => puts.some((put) => !subject.precedes(taker, put)));
  const { times } = claim.witness;
  const isCount =
    typeof times === "number" && times > copiesIn(timely.filter((op) => op !== last)) && times <= copiesIn(takers);
  demand(isCount, `it was returned ${copiesIn(takers)} times, not ${brief(times)}`);
  demandFacts(claim.witness, { attempts: puts.length });
  demand(times > puts.length, "it came out no more often than it may have gone in");
  for (const taker of takers) subject.demandNoGapBefore(taker);
  demandOps(claim, reads);
}

/**
 * An element is lost from any read that is marked `final?`. Of the other reads, `set` judges the one that ended last, and
 * `set-full` calls an element lost only if no read that began later holds it.
 */
export function verifyMissing(subject: Subject, claim: Claim, model: "set" | "set-full" | "g-set"): void {
  demandKind(claim, "missing-element");
  const { witness } = claim;
  const { gap } = subject.source.input.operations;
  const known = subject.acknowledgedAt(witness.known, "add", "read");
  const read = subject.acknowledgedAt(witness.read, "read");
  const places = known.f === "add" ? [subject.argumentAt(known)] : subject.elementsAt(known);
  const element = subject.source.meant(witness.element, places);
  demand(element !== undefined, `event ${known.name} does not have ${brief(witness.element)}`);
  const holds = (op: Op): boolean => subject.elements(op).includes(element);
  demand(!holds(read), `event ${read.name} holds ${brief(witness.element)}`);
  demand(subject.precedes(known, read), `event ${known.name} had not happened when the read began`);

  const beganLater = (other: Op): boolean => (other.start - read.start || other.operation - read.operation) > 0;
  const later = subject.acknowledged("read").filter(model === "set" ? ({ end }) => end > read.end : beganLater);
  const again = witness.seenAgain === undefined ? [] : [subject.acknowledgedAt(witness.seenAgain, "read")];
  for (const op of again) demand(later.includes(op) && holds(op), `event ${op.name} is no later read that holds it`);
  if (model === "g-set") demand(subject.isFinal(read), `event ${read.name} is not marked final, so it may lag`);
  else if (claim.type !== "lost-element") {
    demand(again.length > 0 || gap >= 0, "no later read holds it, so it is not merely stale");
  } else if (!subject.isFinal(read)) {
    const last = model === "set" ? later.at(-1) : later.find(holds);
    demand(!last, `the read of event ${last?.name} is later`);
    demand(gap < 0, "a later read may be missing in the gap");
  }
  demandOps(claim, [known, read, ...again]);
}

export function verifyUndelivered(subject: Subject, claim: Claim): void {
  demandKind(claim, "undelivered-element");
  demand(subject.source.input.operations.gap < 0, "a dequeue that is missing in the gap may have taken it");
  const emptied = subject.named(claim.witness.emptied);
  const isEmptied =
    emptied.outcome === OK
      ? emptied.f === "drain" || subject.result(emptied) === null
      : emptied.outcome === FAIL && failedAsEmpty(subject.source.input.values, emptied.end);
  demand(QUEUE.takes.includes(emptied.f) && isEmptied, `event ${emptied.name} does not leave the queue empty`);

  const enqueues = subject.acknowledged("enqueue");
  const due = tally(enqueues.filter((op) => subject.precedes(op, emptied)).map((op) => subject.elementPut(op)));
  const firstPut = new Map<number, Op>();
  for (const op of subject.attempted("enqueue").sort((a, b) => b.start - a.start)) {
    firstPut.set(subject.elementPut(op), op);
  }
  const attempts = tally(subject.attempted("enqueue").map((op) => subject.elementPut(op)));
  const { hasRealTime } = subject.source.input.operations;
  // A copy that came out before any could have gone in delivers none of them.
  const delivers = (taker: Op, element: number): boolean =>
    firstPut.has(element) &&
    !((hasRealTime || attempts.get(element) === 1) && subject.precedes(taker, firstPut.get(element)!));
  const taken = tally(
    subject.acknowledged(...QUEUE.takes).flatMap((op) => subject.elements(op).filter((each) => delivers(op, each))),
  );
  const places = enqueues.map((op) => subject.argumentAt(op));
  const element = subject.source.meant(claim.witness.element, places);
  demand(element !== undefined, `no ok enqueue has ${brief(claim.witness.element)}`);
  const [enqueued, dequeued] = [due.get(element) ?? 0, taken.get(element) ?? 0];
  demandFacts(claim.witness, { enqueued, dequeued });
  demand(enqueued > dequeued, "every copy of it came out");

  const overdue = [...due].reduce((sum, [each, copies]) => sum + Math.max(0, copies - (taken.get(each) ?? 0)), 0);
  const unseen = subject.ops.filter(({ f, outcome }) => outcome === INFO && QUEUE.takes.includes(f));
  const areTooFew = overdue > unseen.length && unseen.every(({ f }) => f === "dequeue");
  demand(areTooFew, "an operation with no known outcome may have taken it");
  demandOps(claim, [enqueues.find((op) => subject.elementPut(op) === element)!, emptied]);
}

function tally(elements: readonly number[]): Map<number, number> {
  const counts = new Map<number, number>();
  for (const element of elements) counts.set(element, (counts.get(element) ?? 0) + 1);
  return counts;
}
