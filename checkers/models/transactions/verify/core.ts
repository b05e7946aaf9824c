/**
 * Re-checks a core, which names transactions and pairs of writes but gives no argument. This lists every dependency
 * among the transactions and tries the orders of the pairs, under a budget.
 */

import { type Claim, demand, demandOps, listOf } from "../../../verify/claims.ts";
import { type AnomalyType, REAL_TIME_ORDER, SESSION_ORDER } from "../spec/anomaly-types.ts";
import { Edges, type Pair } from "./edges.ts";
import type { Transactions, Txn, TxnStep } from "./transactions.ts";

/** Transaction `i` begins at vertex `2i` and commits at `2i + 1`. Without snapshots, both are the second. */
type Arc = readonly [from: number, to: number];

const MAX_ARCS = 10_000_000;
/** Comparing two steps costs about as much as following this many arcs. */
const STEPS_PER_COMPARISON = 4;

export function verifyCore(txns: Transactions, claim: Claim, { base, order }: AnomalyType): void {
  demand(base === "concurrent-writers" || base === "G2-item", `a core does not show ${claim.type}`);
  const edges = new Edges(txns);
  const members = [...new Set(claim.ops)].map((name) => edges.committed(name));
  const pairs = listOf(claim.witness.pairs, "pairs").map((pair) => edges.pair(pair));
  demandOps(claim, edges.names);

  let steps = 0;
  const spend = (more: number): void => {
    steps += more;
    if (steps > txns.source.maxSteps) throw txns.source.spent("before it had tried every order of the writes");
  };
  const numbers = new Map(members.map((txn, i) => [txn, i]));
  const commit = (txn: Txn): number => 2 * numbers.get(txn)! + 1;
  const begin = (txn: Txn): number => commit(txn) - Number(base === "concurrent-writers");
  const after: number[][] = members.flatMap((_, i) => [[2 * i + 1], []]);
  const longestRead = (step: TxnStep): TxnStep | undefined => {
    const { reads } = txns.factsOf(step);
    spend(reads.length);
    return reads.reduce((a, b) => (txns.shownAt(b).length > txns.shownAt(a).length ? b : a), reads[0]!);
  };

  let arcs = 0;
  for (const from of members) {
    for (const to of members.filter((txn) => txn !== from)) {
      spend(STEPS_PER_COMPARISON * (1 + from.steps.length * to.steps.length));
      const meet = (holds: (mine: TxnStep, theirs: TxnStep) => boolean): boolean =>
        from.steps.some((mine) => to.steps.some((theirs) => mine.key === theirs.key && holds(mine, theirs)));
      const feeds = (write: TxnStep, step: TxnStep): boolean => {
        if (step.isRead) return edges.shows(step, write);
        const read = txns.areLists && longestRead(write);
        return read ? edges.showsOrder(read, write, step) : false;
      };
      const precedes =
        (order >= SESSION_ORDER && txns.precedesInSession(from, to)) ||
        (order === REAL_TIME_ORDER && txns.precedesInTime(from, to)) ||
        meet((write, step) => !write.isRead && feeds(write, step));
      if (precedes) after[commit(from)]!.push(begin(to));
      else if (meet((read, write) => read.isRead && !write.isRead && edges.misses(read, write))) {
        after[begin(from)]!.push(commit(to));
      } else continue;
      if (++arcs > MAX_ARCS) spend(Infinity);
    }
  }

  /** The first writer precedes the second, and so does every reader of the first write. */
  const arcsOf = ([first, second]: Pair): Arc[] => {
    const readers = txns
      .factsOf(first)
      .reads.filter((read) => txns.shownBy(read).at(-1) === txns.valueOf(first) && edges.shows(read, first))
      .map(({ txn }) => txn)
      .filter((txn) => numbers.has(txn) && txn !== second.txn);
    return [[commit(first.txn), begin(second.txn)], ...readers.map((txn): Arc => [begin(txn), commit(second.txn)])];
  };
  const choices = pairs.map(([first, second]) => [arcsOf([first, second]), arcsOf([second, first])]);
  demand(!canChoose(after, choices, spend), "its pairs of writes can be ordered without a cycle");
}

/** Whether one side of each choice can be added to the graph without a cycle. Forced choices go first. */
function canChoose(after: number[][], choices: readonly Arc[][][], spend: (steps: number) => void): boolean {
  const closesCycle = ([from, to]: Arc): boolean => reachable(after, [to], spend).has(from);
  if (after.some((targets, from) => reachable(after, targets, spend).has(from))) return false;

  const added: Arc[] = [];
  const pending = [{ open: choices, keep: 0, side: [] as Arc[] }];
  for (let branch = pending.pop(); branch; branch = pending.pop()) {
    while (added.length > branch.keep) after[added.pop()![0]]!.pop();
    for (const arc of branch.side) {
      after[arc[0]]!.push(arc[1]);
      added.push(arc);
    }
    if (branch.side.some(closesCycle)) continue;
    const { open } = branch;
    if (open.length === 0) return true;
    const choice = open.find((sides) => sides.some((side) => side.some(closesCycle))) ?? open[0]!;
    const rest = open.filter((other) => other !== choice);
    for (const side of choice) pending.push({ open: rest, keep: added.length, side });
  }
  return false;
}

function reachable(after: readonly number[][], starts: readonly number[], spend: (steps: number) => void): Set<number> {
  const reached = new Set(starts);
  for (const vertex of reached) {
    spend(1 + after[vertex]!.length);
    for (const next of after[vertex]!) reached.add(next);
  }
  return reached;
}
