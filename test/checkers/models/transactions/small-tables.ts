/** Small random register histories with repeated values, deletes and scans, near the borders between the levels. */

import fc from "fast-check";
import { KEYS, returns } from "./definitions.ts";

const dice = fc.noBias(fc.array(fc.nat(719), { minLength: 600, maxLength: 600 }));

/** `start` has the rows of the `init` that some open with. */
export function smallTables(mostTxns: number) {
  return dice.map((rolls) => {
    let next = 0;
    const roll = (sides) => rolls[next++ % rolls.length] % sides;
    const start = Object.fromEntries(roll(3) ? [] : KEYS.filter(() => roll(3)).map((key) => [key, 1 + roll(2)]));
    const txns = transactions(mostTxns, start, roll);
    return { txns, start, events: eventsOf(txns, start, roll(2) ? (rows) => rows : Object.fromEntries) };
  });
}

function transactions(mostTxns, start, roll) {
  const [keys, processes, spread] = [2 + roll(2), 2 + roll(3), 1 + roll(12)];
  const [values, hasScans, hasDeletes, timeouts] = [[0, 2, 2, 3][roll(4)], roll(2), roll(2), roll(4) ? 14 : 3];
  const freeAt = Array(processes).fill(0);
  let unique = 2;
  const predicate = () =>
    ["true", ["=", 1 + roll(2)], ["mod", 2, roll(2)], ["key-range", roll(2), 1 + roll(3)]][roll(4)];
  const step = (reads) => {
    if (roll(4) < reads) return hasScans && roll(2) ? ["rp", predicate(), null] : ["r", roll(keys), null];
    if (hasDeletes && roll(3) === 0) return ["delete", roll(keys)];
    return [roll(5) ? "w" : "insert", roll(keys), values ? 1 + roll(values) : ++unique];
  };
  // Short writers and then wide readers tell the weak levels apart.
  const isForked = roll(2) === 0;
  const wide = () =>
    hasScans && roll(2) ? [["rp", predicate(), null], step(4)] : KEYS.slice(0, keys).map((key) => ["r", key, null]);
  const forked = (i) =>
    i < mostTxns / 2 ? [...(roll(2) ? [step(4)] : []), step(0)] : [...wide(), ...(roll(4) ? [] : [step(0)])];
  const txns = Array.from({ length: mostTxns - roll(2) }, (_, i) => {
    const process = roll(processes);
    const begin = Math.max(freeAt[process], 3 * i + roll(spread));
    const end = begin + 1 + roll(spread);
    freeAt[process] = end + 1;
    const reads = [0, 2, 2, 4][roll(4)];
    const steps = isForked ? forked(i) : Array.from({ length: 1 + roll(reads ? 4 : 2) }, () => step(reads));
    return { process, type: ["info", "fail"][roll(timeouts)] ?? "ok", start: 16 * begin + i, end: 16 * end + i, steps };
  });

  // They commit in this order, but each sees only some of those before it, and now and then something worse.
  const effective = txns
    .map((txn, i) => ({ txn, at: i + (roll(4) === 0 ? roll(5) - 2.5 : 0) }))
    .sort((a, b) => a.at - b.at)
    .map(({ txn }) => txn)
    .filter(({ type }) => type === "ok" || roll(type === "info" ? 3 : 12) < 2);
  const stateAfter = (steps, key) => {
    const last = steps.findLast(([f, each, found]) => each === key && f !== "r" && found !== false);
    return (last ? last[2] : start[key]) ?? null;
  };
  const style = isForked ? 2 : roll(5);
  for (const [i, txn] of effective.entries()) {
    const view = () => {
      const lag = roll(3);
      return effective.slice(0, i).filter((_, j) => (style < 2 ? j < i - lag : roll(2) > 0));
    };
    const snapshot = view();
    for (const [at, step] of txn.steps.entries()) {
      const read = (key) => {
        const seen = (style === 4 && roll(2) ? view() : snapshot).flatMap(({ steps }) => steps);
        const all = txns.flatMap(({ steps }) => steps);
        const mishap = [() => all.slice(0, roll(all.length)), () => seen, () => [["w", key, roll(2) ? 9 : null]]][
          roll(120)
        ];
        return stateAfter(mishap?.() ?? [...seen, ...txn.steps.slice(0, at)], key);
      };
      if (step[0] === "r") step[2] = read(step[1]);
      else if (step[0] === "rp")
        step[2] = KEYS.map((key) => [key, read(key)]).filter(
          (row) => returns(step[1], ...row) || (row[1] && roll(240) === 1),
        );
      else if (step[0] === "delete" && read(step[1]) === null && roll(4)) step[2] = false;
    }
  }
  const unanswered = ([f, key, value]) =>
    f === "delete" ? [f, key] : [f, key, f === "r" || f === "rp" ? null : value];
  return txns.map((txn) => ({
    ...txn,
    asked: txn.steps.map(unanswered),
    steps: txn.type === "ok" ? txn.steps : txn.steps.map(unanswered),
  }));
}

function eventsOf(txns, start, spell) {
  const value = spell(Object.entries(start).map(([key, held]) => [Number(key), held]));
  const opening = ["invoke", "ok"].map((type, i) => ({ time: i - 2, process: 0, type, f: "init", value }));
  const answered = (step) => (step[0] === "rp" && step[2] ? [step[0], step[1], spell(step[2])] : step);
  const events = txns.flatMap(({ process, type, start, end, asked, steps }) => [
    { time: start, process, type: "invoke", f: "txn", value: asked },
    { time: end, process, type, f: "txn", value: steps.map(answered) },
  ]);
  return [...(Object.keys(start).length > 0 ? opening : []), ...events.sort((a, b) => a.time - b.time)];
}
