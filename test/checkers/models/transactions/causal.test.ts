/** Histories too long for an exhaustive search, with enough chains to need several sweeps and several rounds. */

import fc from "fast-check";
import { expect, test } from "vitest";
import { check } from "../../../../src/index.ts";

/** Each transaction reads the latest writes of a causal past, but one may overlook a write in it. */
function history(rolls, write) {
  let next = 0;
  const roll = (sides) => rolls[next++ % rolls.length] % sides;
  const txns = [];
  for (let id = 0; id < 120; id++) {
    const past = new Set();
    const parents = id === 0 ? [] : Array.from({ length: roll(3) }, () => txns[id - 1 - roll(Math.min(id, 40))]);
    for (const parent of parents) for (const seen of [parent, ...parent.past]) past.add(seen);
    const keys = [...new Set([...parents.map(({ key }) => key), roll(12)])];
    const readsWithout = (overlooked) =>
      keys.map((key) => {
        const all = txns.filter((txn) => txn.key === key);
        const last = all.findLastIndex((txn) => past.has(txn) && txn !== overlooked);
        return { key, writers: all.slice(write === "w" ? Math.max(last, 0) : 0, last + 1) };
      });
    // A list shows its earlier appends too, which adds to the past.
    for (let size = -1; size < past.size; ) {
      size = past.size;
      for (const writer of readsWithout().flatMap(({ writers }) => writers))
        for (const seen of [writer, ...writer.past]) past.add(seen);
    }
    const reads = readsWithout(roll(write === "w" ? 3 : 10) === 0 ? [...past][roll(past.size + 1)] : undefined);
    txns.push({ id, key: roll(12), reads, past });
  }
  return txns;
}

/** Biswas and Enea's axiom, with every path spelt out. */
function isCausal(txns) {
  const seen = new Map();
  for (const txn of txns) {
    const direct = txn.reads.flatMap(({ writers }) => writers);
    seen.set(txn, new Set(direct.flatMap((writer) => [writer, ...seen.get(writer)])));
  }
  const before = new Map(txns.map((txn) => [txn, new Set(seen.get(txn))]));
  for (const txn of txns) {
    for (const { key, writers } of txn.reads) {
      for (const [i, writer] of writers.slice(1).entries()) before.get(writer).add(writers[i]);
      for (const other of seen.get(txn)) {
        if (other.key !== key || writers.includes(other)) continue;
        if (writers.length === 0 || txn.isList) return false;
        before.get(writers[0]).add(other);
      }
    }
  }
  const placed = new Set();
  for (let size = -1; size < placed.size; ) {
    size = placed.size;
    for (const txn of txns) if ([...before.get(txn)].every((other) => placed.has(other))) placed.add(txn);
  }
  return placed.size === txns.length;
}

test.each(["w", "append"])("causal with %s agrees with the plain definition", async (write) => {
  const verdicts = [];
  const rolls = fc.noBias(fc.array(fc.nat(1e6), { minLength: 900, maxLength: 900 }));
  await fc.assert(
    fc.asyncProperty(rolls, async (dice) => {
      const txns = history(dice, write);
      for (const txn of txns) txn.isList = write === "append";
      const events = txns.map(({ id, key, reads }) => {
        const result = (writers) => (write === "w" ? (writers[0]?.id ?? null) : writers.map((writer) => writer.id));
        return {
          process: id,
          type: "ok",
          value: [...reads.map((read) => ["r", read.key, result(read.writers)]), [write, key, id]],
        };
      });
      // The order of the file must not matter, so a third of them are given backwards.
      const { verdict } = await check(dice[0] % 3 ? events : events.reverse(), { consistencyModels: ["causal"] });
      expect(verdict).toBe(isCausal(txns) ? "valid" : "invalid");
      verdicts.push(verdict);
    }),
    { seed: 6, numRuns: Number(process.env.RUNS ?? 100), endOnFailure: true },
  );
  expect(new Set(verdicts).size).toBe(2);
});
