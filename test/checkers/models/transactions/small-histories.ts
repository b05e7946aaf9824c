/** Small random transactional histories, near the border between valid and invalid. */

import fc from "fast-check";

const dice = fc.noBias(fc.array(fc.nat(719), { minLength: 400, maxLength: 400 }));

export function smallHistories(write: "append" | "w", mostTxns: number) {
  return dice.map((rolls) => {
    let next = 0;
    const txns = transactions(write, mostTxns, (sides) => rolls[next++ % rolls.length] % sides);
    return { txns, events: eventsOf(txns) };
  });
}

function transactions(write, mostTxns, roll) {
  const keys = 2 + roll(2);
  const processes = 2 + roll(3);
  const spread = 1 + roll(12);
  const freeAt = Array(processes).fill(0);
  let unique = 0;
  const txns = Array.from({ length: mostTxns - roll(3) }, (_, i) => {
    const process = roll(processes);
    // Each time is unique, as its remainder is the transaction's number.
    const start = Math.max(freeAt[process], 3 * i + roll(spread));
    const end = start + 1 + roll(spread);
    freeAt[process] = end + 1;
    const steps = Array.from({ length: 1 + roll(4) }, () =>
      roll(2) ? ["r", roll(keys), null] : [write, roll(keys), ++unique],
    );
    return { process, type: ["info", "fail"][roll(12)] ?? "ok", start: 16 * start + i, end: 16 * end + i, steps };
  });

  // They commit in this order, but each sees only some of those before it, and now and then something worse.
  const order = txns
    .map((txn, i) => ({ txn, at: i + (roll(4) === 0 ? roll(5) - 2.5 : 0) }))
    .sort((a, b) => a.at - b.at);
  const effective = order
    .map(({ txn }) => txn)
    .filter(({ type }) => type === "ok" || roll(type === "info" ? 2 : 12) === 0);
  const stateAfter = (steps, key) => {
    const values = steps.filter((step) => step[0] === write && step[1] === key).map((step) => step[2]);
    return write === "append" ? values : (values.at(-1) ?? null);
  };
  const style = roll(4);
  for (const [i, txn] of effective.entries()) {
    const view = () => {
      const lag = roll(3);
      return effective.slice(0, i).filter((_, j) => (style < 2 ? j < i - lag : roll(3) > 0));
    };
    const snapshot = view();
    for (const [at, step] of txn.steps.entries()) {
      if (step[0] !== "r") continue;
      const seen = (style === 3 && roll(2) ? view() : snapshot).flatMap(({ steps }) => steps);
      const all = txns.flatMap(({ steps }) => steps);
      const mishap = [
        () => all.slice(0, roll(all.length)),
        () => seen,
        () => [...seen].reverse(),
        () => [[write, step[1], 99]],
      ][roll(90)];
      step[2] = stateAfter(mishap?.() ?? [...seen, ...txn.steps.slice(0, at)], step[1]);
    }
  }
  return txns;
}

export function eventsOf(txns) {
  return txns
    .flatMap(({ process, type, start, end, steps }) => {
      const asked = steps.map(([f, key, value]) => [f, key, f === "r" ? null : value]);
      return [
        { time: start, process, type: "invoke", f: "txn", value: asked },
        { time: end, process, type, f: "txn", value: type === "ok" ? steps : asked },
      ];
    })
    .sort((a, b) => a.time - b.time);
}
