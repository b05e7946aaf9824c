/** Re-checks that a key of a history of completions only has no legal order that keeps each process's own. */

import { type Claim, demand, demandFacts, listOf } from "../../../verify/claims.ts";
import { type Call, statesOf } from "../spec/spec.ts";
import type { KeyedCalls } from "./keyed-calls.ts";

/** The most numbers that the positions in memory may hold. */
const MAX_CELLS = 40_000_000;
const CELLS_PER_POSITION = 16;

/** A session's acknowledged operations, or one uncertain operation, which waits until `session` has applied `after`. */
interface Line {
  readonly calls: Call<unknown>[];
  readonly waitsFor?: { readonly session: number; readonly after: number };
}

export function verifySessionOrder(keyed: KeyedCalls, claim: Claim, members: Int32Array): void {
  const { source, model } = keyed;
  const { gap, session } = source.input.operations;
  demand(gap < 0, "an operation that is missing in the gap may explain it");
  demandFacts(claim, { at: undefined, ops: listOf(claim.witness.waiting, "waiting") as number[] });
  const sessions = new Set(claim.ops.map((name) => session[source.operationNamed(name)]));
  demand(sessions.size > 0 && sessions.size === claim.ops.length, "each waiting operation must be of its own process");

  const lines: Line[] = [];
  const lineOf = new Map<number, number>();
  for (const call of keyed.calls(members)) {
    const own = lineOf.get(session[call.operation]!) ?? lines.push({ calls: [] }) - 1;
    lineOf.set(session[call.operation]!, own);
    if (call.end >= 0) lines[own]!.calls.push(call);
    else lines.push({ calls: [call], waitsFor: { session: own, after: lines[own]!.calls.length } });
  }

  const visited = new Map<string, unknown[]>();
  const pending = [{ state: model.initial, applied: lines.map(() => 0) }];
  let cells = 0;
  for (let position = pending.pop(); position; position = pending.pop()) {
    const { state, applied } = position;
    const isDone = lines.every(({ calls, waitsFor }, i) => waitsFor || applied[i] === calls.length);
    demand(!isDone, "there is a legal order that keeps each process's own");
    const ready = lines.flatMap(({ calls, waitsFor }, i) => {
      const call = calls[applied[i]!];
      return call && (!waitsFor || applied[waitsFor.session]! >= waitsFor.after) ? [{ i, op: call.op }] : [];
    });
    // A read that is legal now spoils nothing, so there is no need to try it later too.
    const read = ready.find(({ op }) => model.isReadOnly?.(op) && model.step(state, op) === state);
    for (const { i, op } of read ? [read] : ready) {
      for (const next of statesOf(model.step(state, op))) {
        const counts = applied.with(i, applied[i]! + 1);
        const name = `${model.hash(next)} ${counts}`;
        const twins = visited.get(name) ?? [];
        if (twins.some((twin) => twin === next || model.equal(twin, next))) continue;
        visited.set(name, [...twins, next]);
        pending.push({ state: next, applied: counts });
        cells += counts.length + CELLS_PER_POSITION;
        if (cells > Math.min(MAX_CELLS, source.maxSteps)) throw source.spent("before it had tried every order");
      }
    }
  }
}
