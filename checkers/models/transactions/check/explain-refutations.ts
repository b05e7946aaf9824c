/** Names and explains the finding that no order of the writes works. */

import type { Anomaly } from "../../../engine/report.ts";
import { CYCLE_KINDS, type Order, typeName } from "../spec/anomaly-types.ts";
import type { CoreWitness, Refutation, RefutationWitness, WriteOrder } from "../spec/witness.ts";
import { type Cycle, kindOf, orderOf, shapeOf } from "./cycle.ts";
import { WW } from "./dependency-graph.ts";
import { meaningOf, narrate } from "./explain-cycles.ts";
import type { Proof, WritePair } from "./refutation.ts";
import type { Versions } from "./versions.ts";
import { Words } from "./words.ts";

const MAX_LINES = 200;

/**
 * Every order of the writes has one of the proof's cycles, so the mildest of them is what the history is sure to have.
 * Under snapshot isolation, two writers of a key of which neither can be first have a name of their own.
 */
export function describeRefutation(versions: Versions, proof: Proof, snapshots: boolean): Anomaly<RefutationWitness> {
  const words = new Words(versions.txns);
  const endings = endingsOf(proof);
  const mildestFirst = [...endings, ...forcingCycles(proof)].sort((a, b) => mildness(b) - mildness(a));
  const kind = kindOf(mildestFirst[0]!);
  const overlap = snapshots && endings.every(([supposed]) => supposed!.kind & WW);
  const shape = overlap ? undefined : shapeOf(versions.txns, mildestFirst[0]!);

  const { lines, refutation } = tellProof(versions, words, proof);
  if (lines.length > MAX_LINES) lines.splice(MAX_LINES, Infinity, "… the JSON report has the rest of the argument.");
  const meaning = overlap
    ? "So the writers ran at the same time, which snapshot isolation does not allow for writers of one key."
    : meaningOf(kind, shape);
  const explanation = words.explanation([...lines, "Every order makes a transaction come before itself.", meaning]);
  return {
    type: typeName(overlap ? "concurrent-writers" : kind, orderOf(mildestFirst.flat())),
    key: words.keyOf(proof.cases[0]!.order[0]),
    ops: words.ops,
    explanation,
    witness: { kind: "refutation", ...(shape && { shape }), ...refutation },
  };
}

export function describeCore(
  versions: Versions,
  core: { txns: readonly number[]; pairs: readonly WritePair[] },
  snapshots: boolean,
  order: Order,
): Anomaly<CoreWitness> {
  const words = new Words(versions.txns);
  for (const txn of core.txns) words.txn(txn);
  const line = `No way to order ${core.pairs.length} pairs of these transactions' writes is free of cycles.`;
  return {
    type: typeName(snapshots ? "concurrent-writers" : "G2-item", order),
    ops: words.ops,
    explanation: words.explanation([line, "The search proved that, but its cases are too many to list."]),
    witness: { kind: "core", pairs: core.pairs.map((pair) => orderData(words, pair)) },
  };
}

function tellProof(versions: Versions, words: Words, proof: Proof): { lines: string[]; refutation: Refutation } {
  const lines: string[] = [];
  const indent = (more: readonly string[]): void => void lines.push(...more.map((line) => `  ${line}`));
  const write = (step: number): string => `${words.who(step)}'s ${words.value(step)}`;

  const forced = proof.forced.map(({ order, otherwise }) => {
    const told = narrate(versions, words, otherwise);
    lines.push(`In ${words.key(order[0])}, ${write(order[0])} must come before ${write(order[1])}. If it came after:`);
    indent(told.lines);
    return { order: orderData(words, order), otherwise: told.edges };
  });
  const [one, other] = proof.cases[0]!.order;
  lines.push(`In ${words.key(one)}, one of ${write(one)} and ${write(other)} must come first.`);
  const cases = proof.cases.map(({ order, ending }) => {
    lines.push(`If ${write(order[0])} is first:`);
    if ("cases" in ending) {
      const told = tellProof(versions, words, ending);
      indent(told.lines.slice(0, MAX_LINES));
      return { order: orderData(words, order), ...told.refutation };
    }
    const told = narrate(versions, words, ending);
    indent(told.lines);
    return { order: orderData(words, order), cycle: told.edges };
  });
  return { lines, refutation: { forced, cases } };
}

export function orderData(words: Words, [first, second]: WritePair): WriteOrder {
  return { key: words.keyOf(first), first: words.writeAt(first), second: words.writeAt(second) };
}

function endingsOf({ cases }: Proof): Cycle[] {
  return cases.flatMap(({ ending }) => ("cases" in ending ? endingsOf(ending) : [ending]));
}

function forcingCycles({ forced, cases }: Proof): Cycle[] {
  const nested = cases.flatMap(({ ending }) => ("cases" in ending ? forcingCycles(ending) : []));
  return [...forced.map(({ otherwise }) => otherwise), ...nested];
}

function mildness(cycle: Cycle): number {
  return CYCLE_KINDS.indexOf(kindOf(cycle));
}
