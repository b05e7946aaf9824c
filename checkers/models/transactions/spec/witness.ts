/** The witnesses of transactional anomalies, as reports hold them. docs/reports.md describes each. */

import type { Value } from "../../../../histories/history.ts";

/** A read: its transaction's event, and its place among that event's steps, from 0. */
export interface ReadAt {
  readonly op: number;
  readonly step: number;
}

/** A write: its transaction's event, and the value. That of a delete is null. */
export interface WriteAt {
  readonly op: number;
  readonly value: Value;
}

export interface ReadWitness {
  readonly kind: "read";
  readonly key: Value;
  readonly read: ReadAt;
  /** If the read is a scan that did not return the key. */
  readonly predicate?: Value;
  /** The write that the read should not show, or the reader's own that it should. */
  readonly write?: WriteAt;
  /** A write that should have come before `write`, or that did and was aborted. */
  readonly earlier?: WriteAt;
  /** What was read that nobody wrote. */
  readonly value?: Value;
  /** The read that it conflicts with. */
  readonly other?: ReadAt;
}

interface Sighting {
  readonly key: Value;
  readonly value: Value;
  readonly read: ReadAt;
  /** If the read is a scan that did not return the key. */
  readonly predicate?: Value;
}

/** `from` must come before `to`. */
export type Edge = { readonly from: number; readonly to: number } & (
  | { readonly type: "process" }
  /** At per-key strict serializability, both touch the key `shared`. */
  | { readonly type: "realtime"; readonly shared?: Value }
  /** A read of `to` shows `value`, which `from` wrote. */
  | ({ readonly type: "wr" } & Sighting)
  /** A read of `from` is of an earlier version than `value`, which `to` wrote. */
  | ({ readonly type: "rw" } & Sighting)
  /**
   * `earlier` was written before `value`. Either a list `read` shows that; or `read` returned `value` although its
   * transaction had `seen` the writer of `earlier`; or, with no read, a refutation has supposed or derived it.
   */
  | {
      readonly type: "ww";
      readonly key: Value;
      readonly earlier: Value;
      readonly value: Value;
      readonly read?: ReadAt;
      readonly seen?: readonly Edge[];
    }
);

export interface CycleWitness {
  readonly kind: "cycle";
  readonly shape?: CycleShape;
  readonly cycle: readonly Edge[];
}

export interface WriteOrder {
  readonly key: Value;
  readonly first: WriteAt;
  readonly second: WriteAt;
}

/** Each `forced` order holds because its opposite gives a cycle. Then neither order of one pair is possible. */
export interface Refutation {
  readonly forced: readonly { readonly order: WriteOrder; readonly otherwise: readonly Edge[] }[];
  readonly cases: readonly ({ readonly order: WriteOrder } & ({ readonly cycle: readonly Edge[] } | Refutation))[];
}

export interface RefutationWitness extends Refutation {
  readonly kind: "refutation";
  readonly shape?: CycleShape;
}

/** For a refutation too large to spell out: no choice among these pairs of writes works for the anomaly's `ops`. */
export interface CoreWitness {
  readonly kind: "core";
  readonly pairs: readonly WriteOrder[];
}

/** What the history leaves open about a key: the order of two writes, the version that `read` saw, or what a delete found. */
export interface Split {
  readonly key: Value;
  readonly read?: ReadAt;
  readonly predicate?: Value;
  /** The transaction of a delete that was never answered. */
  readonly deleter?: number;
  readonly cases: readonly Case[];
}

/** A case with neither a cycle nor splits is the one that is left, and the next split takes it for granted. */
export type Case = Supposition & { readonly cycle?: readonly Edge[]; readonly splits?: readonly Split[] };

/** A `source` of null is the key as it was at the start. */
export type Supposition =
  { readonly order: WriteOrder } | { readonly source: WriteAt | null } | { readonly found: boolean };

export interface CasesWitness {
  readonly kind: "cases";
  readonly shape?: CycleShape;
  readonly splits: readonly Split[];
}

export type CycleShape =
  "phantom" | "lost update" | "write skew" | "long fork" | "fractured read" | "non-repeatable read" | "stale read";
