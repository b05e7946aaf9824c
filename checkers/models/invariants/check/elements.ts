/** The elements that clients tried to put into a set or a queue, numbered from 0. */

import { FAIL, OK, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { addTo } from "../../../graph/groups.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { countWhile } from "../../../graph/sorted.ts";
import type { Findings, InvariantEvidence } from "./findings.ts";
import type { Subject } from "./subject.ts";

export class Elements {
  /** The operations that put an element in, and the element of each. */
  readonly puts: number[];
  readonly elementOf: Int32Array;
  /** Where the element is on the tape. */
  private readonly at: Int32Array;
  /** How many of its attempts did not fail. */
  readonly attempts: Int32Array;
  /** The first attempt to be acknowledged, or -1. */
  readonly acknowledged: Int32Array;
  /** The earliest attempt that did not fail, or else one that did. */
  private readonly earliest: Int32Array;
  /** For each element with several attempts that did not fail, when those began. It is filled on first use. */
  private readonly starts = new Map<number, number[]>();
  private readonly numbering = new IntMap();
  private readonly strangers = new IntMap();
  private readonly subject: Subject;
  private readonly put: string;

  /** `put` is the `f` that puts an element in. */
  constructor(subject: Subject, put: string) {
    this.subject = subject;
    this.put = put;
    this.puts = subject.operations.filter((operation) => subject.f(operation) === put);
    const { length } = this.puts;
    this.elementOf = new Int32Array(length);
    this.at = new Int32Array(length);
    this.attempts = new Int32Array(length);
    this.acknowledged = new Int32Array(length).fill(-1);
    this.earliest = new Int32Array(length);
    for (let i = 0; i < length; i++) {
      const operation = this.puts[i]!;
      const at = subject.echoedAt(operation);
      const element = this.numbering.claim(subject.input.values.identity(at), this.numbering.size);
      const failed = subject.outcome(operation) === FAIL;
      this.elementOf[i] = element;
      this.at[element] = at;
      if (
        this.attempts[element] === 0 ||
        (!failed && subject.start(operation) < subject.start(this.earliest[element]!))
      ) {
        this.earliest[element] = operation;
      }
      if (!failed) this.attempts[element]!++;
      if (subject.outcome(operation) === OK && this.acknowledged[element]! < 0) this.acknowledged[element] = operation;
    }
  }

  get count(): number {
    return this.numbering.size;
  }

  value(element: number): Value {
    return this.subject.input.values.decode(this.at[element]!);
  }

  text(element: number): string {
    return brief(this.value(element));
  }

  /** How many attempts may have put the element in by the end of `read`. */
  attemptsBy(element: number, read: number): number {
    const { subject } = this;
    const { hasRealTime, completion } = subject.input.operations;
    if (!hasRealTime || this.attempts[element] === 1) return this.attempts[element]!;
    return countWhile(this.startsOf(element), (start) => start < completion[read]!);
  }

  private startsOf(element: number): readonly number[] {
    const { subject, attempts, starts } = this;
    if (starts.size === 0) {
      for (const [i, put] of this.puts.entries()) {
        const repeated = this.elementOf[i]!;
        if (attempts[repeated]! < 2 || subject.outcome(put) === FAIL) continue;
        addTo(starts, repeated, subject.start(put));
      }
      for (const list of starts.values()) list.sort((a, b) => a - b);
    }
    return starts.get(element)!;
  }

  /** The evidence that the element came out more often than it went in, by the end of the last of `readBy`. */
  repeated(element: number, readBy: readonly number[], times: number): InvariantEvidence {
    const reads = [...new Set(readBy)].map((read) => this.subject.name(read));
    const attempts = this.attemptsBy(element, readBy.at(-1)!);
    return {
      ops: reads,
      lines: [
        `${this.text(element)} was returned ${times} times (see event ${reads.join(" and ")}).`,
        `Only ${attempts} ${this.put}${attempts === 1 ? "" : "s"} of it may have happened by then.`,
      ],
      witness: { kind: "repeated-element", element: this.value(element), reads, times, attempts },
    };
  }

  /**
   * The element at `at`, which `read` returned. If no attempt in the history can have put it there, the answer is -1,
   * and that is an anomaly, once for each value, unless the attempt may be missing.
   */
  returned(read: number, at: number, findings: Findings): number {
    const { subject, strangers, put } = this;
    const { values, operations } = subject.input;
    const identity = values.identity(at);
    const element = this.numbering.get(identity);
    const attempt = element < 0 ? -1 : this.earliest[element]!;
    if (element >= 0 && this.attempts[element]! > 0) {
      const tooLate = (operations.hasRealTime || this.attempts[element] === 1) && subject.precedes(read, attempt);
      findings.activity.wrote ||= !tooLate;
      if (!tooLate) return element;
    }
    if (subject.maySeeMissing(read) || strangers.get(identity) >= 0) return -1;
    strangers.claim(identity, strangers.size);
    findings.anomaly("unexpected-element", () => {
      const value = values.decode(at);
      const ops = attempt < 0 ? [subject.name(read)] : [subject.name(read), subject.name(attempt)];
      const why =
        attempt < 0
          ? `No client tried to ${put} it.`
          : subject.outcome(attempt) === FAIL
            ? `Its ${put} failed (event ${ops[1]}), so it did not happen. If the outcome was in doubt, record info.`
            : `Its ${put} (event ${ops[1]}) began only after that ${subject.f(read)} had ended.`;
      const lines = [`The ${subject.f(read)} at event ${ops[0]} returned ${brief(value)}.`, why];
      return { ops, lines, witness: { kind: "unexpected-element", element: value, read: ops[0]! } };
    });
    return -1;
  }
}
