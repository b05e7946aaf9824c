/** What a report and a page tell of a transactional anomaly. */

import { brief } from "../../../histories/json.ts";
import { after, isList, payloadOf } from "../../../histories/tokens.ts";
import { itemsAt } from "../../../histories/values.ts";
import type { Caption, CasesFigure, CycleFigure } from "../../engine/drawing.ts";
import type { Stretch, WitnessKind } from "../../engine/model.ts";
import type { Scene } from "../../engine/scene.ts";
import type {
  Case,
  CasesWitness,
  CycleWitness,
  Edge,
  ReadAt,
  ReadWitness,
  Refutation,
  RefutationWitness,
  Split,
  WriteOrder,
} from "./spec/witness.ts";

const actors = { prefix: "T", plural: "transactions" };
const EDGE_NAMES: Record<Edge["type"], string> = {
  rw: "rw: a read missed a write",
  wr: "wr: a read saw a write",
  ww: "ww: one write followed another",
  process: "session order",
  realtime: "real-time order",
};

const read: WitnessKind<ReadWitness> = {
  window: ({ type, witness }, scene) =>
    type === "incompatible-order" && witness.other ? divergence(scene, witness.read, witness.other) : undefined,
  suspects: ({ ops }, scene) => scene.failures(ops),
  retry: ({ type, witness: { write } }) =>
    type === "duplicate-elements"
      ? { ops: [write!.op], sign: `the append of event ${write!.op} took effect twice` }
      : undefined,
  draw: ({ witness }) => ({ actors, captions: [[witness.read.op, "made the bad read"]] }),
};

const cycle: WitnessKind<CycleWitness> = {
  keys: (witness) => witness.cycle.flatMap((edge) => ("key" in edge ? [edge.key] : [])),
  draw: ({ witness, explanation }) => ({
    actors,
    title: witness.shape,
    lead: explanation.split("\n").at(-1),
    note: "Follow the arrows: each transaction must come before the next, and so before itself.",
    figure: cycleOf(witness.cycle),
    captions: readersOutside(witness.cycle),
  }),
};

const refutation: WitnessKind<RefutationWitness> = {
  draw: ({ witness, explanation }) => ({
    actors,
    title: witness.shape,
    lead: `The history does not show which write came first, but every order makes a cycle. ${explanation.split("\n").at(-1)}`,
    figure: casesOf(witness),
  }),
};

const cases: WitnessKind<CasesWitness> = {
  draw: ({ witness, explanation }) => ({
    actors,
    title: witness.shape,
    lead: `The history leaves open what was seen, or in what order, but every case makes a cycle. ${explanation.split("\n").at(-1)}`,
    figure: splitsOf(witness.splits),
  }),
};

export const TRANSACTION_WITNESSES = { read, cycle, refutation, cases, core: { draw: () => ({ actors }) } };

/** An edge may rest on a read by a transaction that is not on the cycle. None is at fault. */
function readersOutside(edges: readonly Edge[]): Caption[] {
  const readers = edges.flatMap((edge) => ("key" in edge && edge.read ? [edge.read.op] : []));
  const outside = readers.filter((op) => !edges.some(({ from }) => from === op));
  return [[undefined, ""], ...outside.map((op): Caption => [op, "shows the order of the writes"])];
}

function cycleOf(edges: readonly Edge[]): CycleFigure {
  const arrows = edges.map((edge) => ({
    from: edge.from,
    to: edge.to,
    name: EDGE_NAMES[edge.type],
    reason: reasonOf(edge),
    ...("key" in edge && { key: edge.key, read: edge.type === "ww" ? undefined : edge.read }),
  }));
  return { arrows };
}

/** Each order of two writes that was tried, with what rules it out. */
function casesOf({ forced, cases }: Refutation): CasesFigure {
  const told = ({ key, first, second }: WriteOrder, comes: string): string =>
    `key ${brief(key)}, T${first.op}'s ${brief(first.value, 40)} ${comes} before T${second.op}'s ${brief(second.value, 40)}`;
  return {
    cases: [
      ...forced.map(({ order, otherwise }) => ({
        heading: `In ${told(order, "must come")}. If it came after:`,
        ...cycleOf(otherwise),
      })),
      ...cases.map((one, i) => ({
        heading: `Case ${i + 1} of ${cases.length}: in ${told(one.order, "comes")}`,
        ...("cycle" in one ? cycleOf(one.cycle) : casesOf(one)),
      })),
    ],
  };
}

/** Each case that was ruled out, with what rules it out. The one that a split leaves is told with its others. */
function splitsOf(splits: readonly Split[]): CasesFigure {
  return {
    cases: splits.flatMap((split) => {
      const left = split.cases.find((one) => !one.cycle && !one.splits);
      const lead = left ? `In ${supposing(split, left)}. If instead, in` : "If in";
      return split.cases
        .filter((one) => one !== left)
        .map((one) => ({
          heading: `${lead} ${supposing(split, one)}:`,
          ...(one.cycle ? cycleOf(one.cycle) : splitsOf(one.splits!)),
        }));
    }),
  };
}

function supposing({ key, read, predicate, deleter }: Split, one: Case): string {
  const write = ({ op, value }: WriteOrder["first"]): string =>
    `T${op}'s ${value === null ? "delete" : brief(value, 40)}`;
  const reader = `T${read?.op}${predicate === undefined ? "" : "'s scan"}`;
  if ("order" in one) return `key ${brief(key)}, ${write(one.order.first)} comes before ${write(one.order.second)}`;
  if ("found" in one) return `key ${brief(key)}, T${deleter}'s delete found ${one.found ? "a" : "no"} row`;
  return `key ${brief(key)}, ${reader} saw ${one.source ? write(one.source) : "the initial state"}`;
}

function reasonOf(edge: Edge): string {
  const [from, to] = [`T${edge.from}`, `T${edge.to}`];
  if (!("key" in edge)) {
    if (edge.type === "process") return "One process ran them in that order.";
    return `${from} had finished before ${to} began${edge.shared === undefined ? "" : `, and both touch key ${brief(edge.shared, 30)}`}.`;
  }
  const [key, value] = [`key ${brief(edge.key, 30)}`, brief(edge.value, 30)];
  if (edge.type !== "ww" && edge.predicate !== undefined) {
    const [scanner, writer, saw] = edge.type === "wr" ? [to, from, "had seen"] : [from, to, "had not yet seen"];
    const write = edge.value === null ? "delete" : value;
    return `${scanner}'s scan for ${brief(edge.predicate, 40)} did not return ${key}: it ${saw} ${writer}'s ${write}.`;
  }
  if (edge.type !== "ww") {
    return edge.type === "wr"
      ? `${to} read ${key} and saw the ${value} that ${from} wrote.`
      : `${from} read ${key} and did not yet see the ${value} that ${to} wrote.`;
  }
  const earlier = brief(edge.earlier, 30);
  if (edge.seen) return `T${edge.read?.op} had seen ${from}, yet read ${key} as ${to}'s ${value}, not as ${earlier}.`;
  const shown = edge.read ? `, as a read by T${edge.read.op} shows` : "";
  return `In ${key}, ${to}'s ${value} follows ${from}'s ${earlier}${shown}.`;
}

/**
 * A witness sets a read against the longest of its key, which may have come much later. The window runs from the last
 * read that went with the earlier of the two to the first that went against it.
 */
function divergence(scene: Scene, one: ReadAt, other: ReadAt): Stretch {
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
