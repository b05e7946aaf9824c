/**
 * Jepsen's `set` and `set-full`, and Maelstrom's `g-set`. Elements are only added, so one that is known to be in must be in later reads.
 * None checks that concurrent reads agree with each other.
 */

import { INFO, OK } from "../../../../histories/history.ts";
import { lastEventOf } from "../../../../histories/operations.ts";
import { Elements } from "./elements.ts";
import type { Findings, InvariantEvidence } from "./findings.ts";
import { invariantChecker } from "./invariant.ts";
import type { Subject } from "./subject.ts";

const NEVER_READ = "the set was never read";

/** Only the last read must be complete, and those marked `final?`, such as one through each node. */
export const set = invariantChecker({
  name: "set",
  writes: ["add"],
  reads: ["read"],
  measures: ["reads", "elements", "present", "recovered"],
  readBack: "present",
  needs,
  judge(subject, findings) {
    const { elements, reads } = counted(subject, findings);
    const final = reads.at(-1);
    if (final === undefined) return findings.doubt(NEVER_READ);

    const present = new Uint8Array(elements.count);
    /** By element, a read that held it: one that ended before the last began, where there is one. */
    const seenBy = new Int32Array(elements.count).fill(-1);
    const { isLost } = judgeFinalReads(subject, elements, reads, findings, (element, read) => {
      if (read === final) present[element] = 1;
      else if (seenBy[element]! < 0 || subject.precedes(read, final)) seenBy[element] = read;
    });
    for (let element = 0; element < elements.count; element++) {
      const add = elements.acknowledged[element]!;
      const proofs = [add, seenBy[element]!].filter((operation) => operation >= 0);
      const known = proofs.find((operation) => subject.precedes(operation, final));
      const example = (): string => elements.text(element);
      if (present[element]) {
        findings.count("present");
        if (add < 0) findings.count("recovered");
      } else if (proofs.length === 0 || isLost[element]) continue;
      else if (known === undefined) {
        findings.doubt("an element that was added is not in the last read, which may have begun too early", example);
      } else if (subject.input.operations.gap >= 0) {
        findings.doubt("an element that was added is not in the last read, but the final one may be missing", example);
      } else findings.anomaly("lost-element", () => missing(subject, elements, element, known, final));
    }
    for (const read of closingReads(subject, elements, reads)) {
      if (subject.isFinal(read)) continue;
      const held = heldBy(subject, elements, read, findings);
      const lacked = elements.acknowledged.findIndex(
        (add, element) => add >= 0 && present[element] === 1 && !held.has(element),
      );
      if (lacked < 0) continue;
      findings.doubt(
        "a node's last read lacks an element, so the node lost it or lags; a read marked final? would tell",
        () => elements.text(lacked),
      );
    }
  },
});

/**
 * Every read counts. An element is lost if the read that began last lacks it, or one marked `final?`. It is stale if
 * only others do.
 */
export const setFull = invariantChecker({
  name: "set-full",
  writes: ["add"],
  reads: ["read"],
  tolerated: ["stale-element"],
  measures: ["reads", "elements", "stable", "stale", "neverRead"],
  readBack: "stable",
  needs,
  judge(subject, findings) {
    const elements = new Elements(subject, "add");
    const reads = subject.acknowledged("read").sort((a, b) => subject.start(b) - subject.start(a) || b - a);
    findings.count("reads", reads.length);
    findings.count("elements", elements.count);
    if (reads.length === 0) return findings.doubt(NEVER_READ);
    const { known, streak } = sightings(subject, elements, reads, findings);
    const isLost = lostFromFinalReads(subject, elements, findings);
    const { hasRealTime, gap } = subject.input.operations;
    if (!hasRealTime) return findings.doubt("without invocations, nothing shows which reads came after which adds");

    let stable = 0;
    for (let element = 0; element < elements.count; element++) {
      const lastAbsent = reads[streak[element]!];
      const seenAgain = reads[streak[element]! - 1];
      if (seenAgain !== undefined) stable++;
      if (isLost[element]) continue;
      if (known[element]! < 0 || lastAbsent === undefined || !subject.precedes(known[element]!, lastAbsent)) {
        if (seenAgain === undefined) findings.count("neverRead");
        if (seenAgain === undefined && known[element]! >= 0) {
          findings.warn("no read began after an element was known to be in", () => elements.text(element));
        }
        continue;
      }
      // A read that is missing could have seen it again, but could not undo that this one was stale.
      const isStale = seenAgain !== undefined || gap >= 0;
      if (isStale) findings.count("stale");
      findings.anomaly(isStale ? "stale-element" : "lost-element", () =>
        missing(subject, elements, element, known[element]!, lastAbsent, seenAgain),
      );
    }
    findings.count("stable", stable);
    if (stable === 0) findings.doubt("the last read holds no element that was added, so nothing was shown to last");
  },
});

/** Maelstrom's `g-set` and `broadcast`. A read may lag without limit, unless it is marked `final?`. */
export const growOnlySet = invariantChecker({
  name: "g-set",
  writes: ["add"],
  reads: ["read"],
  measures: ["reads", "elements", "present"],
  readBack: "present",
  needs,
  judge(subject, findings) {
    const { elements, reads } = counted(subject, findings);
    if (reads.length === 0) return findings.doubt(NEVER_READ);
    const { known, isLost } = judgeFinalReads(subject, elements, reads, findings);
    const last = reads.reduce((a, b) => (subject.start(b) >= subject.start(a) ? b : a));
    const settled = heldBy(subject, elements, last, findings);
    for (let element = 0; element < elements.count; element++) {
      if (settled.has(element)) findings.count("present");
      else if (known[element]! >= 0 && !isLost[element]) {
        findings.doubt("the last read lacks an element, but may lag, as no read marked final? followed its add", () =>
          elements.text(element),
        );
      }
    }
  },
});

/**
 * Reports, and flags in `isLost`, each element that a read marked `final?` lacks, though it was known to be in before
 * that read began. `known` is the first operation to end that added or saw an element, or -1.
 */
function judgeFinalReads(
  subject: Subject,
  elements: Elements,
  reads: readonly number[],
  findings: Findings,
  onSight?: (element: number, read: number) => void,
): { known: Int32Array; isLost: Uint8Array } {
  const known = elements.acknowledged.slice(0, elements.count);
  const lastHeldBy = new Int32Array(elements.count).fill(-1);
  const isLost = new Uint8Array(elements.count);
  /** The elements that were acknowledged or read so far, less the lost. Only these can be missing from a final read. */
  let due: number[] = [];
  const wasDue = new Uint8Array(elements.count);
  const expect = (element: number): void => {
    if (!wasDue[element]) due.push(element);
    wasDue[element] = 1;
  };
  const { puts, elementOf } = elements;
  let put = 0;
  for (const read of reads) {
    for (; put < puts.length && puts[put]! < read; put++) if (known[elementOf[put]!]! >= 0) expect(elementOf[put]!);
    for (const at of subject.itemsAt(read, subject.resultAt(read))) {
      const element = elements.returned(read, at, findings);
      if (element < 0) continue;
      onSight?.(element, read);
      expect(element);
      lastHeldBy[element] = read;
      known[element] = firstToEnd(subject, known[element]!, read);
    }
    if (!subject.isFinal(read)) continue;
    const lost = due.filter((element) => lastHeldBy[element] !== read && subject.precedes(known[element]!, read));
    for (const element of lost.sort((a, b) => a - b)) {
      isLost[element] = 1;
      findings.anomaly("lost-element", () => missing(subject, elements, element, known[element]!, read, "final"));
    }
    if (lost.length > 0) due = due.filter((element) => !isLost[element]);
  }
  return { known, isLost };
}

/** The same, for a model in which most histories mark no read, and need not pay for the pass. */
function lostFromFinalReads(subject: Subject, elements: Elements, findings: Findings): Uint8Array {
  const reads = subject.acknowledged("read");
  return reads.some((read) => subject.isFinal(read))
    ? judgeFinalReads(subject, elements, reads, findings).isLost
    : new Uint8Array(elements.count);
}

/** The last read through each `node`, if it began after every add had ended. */
function closingReads(subject: Subject, { puts }: Elements, reads: readonly number[]): Iterable<number> {
  const { values, operations } = subject.input;
  if (!operations.hasRealTime) return [];
  const quietFrom = puts.reduce((latest, put) => Math.max(latest, lastEventOf(operations, put)), -1);
  const byNode = new Map<number, number>();
  for (const read of reads) {
    if (subject.start(read) < quietFrom) continue;
    const node = values.fieldAt(operations.completion[read]!, "node") || values.fieldAt(operations.call[read]!, "node");
    if (node > 0) byNode.set(values.identity(node), read);
  }
  return byNode.values();
}

/** `known` may be -1, for none. */
function firstToEnd(subject: Subject, known: number, read: number): number {
  const { completion } = subject.input.operations;
  return known < 0 || completion[read]! < completion[known]! ? read : known;
}

function heldBy(subject: Subject, elements: Elements, read: number, findings: Findings): Set<number> {
  return new Set(subject.itemsAt(read, subject.resultAt(read)).map((at) => elements.returned(read, at, findings)));
}

function counted(subject: Subject, findings: Findings) {
  const elements = new Elements(subject, "add");
  const reads = subject.acknowledged("read");
  findings.count("reads", reads.length);
  findings.count("elements", elements.count);
  return { elements, reads };
}

/**
 * Goes through `reads`, which have the latest start first. For each element, `streak` counts the first reads that all
 * hold it, which finds the last to lack it without visiting every pair of a read and an element. `known` is the first
 * operation to end that added or saw it, or -1.
 */
function sightings(
  subject: Subject,
  elements: Elements,
  reads: readonly number[],
  findings: Findings,
): { known: Int32Array; streak: Int32Array } {
  const known = elements.acknowledged.slice(0, elements.count);
  const streak = new Int32Array(elements.count);
  const times = new Int32Array(elements.count);
  const repeated = new Uint8Array(elements.count);
  for (const [rank, read] of reads.entries()) {
    const seen = subject.itemsAt(read, subject.resultAt(read)).map((at) => elements.returned(read, at, findings));
    for (const element of seen) if (element >= 0) times[element]!++;
    for (const element of seen) {
      if (element < 0) continue;
      if (streak[element] === rank) streak[element]++;
      known[element] = firstToEnd(subject, known[element]!, read);
      if (
        times[element]! > 1 &&
        times[element]! > elements.attemptsBy(element, read) &&
        !repeated[element] &&
        !subject.maySeeMissing(read)
      ) {
        repeated[element] = 1;
        findings.anomaly("duplicate-element", () => elements.repeated(element, [read], times[element]!));
      }
      times[element] = 0;
    }
  }
  return { known, streak };
}

/** Every add, and for each element that was not acknowledged long ago, the last old read that shows it to be in. */
function needs(subject: Subject, old: readonly number[]): number[] {
  const { values } = subject.input;
  const adds = old.filter((operation) => subject.f(operation) === "add");
  const known = new Set(adds.filter((add) => subject.outcome(add) !== INFO));
  const unsure = subject.operations.filter((each) => subject.f(each) === "add" && !known.has(each));
  const unseen = new Set(unsure.map((add) => values.identity(subject.argumentAt(add))));
  const reads = old.filter((operation) => subject.f(operation) === "read" && subject.outcome(operation) === OK);
  const showsOne = (read: number): boolean =>
    unseen.size > 0 &&
    subject.itemsAt(read, subject.resultAt(read)).filter((at) => unseen.delete(values.identity(at))).length > 0;
  return [...adds, ...reads.reverse().filter(showsOne)];
}

function missing(
  subject: Subject,
  elements: Elements,
  element: number,
  knownBy: number,
  absentFrom: number,
  seenAgainBy?: number | "final",
): InvariantEvidence {
  const [known, read] = [subject.name(knownBy), subject.name(absentFrom)];
  const seenAgain = typeof seenAgainBy === "number" ? subject.name(seenAgainBy) : undefined;
  const ending =
    seenAgainBy === "final" ? "That read is marked final, so it may not lag." : "No later read is recorded.";
  const text = elements.text(element);
  return {
    ops: seenAgain === undefined ? [known, read] : [known, read, seenAgain],
    lines: [
      subject.f(knownBy) === "add"
        ? `The add of ${text} was acknowledged at event ${known}.`
        : `The read at event ${known} holds ${text}.`,
      `The read at event ${read} began after that, and lacks it, though nothing removes an element.`,
      seenAgain === undefined ? ending : `A later read, at event ${seenAgain}, holds it.`,
    ],
    witness: {
      kind: "missing-element",
      element: elements.value(element),
      known,
      read,
      ...(seenAgain !== undefined && { seenAgain }),
    },
  };
}
