/** Follows what an answer got wrong back through one legal order, to the operations that it contradicts. */

import { INFO } from "../../../../histories/history.ts";
import { type Call, ILLEGAL, type Violation } from "../../linearizable/spec/spec.ts";
import { type Content, contentOf, observationOf } from "./cells.ts";
import { closest, type Diff, type Difference } from "./diff.ts";
import type { RadosOp, Snap } from "./operation.ts";
import { INITIAL, type RadosState } from "./state.ts";
import { apply } from "./step.ts";
import { contentSetBy, mayLeave } from "./views.ts";

type RadosCall = Call<RadosOp>;

/** How many of the states that the order goes through while the culprit is open are compared with its answer. */
const MAX_WINDOW_STATES = 64;

export interface Blame {
  readonly diff: Diff;
  readonly lineages: readonly Lineage[];
  /** The last stretch in which the whole answer was right. With no `from`, it began with the history. */
  readonly past: { readonly from: RadosCall | undefined; readonly until: RadosCall } | undefined;
}

/** The story of one cell. */
export class Lineage {
  readonly difference: Difference;
  /** Whether the cell ever held what was observed. */
  held: boolean;
  /** The last operation that gave it what was observed. */
  source: RadosCall | undefined;
  /** With no `source`, an operation that would have, had it not failed. */
  failedSource: RadosCall | undefined;
  /** The operation that gave it what was expected. It may have timed out. */
  cause: RadosCall | undefined;
  /** The first acknowledged operation, from `cause` on, that wrote or read what was expected. */
  contradicts: RadosCall | undefined;
  /** The last read that saw what was expected. */
  confirmedBy: RadosCall | undefined;

  private readonly snap: Snap | undefined;
  /** The completion of the snapshot's creation, or -1. */
  private frozenAt = -1;
  private content: Content;
  /** A snapshot holds only what the head once did, so the source of a value is sought there. */
  private headContent: Content;

  constructor(difference: Difference, snap: Snap | undefined) {
    this.difference = difference;
    this.snap = snap;
    this.content = contentOf(INITIAL, snap, difference.cell);
    this.headContent = this.content;
    this.held = this.isObserved(this.content);
  }

  get mayExplainAnswer(): boolean {
    return this.difference.observed === undefined || this.isObserved(this.content);
  }

  /** Whether a snapshot shows what was written only after it was taken. */
  get isFromLater(): boolean {
    return this.snap !== undefined && this.frozenAt >= 0 && (this.source?.start ?? -1) > this.frozenAt;
  }

  follow(call: RadosCall, state: RadosState, changed: boolean): void {
    const { cell, expected } = this.difference;
    const content = changed ? contentOf(state, this.snap, cell) : this.content;
    const headContent = changed && this.snap !== undefined ? contentOf(state, undefined, cell) : content;
    if (changed && headContent !== this.headContent && this.isObserved(headContent)) {
      this.source = call;
      this.held = true;
    }
    if (changed) this.headContent = headContent;
    if (changed && call.op.f === "snap-create" && call.op.snap === this.snap) this.frozenAt = call.end;
    const answered = call.outcome !== INFO;
    const isUndone = this.snap === undefined && content === expected && this.isSetInPassingBy(call);
    if (isUndone) this.source = call;
    if (content !== this.content || isUndone) {
      this.content = content;
      this.cause = content === expected ? call : undefined;
      this.contradicts = answered ? this.cause : undefined;
      this.confirmedBy = undefined;
    } else if (content === expected && answered && call.op.f === "op" && call.op.snap === this.snap) {
      const seen = observationOf(call.op, cell) === expected;
      if (seen) this.confirmedBy = call;
      if (this.cause && (seen || contentSetBy(call.op, cell) === expected)) this.contradicts ??= call;
    }
  }

  /** Whether one of its steps writes what was observed, whatever the later ones do. */
  isSetInPassingBy({ op }: RadosCall): boolean {
    const { cell, observed } = this.difference;
    if (op.f !== "op" || !op.writes || observed === null || !["omap", "xattr", "header"].includes(cell.part))
      return false;
    return op.steps.some((step) => {
      const content = contentSetBy({ ...op, steps: [step] }, cell);
      return content !== undefined && this.isObserved(content);
    });
  }

  private isObserved(content: Content): boolean {
    const { observed } = this.difference;
    return observed === true ? content !== null : content === observed;
  }
}

/** Undefined if the culprit's answer fits a possible state, so that only its clash with other answers is wrong. */
export function blame(violation: Violation<RadosState, RadosOp>): Blame | undefined {
  const { op } = violation.culprit;
  const { states, firstPlace, placed, spent } = windowOf(violation);
  const diff = closest(placed ? states : [...states, ...violation.states], op);
  if (diff.distance === 0) return undefined;
  if (!diff.hasItsVersion && op.f === "op" && op.snap === undefined) excuseWritesInFlight(violation, diff, spent);

  const lineages = diff.differences.map((difference) => new Lineage(difference, op.f === "op" ? op.snap : undefined));
  // Corruption leaves the version alone, so old content need not come with its old version.
  const byVersion = diff.differences.every(({ cell }) => cell.part === "version");
  const answer = byVersion || op.f !== "op" ? op : { ...op, version: undefined };
  const telling = lineages.filter(({ difference }) => byVersion || difference.cell.part !== "version");
  const fits = (state: RadosState): boolean =>
    telling.every((lineage) => lineage.mayExplainAnswer) && apply(state, answer) !== ILLEGAL;

  let previous = INITIAL;
  let fitting = fits(INITIAL);
  let from: RadosCall | undefined;
  let past: Blame["past"];
  let place = 0;
  // Reads keep a state, so it may also stand before the window. The chosen one is found by its place.
  const lastPlace = states.includes(diff.state) ? firstPlace + states.indexOf(diff.state) : -1;
  for (const { call, state } of violation.trace()) {
    if (place++ === lastPlace) break;
    for (const lineage of lineages) lineage.follow(call, state, state !== previous);
    if (state === previous) continue;
    previous = state;
    if (fitting === fits(state)) continue;
    fitting = !fitting;
    if (fitting) from = call;
    else past = { from, until: call };
  }
  findOtherSources(violation, lineages);
  return { diff, lineages, past: fitting ? undefined : past };
}

/** With many writes in flight, even the closest state that was tried has some of them in the wrong order. */
function excuseWritesInFlight(violation: Violation<RadosState, RadosOp>, diff: Diff, spent: Window["spent"]): void {
  if (diff.differences.length < 2) return;
  const { culprit } = violation;
  const inFlight: RadosOp[] = [];
  for (const { op, operation, end } of violation.calls(culprit.start)) {
    if (end < 0 ? !spent.has(operation) : end > culprit.start && operation !== culprit.operation) inFlight.push(op);
  }
  diff.excuse(({ cell, expected, observed }) => {
    if (observed === undefined || (cell.part === "version" && Number(observed) < Number(expected))) return false;
    return inFlight.some((op) => mayLeave(op, cell, observed));
  });
}

/** A value that the traced order never holds may come from a write that it leaves out, or from one that failed. */
function findOtherSources(violation: Violation<RadosState, RadosOp>, lineages: readonly Lineage[]): void {
  const orphans = lineages.filter(({ held, source, difference: { cell, observed } }) => {
    return !held && !source && typeof observed === "string" && cell.part !== "data";
  });
  if (orphans.length === 0) return;
  const writtenBy = (call: RadosCall): Lineage[] => orphans.filter((lineage) => lineage.isSetInPassingBy(call));
  for (const call of violation.calls()) for (const lineage of writtenBy(call)) lineage.source = call;
  for (const call of violation.failures()) {
    for (const lineage of writtenBy(call)) if (!lineage.source) lineage.failedSource = call;
  }
}

interface Window {
  /** The states of the traced order in which the culprit could have run, oldest first. */
  readonly states: readonly RadosState[];
  /** How many operations precede the first of them. */
  readonly firstPlace: number;
  /** Others needed the culprit's effect, so it has a place in the order, and `states` is the one before it. */
  readonly placed: boolean;
  /** The operations without an answer that the order applies before those states. */
  readonly spent: ReadonlySet<number>;
}

function windowOf(violation: Violation<RadosState, RadosOp>): Window {
  const { culprit } = violation;
  let states = [INITIAL];
  let firstPlace = 0;
  const spent = new Set<number>();
  const unanswered: number[] = [];
  for (const { call, state } of violation.trace()) {
    if (call.operation === culprit.operation) {
      return { states: states.slice(-1), firstPlace: firstPlace + states.length - 1, placed: true, spent };
    }
    if (call.end < 0) unanswered.push(call.operation);
    if (call.end >= 0 && call.end < culprit.start) {
      for (const operation of unanswered.splice(0)) spent.add(operation);
      firstPlace += states.length;
      states = [state];
    } else if (states.push(state) > MAX_WINDOW_STATES) {
      states.shift();
      firstPlace++;
    }
  }
  return { states, firstPlace, placed: false, spent };
}
