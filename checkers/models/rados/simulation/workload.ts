/**
 * Compound operations on RADOS objects, mostly on their omaps. Every value is new, so a report can say who wrote it.
 *
 * It is safe to send to a real cluster. Guards come first, no write holds a read, and `getxattr` stands alone, as the
 * C API needs. It never asks for what breaks Ceph 16: two removals in one operation, or an empty `zero` or `write`.
 */

import { type Dice, keyChooser, type Workload, type WorkloadSettings } from "../../../simulation/workload.ts";

const OBJECT_PARTS = ["omap", "header", "xattrs", "data"] as const;
export type ObjectPart = (typeof OBJECT_PARTS)[number];

type Strings = { readonly [name: string]: string };
type Range = { readonly off: number; readonly len: number };
type Paging = { readonly after?: string; readonly prefix?: string; readonly max?: number };
type Nothing = Record<string, never>;

export type WriteStep =
  | readonly ["assert-exists" | "remove" | "omap-clear"]
  | readonly ["create", { readonly exclusive: boolean }]
  | readonly ["cmpxattr", { readonly name: string; readonly op: "eq"; readonly value: string }]
  | readonly ["omap-cmp", { readonly key: string; readonly op: "eq"; readonly value: string }]
  | readonly ["omap-set" | "setxattr", Strings]
  | readonly ["omap-rm", readonly string[]]
  | readonly ["omap-rm-range", { readonly from: string; readonly to: string }]
  | readonly ["omap-set-header" | "rmxattr" | "write-full" | "append", string]
  | readonly ["write", { readonly off: number; readonly data: string }]
  | readonly ["truncate", number]
  | readonly ["zero", Range];

export type ReadStep =
  | readonly ["stat" | "getxattrs" | "omap-get-header", Nothing, null]
  | readonly ["read", Partial<Range>, null]
  | readonly ["getxattr", string, null]
  | readonly ["omap-get" | "omap-get-keys", Paging, null]
  | readonly ["omap-get-by-keys", readonly string[], null];

export interface RadosCall {
  readonly f: "op";
  readonly key: string;
  readonly value: readonly WriteStep[] | readonly ReadStep[];
}

export interface RadosSettings extends WorkloadSettings {
  /** What the cluster supports; by default, all. The C API has no header, and an erasure-coded pool no omap. */
  readonly parts?: readonly ObjectPart[];
}

const OMAP_KEYS = 32;
const XATTRS = 4;
const MAX_OFFSET = 48;
const GUARDED_SHARE = 0.1;
const COMPOUND_SHARE = 0.3;

/** A kind of step: the part that it needs, how often it comes, and how to make one. */
type Maker<Step> = readonly [part: ObjectPart | "object", weight: number, make: () => Step];

export function radosWorkload(random: Dice, settings: RadosSettings): Workload<RadosCall> {
  const { keys, reads, maxLength, parts = OBJECT_PARTS } = settings;
  const chooseObject = keyChooser(random, settings);
  let unique = 0;
  let object = 0;
  /** By object and name, what was last sent. A guard that guessed blindly would never pass. */
  const lastSent = new Map<string, string>();

  const omapKey = (): string => `key${String(random.below(OMAP_KEYS)).padStart(2, "0")}`;
  const omapKeys = (): string[] => [...new Set(Array.from({ length: random.between(1, 4) }, omapKey))];
  const xattr = (): string => `x${random.below(XATTRS)}`;
  const text = (): string => `<${++unique}>`;
  const range = (): Range => ({ off: random.below(MAX_OFFSET), len: random.between(1, 12) });
  const sent = (name: string): string => lastSent.get(`${object} ${name}`) ?? "";
  const fresh = (names: string[]): Strings => {
    for (const name of names) lastSent.set(`${object} ${name}`, `v${++unique}`);
    return Object.fromEntries(names.map((name) => [name, sent(name)]));
  };
  const chooser = <Step>(makers: readonly Maker<Step>[]): (() => Step) => {
    const usable = makers.filter(([part]) => part === "object" || parts.includes(part));
    const lots = usable.flatMap(([, weight, make]) => Array.from({ length: weight }, () => make));
    return () => random.pick(lots)();
  };

  const guard = chooser<WriteStep>([
    ["object", 1, () => ["assert-exists"]],
    ["omap", 2, (key = omapKey()) => ["omap-cmp", { key, op: "eq", value: sent(key) }]],
    ["xattrs", 1, (name = xattr()) => ["cmpxattr", { name, op: "eq", value: sent(name) }]],
  ]);
  const mutation = chooser<WriteStep>([
    ["object", 2, () => ["create", { exclusive: random.chance(0.5) }]],
    ["object", 1, () => ["remove"]],
    ["omap", 60, () => ["omap-set", fresh(omapKeys())]],
    ["omap", 24, () => ["omap-rm", omapKeys()]],
    ["omap", 2, ([from, to] = [omapKey(), omapKey()].sort()) => ["omap-rm-range", { from: from!, to: to! }]],
    ["omap", 1, () => ["omap-clear"]],
    ["header", 4, () => ["omap-set-header", text()]],
    ["xattrs", 8, () => ["setxattr", fresh([xattr()])]],
    ["xattrs", 2, () => ["rmxattr", xattr()]],
    ["data", 3, () => ["write-full", text()]],
    ["data", 4, () => ["write", { off: random.below(MAX_OFFSET), data: text() }]],
    ["data", 3, () => ["append", text()]],
    ["data", 1, () => ["truncate", random.below(MAX_OFFSET)]],
    ["data", 1, () => ["zero", range()]],
  ]);
  const read = chooser<ReadStep>([
    ["object", 1, () => ["stat", {}, null]],
    ["omap", 10, () => ["omap-get", {}, null]],
    ["omap", 2, () => ["omap-get", { after: omapKey(), max: random.between(1, 8) }, null]],
    ["omap", 1, () => ["omap-get", { prefix: omapKey().slice(0, -1) }, null]],
    ["omap", 2, () => ["omap-get-keys", { max: random.between(1, OMAP_KEYS) }, null]],
    ["omap", 4, () => ["omap-get-by-keys", omapKeys(), null]],
    ["header", 1, () => ["omap-get-header", {}, null]],
    ["xattrs", 2, () => ["getxattrs", {}, null]],
    ["xattrs", 1, () => ["getxattr", xattr(), null]],
    ["data", 2, () => ["read", {}, null]],
    ["data", 1, () => ["read", range(), null]],
  ]);
  const wholeReads: Record<ObjectPart, ReadStep> = {
    omap: ["omap-get", {}, null],
    header: ["omap-get-header", {}, null],
    xattrs: ["getxattrs", {}, null],
    data: ["read", {}, null],
  };

  return {
    next() {
      object = chooseObject();
      const key = `obj${object}`;
      const length = random.chance(COMPOUND_SHARE) ? random.between(1, maxLength) : 1;
      if (random.chance(reads)) {
        const steps = Array.from({ length }, read);
        const alone = steps.find(([name]) => name === "getxattr");
        return { f: "op", key, value: alone ? [alone] : steps };
      }
      const guards = random.chance(GUARDED_SHARE) ? [guard()] : [];
      const steps = Array.from({ length }, mutation);
      const removal = steps.findIndex(([name]) => name === "remove");
      return { f: "op", key, value: [...guards, ...steps.filter(([name], at) => name !== "remove" || at === removal)] };
    },
    *readBack() {
      const value: ReadStep[] = [["stat", {}, null], ...parts.map((part) => wholeReads[part])];
      for (let each = 0; each < keys; each++) yield { f: "op", key: `obj${each}`, value };
    },
  };
}
