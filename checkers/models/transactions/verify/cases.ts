/**
 * Re-checks an argument by cases: that each split has every answer to its question, and that each ends in a cycle of the
 * anomaly's type. A version that sessions or real time rule out may be left out, if the cycle that it stands for fits.
 */

import { brief, spell } from "../../../../histories/json.ts";
import { type Claim, demand, demandOps, type Fields, fieldsOf, listOf } from "../../../verify/claims.ts";
import { type AnomalyType, DATA_ORDER, SESSION_ORDER } from "../spec/anomaly-types.ts";
import { demandShape } from "./cycles.ts";
import { Edges, type Link } from "./edges.ts";
import { fits } from "./patterns.ts";
import type { Version } from "./sources.ts";
import type { Transactions, TxnStep } from "./transactions.ts";

/** It bounds the recursion, and is well above what a checker writes. */
const MAX_DEPTH = 256;

/** Takes an answer for granted, and returns the way to take that back. */
type Suppose = () => () => void;

export function verifyCases(txns: Transactions, claim: Claim, type: AnomalyType): void {
  const edges = new Edges(txns);
  const cycles: Link[][] = [];
  const follow = (claimed: unknown, depth: number): void => {
    demand(depth < MAX_DEPTH, `its cases are nested more than ${MAX_DEPTH} deep`);
    const splits = listOf(claimed, "splits").map((split) => fieldsOf(split, "a split"));
    const taken: (() => void)[] = [];
    demand(splits.length > 0, "a case has no splits");
    for (const split of splits) {
      const cases = listOf(split.cases, "cases").map((one) => fieldsOf(one, "a case"));
      const answers = answersOf(txns, edges, split, cases, type);
      const left = answers.filter((_, i) => cases[i]!.cycle === undefined && cases[i]!.splits === undefined);
      demand(
        left.length === Number(split !== splits.at(-1)),
        "each split but the last must leave one case, and the last none",
      );
      for (const [i, suppose] of answers.entries()) {
        if (suppose === left[0]) continue;
        const takeBack = suppose();
        if (cases[i]!.cycle === undefined) follow(cases[i]!.splits, depth + 1);
        else cycles.push(edges.cycle(cases[i]!.cycle));
        takeBack();
      }
      if (left[0]) taken.push(left[0]());
    }
    for (const takeBack of taken.reverse()) takeBack();
  };
  follow(claim.witness.splits, 0);

  for (const cycle of cycles)
    demand(!cycle.some(({ seen }) => seen) && fits(cycle, type), `one of its cycles is no ${claim.type}`);
  const { key } = (claim.witness.splits as Fields[])[0]!;
  demand(spell(key) === spell(claim.key), `its cases are on key ${brief(key)}, not ${brief(claim.key)}`);
  demandShape(claim.witness, cycles);
  // Its ops may also have the writers that rule the other versions out.
  for (const name of claim.ops) if (edges.bystanders.has(name as number)) edges.names.add(name as number);
  demandOps(claim, edges.names);
}

function answersOf(
  txns: Transactions,
  edges: Edges,
  split: Fields,
  cases: readonly Fields[],
  type: AnomalyType,
): Suppose[] {
  const { sources } = edges;
  const setting = <Value>(map: Map<TxnStep, Value>, step: TxnStep, value: Value): Suppose => {
    demand(!map.has(step), `it asks the same of T${step.txn.name} twice`);
    return () => {
      map.set(step, value);
      return () => map.delete(step);
    };
  };
  if (split.read !== undefined) {
    const read = edges.read(split);
    demand(!txns.areLists && !sources.ownWrite(read), `T${read.txn.name} had no choice of what to read`);
    const versions = cases.map(({ source }) => (source === null ? null : edges.write(source, split.key)));
    edges.names.add(read.txn.name);
    demandEvery(txns, edges, read, versions, type);
    return versions.map((version) => setting(sources.supposed, read, version));
  }
  if (split.deleter !== undefined) {
    const deletion = edges.write({ op: split.deleter, value: null }, split.key);
    demand(txns.isUnsureDelete(deletion), `T${deletion.txn.name} has no unanswered delete of that key`);
    demand(
      cases.map(({ found }) => found).join() === "true,false",
      "it leaves a case out: a delete finds a row or none",
    );
    return [true, false].map((found) => setting(sources.found, deletion, found));
  }
  const pairs = cases.map(({ order }) => edges.pair(order));
  const areOpposite = pairs.length === 2 && pairs[0]!.every((write, i) => write === pairs[1]![1 - i]);
  demand(areOpposite, "it leaves a case out: the cases must be the two orders of one pair of writes");
  return pairs.map((pair) => () => {
    edges.supposed.push(pair);
    return () => edges.supposed.pop();
  });
}

function demandEvery(
  txns: Transactions,
  edges: Edges,
  read: TxnStep,
  versions: readonly Version[],
  type: AnomalyType,
): void {
  const { sources } = edges;
  const candidates = sources.candidates(read);
  for (const version of versions)
    demand(candidates.includes(version), `T${read.txn.name} cannot have seen one of its cases`);
  const precedes = (first: TxnStep, second: TxnStep): boolean =>
    type.order === SESSION_ORDER
      ? txns.precedesInSession(first.txn, second.txn)
      : type.order !== DATA_ORDER && txns.precedesInTime(first.txn, second.txn);
  const { key } = read;
  const then = { type: type.order === SESSION_ORDER ? "process" : "realtime", key } as const;
  const mayBeStale = fits([{ type: "rw", key, isPredicate: read.predicate !== undefined }, then], type);
  const overwrites = txns.factsOf(read).writes.filter((write) => precedes(write, read));
  for (const { txn } of overwrites) edges.bystanders.add(txn.name);
  // Whatever precedes any of them precedes the one that began last.
  const last = overwrites.reduce((a, b) => (txns.startOf(b.txn) >= txns.startOf(a.txn) ? b : a), overwrites[0]!);
  for (const version of candidates) {
    const isLater = version !== null && (precedes(read, version) || sources.cameLater(read, version));
    const isStale = mayBeStale && last !== undefined && (version === null || precedes(version, last));
    demand(
      isLater || isStale || versions.includes(version),
      () =>
        `it leaves a case out: T${read.txn.name} may have seen ${version ? `the write of T${version.txn.name}` : "the initial state"}`,
    );
  }
}
