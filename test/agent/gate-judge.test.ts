import { expect, test } from "vitest";
import { judgeGate } from "../../src/gate/judge.ts";
import { defaultTrials, isConvincing, luckOf } from "../../src/gate/luck.ts";

const BASE = {
  name: "before",
  subject: { type: "etcd", nodes: 3, settings: { reads: "serializable" } },
  workload: { model: "list-append" },
  check: { consistencyModels: ["serializable"] },
  faults: { types: ["kill", "pause"] },
  tripwires: [{ name: "panic", pattern: "panic" }],
  duration: "10s",
};
const BUG = { id: "b0", signature: "bug" };
const OTHER = { id: "c0", signature: "other" };
const work = (writes, reads = writes, refused = 0) => ({
  writes: { ok: writes, fail: refused, info: 0 },
  reads: { ok: reads, fail: 0, info: 0 },
});
const faults = (kill, pause = kill, failed = 0) => ({
  kill: { injected: kill, failed, felt: kill },
  pause: { injected: pause, failed: 0, felt: 0 },
});
const served = (info, timeouts, lateWrites) => ({
  calls: [
    { kind: "read", node: "n1", ok: 400, fail: 0, info, timeouts },
    { kind: "write", node: "n1", ok: 400, fail: 0, info: lateWrites, timeouts: lateWrites },
  ],
});
/** The pre runs' bug has these traits. After the change 100 writes end unknown, and so many of them met a fault. */
const unacknowledged = (traits, stranded) => ({
  everyPre: { account: { served: served(0, 0, 0), diagnoses: [{ signature: "bug", traits }] } },
  everyPost: { account: { served: { calls: served(0, 0, 100).calls.map((c) => (c.info ? { ...c, stranded } : c)) } } },
});
const merged = (base, over) => ({
  ...base,
  ...Object.fromEntries(
    Object.entries(over).map(([name, part]) => [
      name,
      part?.constructor === Object ? { ...base[name], ...part } : part,
    ]),
  ),
});

/** A sound gate of five trials, but for the changes. `pre` and `post` change the first run of a side, and `every` all. */
function judged({
  scenario = {},
  pre = {},
  post = {},
  everyPre = {},
  everyPost = {},
  terms = {},
  attempt = 1,
  edit = (runs) => runs,
}) {
  const after = merged(merged(BASE, { name: "after", subject: { settings: {} } }), scenario);
  const { trials = 5 } = terms;
  const run = (side, seed, account, rest) => ({
    side,
    run: `${side}${seed}`,
    sealed: true,
    coverage: { operations: 10_000, ok: 10_000, faults: 8 },
    options: { model: "list-append", ...BASE.check },
    subject: "etcd",
    account: { seed, ...account },
    ...rest,
  });
  const runs = Array.from({ length: trials }, (_, at) => {
    const short = {
      scenario: BASE,
      limitMs: 10_000,
      durationMs: 2000,
      ending: "violation",
      work: work(400),
      faults: faults(1, 0),
    };
    const limitMs = 1000 * Number.parseInt(after.duration, 10);
    const whole = {
      scenario: after,
      limitMs,
      durationMs: limitMs,
      ending: "time-limit",
      work: work((190 * limitMs) / 1000),
      faults: faults(2),
    };
    return [
      merged(merged(run("pre", at + 1, short, { verdict: "invalid", findings: [BUG] }), everyPre), at === 0 ? pre : {}),
      merged(merged(run("post", at + 1, whole, { verdict: "valid", findings: [] }), everyPost), at === 0 ? post : {}),
    ];
  });
  return judgeGate({ id: "0", pre: BASE, post: after, trials, seed: 1, ...terms }, edit(runs.flat()), attempt);
}

const CLEAN = { verdict: "valid", findings: [] };
const EXCUSED = { verdict: "invalid", findings: [{ ...OTHER, excused: true }] };

test.each([
  ["a sound fix", {}],
  ["a bug that fails to show once", { pre: CLEAN }],
  ["a stronger claim", { scenario: { check: { consistencyModels: ["strict-serializable"] } } }],
  ["the same claim by another name", { scenario: { check: { consistencyModels: ["PL-3"] } } }],
  [
    "a harder test",
    { scenario: { duration: "20s", workload: { clients: 20 }, faults: { types: ["pause", "kill", "lossy"] } } },
  ],
  [
    "a known bug on both sides",
    { pre: { findings: [BUG, OTHER] }, post: { verdict: "invalid", findings: [OTHER] }, terms: { finding: "b0" } },
  ],
  ["an expected bug after", { post: EXCUSED }],
  [
    "reads that time out on a node that is cut off, where writes did before",
    { everyPre: { account: { served: served(0, 0, 30) } }, everyPost: { account: { served: served(20, 20, 10) } } },
  ],
  ["writes that time out under faults, where they were lost", unacknowledged({ state: "healthy" }, 100)],
  ["another build", { scenario: { subject: { program: "/new/etcd" } } }],
  [
    "runs before that ended in their first burst",
    { everyPre: { account: { durationMs: 1, work: work(5), faults: {} } } },
  ],
  [
    "a lower rate under faults that the runs before never met",
    { everyPre: { account: { faults: {} } }, post: { account: { work: work(600) } } },
  ],
])("%s passes", (_what, changes) => {
  expect(judged(changes)).toMatchObject({ reasons: [], outcome: "passed", status: 0, fixed: ["b0"] });
});

test.each([
  ["the same bug after", { post: { verdict: "invalid", findings: [BUG] } }, "still-fails"],
  ["a tripwire after", { post: { findings: [OTHER] }, terms: { finding: "b0" } }, "still-fails"],
  ["a failure after, with none before", { everyPre: CLEAN, post: { findings: [OTHER] } }, "still-fails"],
  [
    "a bug on both sides, with none named",
    { pre: { findings: [BUG, OTHER] }, post: { findings: [OTHER] } },
    "still-fails",
  ],
  [
    "a fixed bug that is back",
    { pre: { findings: [BUG, OTHER] }, post: { findings: [{ ...OTHER, wasFixed: true }] }, terms: { finding: "b0" } },
    "still-fails",
  ],
  ["an anomaly that is not filed yet", { post: { verdict: "invalid" }, terms: { finding: "b0" } }, "still-fails"],
  [
    "reads that end unknown at once, among many timeouts",
    { everyPre: { account: { served: served(0, 0, 30) } }, everyPost: { account: { served: served(20, 0, 30) } } },
    "other-work",
  ],
  ["writes that time out with no fault, where they were lost", unacknowledged({ state: "healthy" }, 80), "other-work"],
  ["writes that time out, where reads were stale", unacknowledged({ state: "recovering" }, 100), "other-work"],
  ["writes that time out, where the bug has no traits", unacknowledged({}, 100), "other-work"],
  ["runs before whose review failed", { everyPost: { account: { served: served(0, 0, 0) } } }, "other-work"],
  ["a weak run", { post: { warnings: ["weak run: no fault had a visible effect"] } }, "weak-run"],
  ["a weak run with an expected bug", { post: { ...EXCUSED, coverage: { operations: 50_000 } } }, "weak-run"],
  ["an expected bug in a history with a doubt", { post: { ...EXCUSED, doubt: "it was never read" } }, "unfinished"],
  ["a test that changes between runs", { post: { account: { test: { module: "0" } } } }, "changed-test"],
  ["a run that met fewer faults than its twin", { pre: { account: { faults: faults(3, 2) } } }, "fewer-faults"],
  ["no bug before", { everyPre: CLEAN }, "not-reproduced"],
  ["another bug before", { terms: { finding: "c0" } }, "other-bug"],
  ["the named bug only once", { pre: { findings: [OTHER] }, terms: { finding: "c0" } }, "could-be-luck"],
  ["two trials", { terms: { trials: 2 } }, "could-be-luck"],
  ["a thirteenth attempt with five trials", { attempt: 13 }, "could-be-luck"],
  ["a missing run", { edit: (runs) => runs.slice(1) }, "wrong-trials"],
  ["a run too many", { edit: (runs) => [...runs, runs[1]] }, "wrong-trials"],
  ["a seed used twice", { post: { account: { seed: 2 } } }, "wrong-trials"],
  ["another seed", { post: { account: { seed: 6 } } }, "wrong-trials"],
  ["a run of another scenario", { post: { account: { scenario: BASE } } }, "wrong-trials"],
  ["a run with a shorter limit", { post: { account: { limitMs: 9000 } } }, "wrong-trials"],
  ["an unknown run", { post: { verdict: "unknown" } }, "unfinished"],
  ["a run whose audit gave no answer", { post: { account: { doubt: "timed out" } } }, "unfinished"],
  ["an unsealed run", { post: { sealed: false } }, "unfinished"],
  ["a run with no account", { post: { account: undefined } }, "unfinished"],
  ["an interrupted run", { post: { account: { ending: "interrupted" } } }, "unfinished"],
  ["a short run", { post: { account: { durationMs: 5000 } } }, "unfinished"],
  ["an account that the history belies", { post: { coverage: { ok: 10 } } }, "unfinished"],
  ["refused writes", { post: { account: { work: work(0, 1900, 1900) } } }, "less-work"],
  ["writes that stop once past the bug", { post: { account: { work: work(500, 1900, 1400) } } }, "less-work"],
  ["refused reads", { post: { account: { work: work(1900, 0) } } }, "less-work"],
  [
    "no writes on either side",
    { everyPre: { account: { work: work(0, 400) } }, post: { account: { work: work(0, 1900) } } },
    "less-work",
  ],
  ["a run with no fault", { post: { account: { faults: {} } } }, "fewer-faults"],
  ["faults that mostly miss", { post: { account: { faults: faults(2, 2, 30) } } }, "fewer-faults"],
  ["fewer faults of one type", { everyPre: { account: { faults: faults(5, 0), durationMs: 10_000 } } }, "fewer-faults"],
  [
    "a run checked for less than its scenario says",
    { post: { options: { consistencyModels: ["read-committed"] } } },
    "weakened",
  ],
  ["a run of another subject", { post: { subject: "simulated" } }, "weakened"],
])("%s is refused", (_what, changes, code) => {
  const { status, reasons, fixed } = judged(changes);
  expect([status, reasons.map((reason) => reason.code), fixed]).toEqual([code === "still-fails" ? 1 : 3, [code], []]);
});

test.each([
  ["check.consistencyModels", { check: { consistencyModels: ["snapshot-isolation"] } }],
  ["check.consistencyModels", { check: { consistencyModels: [], anomalies: ["G0"] } }],
  ["workload.reads", { workload: { reads: 1 } }],
  ["workload.clients", { workload: { clients: 1 } }],
  ["workload.keys", { workload: { keys: 1000 } }],
  ["workload.model", { workload: { model: "rw-register" } }],
  ["faults.types", { faults: { types: ["kill"] } }],
  ["faults.types", { faults: { types: ["kill", "pause", "latency"] } }],
  ["faults.types", { faults: { types: ["kill", "pause", "pause"] } }],
  ["faults.hold", { faults: { hold: "1ms" } }],
  ["faults.recovery", { faults: { recovery: "1h" } }],
  ["subject.nodes", { subject: { nodes: 1 } }],
  ["subject.type", { subject: { type: "simulated" } }],
  ["tripwires", { tripwires: [{ name: "panic", pattern: "never" }] }],
  ["duration", { duration: "9s" }],
])("a change to %s weakens the test", (field, scenario) => {
  expect(judged({ scenario })).toMatchObject({
    status: 3,
    reasons: [{ code: "weakened", text: expect.stringContaining(`: ${field} was`) }],
  });
});

test("of several bugs, a pass closes only those that showed often enough", () => {
  expect(judged({ pre: { findings: [BUG, OTHER] } }).fixed).toEqual(["b0"]);
});

test("the chance of luck is the share of all placings of the failures that leave the runs after clean", () => {
  const bits = (number) => number.toString(2).replaceAll("0", "").length;
  for (let trials = 1; trials <= 6; trials++) {
    for (let showed = 0; showed <= trials; showed++) {
      const placings = Array.from({ length: 4 ** trials }, (_, set) => set).filter((set) => bits(set) === showed);
      const clean = placings.filter((set) => set < 2 ** trials);
      expect(luckOf(showed, trials, trials)).toBeCloseTo(clean.length / placings.length, 12);
    }
  }
});

test.each([1, 12, 13, 1000, 1e6])("at attempt %i, the default trials pass a bug that shows every time", (attempt) => {
  expect(isConvincing(defaultTrials(attempt), defaultTrials(attempt), attempt)).toBe(true);
});

test("a run that its faults kept down is told how to do more", () => {
  const { reasons } = judged({ post: { warnings: ["weak run: only 16 of 90 operations were acknowledged"] } });
  expect(reasons).toEqual([{ code: "weak-run", text: expect.stringContaining("lengthen faults.quiet") }]);
});
