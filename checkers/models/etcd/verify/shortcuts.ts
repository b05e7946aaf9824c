/** A violation is re-checked as for any linearizable model. These are two ways around a search that is too slow for a long run. */

import type { Call } from "../../linearizable/spec/spec.ts";
import { type EtcdOp, reachOf, type Step, takenSteps, type WatchEvent, watches } from "../spec/operation.ts";
import { firstOf } from "../spec/watch.ts";

type Write = Exclude<Step, { f: "range" }>;

/** `orderUpTo` is not trusted: its order is replayed. */
export function etcdShortcuts(orderUpTo: (limit: number) => readonly number[] | undefined) {
  return {
    refutes: contradictsWrites,
    guess(calls: readonly Call<EtcdOp>[], limit: number): Call<EtcdOp>[] | undefined {
      const byStart = new Map(calls.map((call) => [call.start, call]));
      const starts = orderUpTo(limit);
      return starts && [...new Set(starts)].flatMap((start) => byStart.get(start) ?? []);
    },
  };
}

/** Whether an answer is at odds with an acknowledged write, which has its revision in every order. */
function contradictsWrites(calls: readonly Call<EtcdOp>[]): boolean {
  /** By revision, the last change of each key. */
  const made = new Map<number, Map<string, Write>>();
  const revisionsOf = new Map<string, number[]>();
  for (const { op } of calls) {
    if (op.f !== "txn" || !op.writes || op.revision === 0) continue;
    if (made.has(op.revision)) return true;
    const writes = takenSteps(op).filter(
      (step): step is Write => step.f === "put" || (step.f === "delete" && step.deleted !== 0),
    );
    made.set(op.revision, new Map(writes.map((step) => [step.key, step])));
    for (const { key } of writes) listAt(revisionsOf, key).push(op.revision);
  }
  const valueAt = (revision: number, key: string): string | undefined => {
    const write = made.get(revision)!.get(key);
    return write?.f === "put" ? write.value : undefined;
  };
  const last = calls.reduce((latest, { end }) => Math.max(latest, end), -1);
  const lastRevision = calls.find(({ end }) => end === last)?.op.revision ?? 0;
  // The prefix ends at its first bad event, so the call that ends it is one of the two.
  return calls.some(({ op, end }) => {
    const among = (from: number, to: number, suspects: () => number[]): number[] =>
      (end === last ? suspects() : [lastRevision]).filter((each) => each >= from && each <= to && made.has(each));
    if (op.f === "watch") {
      const eventsAt = new Map<number, WatchEvent[]>();
      for (const event of op.events) listAt(eventsAt, event.revision).push(event);
      return among(firstOf(op), reachOf(op), () => [...made.keys()]).some((revision) => {
        const due = new Set([...made.get(revision)!.keys()].filter((key) => watches(op, key)));
        const events = eventsAt.get(revision) ?? [];
        return (
          events.length !== due.size ||
          events.some(({ key, value }) => !due.has(key) || value !== valueAt(revision, key))
        );
      });
    }
    if (op.writes || op.revision === 0) return false;
    const asOf = (op.f === "range" && op.at) || op.revision;
    return takenSteps(op).some((step) =>
      (step.f === "range" && !step.keysOnly ? step.result!.found : []).some(
        ({ key, value, mod }) =>
          mod > 0 &&
          among(mod, asOf, () => [mod, ...(revisionsOf.get(key) ?? [])]).some((revision) =>
            revision === mod ? valueAt(mod, key) !== value : made.get(revision)!.has(key),
          ),
      ),
    );
  });
}

function listAt<Key, Item>(lists: Map<Key, Item[]>, key: Key): Item[] {
  return lists.get(key) ?? lists.set(key, []).get(key)!;
}
