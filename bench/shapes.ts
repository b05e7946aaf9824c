/** The histories that the benchmark checks, each with the verdict that its store guarantees. */

import { DISTRIBUTIONS } from "../checkers/simulation/workload.ts";
import type { SimulateOptions } from "../src/simulator/options.ts";
import { SPELLINGS } from "./spellings.ts";

export interface Shape {
  /** At scale 1. `ops` and `bugAfter` grow with the scale. */
  readonly history: SimulateOptions & { readonly model: string; readonly ops: number };
  /** Without it, the model's default. */
  readonly level?: string;
  readonly verdict: "valid" | "invalid";
  /** One of `SPELLINGS`. Without it, the file is as the simulator writes it. */
  readonly spelling?: string;
  /** What to run unless flags say otherwise. The defaults are JSON Lines, at scale 1. */
  readonly formats?: readonly string[];
  readonly scales?: readonly number[];
}

const BUSY = { clients: 20, keys: 20 };
const APPEND = { model: "list-append", ops: 200_000, ...BUSY };
const REGISTER = { model: "rw-register", ops: 200_000, ...BUSY };
const CAS_KEYS = { model: "cas-register", ops: 200_000, keys: 100, clients: 100 };
const OMAP = { model: "rados", ops: 100_000, keys: 16, clients: 32 };
const SNAPSHOTS = { model: "rw-register", ops: 50_000, isolation: "snapshot-isolation", ...BUSY };
const ONE_REGISTER = { model: "cas-register", ops: 100_000, keys: 1 };

/** 20 sessions of 100 transactions of 15 steps over 10,000 keys, with nothing that tells the order between sessions. */
const RESEARCH = {
  model: "rw-register",
  ops: 2000,
  clients: 20,
  keys: 10_000,
  minLength: 15,
  writesPerKey: 0,
  timeouts: 0,
  bySession: true,
};
const RESEARCH_LEVELS = { snapshot: "strong-session-snapshot-isolation", serializable: "strong-session-serializable" };

export const SHAPES: { readonly [name: string]: Shape } = {
  append: {
    history: APPEND,
    verdict: "valid",
    formats: ["jsonl", "edn", "msgpack", "jsonl.gz"],
    scales: [0.1, 1],
  },
  "append-broken": { history: { model: "list-append", ops: 50_000, isolation: "none", ...BUSY }, verdict: "invalid" },
  register: { history: REGISTER, verdict: "valid" },
  "register-snapshot": { history: SNAPSHOTS, level: "snapshot-isolation", verdict: "valid" },
  "register-skew": { history: SNAPSHOTS, level: "serializable", verdict: "invalid" },
  "register-repeats": { history: { ...REGISTER, ops: 100_000, values: 8 }, verdict: "valid" },
  "register-scans": {
    history: { ...REGISTER, ops: 100_000, writesPerKey: 0, scans: 0.2, deletes: 0.1 },
    verdict: "valid",
  },
  "cas-keys": { history: CAS_KEYS, verdict: "valid" },
  "cas-long": { history: { ...ONE_REGISTER, timeouts: 0 }, verdict: "valid", scales: [0.1, 1] },
  "cas-unique": {
    history: { ...ONE_REGISTER, clients: 100, values: 0, timeouts: 0.01, bug: "stale-read", bugAfter: 90_000 },
    verdict: "invalid",
  },
  "cas-timeouts": { history: { ...ONE_REGISTER, ops: 5000, clients: 20, timeouts: 0.02 }, verdict: "valid" },
  "cas-crowded": {
    history: { ...ONE_REGISTER, ops: 20_000, clients: 20, values: 300, timeouts: 0.2 },
    verdict: "valid",
  },
  omap: { history: OMAP, verdict: "valid" },
  log: { history: { model: "log", ops: 1_000_000, ...BUSY }, verdict: "valid" },
  etcd: { history: { model: "etcd", ops: 1_000_000, timeouts: 0.05, ...BUSY }, verdict: "valid" },
  set: { history: { model: "set", ops: 100_000 }, verdict: "valid" },
  counter: { history: { model: "counter", ops: 100_000 }, verdict: "valid" },
  bank: { history: { model: "bank", ops: 100_000, bug: "torn-transfer", bugAfter: 90_000 }, verdict: "invalid" },
  "long-lists": { history: { ...APPEND, ops: 20_000, writesPerKey: 1000 }, verdict: "valid" },
  "long-append": { history: { ...APPEND, ops: 500_000 }, verdict: "valid", scales: [1, 5] },
  "long-register": { history: { ...REGISTER, ops: 500_000 }, verdict: "valid", scales: [1, 5] },
  "long-omap": { history: { ...OMAP, ops: 500_000 }, verdict: "valid", scales: [1, 5] },
  "clients-append": { history: { ...APPEND, clients: 1000 }, verdict: "valid" },
  "clients-register": { history: { ...REGISTER, clients: 1000 }, verdict: "valid" },
  "clients-cas": { history: { ...CAS_KEYS, clients: 1000 }, verdict: "valid" },
  "clients-omap": { history: { ...OMAP, clients: 1000, keys: 100 }, verdict: "valid" },
  "timeouts-append": { history: { ...APPEND, timeouts: 0.2 }, verdict: "valid" },
  "timeouts-register": { history: { ...REGISTER, timeouts: 0.2 }, verdict: "valid" },
  "timeouts-cas": { history: { ...CAS_KEYS, timeouts: 0.2 }, verdict: "valid" },
  "timeouts-omap": { history: { ...OMAP, timeouts: 0.2 }, verdict: "valid" },
  "stale-reads": {
    history: { ...ONE_REGISTER, ops: 10_000, timeouts: 0.02, bug: "stale-read", bugRate: 0.5, bugAfter: 5000 },
    verdict: "invalid",
  },
  ...Object.fromEntries(
    Object.keys(SPELLINGS).map((spelling): [string, Shape] => [
      `written-${spelling}`,
      { history: APPEND, spelling, verdict: "valid" },
    ]),
  ),
  ...Object.fromEntries(
    Object.entries(RESEARCH_LEVELS).flatMap(([name, level]) =>
      DISTRIBUTIONS.map((distribution): [string, Shape] => [
        `research-${name}-${distribution}`,
        { history: { ...RESEARCH, distribution, isolation: level }, level, verdict: "valid" },
      ]),
    ),
  ),
};

export function scaled({ history }: Shape, scale: number): Shape["history"] {
  const ops = Math.ceil(history.ops * scale);
  return history.bugAfter ? { ...history, ops, bugAfter: Math.floor(history.bugAfter * scale) } : { ...history, ops };
}
