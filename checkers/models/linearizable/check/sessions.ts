/**
 * A history of completions only has no real-time order, so it can never be shown linearizable. It is shown not to be
 * if a key has no legal order even when only each session's own order binds.
 */

import { INFO } from "../../../../histories/history.ts";
import type { KeyHistory } from "../spec/key-history.ts";
import { type Call, type Spec, statesOf } from "../spec/spec.ts";

/** A session's operations in order, or one uncertain operation, which may land after its session has moved on. */
interface Chain<Op> {
  readonly calls: Call<Op>[];
  /** It cannot begin until the chain `follows` has applied `after` operations. */
  readonly follows: number;
  readonly after: number;
}

interface Position<State> {
  readonly state: State;
  /** By chain, how many of its operations have been applied. */
  readonly applied: readonly number[];
}

export type SessionOutcome<Op> =
  | { readonly verdict: "unknown" }
  /** `waiting` holds each session's next operation, where the most had been placed. */
  | { readonly verdict: "invalid"; readonly waiting: readonly Call<Op>[] };

/** The most numbers that the positions in memory may hold. */
const MAX_CELLS = 8_000_000;

export function checkSessions<State, Op>(
  model: Spec<State, Op>,
  history: KeyHistory<Op>,
  maxSteps: number,
): SessionOutcome<Op> {
  const chains = chainsOf(history);
  const seen = new Map<string, State[]>();
  const stack: Position<State>[] = [{ state: model.initial, applied: chains.map(() => 0) }];
  let best = { placed: -1, waiting: [] as Call<Op>[] };
  let [steps, cells] = [0, 0];
  for (let position = stack.pop(); position; position = stack.pop()) {
    const { state, applied } = position;
    const heads = chains.flatMap(({ calls, follows, after }, i) =>
      applied[i]! < calls.length && applied[follows]! >= after ? [{ i, call: calls[applied[i]!]! }] : [],
    );
    const waiting = heads.map(({ call }) => call).filter(({ outcome }) => outcome !== INFO);
    steps += chains.length;
    if (waiting.length === 0 || steps > maxSteps || cells > MAX_CELLS) return { verdict: "unknown" };
    const placed = applied.reduce((sum, count, i) => (chains[i]!.calls[0]!.outcome === INFO ? sum : sum + count), 0);
    if (placed > best.placed) best = { placed, waiting };

    // A legal read spoils nothing. Otherwise the order of the file is the likeliest, so it goes on the stack last.
    const read = heads.find(({ call }) => model.isReadOnly?.(call.op) && model.step(state, call.op) === state);
    for (const { i, call } of read ? [read] : heads.sort((a, b) => b.call.start - a.call.start)) {
      for (const next of statesOf(model.step(state, call.op))) {
        const counts = applied.with(i, applied[i]! + 1);
        const name = `${model.hash(next)} ${counts}`;
        const alike = seen.get(name) ?? [];
        if (alike.some((other) => other === next || model.equal(other, next))) continue;
        seen.set(name, [...alike, next]);
        stack.push({ state: next, applied: counts });
        cells += counts.length + 16;
        if (cells > MAX_CELLS) return { verdict: "unknown" };
      }
    }
  }
  return { verdict: "invalid", waiting: best.waiting.sort((a, b) => a.start - b.start) };
}

function chainsOf<Op>(history: KeyHistory<Op>): Chain<Op>[] {
  const { session } = history.reader.operations;
  const chains: Chain<Op>[] = [];
  const bySession = new Map<number, number>();
  for (const call of history.calls()) {
    const own = bySession.get(session[call.operation]!);
    if (call.outcome === INFO) {
      chains.push({ calls: [call], follows: own ?? 0, after: own === undefined ? 0 : chains[own]!.calls.length });
    } else if (own !== undefined) chains[own]!.calls.push(call);
    else bySession.set(session[call.operation]!, chains.push({ calls: [call], follows: 0, after: 0 }) - 1);
  }
  return chains;
}
