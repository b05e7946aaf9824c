/**
 * Decides a key of the kv model without a search, where each string that was read splits into the strings that were
 * written in one way only. An append that some get saw is then a cas from what came before it, any other is a write
 * of something that nobody reads, and the zones of a register decide the rest.
 */

import type { KvOp } from "../spec/kv.ts";
import type { Call, Calls, Decision } from "../spec/spec.ts";
import { type Transition, Zones } from "./zones.ts";

/** One way of building a string. Two are the same object exactly when they build the same string. */
interface Built {
  /** The operation that came last, or undefined for the initial string. */
  readonly by: number | undefined;
  readonly from: Built | undefined;
  /** There is another way too. */
  readonly ambiguous: boolean;
}

/** The most lengths that the appended strings may have, since each is tried at every character that was read. */
const MAX_LENGTHS = 64;

export function decideDistinctAppends(initial: string, calls: Calls<KvOp>): Decision<KvOp> | undefined {
  const origin: Built = { by: undefined, from: undefined, ambiguous: false };
  const starts = new Map([[initial, origin]]);
  const appends = new Map<string, number>();
  const gets: Call<KvOp>[] = [];
  for (const call of calls()) {
    const { f, text } = call.op;
    if (f === "get") gets.push(call);
    else if (text === "" || (f === "put" ? starts : appends).has(text)) return undefined;
    else if (f === "put") starts.set(text, { by: call.operation, from: undefined, ambiguous: false });
    else appends.set(text, call.operation);
  }
  const lengths = [...new Set(Array.from(appends.keys(), (text) => text.length))];
  const startLengths = new Set(Array.from(starts.keys(), (text) => text.length));
  if (lengths.length > MAX_LENGTHS) return undefined;

  const transitions = new Map<number, Transition>();
  // In sorted order, a string shares all it can with the one before, so each distinct beginning is split once.
  gets.sort((a, b) => (a.op.text < b.op.text ? -1 : a.op.text > b.op.text ? 1 : 0));
  const ways: (Built | undefined)[] = [starts.get("")];
  const seen = new Set<Built>();
  let previous = "";
  for (const { op, operation } of gets) {
    const { text } = op;
    for (let end = sharedLength(previous, text) + 1; end <= text.length; end++) {
      let way = startLengths.has(end) ? starts.get(text.slice(0, end)) : undefined;
      for (const length of lengths) {
        const from = length <= end ? ways[end - length] : undefined;
        const by = from && appends.get(text.slice(end - length, end));
        if (from && by !== undefined) way = { by, from, ambiguous: from.ambiguous || way !== undefined };
      }
      ways[end] = way;
    }
    previous = text;
    const built = ways[text.length];
    if (built?.ambiguous) return undefined;
    transitions.set(operation, { needs: built ?? text, leaves: built ?? text });
    // An append that was seen in two places can be in only one, which leaves the other string unwritten.
    for (let way = built; way?.by !== undefined && !seen.has(way); way = way.from) {
      seen.add(way);
      transitions.set(way.by, { needs: way.from, leaves: way });
    }
  }
  const decision = new Zones<KvOp>(
    origin,
    ({ operation }) => transitions.get(operation) ?? { needs: undefined, leaves: operation },
  ).decide(calls);
  // A zone may begin with an append that nobody read. That overwrites nothing, so the order cannot start there.
  return decision?.linearizable ? { linearizable: true, order: () => decision.order() } : decision;
}

function sharedLength(a: string, b: string): number {
  if (b.startsWith(a)) return a.length;
  let length = 0;
  while (a.charCodeAt(length) === b.charCodeAt(length)) length++;
  return length;
}
