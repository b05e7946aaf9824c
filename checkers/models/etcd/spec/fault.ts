/** Why an answer does not fit a state. */

import { brief } from "../../../../histories/json.ts";
import type { Stored } from "./operation.ts";

/** Those of watches are the names that etcd's robustness suite gives its guarantees. */
export const CAUSES = [
  ...(["revision", "value", "condition", "lease", "compaction"] as const),
  ...([
    "ordered",
    "unique",
    "atomic",
    "reliable",
    "resumable",
    "bookmarkable",
    "filter",
    "is-create",
    "prev-kv",
  ] as const),
];

export class Fault {
  readonly cause: (typeof CAUSES)[number];
  readonly why: () => string;
  /** The key, and for a watch the revision, that it is about. */
  readonly key: string | undefined;
  readonly revision: number | undefined;
  /** The lease that does not exist. */
  lease: string | undefined;
  /** What a listing should have had for the key, and what it has. */
  facts: { readonly ours: Stored | undefined; readonly theirs: Stored | undefined } | undefined;

  constructor(cause: Fault["cause"], why: () => string, key?: string, revision?: number) {
    this.cause = cause;
    this.why = why;
    this.key = key;
    this.revision = revision;
  }
}

/** Older reports have no versions, and a number that is left out is 0. */
export function sameStored(ours: Stored | undefined, theirs: Stored | undefined, ignoresValue = false): boolean {
  if (!ours || !theirs) return ours === theirs;
  const agree = (a: number, b: number): boolean => a === 0 || b === 0 || a === b;
  return (
    (ignoresValue || ours.value === theirs.value) && agree(ours.mod, theirs.mod) && agree(ours.version, theirs.version)
  );
}

export function textOf(key: string): string {
  return Buffer.from(key, "latin1").toString();
}

export function quoteKey(key: string): string {
  return brief(textOf(key));
}

export function quoteValue(value: string): string {
  return value.startsWith("#") ? `the value with the hash ${value.slice(1)}` : brief(value.slice(1));
}

export function quoteStored(stored: Stored | undefined): string {
  if (!stored) return "absent";
  return `${quoteValue(stored.value)} (revision ${stored.mod}${stored.version > 0 ? `, version ${stored.version}` : ""})`;
}
