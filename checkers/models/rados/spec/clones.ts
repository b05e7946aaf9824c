/**
 * Self-managed snapshots. Each write carries a snapshot context, and an object is frozen for a snapshot by the first
 * write whose context names it. Until then the snapshot shows the object itself.
 */

import { get } from "../../../graph/sorted-map.ts";
import type { Snap } from "./operation.ts";
import { type Clone, MISSING, type RadosState, type StoredObject } from "./state.ts";

/** Whether the write leaves an entry in the PG's log. One that does not freezes nothing. */
export type Logged = "no" | "perhaps" | "yes";

/** What the snapshot shows, or undefined if it is unknown or a context has dropped it. */
export function frozenIn({ head, snapshots, clones }: RadosState, snap: Snap): StoredObject | undefined {
  if (typeof snap === "string") return get(snapshots, snap);
  return snap > newestOf(clones) ? head : clones.find(({ id }) => id === snap)?.object;
}

/** Ceph trims such a snapshot in its own time, so a read of it may show anything. */
export function isDropped(state: RadosState, snap: Snap | undefined): boolean {
  return typeof snap === "number" && !frozenIn(state, snap);
}

/** For a read that has shown the version of what the snapshot holds. */
export function withFrozen(state: RadosState, snap: number, object: StoredObject): RadosState {
  if (snap > newestOf(state.clones)) return { ...state, head: object };
  return { ...state, clones: state.clones.map((clone) => (clone.id === snap ? { id: snap, object } : clone)) };
}

/** The clones that a write with this context can leave, the likeliest first. */
export function clonesAfter(
  { head, clones }: RadosState,
  snapc: readonly number[],
  logged: Logged,
): (readonly Clone[])[] {
  const seq = snapc[0] ?? 0;
  const advanced = (from: readonly Clone[]): readonly Clone[] => {
    const newest = newestOf(from);
    if (seq < newest) return from;
    const fresh = snapc.filter((id) => id > newest).map((id) => ({ id, object: head.exists ? head : MISSING }));
    const kept = from.filter(({ id }) => snapc.includes(id));
    return fresh.length === 0 && kept.length === from.length ? from : [...fresh, ...kept];
  };
  if (head.exists && logged === "no") return [clones];
  if (head.exists) return logged === "yes" ? [advanced(clones)] : [...new Set([advanced(clones), clones])];
  // An object that is missing and has no clone leaves no trace, so a write with an older context can show in these.
  const choices = [advanced(clones)];
  for (const [at, { id, object }] of clones.entries()) {
    if (id <= seq || object.exists) break;
    choices.push(advanced(clones.slice(at + 1)));
  }
  return choices;
}

function newestOf(clones: readonly Clone[]): number {
  return clones[0]?.id ?? 0;
}
