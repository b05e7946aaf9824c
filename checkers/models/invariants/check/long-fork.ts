/**
 * Jepsen's `long-fork`. Each key is written once, and reads ask for whole groups of keys. In one order of the writes,
 * the sets of keys that a group's reads saw form a chain, so it is enough to compare neighbours by size.
 */

import { FAIL, OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { isList, NULL } from "../../../../histories/tokens.ts";
import { itemsAt } from "../../../../histories/values.ts";
import { IntMap } from "../../../graph/int-map.ts";
import type { LongForkOptions } from "../spec/options.ts";
import type { Findings } from "./findings.ts";
import { invariantChecker } from "./invariant.ts";
import type { Subject } from "./subject.ts";

interface Access {
  /** The identity of the key. */
  readonly key: number;
  readonly keyAt: number;
  readonly valueAt: number;
}

interface Group {
  readonly keys: string;
  /** By how many keys it saw written, the first such read. */
  readonly chain: Map<number, number>;
  forked: boolean;
}

export const longFork = invariantChecker({
  name: "long-fork",
  writes: ["write"],
  reads: ["read"],
  measures: ["reads", "partialReads"],
  judge,
  elementsOf(subject, operation) {
    const outcome = subject.outcome(operation);
    if (subject.f(operation) !== "write")
      return outcome === OK ? readBy(subject, operation).map(({ keyAt }) => keyAt) : [];
    return outcome === FAIL
      ? []
      : stepsAt(subject, operation, subject.argumentAt(operation), "w").map(({ keyAt }) => keyAt);
  },
  // A key that nobody has read may still be read.
  needs(subject, old) {
    const { values } = subject.input;
    const read = new Set(subject.acknowledged("read").flatMap((each) => readBy(subject, each).map(({ key }) => key)));
    const isUnread = (at: number): boolean => !read.has(values.identity(at));
    return old.filter((operation) => this.elementsOf!(subject, operation).some(isUnread));
  },
});

function judge(subject: Subject, findings: Findings): void {
  const { history, values, options } = subject.input;
  const keys = new IntMap();
  /** By key: its group, whether it was written, and where a value of it is on the tape. */
  const facts: { group?: Group; written?: boolean; valueAt?: number; keyAt?: number }[] = [];
  const groups: Group[] = [];
  const note = ({ key, keyAt, valueAt }: Access, writes: boolean): (typeof facts)[number] => {
    const number = keys.claim(key, keys.size);
    facts[number] ??= {};
    const fact = facts[number];
    if (history.tape[valueAt] === NULL) return fact;
    fact.valueAt ??= valueAt;
    fact.keyAt = keyAt;
    if ((writes && fact.written) || !values.equal(fact.valueAt, valueAt)) {
      const why = "a key has two writes or two values, whose order this model cannot judge; rw-register can";
      findings.doubt(why, () => `key ${brief(values.decode(keyAt))}`);
    }
    fact.written ||= writes;
    return fact;
  };

  for (const operation of subject.operations) {
    if (subject.f(operation) === "write") {
      if (subject.outcome(operation) === FAIL) continue;
      const at = subject.echoedAt(operation);
      const steps = stepsAt(subject, operation, at, "w");
      if (steps.some(({ valueAt }) => history.tape[valueAt] === NULL)) {
        throw subject.malformed(operation, at, "a value other than null, which stands for an unwritten key");
      }
      for (const step of steps) note(step, true);
      continue;
    }
    if (subject.outcome(operation) !== OK) continue;
    const steps = readBy(subject, operation);
    const asked = stepsAt(subject, operation, subject.argumentAt(operation), "r");
    const names = keysOf(steps);
    if (asked.length > 0 && keysOf(asked) !== names) throw subject.mismatch(operation);
    // elle-cli's default of 0 stands for no size.
    const size = (options as LongForkOptions).groupSize || steps.length || 1;
    if (steps.length !== size || steps.some(({ key }, i) => key === steps[i - 1]?.key)) {
      throw subject.malformed(operation, subject.resultAt(operation), `a group of ${size} different keys`);
    }

    const noted = steps.map((step) => note(step, false));
    const seen = steps.filter(({ valueAt }) => history.tape[valueAt] !== NULL).length;
    findings.count("reads");
    findings.activity.wrote ||= seen > 0;
    if (seen > 0 && seen < size) findings.count("partialReads");
    if (noted.every((fact) => !fact.group)) {
      groups.push({ keys: names, chain: new Map(), forked: false });
      for (const fact of noted) fact.group = groups.at(-1);
    }
    const { group } = noted[0]!;
    if (group?.keys !== names) {
      const why = "a read shares only some keys with another, and such reads are not compared; rw-register can";
      findings.doubt(why, () => `event ${subject.name(operation)}`);
    } else if (group.chain.has(seen)) compare(subject, group, group.chain.get(seen)!, operation, findings);
    else group.chain.set(seen, operation);
  }

  for (const { keyAt, written } of facts) {
    if (keyAt === undefined || written) continue;
    const why =
      "a read shows a value whose write failed or was never tried, which this model cannot judge; rw-register can";
    findings.doubt(why, () => `key ${brief(values.decode(keyAt))}`);
  }
  if (groups.length === 0) findings.doubt("no read was acknowledged");
  for (const group of groups) {
    const reads = [...group.chain].sort(([a], [b]) => a - b).map(([, read]) => read);
    for (let i = 1; i < reads.length; i++) compare(subject, group, reads[i - 1]!, reads[i]!, findings);
  }
}

/** Reports the first fork of a group. */
function compare(subject: Subject, group: Group, first: number, second: number, findings: Findings): void {
  if (group.forked) return;
  const { history, values } = subject.input;
  const [a, b] = [readBy(subject, first), readBy(subject, second)];
  const onlyIn = (one: Access[], other: Access[]): number[] =>
    one
      .filter(({ valueAt }, i) => history.tape[valueAt] !== NULL && history.tape[other[i]!.valueAt] === NULL)
      .map(({ keyAt }) => keyAt);
  const [onlyFirst, onlySecond] = [onlyIn(a, b), onlyIn(b, a)];
  if (onlyFirst.length === 0 || onlySecond.length === 0) return;
  group.forked = true;
  findings.anomaly("long-fork", () => {
    // Identities depend on how the file was read, so the keys to show are chosen by their place in the reads.
    const earliest = (places: number[]): number => places.reduce((least, at) => Math.min(least, at));
    const [x, y] = [values.decode(earliest(onlyFirst)), values.decode(earliest(onlySecond))];
    const reads: [number, number] = [subject.name(first), subject.name(second)];
    const lines = [
      `The read at event ${reads[0]} saw key ${brief(x)} written, and not key ${brief(y)}.`,
      `The read at event ${reads[1]} saw key ${brief(y)} written, and not key ${brief(x)}.`,
      "Each write would have to come before the other.",
    ];
    return { ops: reads, lines, witness: { kind: "forked-reads", reads, keys: [x, y] } };
  });
}

function readBy(subject: Subject, read: number): Access[] {
  return stepsAt(subject, read, subject.resultAt(read), "r");
}

/** Sorted by key, so that the steps of two reads of a group line up. */
function stepsAt(subject: Subject, operation: number, at: number, name: string): Access[] {
  const { history, values } = subject.input;
  const steps = subject.itemsAt(operation, at).map((step) => {
    const [nameAt = 0, keyAt, valueAt = 0, extra] = isList(history.tape[step]!) ? itemsAt(history.tape, step) : [];
    if (values.name(history.tape[nameAt]!) !== name || keyAt === undefined || extra !== undefined) {
      throw subject.malformed(operation, step, `["${name}", key, value]`);
    }
    return { key: values.identity(keyAt), keyAt, valueAt };
  });
  return steps.sort((a, b) => a.key - b.key);
}

function keysOf(steps: readonly Access[]): string {
  return steps.map(({ key }) => key).join();
}
