/** What a live check of lists must watch for, given the options. */

import type { CommonOptions } from "../../../engine/options.ts";
import { DATA_ORDER, type Order, parseType, REAL_TIME_ORDER, SESSION_ORDER } from "../spec/anomaly-types.ts";
import { defaultLevel, forbids, type Level, levelsNamed } from "../spec/levels.ts";
import { isMonotone } from "../spec/monotone.ts";
import { WATCHED_CYCLES, type WatchedCycle } from "./precedence.ts";

const READ_FAULTS = [
  "duplicate-elements",
  "garbage-read",
  "G1a",
  "G1b",
  "incompatible-order",
  "future-read",
  "internal",
  "lost-update",
] as const;
export type ReadFault = (typeof READ_FAULTS)[number];

/** Read faults and one kind of cycle decide these. The others take a search, or a pass over all that was seen. */
const WATCHED_FAMILIES: readonly Level["family"][] = ["read-committed", "repeatable-read", "serializable"];

interface Watch {
  readonly cycle: WatchedCycle;
  readonly order: Order;
}

export interface Rules {
  /** The levels, with the default spelt out, since a few transactions may not tell what the run's default is. */
  readonly consistencyModels: readonly string[];
  /** Those that prove the run invalid. */
  readonly faults: ReadonlySet<ReadFault>;
  readonly watch: Watch | undefined;
  /** Whether these catch everything that is forbidden. */
  readonly areComplete: boolean;
}

export function rulesFor(options: CommonOptions, hasRealTime: boolean): Rules {
  const { consistencyModels = [defaultLevel(hasRealTime)] } = options;
  const levels = levelsNamed(consistencyModels);
  const named = (options.anomalies ?? []).map(parseType);
  const stands = (name: string): boolean => isMonotone(name, levels, named);
  const faults = new Set(READ_FAULTS.filter((fault) => stands(fault) && (hasRealTime || fault !== "garbage-read")));

  const watches = levels.flatMap((level): Watch[] => {
    const order = level.order === REAL_TIME_ORDER && !hasRealTime ? SESSION_ORDER : level.order;
    const cycle = WATCHED_CYCLES.findLast((base) => forbids(level, { base, order }));
    return cycle ? [{ cycle, order }] : [];
  });
  if (stands("G1c")) watches.push({ cycle: "G1c", order: DATA_ORDER });
  const rank = ({ cycle }: Watch): number => WATCHED_CYCLES.indexOf(cycle);
  const watch = watches.sort((a, b) => rank(b) - rank(a) || b.order - a.order)[0];
  const areComplete =
    named.length === 0 &&
    watches.every(({ order }) => order <= watch!.order) &&
    levels.every((level) => levels.some((one) => one.implies.has(level) && WATCHED_FAMILIES.includes(one.family)));
  return { consistencyModels, faults, watch, areComplete };
}
