/** The isolation levels: their names, which are Elle's, what each forbids, and which implies which. */

import { AlibiError } from "../../../../histories/errors.ts";
import { plainName } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { type AnomalyType, DATA_ORDER, isCaseOf, type Order, REAL_TIME_ORDER, SESSION_ORDER } from "./anomaly-types.ts";

/** The levels that Alibi decides exactly, each also with session or real-time order. */
export type Family =
  | "read-uncommitted"
  | "read-committed"
  | "read-atomic"
  | "causal-cerone"
  | "prefix"
  | "parallel-snapshot-isolation"
  | "snapshot-isolation"
  | "repeatable-read"
  | "serializable"
  | "per-key-strict-serializable";

export interface Level {
  readonly name: string;
  readonly aliases: readonly string[];
  /** Absent for a level that is judged only by the exact ones above and below it. */
  readonly family: Family | undefined;
  readonly order: Order;
  /** The level itself and all that it implies. */
  readonly implies: ReadonlySet<Level>;
  /** What it forbids, besides what the levels that it implies do. */
  readonly forbids: readonly string[];
}

interface Definition {
  readonly name: string;
  readonly aliases?: readonly string[];
  /** For an exact level, the strongest order that it has a form with. */
  readonly exactUpTo?: Order;
  readonly implies?: readonly string[];
  readonly forbids?: readonly string[];
}

/** Weakest first: a level implies only levels before it. */
const DEFINITIONS: readonly Definition[] = [
  { name: "read-uncommitted", aliases: ["PL-1"], exactUpTo: REAL_TIME_ORDER, forbids: ["G0", "duplicate-elements"] },
  {
    name: "read-committed",
    aliases: ["PL-2"],
    exactUpTo: REAL_TIME_ORDER,
    implies: ["read-uncommitted"],
    forbids: ["G1", "missed-own-write", "predicate-read-miss", "predicate-mismatch"],
  },
  { name: "cursor-stability", aliases: ["PL-CS"], implies: ["read-committed"], forbids: ["lost-update"] },
  { name: "monotonic-view", aliases: ["PL-2L"], implies: ["read-committed"] },
  { name: "monotonic-snapshot-read", aliases: ["PL-MSR"], implies: ["read-committed"] },
  { name: "monotonic-atomic-view", implies: ["read-committed"] },
  {
    name: "read-atomic",
    exactUpTo: SESSION_ORDER,
    implies: ["monotonic-atomic-view"],
    forbids: ["internal", "fractured-read"],
  },
  { name: "update-atomic", implies: ["read-atomic"], forbids: ["lost-update"] },
  {
    name: "causal-cerone",
    aliases: ["causal"],
    exactUpTo: SESSION_ORDER,
    implies: ["read-atomic"],
    forbids: ["causality-violation"],
  },
  { name: "prefix", exactUpTo: DATA_ORDER, implies: ["causal-cerone"], forbids: ["long-fork"] },
  {
    name: "parallel-snapshot-isolation",
    exactUpTo: DATA_ORDER,
    implies: ["causal-cerone", "update-atomic"],
    forbids: ["G-single"],
  },
  {
    name: "consistent-view",
    aliases: ["PL-2+"],
    implies: ["cursor-stability", "monotonic-view"],
    forbids: ["G-single"],
  },
  { name: "forward-consistent-view", aliases: ["PL-FCV"], implies: ["consistent-view"] },
  { name: "update-serializable", aliases: ["PL-3U"], implies: ["forward-consistent-view"] },
  {
    name: "snapshot-isolation",
    aliases: ["PL-SI"],
    exactUpTo: REAL_TIME_ORDER,
    implies: ["forward-consistent-view", "monotonic-snapshot-read", "parallel-snapshot-isolation", "prefix"],
    forbids: ["G-nonadjacent", "concurrent-writers"],
  },
  {
    name: "repeatable-read",
    aliases: ["PL-2.99"],
    exactUpTo: DATA_ORDER,
    implies: ["cursor-stability", "monotonic-atomic-view"],
    forbids: ["G2-item"],
  },
  { name: "view-serializable" },
  { name: "1SR" },
  { name: "session-serializable", implies: ["1SR"] },
  {
    name: "serializable",
    aliases: ["PL-3", "conflict-serializable"],
    exactUpTo: REAL_TIME_ORDER,
    implies: ["repeatable-read", "snapshot-isolation", "update-serializable", "view-serializable"],
    forbids: ["G2"],
  },
];

export const PER_KEY = "per-key-strict-serializable";

const PREFIXES = ["", "strong-session-", "strong-"];

/** Weakest first. */
export const LEVELS: readonly Level[] = buildLevels();

/** The names of single-object guarantees, with the transactional level that comes nearest. */
const NOT_TRANSACTIONAL: Readonly<Record<string, string>> = {
  linearizable: "strict-serializable",
  sequential: "strong-session-serializable",
  pram: "strong-session-causal",
  "writes-follow-reads": "strong-session-causal",
  "monotonic-reads": "strong-session-causal",
  "monotonic-writes": "strong-session-causal",
  "read-your-writes": "strong-session-read-atomic",
};

/** The level, and the name that it was asked by, spelt properly. */
export function levelNamed(name: string): { level: Level; spelling: string } {
  const plain = plainName(name).replaceAll("_", "-");
  for (const level of LEVELS) {
    const spelling = [level.name, ...level.aliases].find((candidate) => candidate.toLowerCase() === plain);
    if (spelling) return { level, spelling };
  }
  if (Object.hasOwn(NOT_TRANSACTIONAL, plain)) {
    throw new AlibiError(
      "usage",
      `${plain} is about single objects; for transactions, ask for ${NOT_TRANSACTIONAL[plain]}`,
    );
  }
  const exact = LEVELS.filter((level) => level.family).map((level) => level.name);
  throw new AlibiError("usage", `there is no level ${brief(name)}; the exact levels are ${exact.join(", ")}`);
}

export function levelsNamed(names: readonly string[]): Level[] {
  return names.map((name) => levelNamed(name).level);
}

export function defaultLevel(hasRealTime: boolean): string {
  return hasRealTime ? "strict-serializable" : "strong-session-serializable";
}

/** The form of a family with this order, or with the strongest order below it that the family has. */
export function exactLevel(family: Family, order: Order): Level {
  return LEVELS.findLast((level) => level.family === family && level.order <= order)!;
}

export function forbids(level: Level, type: AnomalyType): boolean {
  return [...level.implies].some(({ forbids, order }) => forbids.some((base) => isCaseOf(type, { base, order })));
}

/** Those of `levels` that imply none of the others. */
export function weakestOf(levels: readonly Level[]): Level[] {
  return levels.filter((level) => !levels.some((other) => other !== level && level.implies.has(other)));
}

/** Those of `levels` that none of the others implies. */
export function strongestOf(levels: readonly Level[]): Level[] {
  return levels.filter((level) => !levels.some((other) => other !== level && other.implies.has(level)));
}

function buildLevels(): Level[] {
  const levels: Level[] = [];
  const plainForm = (name: string): Level => levels.find((level) => level.name === name)!;
  const add = (level: Omit<Level, "implies">, below: readonly Level[]): void => {
    const implies = new Set(below.flatMap((other) => [...other.implies]));
    levels.push({ ...level, implies });
    implies.add(levels.at(-1)!);
  };
  for (const { name, aliases = [], exactUpTo, implies = [], forbids = [] } of DEFINITIONS) {
    const family = exactUpTo === undefined ? undefined : (name as Family);
    add({ name, aliases, family, order: DATA_ORDER, forbids }, implies.map(plainForm));
  }
  for (const order of [SESSION_ORDER, REAL_TIME_ORDER] as const) {
    for (const definition of DEFINITIONS.filter(({ exactUpTo = DATA_ORDER }) => exactUpTo >= order)) {
      const plain = plainForm(definition.name);
      const below = levels.filter((other) => other.family && plain.implies.has(plainForm(other.family)));
      const names = [plain.name, ...plain.aliases].map((name) => PREFIXES[order] + name);
      if (plain.name === "serializable" && order === REAL_TIME_ORDER) {
        names.unshift("strict-serializable", "PL-SS");
        // It has real time within each key only, so it is above no other level with an order.
        add({ name: PER_KEY, aliases: [], family: PER_KEY, order, forbids: ["per-key-cycle"] }, [plain]);
        below.push(plainForm("session-serializable"), plainForm(PER_KEY));
      }
      add({ ...plain, name: names[0]!, aliases: names.slice(1), order }, below);
    }
  }
  return levels;
}
