/** Whether a watch's response is the stretch of the store's past that it must be. */

import { Fault, quoteKey, quoteStored, sameStored } from "./fault.ts";
import { reachOf, type WatchEvent, type WatchOp, watches } from "./operation.ts";
import { type Change, changesInLeap, type EtcdState, mayLeap, type Revision, revisionAt } from "./state.ts";

const NOT_YET = new Fault("revision", () => "it tells of a revision that the store has not reached");
/** Fewer items are quicker to go through than to index. */
const MIN_INDEXED = 16;
/** The last judgement of each response. A search asks again in every state while the response is on its way. */
const judged = new WeakMap<WatchOp, { readonly last: Revision; readonly fault: Fault | undefined }>();

/** What is wrong with the response whatever the store holds. */
export function ownFault(op: WatchOp): Fault | undefined {
  const { events, from, continues, progress } = op;
  const changedAt = new Map<string, number>();
  for (const [i, { revision, key }] of events.entries()) {
    const before = events[i - 1]?.revision ?? from;
    if (!watches(op, key)) return new Fault("filter", () => `it has key ${quoteKey(key)}, which it does not watch`);
    if (revision < Math.max(2, before)) {
      const cause = i > 0 || continues ? "ordered" : "resumable";
      return new Fault(cause, () => `it has revision ${revision} where none below ${Math.max(2, before)} may come`);
    }
    if (changedAt.get(key) === revision)
      return new Fault("unique", () => `it has key ${quoteKey(key)} twice at revision ${revision}`);
    changedAt.set(key, revision);
  }
  if (events.length > 0 || !continues || progress >= from - 1) return undefined;
  return new Fault(
    "bookmarkable",
    () => `its notice of revision ${progress} comes after revision ${from - 1} was passed`,
  );
}

/** The first revision that the response accounts for. With no revision asked for, the watch began at any moment. */
export function firstOf(op: WatchOp): number {
  return op.from > 0 ? Math.max(2, op.from) : (op.events[0]?.revision ?? Infinity);
}

export function watchFault({ latest }: EtcdState, op: WatchOp): Fault | undefined {
  const reach = reachOf(op);
  if (reach > latest.number) return NOT_YET;
  const last = revisionAt(latest, Math.max(1, reach));
  if (judged.get(op)?.last !== last) judged.set(op, { last, fault: ownFault(op) ?? pastFault(last, op) });
  return judged.get(op)!.fault;
}

function pastFault(last: Revision, op: WatchOp): Fault | undefined {
  const isWatched = (key: string): boolean => watches(op, key);
  let fault: Fault | undefined;
  let end = op.events.length;
  // Going backwards, the earliest fault is the last to be found.
  for (let revision = last, first = firstOf(op); revision.number >= first; ) {
    const silentAfter = op.events[end - 1]?.revision ?? first - 1;
    if (mayLeap(revision, silentAfter) && changesInLeap(revision, op.key, isWatched).next().done) {
      revision = revision.jump!;
      continue;
    }
    let start = end;
    while (op.events[start - 1]?.revision === revision.number) start--;
    fault = revisionFault(op, revision.number, revision.changes, op.events.slice(start, end)) ?? fault;
    end = start;
    revision = revision.earlier!;
  }
  return fault;
}

/** `events` are those of the response at this revision, which may come in any order. */
export function revisionFault(
  op: WatchOp,
  revision: number,
  changes: readonly Change[],
  events: readonly WatchEvent[],
): Fault | undefined {
  const [changeOf, eventOf] = [lastByKey(changes), lastByKey(events)];
  for (const event of events) {
    const { key, value, isCreate, previous } = event;
    const change = changeOf(key);
    const about = (what: string) => () => `its event for key ${quoteKey(key)} at revision ${revision} ${what}`;
    if (!change || change.now?.value !== value)
      return new Fault("reliable", about("is not what happened then"), key, revision);
    if (value !== undefined && isCreate === Boolean(change.was)) {
      return new Fault(
        "is-create",
        about(`says that the key was ${isCreate ? "" : "not "}created then`),
        key,
        revision,
      );
    }
    if (previous && !sameStored(change.was, previous)) {
      return new Fault(
        "prev-kv",
        about(`follows ${quoteStored(previous)}, but the key was ${quoteStored(change.was)}`),
        key,
        revision,
      );
    }
  }
  const missed = changes.find(({ key }) => watches(op, key) && !eventOf(key));
  if (!missed) return undefined;
  const isFirst = !op.continues && revision < (op.events[0]?.revision ?? 0);
  const cause = events.length > 0 ? "atomic" : isFirst ? "resumable" : "reliable";
  return new Fault(
    cause,
    () => `it lacks the change of key ${quoteKey(missed.key)} at revision ${revision}`,
    missed.key,
    revision,
  );
}

function lastByKey<Item extends { readonly key: string }>(items: readonly Item[]): (key: string) => Item | undefined {
  if (items.length < MIN_INDEXED) return (key) => items.findLast((item) => item.key === key);
  const byKey = new Map(items.map((item) => [item.key, item]));
  return (key) => byKey.get(key);
}
