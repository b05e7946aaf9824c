/** The whole store as one value: its keys, its leases, and every revision so far, which watches and past reads need. */

import { countWhile } from "../../../graph/sorted.ts";
import {
  countBelow,
  everyFrom,
  get,
  hashOf,
  leaf,
  merge,
  remove,
  sizeOf,
  type Tree,
} from "../../../graph/sorted-map.ts";
import { hashText, scramble } from "../../linearizable/spec/cells.ts";
import { covers, type Found, type Span, type Stored } from "./operation.ts";

export interface Held extends Stored {
  /** "0" for none. */
  readonly lease: string;
}

/** Undefined is absence. */
export interface Change {
  readonly key: string;
  readonly was: Held | undefined;
  readonly now: Held | undefined;
}

export interface Revision {
  readonly number: number;
  readonly changes: readonly Change[];
  readonly earlier: Revision | undefined;
  /** A shortcut further back, which finds any revision in logarithmic time (Myers, "An applicative random-access stack"). */
  readonly jump: Revision | undefined;
  /** Of all the changes up to here. */
  readonly hash: number;
}

export interface EtcdState {
  readonly keys: Tree<string, Held>;
  readonly leases: Tree<string, true>;
  /** The keys that have a lease, each under its lease, a space and its name. */
  readonly leased: Tree<string, string>;
  readonly compacted: number;
  readonly latest: Revision;
}

export const INITIAL: EtcdState = {
  keys: null,
  leases: null,
  leased: null,
  compacted: -1,
  latest: { number: 1, changes: [], earlier: undefined, jump: undefined, hash: 0 },
};

/** A copy with some parts replaced, which keeps the hidden class as `historyWith` does. */
export function stateWith(
  state: EtcdState,
  {
    leases = state.leases,
    compacted = state.compacted,
    latest = state.latest,
  }: Partial<Pick<EtcdState, "leases" | "compacted" | "latest">>,
): EtcdState {
  return { keys: state.keys, leases, leased: state.leased, compacted, latest };
}

export function withChange(keys: EtcdState["keys"], { key, now }: Change): EtcdState["keys"] {
  return now ? merge(keys, leaf(key, now, now.mod)) : remove(keys, key);
}

export function withLeaseChange(leased: EtcdState["leased"], { key, was, now }: Change): EtcdState["leased"] {
  if (was?.lease === now?.lease) return leased;
  const rest = was && was.lease !== "0" ? remove(leased, `${was.lease} ${key}`) : leased;
  return now && now.lease !== "0" ? merge(rest, leaf(`${now.lease} ${key}`, key, 0)) : rest;
}

/** In order. */
export function keysWithLease({ keys, leased }: EtcdState, lease: string): string[] {
  const found: string[] = [];
  if (lease === "0") everyFrom(keys, "", (key, held) => held.lease !== lease || found.push(key) > 0);
  else everyFrom(leased, `${lease} `, (name, key) => name.startsWith(`${lease} `) && found.push(key) > 0);
  return found;
}

export function following(earlier: Revision, changes: readonly Change[]): Revision {
  const { jump } = earlier;
  const isEven = jump?.jump && earlier.number - jump.number === jump.number - jump.jump.number;
  let { hash } = earlier;
  for (const { key, now } of changes) hash = scramble(hashText(key, hashText(now?.value ?? "", hash)));
  return { number: earlier.number + 1, changes, earlier, jump: isEven ? jump.jump : earlier, hash };
}

/** The number must be from 1 up to that of `latest`. */
export function revisionAt(latest: Revision, number: number): Revision {
  let revision = latest;
  while (revision.number > number) revision = revision.jump!.number >= number ? revision.jump! : revision.earlier!;
  return revision;
}

/** Fewer revisions are quicker to go through one by one. */
const MIN_LEAP_REVISIONS = 15;
/** By revision, the first change of each key since its `jump`, in the order of the keys. Each is made when first needed. */
const leaps = new WeakMap<Revision, readonly Change[]>();

/** Whether to go back by the revision's `jump`, on the way to the revision `number`. */
export function mayLeap({ number: from, jump }: Revision, number: number): boolean {
  return jump!.number >= number && from - jump!.number >= MIN_LEAP_REVISIONS;
}

/** Since the revision's `jump`, the first change of each key from `start` on, for as long as the keys are `wanted`. */
export function* changesInLeap(latest: Revision, start: string, wanted: (key: string) => boolean): Generator<Change> {
  let changes = leaps.get(latest);
  if (!changes) {
    const first = new Map<string, Change>();
    for (let revision = latest; revision.number > latest.jump!.number; revision = revision.earlier!) {
      for (const change of revision.changes.toReversed()) first.set(change.key, change);
    }
    changes = [...first.values()].sort((a, b) => (a.key < b.key ? -1 : 1));
    leaps.set(latest, changes);
  }
  for (let i = countWhile(changes, ({ key }) => key < start); i < changes.length && wanted(changes[i]!.key); i++)
    yield changes[i]!;
}

/** The keys as they were at a revision, within a span. Those outside it may be as they are now. */
export function keysAt({ keys, latest }: EtcdState, span: Span, number: number): EtcdState["keys"] {
  let then = keys;
  const wanted = (key: string): boolean => covers(span, key);
  for (let revision = latest; revision.number > number; ) {
    const isLeap = mayLeap(revision, number);
    for (const { key, was, now } of isLeap
      ? changesInLeap(revision, span.start, wanted)
      : revision.changes.toReversed()) {
      if (wanted(key)) then = withChange(then, { key, was: now, now: was });
    }
    revision = isLeap ? revision.jump! : revision.earlier!;
  }
  return then;
}

/** The first keys of a span, up to the limit, and how many it has in all. */
export function listed(keys: EtcdState["keys"], span: Span, limit: number): { first: Found[]; count: number } {
  const found = (key: string, { value, mod, version }: Held): Found => ({ key, value, mod, version });
  if (span.end === "") {
    const one = get(keys, span.start);
    return one ? { first: [found(span.start, one)], count: 1 } : { first: [], count: 0 };
  }
  const first: Found[] = [];
  everyFrom(keys, span.start, (key, held) => covers(span, key) && first.push(found(key, held)) < limit);
  if (first.length < limit) return { first, count: first.length };
  return {
    first,
    count: (span.end === "\0" ? sizeOf(keys) : countBelow(keys, span.end)) - countBelow(keys, span.start),
  };
}

export function hashState({ leases, compacted, latest }: EtcdState): number {
  return (latest.hash + hashOf(leases) + Math.imul(compacted, 0x9e3779b1)) | 0;
}

/** The revisions tell the keys. */
export function sameRevisions(a: Revision, b: Revision): boolean {
  const same = (one: Change, other: Change | undefined): boolean =>
    one.key === other?.key && one.now?.value === other.now?.value && one.now?.lease === other.now?.lease;
  for (let [ours, theirs] = [a, b]; ours !== theirs; [ours, theirs] = [ours.earlier!, theirs.earlier!]) {
    const { changes } = theirs;
    if (ours.number !== theirs.number || ours.hash !== theirs.hash || ours.changes.length !== changes.length)
      return false;
    if (!ours.changes.every((change, i) => same(change, changes[i]))) return false;
  }
  return true;
}
