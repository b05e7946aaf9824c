/** One cell, null until written, with `read`, `write` and `cas`. A read of null is a value like any other. */

import { FAIL, INFO, OK } from "../../../../histories/history.ts";
import { after } from "../../../../histories/tokens.ts";
import { isPair } from "../../../engine/pairs.ts";
import { type Cell, cellAt, cellOf, hashCell, quoteCell, showCell, spellCell } from "./cells.ts";
import { badArgument, mention, requireSameValue, saysMismatch, unknownOperation } from "./recorded.ts";
import {
  type Call,
  type Explanation,
  eventOf,
  ILLEGAL,
  type Machine,
  type Recorded,
  type Spec,
  type SpecFor,
  type View,
  type Violation,
} from "./spec.ts";

/**
 * A read needs the value that it leaves, and a write needs nothing. A `mismatch` is a `cas` that found another value
 * than it expected. Both its fields are that value, and it changes nothing.
 */
export interface RegisterOp {
  readonly f: "read" | "write" | "cas" | "mismatch";
  readonly needs: Cell | undefined;
  readonly leaves: Cell;
}

const MACHINE: Omit<Machine<Cell, RegisterOp>, "initial"> = {
  step(state, op) {
    if (op.f === "mismatch") return op.needs === state ? ILLEGAL : state;
    return op.needs === undefined || op.needs === state ? op.leaves : ILLEGAL;
  },
  hash: hashCell,
  equal: (a, b) => a === b,
  isReadOnly: (op) => op.needs === op.leaves,
  overwrites: (op) => op.needs === undefined,
  stateAfter: (op) => (op.f === "mismatch" ? undefined : op.leaves),
  identify({ f, needs, leaves }) {
    if (f === "mismatch") return `not ${spellCell(leaves)}`;
    if (needs !== undefined) return `${spellCell(needs)} ${spellCell(leaves)}`;
    return typeof leaves === "number" ? leaves : spellCell(leaves);
  },
};

export function registerMachine(initial: Cell): Machine<Cell, RegisterOp> {
  return { initial, ...MACHINE };
}

export const register: SpecFor<Cell, RegisterOp> = ({ initial = null }) => registerOf(cellOf(initial), false);
export const casRegister: SpecFor<Cell, RegisterOp> = ({ initial = null }) => registerOf(cellOf(initial), true);

function registerOf(initial: Cell, hasCas: boolean): Spec<Cell, RegisterOp> {
  const model: Spec<Cell, RegisterOp> = {
    // A literal that starts with a spread gets a new shape each time, and each would recompile the search.
    initial,
    ...MACHINE,
    parse: hasCas ? parseWithCas : parseWithoutCas,
    observes: ({ needs }) => needs !== undefined,
    // A mismatch is a write that failed, besides what it observed.
    changes: ({ f, needs, leaves }) => f === "mismatch" || needs !== leaves,
    describe({ f, needs, leaves }) {
      if (f === "mismatch") return `cas from ${quoteCell(leaves)} → mismatch`;
      if (f === "cas") return `cas ${quoteCell(needs!)} to ${quoteCell(leaves)}`;
      return `${f} ${f === "read" ? "→ " : ""}${quoteCell(leaves)}`;
    },
    show: showCell,
    shortfall: (state, op) => ({
      size: Number(MACHINE.step(state, op) === ILLEGAL),
      isMendedBy: ({ needs, leaves }) => needs !== leaves && MACHINE.step(leaves, op) !== ILLEGAL,
      isSpoiltBy: ({ leaves }) => leaves === state,
    }),
    whyIllegal(_, { f, needs }) {
      if (f === "mismatch") return "the cas would have matched";
      return `the ${f} ${f === "read" ? "returned" : "found"} ${quoteCell(needs!)} instead`;
    },
    neededBy: ({ f, needs }) => (f === "mismatch" ? undefined : needs),
    cause: (violation) => plainCause(model, violation),
    views: ({ needs }) => (needs === undefined ? [] : [holdsView(initial, needs)]),
  };
  return model;
}

function parseWithoutCas(recorded: Recorded): RegisterOp | undefined {
  const { f } = recorded;
  if (f === "read" || f === "write") return parseWithCas(recorded);
  throw unknownOperation(recorded, "register", `read and write${f === "cas" ? " (try --model cas-register)" : ""}`);
}

function parseWithCas(recorded: Recorded): RegisterOp | undefined {
  const { f, values, outcome, argumentAt } = recorded;
  if (f === "read") {
    if (outcome !== OK) return undefined;
    const value = cellAt(values, recorded.resultAt);
    return { f: "read", needs: value, leaves: value };
  }
  if (f !== "write" && f !== "cas") throw unknownOperation(recorded, "cas-register", "read, write and cas");
  const { tape } = values.history;
  if (f === "cas" && !isPair(tape, argumentAt)) throw badArgument(recorded, "[expected, new]");
  if (outcome === FAIL) {
    if (f !== "cas" || !saysMismatch(values, recorded.completion)) return undefined;
    const expected = cellAt(values, argumentAt + 1);
    return { f: "mismatch", needs: expected, leaves: expected };
  }
  requireSameValue(recorded);
  if (f === "write") return { f: "write", needs: undefined, leaves: cellAt(values, argumentAt) };
  return { f: "cas", needs: cellAt(values, argumentAt + 1), leaves: cellAt(values, after(tape, argumentAt + 1)) };
}

/** Keeps only whether the register holds one value, which makes most of the other operations interchangeable. */
function holdsView(initial: Cell, value: Cell): View<RegisterOp, Cell, RegisterOp> {
  return {
    name: `whether the register holds ${quoteCell(value)}`,
    machine: registerMachine(initial === value),
    project({ f, needs, leaves }) {
      if (f === "mismatch") return needs === value ? { f: "read", needs: false, leaves: false } : undefined;
      return { f, needs: needs === undefined ? undefined : needs === value, leaves: leaves === value };
    },
  };
}

/** The two commonest causes: nothing wrote the value, or it had been replaced before the operation began. */
function plainCause(model: Spec<Cell, RegisterOp>, violation: Violation<Cell, RegisterOp>): Explanation | undefined {
  const { stuck, values } = violation;
  const value = stuck.op.needs!;
  const say = (call: Call<RegisterOp>): string => mention(model, values, call);
  if (stuck.op.f === "mismatch") {
    const text = `Nothing can have replaced ${quoteCell(value)}, so the cas was compared with some other state than the latest.`;
    return { text, events: [], detail: { cause: "stale" } };
  }
  const writers: Call<RegisterOp>[] = [];
  let firstSeen: Call<RegisterOp> | undefined;
  for (const call of violation.related()) {
    if (call.start > stuck.end) break;
    const { needs, leaves } = call.op;
    if (leaves === value && needs !== value) writers.push(call);
    if (needs === value && call.outcome === OK && call.end < (firstSeen?.end ?? stuck.start)) firstSeen = call;
  }
  if (writers.length === 0 && value !== model.initial) {
    return {
      text: `Nothing had written ${quoteCell(value)}.`,
      events: [],
      isProof: true,
      detail: { cause: "unwritten" },
    };
  }
  // A write that timed out has no end of its own, but a sole writer was done once its value had been seen.
  const isSole = writers.length === 1 && value !== model.initial;
  const uncertain = writers.some(({ outcome }) => outcome === INFO);
  if (uncertain && !(isSole && firstSeen)) return undefined;
  const writer = writers.reduce<Call<RegisterOp> | undefined>((a, b) => (a && a.end > b.end ? a : b), undefined);
  const placed = isSole && firstSeen && (uncertain || firstSeen.end < writer!.end) ? firstSeen : writer;
  for (const call of violation.calls(placed?.end)) {
    if (call.start > stuck.start) break;
    if (call.start < (placed?.end ?? -1) || call.outcome !== OK || call.end > stuck.start) continue;
    if (call.op.leaves === value) continue;
    const source = writer ? `was last written by ${say(writer)}` : "is the initial value, and nothing wrote it again";
    const lines = [
      `${quoteCell(value)} ${source}.`,
      ...(placed === writer ? [] : [`That had taken effect by the end of ${say(placed!)}.`]),
      `It was gone by the end of ${say(call)}, before this ${stuck.op.f} began.`,
    ];
    const events = [writer, placed, call].flatMap((named) => (named ? [eventOf(named)] : []));
    return { text: lines.join("\n"), events, isProof: isSole || !writer, detail: { cause: "stale" } };
  }
  return undefined;
}
