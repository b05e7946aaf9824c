/** The cycles that each type of anomaly stands for, after Adya (1999) and Cerone, Gotsman and Yang (2017). */

import { type AnomalyType, DATA_ORDER, type Order, REAL_TIME_ORDER, SESSION_ORDER } from "../spec/anomaly-types.ts";
import type { Link } from "./edges.ts";

/** What a pattern looks at. */
export type Outline = Pick<Link, "type" | "isPredicate" | "key">;

type Pattern = (cycle: readonly Outline[], misses: readonly Outline[]) => boolean;

const beforeEachMiss = (cycle: readonly Outline[]): Outline[] =>
  cycle.filter((_, i) => cycle[(i + 1) % cycle.length]!.type === "rw");
const isCausal: Pattern = (cycle, misses) =>
  misses.length === 0 || (misses.length === 1 && cycle.every(({ type }) => type !== "ww" && type !== "realtime"));

const PATTERNS: Readonly<Record<string, Pattern>> = {
  G1c: (_, misses) => misses.length === 0,
  "fractured-read": (cycle, misses) => isCausal(cycle, misses) && (misses.length === 0 || cycle.length === 2),
  "causality-violation": isCausal,
  "long-fork": (cycle) => beforeEachMiss(cycle).every(({ type }) => type === "wr"),
  "G-single": (_, misses) => misses.length <= 1,
  "G-nonadjacent": (cycle) => beforeEachMiss(cycle).every(({ type }) => type !== "rw"),
  G2: () => true,
  "per-key-cycle": (cycle) => cycle.every(({ type, key }) => type !== "process" && key !== undefined),
};

/** Whether whatever forbids the type forbids this cycle. */
export function fits(cycle: readonly Outline[], { base, order }: AnomalyType): boolean {
  const misses = cycle.filter(({ type }) => type === "rw");
  const pattern = PATTERNS[base.replace(/-item$/, "")];
  const isOfItems = !base.endsWith("-item") || misses.every(({ isPredicate }) => !isPredicate);
  return pattern !== undefined && isOfItems && orderOf(cycle) <= order && pattern(cycle, misses);
}

export function orderOf(links: readonly Outline[]): Order {
  if (links.some(({ type }) => type === "realtime")) return REAL_TIME_ORDER;
  return links.some(({ type }) => type === "process") ? SESSION_ORDER : DATA_ORDER;
}
