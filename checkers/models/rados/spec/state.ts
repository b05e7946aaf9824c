/** What the model knows of one object. States are immutable and share nearly everything with their predecessors. */

import { mix } from "../../../graph/hash.ts";
import { equalTrees, hashOf, type Tree } from "../../../graph/sorted-map.ts";
import type { Bytes, Entries } from "./bytes.ts";
import { type Data, NO_DATA } from "./data.ts";
import type { Turn } from "./operation.ts";

/** How the real version stands to the one in the model. A write that reports none leaves only a bound. */
export const EXACTLY = 0;
export const AT_LEAST = 1;
export const ABOVE = 2;
export type Bound = typeof EXACTLY | typeof AT_LEAST | typeof ABOVE;

export interface StoredObject {
  readonly exists: boolean;
  readonly data: Data;
  readonly xattrs: Entries;
  readonly omap: Entries;
  /** The omap header, under the key "", so that it is hashed once. An empty header has no entry. */
  readonly header: Entries;
  /** A missing object keeps it, because versions go on rising when the object is created again. */
  readonly version: number;
  readonly bound: Bound;
}

/** The object as a self-managed snapshot froze it. */
export interface Clone {
  readonly id: number;
  readonly object: StoredObject;
}

export interface RadosState {
  readonly head: StoredObject;
  /** The object as each of the pool's snapshots froze it. */
  readonly snapshots: Tree<Bytes, StoredObject>;
  /** Those of the newest context that a write has carried, the newest first. */
  readonly clones: readonly Clone[];
  /** The last acknowledged write of each client that pipelines. */
  readonly pipelines: Tree<Bytes, Turn>;
  /** Whether the pool has ever had a snapshot. */
  readonly snapshotted: boolean;
  /** Whether the head was removed since then, which can leave a marker that some guards take for an empty object. */
  readonly tombstone: boolean;
}

export const MISSING: StoredObject = {
  exists: false,
  data: NO_DATA,
  xattrs: null,
  omap: null,
  header: null,
  version: 0,
  bound: EXACTLY,
};

export const INITIAL: RadosState = {
  head: MISSING,
  snapshots: null,
  clones: [],
  pipelines: null,
  snapshotted: false,
  tombstone: false,
};

export function leastVersion({ version, bound }: StoredObject): number {
  return bound === ABOVE ? version + 1 : version;
}

export function admitsVersion(object: StoredObject, version: number): boolean {
  return object.bound === EXACTLY ? version === object.version : version >= leastVersion(object);
}

export function hashObject({ exists, data, xattrs, omap, header, version, bound }: StoredObject): number {
  const content = mix(mix(mix(hashOf(data.pages), hashOf(xattrs)), hashOf(omap)), hashOf(header));
  return mix(mix(content, data.size | 0), (version * 8 + bound * 2 + (exists ? 1 : 0)) | 0);
}

export function hashState({ head, snapshots, clones }: RadosState): number {
  let hash = (hashObject(head) + hashOf(snapshots)) | 0;
  for (let at = 0; at < clones.length; at++) hash = mix(hash, hashObject(clones[at]!.object));
  return hash;
}

export function equalStates(a: RadosState, b: RadosState): boolean {
  return (
    a.snapshotted === b.snapshotted &&
    a.tombstone === b.tombstone &&
    equalObjects(a.head, b.head) &&
    equalTrees(a.snapshots, b.snapshots, equalObjects) &&
    (a.clones === b.clones || equalClones(a.clones, b.clones)) &&
    equalTrees(a.pipelines, b.pipelines, equalTurns)
  );
}

function equalClones(a: readonly Clone[], b: readonly Clone[]): boolean {
  return (
    a.length === b.length && a.every(({ id, object }, at) => id === b[at]!.id && equalObjects(object, b[at]!.object))
  );
}

function equalTurns(a: Turn, b: Turn): boolean {
  return a.sent === b.sent && a.acked === b.acked;
}

function equalObjects(a: StoredObject, b: StoredObject): boolean {
  return (
    a.exists === b.exists &&
    a.version === b.version &&
    a.bound === b.bound &&
    a.data.size === b.data.size &&
    equalTrees(a.omap, b.omap) &&
    equalTrees(a.xattrs, b.xattrs) &&
    equalTrees(a.header, b.header) &&
    equalTrees(a.data.pages, b.data.pages)
  );
}
