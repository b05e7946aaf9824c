/**
 * Turns "no execution exists" into cases that a person can follow.
 *
 * The search says which transactions, reads and pairs of writes its own proof needed. Among just those, this takes the
 * open question with the fewest answers that make no forbidden cycle, tries each, and drops a question whose answer the
 * cases under it did not use.
 */

import { OK } from "../../../../histories/history.ts";
import { startOf } from "../../../../histories/operations.ts";
import { addTo, membersOf } from "../../../graph/groups.ts";
import { DATA_ORDER, type Order, REAL_TIME_ORDER, SESSION_ORDER } from "../spec/anomaly-types.ts";
import { type Family, PER_KEY } from "../spec/levels.ts";
import type { Cycle } from "./cycle.ts";
import { INFERRED, PROCESS, REALTIME, RW, WR, WW } from "./dependency-graph.ts";
import type { Note } from "./effects.ts";
import { type Arc, CycleFinder } from "./forbidden-cycles.ts";
import { Touches } from "./key-order.ts";
import type { Observations } from "./observations.ts";
import type { WritePair } from "./refutation.ts";
import { FINAL_WRITE, finalWriteOf, READ, UNSURE_DELETE } from "./transactions.ts";
import { INITIAL, OPEN } from "./versions.ts";

export type Question =
  /** Which of two writes is the first. The answers are the two. */
  | { readonly pair: WritePair; readonly answers: readonly number[] }
  | SourceQuestion
  /** Whether an unanswered delete found a row. The answers are 1 and 0. */
  | { readonly deletion: number; readonly answers: readonly number[] };

/** Which version a read saw. The answers leave out those that sessions or real time rule out. */
export interface SourceQuestion {
  readonly read: number;
  readonly answers: readonly number[];
  /** How many are left out since they came after the read, and how many since `overwrite` came between. */
  readonly later: number;
  readonly overwritten: number;
  readonly overwrite: number;
}

/** There is an ending for each answer. */
export interface Split {
  readonly question: Question;
  readonly endings: readonly Argument[];
}

export type Argument = Cycle | Split;

export interface Terms {
  readonly family: Family;
  readonly order: Order;
  readonly maxSteps: number;
}

interface Shown {
  readonly argument: Argument;
  readonly uses: ReadonlySet<Question>;
  /** Its edges. */
  readonly size: number;
}

/** These bound the recursion, and the size of a report. */
const MAX_QUESTIONS_DEEP = 1000;
const MAX_FORKS_DEEP = 48;
const MAX_EDGES = 50_000;

/** Gives nothing if the notes' transactions have an execution on these terms, or the argument would be too long. */
export function argue(seen: Observations, notes: readonly Note[], terms: Terms): Argument | undefined {
  let { maxSteps } = terms;
  const given = (found: ReadonlyMap<number, boolean>): Argument | undefined => {
    const arguer = new Arguer(seen, notes, { ...terms, maxSteps }, found);
    const argument = arguer.argue();
    maxSteps -= arguer.steps;
    // An unanswered delete is taken to write, and where that was used, the other case is tried too.
    const deletion =
      argument &&
      [...writesUsed(seen, argument)].find((write) => seen.txns.role[write] === UNSURE_DELETE && !found.has(write));
    if (deletion === undefined) return argument;
    if (found.size >= MAX_FORKS_DEEP) return undefined;
    const ifFound = given(new Map([...found, [deletion, true]]));
    const ifNot = ifFound && given(new Map([...found, [deletion, false]]));
    return ifNot && { question: { deletion, answers: [1, 0] }, endings: [ifFound, ifNot] };
  };
  return given(new Map());
}

/** Every split and cycle in it. */
export function partsOf(argument: Argument): Argument[] {
  const parts = [argument];
  for (const part of parts) if ("endings" in part) parts.push(...part.endings);
  return parts;
}

function* writesUsed(seen: Observations, argument: Argument): Generator<number> {
  for (const part of partsOf(argument)) {
    if ("endings" in part) yield* "pair" in part.question ? part.question.pair : [];
    else
      for (const { kind, to, cause } of part) if (kind & RW) yield finalWriteOf(seen.txns, to, seen.txns.key[cause]!);
  }
}

class Arguer {
  private readonly seen: Observations;
  private readonly terms: Terms;
  private readonly members = new Set<number>();
  /** By key, the members' reads and writes. */
  private readonly readsOf = new Map<number, Set<number>>();
  private readonly writesOf = new Map<number, number[]>();
  /** By read that the notes name, the writes that stood in its way. */
  private readonly rivals = new Map<number, Set<number>>();
  private readonly sourceQuestions = new Map<number, SourceQuestion>();
  private readonly pairQuestions = new Map<string, Question>();
  private readonly notedPairs: readonly WritePair[];
  /** By read, its version, where it has only one. */
  private readonly sources = new Map<number, number>();
  private readonly answers = new Map<Question, number>();
  private readonly finder: CycleFinder<Question>;
  private ownSteps = 0;

  /** `found` tells of some unanswered deletes whether they found a row. */
  constructor(seen: Observations, notes: readonly Note[], terms: Terms, found: ReadonlyMap<number, boolean>) {
    const { members, rivals } = this;
    const { owner, role, key, firstStep } = seen.txns;
    const writes = (step: number): boolean => found.get(step) !== false;
    this.seen = seen;
    this.terms = terms;
    this.notedPairs = notes.flatMap(({ pairs = [] }) => pairs.filter((pair) => pair.every(writes)));
    for (const write of this.notedPairs.flat()) members.add(owner[write]!);
    for (const { txns = [], reads = [] } of notes) {
      for (const txn of txns) members.add(txn);
      for (const [read, write] of reads) {
        if (role[read] === UNSURE_DELETE && writes(read)) continue;
        if (!rivals.has(read)) rivals.set(read, new Set());
        if (write >= 0 && writes(write)) rivals.get(read)!.add(write);
      }
    }
    for (const [read, others] of rivals) {
      if (this.ownSteps > terms.maxSteps) break;
      const versions = this.listVersions(read, seen.candidates(read).filter(writes));
      for (const write of [...others, ...versions]) if (write >= 0) members.add(owner[write]!);
      members.add(seen.txnOf(read));
      this.addRead(read);
    }
    for (const txn of members) {
      for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
        if (role[step]! >= FINAL_WRITE && writes(step)) {
          addTo(this.writesOf, key[step]!, step);
        } else if (seen.isExternal[step] && seen.soleSource(step) !== OPEN) {
          this.sources.set(step, seen.soleSource(step));
          this.addRead(step);
        }
      }
    }
    const isTimed = terms.order === REAL_TIME_ORDER && terms.family !== PER_KEY;
    this.finder = new CycleFinder(seen.txns, terms.family, isTimed ? members : []);
  }

  get steps(): number {
    return this.ownSteps + this.finder.steps;
  }

  argue(): Argument | undefined {
    for (const [read, version] of this.sources) if (!this.isSpent) this.addSighting(read, version);
    for (const writes of this.seen.versions.lists ? this.writesOf.values() : []) {
      for (const first of writes) {
        for (const second of this.isSpent ? [] : writes)
          if (this.isShownFirst(first, second)) this.addWriteOrder(first, second);
      }
    }
    const seeds = this.finder.arcs.slice();
    this.addOrder();
    return (this.cycleAmong(seeds) ?? this.split(0, 0))?.argument;
  }

  private get isSpent(): boolean {
    return this.steps > this.terms.maxSteps;
  }

  private addRead(read: number): void {
    const key = this.seen.keyOf(read);
    this.readsOf.set(key, (this.readsOf.get(key) ?? new Set<number>()).add(read));
  }

  /** Settles the read's version, or makes a question of it. Returns the versions that are left. */
  private listVersions(read: number, writes: readonly number[]): readonly number[] {
    const { seen } = this;
    const { owner } = seen.txns;
    const all = seen.accepts(read, INITIAL) ? [INITIAL, ...writes] : writes;
    this.ownSteps += seen.writeCount(read);
    if (all.length === 1) {
      this.sources.set(read, all[0]!);
      return all;
    }
    const reader = seen.txnOf(read);
    const inTime = all.filter((version) => version < 0 || !this.precedes(reader, owner[version]!));
    const isLatest = this.terms.family !== "read-committed" && this.terms.order !== DATA_ORDER;
    const keyWrites = isLatest ? membersOf(seen.writesOfKey, seen.keyOf(read)) : new Int32Array(0);
    const overwrite = keyWrites.findLast((write) => this.precedes(owner[write]!, reader)) ?? -1;
    const isOverwritten = (version: number): boolean =>
      overwrite >= 0 && (version < 0 || this.precedes(owner[version]!, owner[overwrite]!));
    let answers = inTime.filter((version) => !isOverwritten(version));
    // With none left, the nearest is spelt out, so that the reader of the report sees a cycle.
    if (answers.length === 0) answers = inTime.length > 0 ? inTime.slice(-1) : all.slice(0, 1);
    const overwritten = inTime.length === 0 ? 0 : inTime.length - answers.length;
    if (inTime.some(isOverwritten)) this.rivals.get(read)!.add(overwrite);
    const later = all.length - answers.length - overwritten;
    this.sourceQuestions.set(read, { read, answers, later, overwritten, overwrite });
    return answers;
  }

  /** In session or real-time order, whichever the terms have. */
  private precedes(first: number, second: number): boolean {
    const { history, operations } = this.seen.txns;
    const { order } = this.terms;
    if (order === DATA_ORDER || operations.outcome[first] !== OK) return false;
    if (order === SESSION_ORDER) return first < second && operations.session[first] === operations.session[second];
    return operations.completion[first]! < startOf(history, operations, second);
  }

  /** Adds the edges of sessions, or of real time within keys. The finder knows real time as a whole. */
  private addOrder(): void {
    const { seen, members } = this;
    const { family, order } = this.terms;
    const touches = family === PER_KEY ? new Touches(seen) : undefined;
    if (!touches && order !== SESSION_ORDER) return;
    const { starts, members: steps } = seen.txns.stepsOfKey;
    const groups = new Map<number, number[]>();
    for (const txn of members) {
      if (!touches && !this.hasSharedKey(txn)) continue;
      for (const group of touches?.keysOf(txn) ?? [seen.txns.operations.session[txn]!]) addTo(groups, group, txn);
    }
    for (const [group, txns] of groups) {
      const [kind, cause] = touches ? [REALTIME, steps[starts[group]!]!] : [PROCESS, -1];
      for (const from of txns) {
        this.ownSteps += txns.length;
        for (const to of this.isSpent ? [] : txns) {
          if (this.precedes(from, to)) this.finder.add({ from, to, kind, cause, lastCause: cause, uses: [] });
        }
      }
    }
  }

  /** One that has none only passes session order on, and that is transitive. */
  private hasSharedKey(txn: number): boolean {
    const { seen } = this;
    const { firstStep, key, role } = seen.txns;
    if (seen.firstScan[txn]! < seen.firstScan[txn + 1]!) return true;
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
      const writers = this.writesOf.get(key[step]!)?.length ?? 0;
      if (role[step] === READ ? writers > 0 : writers > 1 || this.readsOf.has(key[step]!)) return true;
    }
    return false;
  }

  /** Whether a list shows that the one append is before the other. */
  private isShownFirst(first: number, second: number): boolean {
    const place = this.seen.versions.lists?.place;
    return place !== undefined && place[first]! >= 0 && (place[second]! < 0 || place[first]! < place[second]!);
  }

  private versionOf(read: number): number | undefined {
    return this.sources.get(read) ?? this.answers.get(this.sourceQuestions.get(read)!);
  }

  private addSighting(read: number, version: number): void {
    const { seen } = this;
    const { owner, firstStep } = seen.txns;
    const reader = seen.txnOf(read);
    const scan = seen.scanOf(read);
    const uses = this.usesOf(read);
    if (version >= 0 && this.members.has(owner[version]!)) {
      this.finder.add({
        from: owner[version]!,
        to: reader,
        kind: WR,
        cause: version,
        lastCause: scan ? version : read,
        scan,
        uses,
      });
    }
    for (const write of this.writesOf.get(seen.keyOf(read)) ?? []) {
      const steps = seen.isExternal.subarray(firstStep[owner[write]!], firstStep[owner[write]! + 1]);
      const hasRead = (isExternal: number, i: number): boolean =>
        isExternal === 1 && seen.soleSource(firstStep[owner[write]!]! + i) === version;
      const pair = version < 0 ? undefined : this.pairQuestions.get(pairName(version, write));
      this.ownSteps += 10 + steps.length;
      if (version < 0) this.addMiss(read, write, INFERRED, uses);
      else if (seen.versions.lists ? this.isShownFirst(version, write) : steps.some(hasRead))
        this.addMiss(read, write, 0, uses);
      else if (pair && this.answers.get(pair) === version) this.addMiss(read, write, INFERRED, [...uses, pair]);
    }
  }

  private addMiss(read: number, write: number, inferred: number, uses: readonly Question[]): void {
    const { seen } = this;
    const scan = seen.scanOf(read);
    const cause = scan ? write : read;
    this.finder.add({
      from: seen.txnOf(read),
      to: seen.txns.owner[write]!,
      kind: RW | inferred,
      cause,
      lastCause: cause,
      scan,
      uses,
    });
  }

  /** Without a question, a list shows it. */
  private addWriteOrder(first: number, second: number, question?: Question): void {
    const { owner, key } = this.seen.txns;
    const [kind, uses] = question ? [WW | INFERRED, [question]] : [WW, []];
    this.finder.add({ from: owner[first]!, to: owner[second]!, kind, cause: second, lastCause: second, uses });
    for (const read of question ? (this.readsOf.get(key[first]!) ?? []) : []) {
      this.ownSteps += 5;
      if (this.versionOf(read) === first) this.addMiss(read, second, INFERRED, [...uses, ...this.usesOf(read)]);
    }
  }

  private usesOf(read: number): Question[] {
    return this.sourceQuestions.has(read) ? [this.sourceQuestions.get(read)!] : [];
  }

  private openQuestions(): Question[] {
    const pairs = [...this.notedPairs];
    for (const [read, rivals] of this.rivals) {
      const version = this.versionOf(read) ?? INITIAL;
      for (const write of rivals) if (version >= 0 && write !== version) pairs.push([version, write]);
    }
    const questions = new Set<Question>(this.sourceQuestions.values());
    for (const pair of pairs) {
      if (this.isShownFirst(pair[0], pair[1]) || this.isShownFirst(pair[1], pair[0])) continue;
      const name = pairName(...pair);
      if (!this.pairQuestions.has(name)) this.pairQuestions.set(name, { pair, answers: pair });
      questions.add(this.pairQuestions.get(name)!);
    }
    this.ownSteps += 20 * pairs.length;
    return [...questions].filter((question) => !this.answers.has(question));
  }

  /** Gives what `then` makes of the edges that the answer adds. */
  private supposing<Result>(question: Question, answer: number, then: (added: Arc<Question>[]) => Result): Result {
    const { length } = this.finder.arcs;
    this.answers.set(question, answer);
    if ("read" in question) this.addSighting(question.read, answer);
    else if ("pair" in question) this.addWriteOrder(answer, question.pair.find((write) => write !== answer)!, question);
    const result = then(this.finder.arcs.slice(length));
    this.answers.delete(question);
    this.finder.keep(length);
    return result;
  }

  private cycleAmong(arcs: readonly Arc<Question>[]): Shown | undefined {
    let best: Arc<Question>[] | undefined;
    for (const arc of arcs) {
      if (this.isSpent || best?.length === 2) break;
      best = this.finder.cycleThrough(arc, best ? best.length - 1 : Infinity) ?? best;
    }
    return best && { argument: best, uses: new Set(best.flatMap(({ uses }) => uses)), size: best.length };
  }

  private split(depth: number, forks: number): Shown | undefined {
    let best: { question: Question; cycles: (Shown | undefined)[]; left: number; size: number } | undefined;
    for (const question of this.openQuestions()) {
      const cycles = question.answers.map((answer) =>
        this.supposing(question, answer, (added) => this.cycleAmong(added)),
      );
      const left = cycles.filter((cycle) => !cycle).length;
      const size = cycles.reduce((sum, cycle) => sum + (cycle ? cycle.size + 3 * cycle.uses.size : 0), 0);
      if (!best || left < best.left || (left === best.left && size < best.size))
        best = { question, cycles, left, size };
      if (this.isSpent) return undefined;
    }
    if (!best || depth > MAX_QUESTIONS_DEEP || forks > MAX_FORKS_DEEP) return undefined;
    const { question, cycles, left } = best;
    const endings: Shown[] = [];
    for (const [i, answer] of question.answers.entries()) {
      const ending =
        cycles[i] ?? this.supposing(question, answer, () => this.split(depth + 1, forks + Number(left > 1)));
      // If the case fails whatever was supposed, there was no need to ask.
      if (!ending?.uses.has(question)) return ending;
      endings.push(ending);
    }
    const size = endings.reduce((sum, ending) => sum + ending.size, 0);
    const uses = new Set(endings.flatMap((ending) => [...ending.uses]).filter((other) => other !== question));
    return size > MAX_EDGES
      ? undefined
      : { argument: { question, endings: endings.map(({ argument }) => argument) }, uses, size };
  }
}

function pairName(one: number, other: number): string {
  return one < other ? `${one} ${other}` : `${other} ${one}`;
}
