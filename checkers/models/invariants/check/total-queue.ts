/**
 * Jepsen's `total-queue`: what goes in must come out, in any order. An element that did not come out is lost only if
 * the queue was later found empty, and no operation with an unknown outcome can have taken it.
 */

import { FAIL, INFO, OK } from "../../../../histories/history.ts";
import { NULL } from "../../../../histories/tokens.ts";
import { noteRead } from "../../../engine/activity.ts";
import { failedAsEmpty } from "../../linearizable/spec/empty-queue.ts";
import { Elements } from "./elements.ts";
import type { InvariantEvidence } from "./findings.ts";
import { invariantChecker } from "./invariant.ts";
import type { Subject } from "./subject.ts";

export const totalQueue = invariantChecker({
  name: "total-queue",
  writes: ["enqueue"],
  reads: ["dequeue", "drain"],
  tolerated: ["duplicate-element"],
  measures: ["elements", "dequeued", "delivered", "recovered"],
  readBack: "delivered",
  elementsOf,
  needs,
  judge(subject, findings) {
    const elements = new Elements(subject, "enqueue");
    const { history, operations } = subject.input;
    const { tape } = history;
    const { gap } = operations;
    const dequeued = new Int32Array(elements.count);
    const firstTaker = new Int32Array(elements.count);
    const repeated = new Uint8Array(elements.count);
    let emptied = -1;
    /** How many elements may have been taken out unseen. */
    let unseen = gap >= 0 ? Infinity : 0;
    let answered = false;
    for (const operation of subject.operations) {
      const f = subject.f(operation);
      const outcome = subject.outcome(operation);
      if (f === "enqueue") continue;
      if (outcome === INFO) unseen += f === "drain" ? Infinity : 1;
      const at = subject.resultAt(operation);
      const empties = findsEmpty(subject, operation);
      if (empties) noteRead(findings.activity, operations, operation);
      if (empties && (emptied < 0 || subject.start(operation) >= subject.start(emptied))) emptied = operation;
      answered ||= empties || outcome === OK;
      if (outcome !== OK) continue;
      for (const item of empties ? subject.itemsAt(operation, at) : [at]) {
        findings.count("dequeued");
        const element = elements.returned(operation, item, findings);
        if (element < 0) continue;
        if (dequeued[element]!++ === 0) firstTaker[element] = operation;
        const times = dequeued[element]!;
        if (times <= elements.attemptsBy(element, operation) || repeated[element] || subject.maySeeMissing(operation))
          continue;
        repeated[element] = 1;
        findings.anomaly("duplicate-element", () =>
          elements.repeated(element, [firstTaker[element]!, operation], times),
        );
      }
    }

    const acknowledged = new Int32Array(elements.count);
    const due = new Int32Array(elements.count);
    for (const [i, enqueue] of elements.puts.entries()) {
      if (subject.outcome(enqueue) !== OK) continue;
      if (tape[subject.argumentAt(enqueue)] === NULL) {
        throw subject.malformed(enqueue, subject.argumentAt(enqueue), "an element; null stands for an empty queue");
      }
      acknowledged[elements.elementOf[i]!]!++;
      if (emptied >= 0 && subject.precedes(enqueue, emptied)) due[elements.elementOf[i]!]!++;
    }
    const overdue = due.reduce((sum, copies, element) => sum + Math.max(0, copies - dequeued[element]!), 0);

    findings.count("elements", elements.count);
    if (!answered) return findings.doubt("nothing was dequeued or drained");
    for (let element = 0; element < elements.count; element++) {
      const times = dequeued[element]!;
      const example = (): string => elements.text(element);
      if (times > 0) findings.count("delivered");
      if (times > acknowledged[element]! && times <= elements.attempts[element]!) findings.count("recovered");
      if (times >= acknowledged[element]!) continue;
      if (times >= due[element]!) {
        findings.doubt("an element never came out, and may still be queued, as no drain followed it", example);
      } else if (overdue <= unseen) {
        findings.doubt("an element never came out, but an operation with no known outcome may have taken it", example);
      } else {
        const tally = { enqueued: due[element]!, dequeued: times };
        findings.anomaly("lost-element", () => lost(subject, elements, element, emptied, tally, { overdue, unseen }));
      }
    }
  },
});

function elementsOf(subject: Subject, operation: number): number[] {
  const [f, at] = [subject.f(operation), subject.resultAt(operation)];
  if (f === "enqueue") return [subject.argumentAt(operation)];
  if (subject.outcome(operation) !== OK || subject.input.history.tape[at] === NULL) return [];
  return f === "drain" ? subject.itemsAt(operation, at) : [at];
}

/** The elements that may still be inside, the takers whose outcome is unknown, and the last to find the queue empty. */
function needs(subject: Subject, old: readonly number[]): number[] {
  const { values, operations } = subject.input;
  const inside = new Map<number, number>();
  let emptied = -1;
  for (const operation of subject.operations) {
    const [f, outcome] = [subject.f(operation), subject.outcome(operation)];
    const items = outcome === FAIL ? [] : elementsOf(subject, operation).map((at) => values.identity(at));
    for (const item of items) inside.set(item, (inside.get(item) ?? 0) + (f === "enqueue" ? 1 : -1));
    if (
      f !== "enqueue" &&
      findsEmpty(subject, operation) &&
      (emptied < 0 || operations.call[operation]! >= operations.call[emptied]!)
    )
      emptied = operation;
  }
  return old.filter((operation) => {
    if (subject.f(operation) !== "enqueue") return operation === emptied || subject.outcome(operation) === INFO;
    return Boolean(inside.get(values.identity(subject.argumentAt(operation))));
  });
}

function findsEmpty(subject: Subject, taker: number): boolean {
  const { history, values, operations } = subject.input;
  const outcome = subject.outcome(taker);
  if (outcome === OK) return subject.f(taker) === "drain" || history.tape[subject.resultAt(taker)] === NULL;
  return outcome === FAIL && failedAsEmpty(values, operations.completion[taker]!);
}

function lost(
  subject: Subject,
  elements: Elements,
  element: number,
  emptiedBy: number,
  { enqueued, dequeued }: { enqueued: number; dequeued: number },
  { overdue, unseen }: { overdue: number; unseen: number },
): InvariantEvidence {
  const [enqueue, emptied] = [subject.name(elements.acknowledged[element]!), subject.name(emptiedBy)];
  const lines = [
    `The enqueue of ${elements.text(element)} was acknowledged at event ${enqueue}.`,
    `The ${subject.f(emptiedBy)} at event ${emptied} began after that, and left the queue empty.`,
    dequeued === 0 ? "Yet the element never came out." : `Of ${enqueued} copies, only ${dequeued} ever came out.`,
  ];
  if (unseen > 0) lines.push(`${overdue} elements are missing, and dequeues that timed out explain at most ${unseen}.`);
  const witness = {
    kind: "undelivered-element",
    element: elements.value(element),
    emptied,
    enqueued,
    dequeued,
  } as const;
  return { ops: [enqueue, emptied], lines, witness };
}
