/** A RADOS operation as the model takes it. It holds no reference to the history that it came from. */

import type { Bytes, Entries } from "./bytes.ts";
import type { Payload } from "./data.ts";

export const COMPARISONS = ["eq", "ne", "gt", "gte", "lt", "lte"] as const;
export type Comparison = (typeof COMPARISONS)[number];

/** A pool snapshot's name, or a self-managed snapshot's id. */
export type Snap = Bytes | number;

/** What the source of a copy held, at the version that the copy asserted. */
export interface Copy {
  readonly name: "copy-from";
  readonly payload: Payload;
  readonly xattrs: Entries;
  readonly omap: Entries;
  readonly header: Entries;
}

export type Mutation =
  | { readonly name: "create"; readonly exclusive: boolean }
  | { readonly name: "remove" | "omap-clear" }
  | { readonly name: "write-full" | "append"; readonly payload: Payload }
  | { readonly name: "write"; readonly off: number; readonly payload: Payload }
  | { readonly name: "truncate"; readonly size: number }
  | { readonly name: "zero"; readonly off: number; readonly len: number }
  | { readonly name: "setxattr" | "omap-set" | "omap-set-header"; readonly entries: Entries }
  | { readonly name: "rmxattr"; readonly key: Bytes }
  | { readonly name: "omap-rm"; readonly keys: readonly Bytes[] }
  | { readonly name: "omap-rm-range"; readonly from: Bytes; readonly to: Bytes }
  | { readonly name: "rollback"; readonly snap: Snap }
  | Copy;

export interface Compare {
  readonly name: "cmpxattr" | "omap-cmp";
  readonly key: Bytes;
  readonly op: Comparison;
  readonly value: Bytes;
}

type Guard =
  { readonly name: "assert-exists" } | { readonly name: "assert-version"; readonly version: number } | Compare;

export interface Listing {
  readonly name: "omap-get" | "omap-get-keys";
  /** The least key that can be listed. */
  readonly from: Bytes;
  readonly prefix: Bytes;
  readonly max: number;
}

export type Read =
  | { readonly name: "stat" | "getxattrs" | "omap-get-header" }
  | { readonly name: "read"; readonly off: number; readonly len: number }
  | { readonly name: "getxattr"; readonly key: Bytes }
  | { readonly name: "omap-get-by-keys"; readonly keys: readonly Bytes[] }
  | Listing;

export type RadosStep = Mutation | Guard | Read;
export type StepName = RadosStep["name"];

export const STEP_KINDS: { readonly [Name in StepName]: "mutation" | "guard" | "read" } = {
  create: "mutation",
  remove: "mutation",
  "write-full": "mutation",
  write: "mutation",
  append: "mutation",
  truncate: "mutation",
  zero: "mutation",
  setxattr: "mutation",
  rmxattr: "mutation",
  "omap-set": "mutation",
  "omap-rm": "mutation",
  "omap-rm-range": "mutation",
  "omap-clear": "mutation",
  "omap-set-header": "mutation",
  rollback: "mutation",
  "copy-from": "mutation",
  "assert-exists": "guard",
  "assert-version": "guard",
  cmpxattr: "guard",
  "omap-cmp": "guard",
  stat: "read",
  read: "read",
  getxattr: "read",
  getxattrs: "read",
  "omap-get": "read",
  "omap-get-keys": "read",
  "omap-get-by-keys": "read",
  "omap-get-header": "read",
};

/** The keys that a read returned: a listing's in the order given, a map's sorted. */
export interface Page {
  readonly keys: readonly Bytes[];
  /** Empty for a listing of keys alone. */
  readonly values: readonly Bytes[];
  readonly more: boolean;
}

/** What a read step returned: a size, a string or keys. */
export type Result = number | Bytes | Page;

/** The ways in which a step can end, as bits, since the model sometimes allows several. */
export const ENDINGS = {
  ok: 1,
  ENOENT: 2,
  EEXIST: 4,
  ENODATA: 8,
  ECANCELED: 16,
  ERANGE: 32,
  EOVERFLOW: 64,
  EINVAL: 128,
  EROFS: 256,
} as const;
export type Ending = keyof typeof ENDINGS;

/** A write's place among those that its client sent, and among the acknowledgements that it got. */
export interface Turn {
  readonly client: Bytes;
  readonly sent: number;
  readonly acked: number;
}

/** An atomic operation on one object. Until it has an answer, it stands for the operation taking effect. */
export interface ObjectOp {
  readonly f: "op";
  readonly steps: readonly RadosStep[];
  /** Whether any step is a mutation. */
  readonly writes: boolean;
  /** The snapshot that it addresses, if not the object itself. */
  readonly snap: Snap | undefined;
  /** A write's self-managed snapshots, the newest first. */
  readonly snapc: readonly number[];
  /** Only an acknowledged write has one. */
  readonly turn: Turn | undefined;
  readonly ending: Ending;
  readonly isAcknowledged: boolean;
  /** By step. Only the reads of an acknowledged operation have one. */
  readonly results: readonly (Result | undefined)[];
  readonly version: number | undefined;
}

/** An operation on the whole pool. */
export interface PoolOp {
  readonly f: "snap-create" | "snap-remove";
  readonly snap: Bytes;
  readonly ending: Ending;
}

export type RadosOp = ObjectOp | PoolOp;
