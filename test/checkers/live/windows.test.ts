/** A check in tiny windows says what the check of the whole history does, however the events are cut into chunks. */

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkReading } from "../../../checkers/check.ts";
import { startLiveCheck } from "../../../checkers/live.ts";
import { toJson } from "../../../histories/json.ts";
import { GAP, historyOf } from "../../../histories/objects.ts";
import { verify } from "../../../src/index.ts";
import { SIMULATIONS } from "../../../src/simulator/models.ts";
import { simulate } from "../../../src/simulator/simulate.ts";
import { smallHistories } from "../models/transactions/small-histories.ts";
import { smallTables } from "../models/transactions/small-tables.ts";
import { dieOf, errorOf, follow, offline } from "./harness.ts";
import { FAMILIES, recordings } from "./recordings.ts";

const seed = Number(process.env.SEED ?? 3);
const scale = Number(process.env.PROPERTY_SCALE ?? 1);
const TINY = { short: 400, batch: 32, margin: 16 };

/** `passes` counts the times that the history streamed by, and `wasHeld` says that it was checked whole after all. */
async function streamed(events, options, sizes, sizeOfChunk = () => 50, firstShare = undefined) {
  const result = { passes: 0, wasHeld: false, report: undefined };
  const read = async (take) => {
    let from = 0;
    for (let to = 0; take && to < events.length; ) {
      const share = to === 0 ? firstShare : undefined;
      to += sizeOfChunk();
      if (to < events.length && (await take(historyOf(events.slice(from, to)), share))) from = to;
    }
    if (from > 0) result.passes++;
    else result.wasHeld = true;
    return historyOf(events.slice(from));
  };
  result.report = await checkReading(read, options, { sizes });
  return result;
}

async function expectSameAnswer(events, options, sizes, roll) {
  const result = await streamed(events, options, sizes, () => 1 + roll(90));
  const { report } = result;
  const whole = await offline(events, options);
  const story = toJson({ options, sizes, events });
  expect((await streamed(events, options, sizes)).report, story).toEqual(report);
  expect((await streamed(events, options, sizes, () => 1 + sizes.margin, 1e-6)).report, story).toEqual(report);
  if (whole.verdict !== "invalid") expect(toJson(report), story).toBe(toJson(whole));
  else {
    expect(report.verdict, story).toBe("invalid");
    expect(whole.coverage, story).toMatchObject(report.coverage);
    expect(whole.levels, story).toMatchObject(report.levels);
    expect(await verify(events, report), story).toMatchObject({ verdict: "verified" });
  }
  const live = await startLiveCheck(options, sizes);
  const proof = live && follow(live, events, () => 1 + roll(60)).report;
  if (proof) expect([whole.verdict, (await verify(events, proof)).verdict], story).toEqual(["invalid", "verified"]);
  else expect(live?.finish() ?? whole, story).toEqual(whole);
  return { ...result, whole };
}

const txn = (process, ...steps) => [
  { process, type: "invoke", f: "txn", value: steps.map(([f, key, value]) => [f, key, f === "r" ? null : value]) },
  { process, type: "ok", f: "txn", value: steps },
];

/** Gives sound transactions on keys of their own, for time to pass. */
function fillerOf(write) {
  let next = 0;
  return (count) =>
    Array.from({ length: count }, () => {
      const key = `filler${next++}`;
      return txn("filler", [write, key, 1], ["r", key, write === "w" ? 1 : [1]]);
    }).flat();
}

/** Each transaction takes effect at some moment while it is open. A key has six writes, and then another takes over. */
function soundRun(write, keys, roll) {
  const [events, store, open] = [[], new Map(), new Map()];
  const slots = Array.from({ length: keys }, (_, key) => ({ key, writes: 0 }));
  let fresh = keys;
  const stateOf = (key) => (write === "w" ? store.get(key)?.at(-1) : store.get(key)) ?? null;
  const ask = () => {
    const slot = roll(keys);
    if (roll(2)) return ["r", slots[slot].key, null];
    if (slots[slot].writes === 6) slots[slot] = { key: fresh++, writes: 0 };
    return [write, slots[slot].key, ++slots[slot].writes];
  };
  const apply = ([f, key, value]) => {
    if (f !== "r") store.set(key, [...(store.get(key) ?? []), value]);
    return [f, key, f === "r" ? stateOf(key) : value];
  };
  while (events.length < 1500 || open.size > 0) {
    const process = roll(6);
    const call = open.get(process);
    if (call?.answer) {
      events.push({ process, f: "txn", ...(roll(50) ? { type: "ok", value: call.answer } : { type: "info" }) });
      open.delete(process);
    } else if (call) call.answer = call.value.map(apply);
    else if (events.length < 1500) {
      open.set(process, { value: Array.from({ length: 1 + roll(3) }, ask) });
      events.push({ process, type: "invoke", f: "txn", value: open.get(process).value });
    }
  }
  return [...events, ...[...store.keys()].flatMap((key) => txn(0, ["r", key, stateOf(key)]))];
}

const unnamed = (events) => [...events].map(({ index: _, ...event }) => event);

describe.each([
  ["list-append", "append"],
  ["rw-register", "w"],
])("%s", (model, write) => {
  const stateOf = (...values) => (write === "w" ? values.at(-1) : values);

  test("a small history, with windows ending anywhere in it", async () => {
    const outcomes = new Set();
    const levels = [
      "strict-serializable",
      "serializable",
      "snapshot-isolation",
      "strong-snapshot-isolation",
      "read-committed",
      "causal",
    ];
    const samples = fc.sample(fc.tuple(smallHistories(write, 7), fc.noBias(fc.nat())), { seed, numRuns: 40 * scale });
    for (const [{ events: small }, pick] of samples) {
      const [roll, filler] = [dieOf(pick), fillerOf(write)];
      const spread = small.flatMap((event) => [event, ...filler(roll(3) === 0 ? roll(30) : 0)]);
      const events = [...filler(201), ...spread, ...(roll(6) === 0 ? [GAP] : [])];
      const options = { model, consistencyModels: [levels[roll(2) && roll(levels.length)]] };
      const sizes = { short: roll(4) ? 400 : 60, batch: 1 + roll(40), margin: 1 + roll(12) };
      const { wasHeld, report } = await expectSameAnswer(events, options, sizes, roll);
      outcomes.add(`${report.verdict} ${wasHeld ? "held" : "streamed"}`);
    }
    expect([...outcomes]).toEqual(expect.arrayContaining(["valid streamed", "invalid streamed", "valid held"]));
  });

  test("a sound run with timeouts streams, also when all its keys are read at the end", async () => {
    const passes = new Set();
    for (let run = 0; run < 2 * scale; run++) {
      const roll = dieOf(seed + run);
      const result = await expectSameAnswer(soundRun(write, run % 2 ? 60 : 4, roll), { model }, TINY, roll);
      expect([result.report.verdict, result.wasHeld]).toEqual(["valid", false]);
      passes.add(result.passes);
    }
    expect([...passes]).toContain(3);
  });

  test("so does a store with snapshots, at the levels that it keeps", async () => {
    for (let run = 0; run < scale; run++) {
      const events = unnamed(
        simulate({ model, ops: 700, seed: seed + run, isolation: "strong-snapshot-isolation", timeouts: 0.01 }),
      );
      const judge = async (level) => {
        const options = { model, consistencyModels: [level] };
        const { report, wasHeld } = await expectSameAnswer(events, options, { ...TINY, margin: 60 }, dieOf(run));
        return [report.verdict, wasHeld];
      };
      expect(await judge(run % 2 ? "read-committed" : "snapshot-isolation")).toEqual(["valid", false]);
      expect(await judge("strict-serializable")).toEqual(["invalid", false]);
    }
  });

  test("but snapshots do not prove repeatable read, which a check of cursor stability lists", async () => {
    const skew = [txn(1, ["r", "x", null], [write, "y", 1]), txn(2, ["r", "y", null], [write, "x", 1])];
    const events = [...fillerOf(write)(210), skew[0][0], ...skew[1], skew[0][1]];
    const options = { model, consistencyModels: ["cursor-stability"] };
    const { report } = await expectSameAnswer(events, options, TINY, dieOf(seed));
    expect(report.levels).toMatchObject({ "cursor-stability": "valid", "repeatable-read": "invalid" });
  });

  test.each([
    [1, 2],
    [2, 1],
  ])("overlapping writes that are read much later as %i, %i", async (first, second) => {
    const filler = fillerOf(write);
    const [one, two] = [txn(1, [write, "x", 1], [write, "y", 1]), txn(2, [write, "x", 2], [write, "y", 2])];
    const past = [...filler(210), one[0], two[0], one[1], two[1], ...filler(100)];
    const reads = (y) => [...txn(3, ["r", "x", stateOf(first, second)]), ...filler(60), ...txn(3, ["r", "y", y])];
    const judge = async (y) => {
      const { report, wasHeld } = await expectSameAnswer([...past, ...reads(y)], { model }, TINY, dieOf(seed));
      return [report.verdict, wasHeld];
    };
    expect(await judge(stateOf(first, second))).toEqual(["valid", false]);
    expect(await judge(stateOf(second, first))).toEqual(["invalid", false]);
  });

  test.each([
    ["a stale value", stateOf(1)],
    ["nothing", null],
    ["a value that nobody wrote", stateOf(1, 2, 9)],
    ["a value whose write failed", stateOf(1, 2, 3)],
  ])("a very late read of %s is told as it is whole", async (_, seen) => {
    const filler = fillerOf(write);
    const [call, end] = txn(1, [write, "x", 3]);
    const writes = [...txn(1, [write, "x", 1]), ...txn(1, [write, "x", 2]), call, { ...end, type: "fail" }];
    const events = [...writes, ...filler(400), ...txn(2, ["r", "x", seen])];
    const { report, whole, passes, wasHeld } = await expectSameAnswer(events, { model }, TINY, dieOf(seed));
    expect([report.anomalies, passes, wasHeld]).toEqual([whole.anomalies, 2, false]);
  });

  test("a transaction may stay open to the end, and be seen", async () => {
    const filler = fillerOf(write);
    const events = [txn(1, [write, "x", 1])[0], ...filler(400), ...txn(2, ["r", "x", stateOf(1)]), ...filler(400)];
    expect(await expectSameAnswer(events, { model }, TINY, dieOf(seed))).toMatchObject({ passes: 1, wasHeld: false });
  });

  test("a value that is written again much later is refused in a list, and one that only falls is not", async () => {
    const filler = fillerOf(write);
    const run = (value) => [...txn(1, [write, "x", 5]), ...filler(400), ...txn(1, [write, "x", value])];
    const error = await errorOf(() => streamed(run(5), { model }, TINY));
    expect(error?.code).toBe(write === "append" ? "duplicate-write" : undefined);
    expect(await expectSameAnswer(run(4), { model }, TINY, dieOf(seed))).toMatchObject({ passes: 2, wasHeld: false });
  });
});

describe("registers with repeated values, deletes and scans", () => {
  const model = "rw-register";

  test("a small history, with windows ending anywhere in it", async () => {
    const outcomes = new Set();
    const levels = [
      "strict-serializable",
      "serializable",
      "strong-snapshot-isolation",
      "prefix",
      "per-key-strict-serializable",
    ];
    for (const [{ events: small }, pick] of fc.sample(fc.tuple(smallTables(6), fc.noBias(fc.nat())), {
      seed,
      numRuns: 30 * scale,
    })) {
      const roll = dieOf(pick);
      // A scan would return any other key, so these have no rows.
      const filler = (count) => Array.from({ length: count }, () => txn("filler", ["r", "filler", null])).flat();
      const opening = small.filter(({ f }) => f === "init");
      const spread = small.slice(opening.length).flatMap((event) => [event, ...filler(roll(3) === 0 ? roll(30) : 0)]);
      const early = roll(3) ? txn("filler", ["rp", ["key-range", 5, 6], []]) : [];
      const events = [...opening, ...early, ...filler(201), ...spread, ...(roll(6) === 0 ? [GAP] : [])];
      const options = { model, consistencyModels: [levels[roll(2) && roll(levels.length)]] };
      const sizes = { short: roll(4) ? 400 : 60, batch: 1 + roll(40), margin: 1 + roll(12) };
      const { wasHeld, report } = await expectSameAnswer(events, options, sizes, roll);
      outcomes.add(`${report.verdict} ${wasHeld ? "held" : "streamed"}`);
    }
    expect([...outcomes]).toEqual(expect.arrayContaining(["valid streamed", "invalid held"]));
  });

  test.each([
    ["strict-serializable", { values: 8 }],
    ["strict-serializable", { scans: 0.4, deletes: 0.2 }],
    ["strong-snapshot-isolation", { values: 5, scans: 0.4, deletes: 0.2, writesPerKey: 0 }],
  ])("a %s store streams, with %j", async (isolation, shape) => {
    for (let run = 0; run < scale; run++) {
      const events = unnamed(simulate({ model, ops: 600, clients: 5, seed: seed + run, isolation, ...shape }));
      const result = await expectSameAnswer(
        events,
        { model, consistencyModels: [isolation] },
        { ...TINY, margin: 200 },
        dieOf(run),
      );
      expect([result.report.verdict, result.wasHeld]).toEqual(["valid", false]);
    }
  });

  test("a row that was left long ago must still be returned", async () => {
    const scan = (...rows) => txn(1, ["rp", ["key-range", 0, 9], rows]);
    const past = [...scan(), ...txn(1, ["insert", 3, 1]), ...fillerOf("w")(400)];
    const judge = async (last) => (await expectSameAnswer([...past, ...last], { model }, TINY, dieOf(seed))).report;
    expect(await judge(scan([3, 1]))).toMatchObject({ verdict: "valid" });
    expect(await judge(scan())).toMatchObject({ anomalyTypes: ["G-single-process"] });
  });

  test("a late repeat explains a read that a window took for an anomaly", async () => {
    const filler = fillerOf("w");
    const skew = [...txn(1, ["w", "x", 1], ["w", "y", 1]), ...txn(2, ["r", "x", 1], ["r", "y", null])];
    const events = [...filler(400), ...skew, ...filler(400), ...txn(3, ["w", "x", 1])];
    expect((await streamed(events, { model, consistencyModels: ["serializable"] }, TINY)).report.verdict).toBe("valid");
  });
});

describe.each(SIMULATIONS.map((simulation) => [simulation.name, simulation]))("simulated %s", (model, { bugs }) => {
  const withFaults = (events) =>
    unnamed(events).flatMap((event, at) => {
      const fault = { process: "nemesis", type: "info", f: at % 200 ? "start" : "kill", time: event.time };
      return at % 100 === 0 && at > 100 ? [fault, event] : [event];
    });

  test.each([undefined, ...Object.keys(bugs)])("with the bug %s", async (bug) => {
    const planted = bug && { bug, bugAfter: 400, bugRate: 0.3 };
    const events = withFaults(simulate({ model, ops: 600, clients: 4, seed, timeouts: 0.005, ...planted }));
    const { report } = await expectSameAnswer(events, { model }, { ...TINY, margin: 8 }, dieOf(seed));
    expect(report.verdict).toBeOneOf(bug ? ["invalid", "valid"] : ["valid"]);
  });
});

/** Sound operations of an invariant, each on elements of its own, for time to pass. */
const FILLERS = {
  set: (n) => [
    ["add", `e${n}`],
    ["read", null, Array.from({ length: n + 1 }, (_, i) => `e${i}`)],
  ],
  counter: (n) => [
    ["add", 1],
    ["read", null, n + 1],
  ],
  bank: (n) => [
    ["transfer", { from: 0, to: 1, amount: 1 }],
    ["read", null, { 0: 999 - n, 1: n + 1 }],
  ],
  "total-queue": (n) => [
    ["enqueue", `e${n}`],
    ["dequeue", null, `e${n}`],
  ],
  "long-fork": (n) => [
    ["write", [["w", `a${n}`, 1]]],
    [
      "read",
      null,
      [
        ["r", `a${n}`, 1],
        ["r", `b${n}`, null],
      ],
    ],
  ],
  "unique-ids": (n) => [
    ["generate", null, `a${n}`],
    ["generate", null, `b${n}`],
  ],
};
FILLERS["set-full"] = FILLERS.set;

test.each(FAMILIES.filter((family) => family.split(" ")[0] in FILLERS))(
  "%s, with windows ending anywhere in a small history",
  async (family) => {
    const outcomes = new Set();
    for (const { events: small, options, roll } of recordings(family, 25 * scale, seed)) {
      if (small[0]?.type !== "invoke" || small.some(({ value }) => value?.[0] === "k")) continue;
      let next = 0;
      // Where elements are judged apart, the filler can share the object, and so push the history out of its window.
      const key = /queue|fork|ids/.test(family) ? undefined : "filler";
      const filler = (count) =>
        Array.from({ length: count }, () => FILLERS[options.model](next++))
          .flat()
          .flatMap(([f, value, answer = value]) => [
            { process: "filler", key, type: "invoke", f, value },
            { process: "filler", key, type: "ok", f, value: answer },
          ]);
      const events = [...filler(101), ...small.flatMap((event) => [event, ...filler(roll(3) ? 0 : roll(8))])];
      const sizes = { short: 300, batch: 1 + roll(9), margin: 1 + roll(4) };
      const { wasHeld } = await expectSameAnswer(events, options, sizes, roll);
      outcomes.add(wasHeld);
    }
    expect([...outcomes]).toContain(false);
  },
);

test.each(FAMILIES)("%s, as recorders may leave it, in batches of a few events", async (family) => {
  for (const { events, options, roll } of recordings(family, 30 * scale, seed)) {
    await expectSameAnswer(events, options, { short: 2 + roll(9), batch: 1 + roll(5), margin: 1 }, roll);
  }
});

describe("a history whose first part foretells its length", () => {
  const early = (events, options) => streamed(events, options, TINY, () => 20, 0.01);

  test("streams from there", async () => {
    const offered = [];
    const events = [...simulate({ ops: 600, seed })];
    const read = async (take) => {
      offered.push(await take(historyOf(events.slice(0, 20)), 20 / events.length));
      return historyOf(events.slice(offered.at(-1) ? 20 : 0));
    };
    expect([await checkReading(read, {}, { sizes: TINY }), offered]).toEqual([await offline(events, {}), [true]]);
  });

  test("is checked whole if it proves short", async () => {
    const events = [...simulate({ ops: 150, isolation: "read-committed", seed })];
    expect((await early(events, {})).report).toEqual(await offline(events, {}));
  });

  test("is no pn-counter for a read marked final? that ends only that part", async () => {
    const read = (value, marks) => ({ f: "read", value, ...marks });
    const adds = (count) => Array.from({ length: count }, () => ({ f: "add", value: 1 }));
    const events = [...adds(9), read(9, { "final?": true }), ...adds(400), read(0)].flatMap((call) => [
      { ...call, process: 0, type: "invoke", value: call.f === "add" ? 1 : null },
      { ...call, process: 0, type: "ok" },
    ]);
    expect((await early(events, {})).report).toMatchObject({ model: "counter", verdict: "invalid" });
  });

  test("still streams if its model shows only later", async () => {
    const events = [...simulate({ model: "cas-register", ops: 600, seed })];
    const written = Array.from({ length: 60 }, (_, at) => ({
      process: "early",
      type: at % 2 ? "ok" : "invoke",
      f: "write",
      key: "early",
      value: 1,
    }));
    const all = [...written, ...events].map(({ index, ...event }) => event);
    const [foretold, plain] = [await early(all, {}), await streamed(all, {}, TINY, () => 20)];
    expect(foretold).toEqual({ ...plain, wasHeld: false, report: await offline(all, {}) });
  });
});
