/** Re-checks cycles, and refutations, in which every order of some writes has a cycle. The kinds are Adya's (1999). */

import { brief, spell } from "../../../../histories/json.ts";
import { type Claim, demand, demandOps, type Fields, fieldsOf, listOf } from "../../../verify/claims.ts";
import { type AnomalyType, REAL_TIME_ORDER, typeName } from "../spec/anomaly-types.ts";
import { Edges, type Link, type Pair } from "./edges.ts";
import { fits, orderOf } from "./patterns.ts";
import type { Transactions } from "./transactions.ts";

type Cycle = readonly Link[];

/** Gravest first. */
const KINDS = ["G0", "G1c", "G-single-item", "G-nonadjacent-item", "G2-item"];
/** It bounds the recursion, and is well above what a checker writes. */
const MAX_CASE_DEPTH = 64;

/** Each classic name, as the types of a cycle's edges from an rw edge on, and whether they must all be on one key. */
const SHAPES = new Map<unknown, readonly [pattern: RegExp, oneKey?: boolean]>([
  ["lost update", [/^rw (ww|rw)$/, true]],
  ["write skew", [/^rw( rw)+$/]],
  ["long fork", [/^rw wr rw wr$/]],
  ["fractured read", [/^rw wr$/, false]],
  ["non-repeatable read", [/^rw wr$/, true]],
  ["stale read", [/^rw( ww)*( wr)? (process|realtime)$/, true]],
]);

export function verifyCycle(txns: Transactions, claim: Claim, type: AnomalyType): void {
  const edges = new Edges(txns);
  const cycle = edges.cycle(claim.witness.cycle);
  if (type.base === "fractured-read" || type.base === "causality-violation") demandBrokenSight(cycle, type);
  else if (type.base === "long-fork" || type.base === "per-key-cycle") {
    demand(!cycle.some(({ seen }) => seen) && fits(cycle, type), `its cycle does not show ${claim.type}`);
  } else demandType(claim, kindOf(cycle), [cycle]);
  demandShape(claim.witness, [cycle]);
  demandOps(claim, edges.names);
  const isOnKey = (edge: unknown): boolean => spell((edge as Fields).key) === spell(claim.key);
  const fitsKey = claim.key === undefined || listOf(claim.witness.cycle, "a cycle").some(isOnKey);
  demand(fitsKey, `the cycle does not touch key ${brief(claim.key)}`);
}

export function verifyRefutation(txns: Transactions, claim: Claim, type: AnomalyType): void {
  const edges = new Edges(txns);
  const cycles: Cycle[] = [];
  const cycleIf = (pair: Pair, claimed: unknown): void => {
    edges.supposed.push(pair);
    cycles.push(edges.cycle(claimed));
    edges.supposed.pop();
  };
  const follow = ({ forced, cases }: Fields, depth: number): void => {
    demand(depth < MAX_CASE_DEPTH, `its cases are nested more than ${MAX_CASE_DEPTH} deep`);
    for (const step of listOf(forced, "forced")) {
      const { order, otherwise } = fieldsOf(step, "a forced order");
      const [first, second] = edges.pair(order);
      cycleIf([second, first], otherwise);
      edges.supposed.push([first, second]);
    }
    const sides = listOf(cases, "cases").map((side) => fieldsOf(side, "a case"));
    const pairs = sides.map(({ order }) => edges.pair(order));
    const areOpposite = pairs.length === 2 && pairs[0]!.every((write, i) => write === pairs[1]![1 - i]);
    demand(areOpposite, "it leaves a case out: the cases must be the two orders of one pair of writes");
    const { length } = edges.supposed;
    for (const [i, side] of sides.entries()) {
      if (side.cycle !== undefined) cycleIf(pairs[i]!, side.cycle);
      else {
        edges.supposed.push(pairs[i]!);
        follow(side, depth + 1);
        edges.supposed.length = length;
      }
    }
    const key = depth === 0 && (sides[0]!.order as Fields).key;
    demand(depth > 0 || spell(key) === spell(claim.key), `its cases are on key ${brief(key)}, not ${brief(claim.key)}`);
  };
  follow(claim.witness, 0);

  // Only one of the cycles is sure to be real, so the history is sure to have only the mildest kind.
  const mildest = KINDS.findLast((kind) => cycles.some((cycle) => kindOf(cycle) === kind))!;
  const overlaps = mildest !== "G2-item" && cycles.some((cycle) => cycle[0]!.type === "ww");
  demandType(claim, type.base === "concurrent-writers" && overlaps ? type.base : mildest, cycles);
  demandShape(claim.witness, cycles);
  demandOps(claim, edges.names);
}

function kindOf(cycle: Cycle): string {
  const misses = cycle.filter(({ type }) => type === "rw").length;
  if (misses === 0) return cycle.some(({ type }) => type === "wr") ? "G1c" : "G0";
  if (misses === 1) return "G-single-item";
  return cycle.some(({ type }, i) => type === "rw" && cycle.at(i - 1)!.type === "rw")
    ? "G2-item"
    : "G-nonadjacent-item";
}

function demandType(claim: Claim, base: string, cycles: readonly Cycle[]): void {
  const links = cycles.flat();
  demand(!links.some(({ seen }) => seen), `what a reader had seen does not order two writes for ${claim.type}`);
  const isPhantom = links.some(({ type, isPredicate }) => type === "rw" && isPredicate);
  demand(!isPhantom || base.endsWith("-item"), `a scan does not show ${base}`);
  const shown = typeName(isPhantom ? base.replace("-item", "") : base, orderOf(links));
  demand(claim.type === shown, `its witness shows ${shown}, not ${claim.type}`);
}

/**
 * A reader missed a write of a transaction that it had seen, or what readers had seen puts writes in a circle. Read
 * atomic counts only what was seen in one step.
 */
function demandBrokenSight(cycle: Cycle, { base, order }: AnomalyType): void {
  const rest = cycle.filter(({ type }) => type !== "rw");
  const sights = rest.length < cycle.length ? [rest] : cycle.flatMap(({ seen }) => (seen ? [seen] : []));
  const isSight = (path: Cycle): boolean =>
    path.every(({ type }) => type === "wr" || type === "process") && (base !== "fractured-read" || path.length === 1);
  const shows = cycle.length - rest.length <= 1 && sights.length > 0 && sights.every(isSight);
  const needs = orderOf([...cycle, ...sights.flat()]);
  demand(shows && needs <= order && order < REAL_TIME_ORDER, `its cycle does not show ${typeName(base, order)}`);
}

export function demandShape({ shape }: Fields, cycles: readonly Cycle[]): void {
  if (shape === undefined) return;
  const [pattern, oneKey] = SHAPES.get(shape) ?? [];
  const hasShape = (cycle: Cycle): boolean => {
    if (shape === "phantom") return cycle.some(({ type, isPredicate }) => type === "rw" && isPredicate);
    const types = cycle.map(({ type }) => type);
    const first = types.indexOf("rw");
    const isOneKey = new Set(cycle.flatMap(({ key }) => key ?? [])).size === 1;
    const turned = [...types.slice(first), ...types.slice(0, first)].join(" ");
    return pattern?.test(turned) === true && (oneKey ?? isOneKey) === isOneKey;
  };
  demand(cycles.some(hasShape), `it has no cycle with the shape ${brief(shape)}`);
}
