/** The names of transactional anomalies, from Adya's thesis (1999) and Elle, and which are cases of which. */

import { AlibiError } from "../../../../histories/errors.ts";
import { plainName } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";

/** What orders transactions besides their data. Each includes the one before. */
export const DATA_ORDER = 0;
export const SESSION_ORDER = 1;
export const REAL_TIME_ORDER = 2;
export type Order = typeof DATA_ORDER | typeof SESSION_ORDER | typeof REAL_TIME_ORDER;
export const ORDERS: readonly Order[] = [DATA_ORDER, SESSION_ORDER, REAL_TIME_ORDER];

const SUFFIXES = ["", "-process", "-realtime"];

/** Each name, with the wider names that it is directly a case of. */
type Widenings = Readonly<Record<string, readonly string[]>>;

/** As types, these are the cycles in which a scan missed a write. As families, they have those of items too. */
const PHANTOMS: Widenings = { "G-single": ["G-nonadjacent", "GSIb"], "G-nonadjacent": ["G2"], G2: [] };

const REPORTED: Widenings = {
  "duplicate-elements": [],
  G0: ["G1c"],
  "garbage-read": ["G1"],
  G1a: ["G1"],
  "dirty-update": ["G1a"],
  "incompatible-order": ["G1a"],
  G1b: ["G1"],
  "predicate-read-miss": [],
  "predicate-mismatch": [],
  "future-read": ["G1c"],
  G1c: ["G1"],
  "missed-own-write": ["internal"],
  internal: [],
  "fractured-read": [],
  "causality-violation": [],
  "long-fork": [],
  "lost-update": ["G2-item"],
  "G-single-item": ["G-single", "G-nonadjacent-item"],
  "G-nonadjacent-item": ["G-nonadjacent", "G2-item"],
  "concurrent-writers": [],
  "G2-item": ["write-skew"],
  ...PHANTOMS,
  "per-key-cycle": [],
};
/** These may be asked for, and stand for several types. */
const FAMILIES: Widenings = {
  G1: [],
  ...PHANTOMS,
  "write-skew": ["G2"],
  GSIb: ["GSI"],
  GSI: [],
};
const WIDER = { ...REPORTED, ...FAMILIES };
const NAMES = Object.keys(WIDER);

export const REPORTED_TYPES = inEveryOrder(REPORTED);
export const FAMILY_TYPES = inEveryOrder(FAMILIES);

/** An anomaly's name without its suffix, and the order that the suffix says it needs. */
export interface AnomalyType {
  readonly base: string;
  readonly order: Order;
}

export function typeName(base: string, order: Order): string {
  return base + SUFFIXES[order];
}

function inEveryOrder(bases: Widenings): readonly string[] {
  return ORDERS.flatMap((order) => Object.keys(bases).map((base) => typeName(base, order)));
}

/** False for the other anomalies that a report may have, such as those of service levels. */
export function isTransactional(name: string): boolean {
  return REPORTED_TYPES.includes(name) || FAMILY_TYPES.includes(name);
}

export function parseType(name: string): AnomalyType {
  // Adya writes G-SI, where Elle has GSI.
  const plain = plainName(name).replace(/^g-si(?=b?($|-))/, "gsi");
  for (const order of ORDERS) {
    const base = NAMES.find((candidate) => typeName(candidate, order).toLowerCase() === plain);
    if (base) return { base, order };
  }
  const known = `${NAMES.join(", ")}, and cycles with -process or -realtime`;
  throw new AlibiError("usage", `Alibi does not look for an anomaly named ${brief(name)}; it knows ${known}`);
}

export function isCaseOf(type: AnomalyType, wider: AnomalyType): boolean {
  if (type.order > wider.order) return false;
  return type.base === wider.base || WIDER[type.base]!.some((base) => isCaseOf({ base, order: type.order }, wider));
}

/** Sorts names so that the gravest come first, and those that need no further order before their other forms. */
export function byGravity(a: string, b: string): number {
  const [first, second] = [parseType(a), parseType(b)];
  return first.order - second.order || NAMES.indexOf(first.base) - NAMES.indexOf(second.base);
}

/** Gravest first. A level that forbids one kind forbids those before it. */
export const CYCLE_KINDS = ["G0", "G1c", "G-single-item", "G-nonadjacent-item", "G2-item"] as const;
