import { describe, expect, test } from "vitest";
import { check } from "../../../../src/index.ts";

/**
 * Transactions that run one after another, with `|` between. `ax1` appends 1 to x, `wx1` writes it, `rx12` reads the
 * list [1, 2], `rx=1` reads the register as 1, and `rx` reads nothing. `p1` names the process, which is otherwise
 * a new one, and `fail` or `info` the outcome.
 */
function history(text: string) {
  return text.split("|").flatMap((txn, i) => {
    const words = txn.trim().split(" ");
    const process = words.find((word) => /^p\d$/.test(word)) ?? i;
    const type = words.find((word) => word === "fail" || word === "info") ?? "ok";
    const value = words
      .filter((word) => /^[awr]/.test(word))
      .map(([f, key, ...rest]) => {
        if (f !== "r") return [f === "a" ? "append" : "w", key, Number(rest[0])];
        return ["r", key, rest[0] === "=" ? Number(rest[1]) : rest.length > 0 ? rest.map(Number) : null];
      });
    return ["invoke", type].map((type) => ({ process, type, f: "txn", value }));
  });
}

const at = (level, text, more = {}) => check(history(text), { consistencyModels: [level], ...more });

describe("each anomaly is found, and its nearest twin passes", () => {
  test.each([
    ["G0", "read-uncommitted", "ax1 ay1 | ax2 ay2 | rx12 ry21", "ax1 ay1 | ax2 ay2 | rx12 ry12"],
    ["duplicate-elements", "read-uncommitted", "ax1 | ax2 | rx121", "ax1 | ax2 | rx12"],
    ["G1a", "read-committed", "ax1 fail | rx1", "ax1 info | rx1"],
    ["G1a", "read-committed", "wx1 fail | rx=1", "wx1 info | rx=1"],
    ["dirty-update", "read-committed", "ax1 fail | ax2 | rx12", "ax1 fail | ax2 | rx2"],
    ["G1b", "read-committed", "ax1 ax2 | rx1", "ax1 ax2 | rx12"],
    ["G1b", "read-committed", "wx1 wx2 | rx=1", "wx1 wx2 | rx=2"],
    ["G1c", "read-committed", "ax1 ry1 | ay1 rx1", "ax1 ry | ay1 rx1"],
    ["garbage-read", "read-committed", "ax1 | rx19", "ax1 | rx1"],
    ["garbage-read", "read-committed", "wx1 | rx=9", "wx1 | rx=1"],
    ["future-read", "read-committed", "rx1 ax1", "ax1 rx1"],
    ["incompatible-order", "read-committed", "ax1 | ax2 | rx12 | rx2", "ax1 | ax2 | rx12 | rx1"],
    ["incompatible-order", "read-committed", "ax1 ax2 | ax3 | rx213", "ax1 ax2 | ax3 | rx123"],
    ["missed-own-write", "read-committed", "wx1 rx", "wx1 rx=1"],
    ["missed-own-write", "read-committed", "wx1 wx2 rx=1", "wx1 rx=1 wx2"],
    ["missed-own-write", "repeatable-read", "ax1 | ax2 rx1", "ax1 | ax2 rx12"],
    ["internal", "read-atomic", "ax1 rx", "rx ax1"],
    ["internal", "read-atomic", "wx1 | rx rx=1", "wx1 | rx=1 rx=1"],
    ["fractured-read", "read-atomic", "ax1 ay1 | ax2 | rx12 ry", "ax1 ay1 | ax2 | rx12 ry1"],
    ["fractured-read", "read-atomic", "wx1 wy1 | wx2 wy2 | rx=1 ry=2", "wx1 wy1 | wx2 wy2 | rx=1 ry=1"],
    ["fractured-read-process", "strong-session-read-atomic", "p1 wx1 | p1 rx", "p1 wx1 | p2 rx"],
    ["causality-violation", "causal", "wx1 | rx=1 wy1 | ry=1 rx", "wx1 | rx wy1 | ry=1 rx"],
    ["causality-violation-process", "strong-session-causal", "p1 ax1 | p1 ay1 | ry1 rx", "p1 ax1 | p2 ay1 | ry1 rx"],
    ["lost-update", "cursor-stability", "rx ax1 | rx ax2", "rx ax1 | rx1 ax2"],
    ["lost-update", "snapshot-isolation", "wx1 | rx=1 wx2 | rx=1 wx3", "wx1 | rx=1 wx2 | rx=2 wx3"],
    ["G-single-item", "consistent-view", "ax1 ay1 | rx1 ry", "ax1 ay1 | rx ry"],
    ["G-nonadjacent-item", "snapshot-isolation", "ax1 | ay1 | rx1 ry | rx ry1", "ax1 | ay1 | rx1 ry | rx1 ry1"],
    ["concurrent-writers", "snapshot-isolation", "rx ay1 az1 | ry ax1 az2", "rx ay1 az1 | ry ax1"],
    ["long-fork", "prefix", "wx1 | wy1 | rx=1 ry | rx ry=1", "rx wx1 | rx wx2 | rx=1"],
    ["long-fork", "prefix", "ax1 | ay1 | rx1 ry | rx ry1", "rx ax1 | rx ax2 | rx12"],
    ["G-single-item", "parallel-snapshot-isolation", "rx wy1 wz1 | ry wx1 wz2", "wx1 | wy1 | rx=1 ry | rx ry=1"],
    ["per-key-cycle-realtime", "per-key-strict-serializable", "ax1 | rx", "ax1 info | rx | rx1"],
    ["G2-item", "serializable", "rx ay1 | ry ax1", "rx ay1 | ry1 ax1"],
    ["G0-process", "strong-session-read-uncommitted", "p1 ax1 | p1 ax2 | rx21", "p1 ax1 info | p1 ax2 | rx21"],
    ["G1c-process", "strong-session-read-committed", "p1 rx1 | p1 ax1 info", "p1 rx1 | p2 ax1 info | rx1"],
    ["G-single-item-process", "strong-session-serializable", "p1 ax1 | p1 rx", "p1 ax1 | p2 rx"],
    ["G-single-item-realtime", "strict-serializable", "ax1 | rx", "ax1 info | rx | rx1"],
    ["G-single-item-realtime", "strict-serializable", "wx1 | wx2 | rx=1", "wx1 info | wx2 | rx=1"],
    ["G1c-realtime", "strong-read-committed", "rx=1 | wx1", "wx1 | rx=1"],
  ])("%s at %s: %s", async (type, level, broken, twin) => {
    const report = await at(level, broken);
    expect(report.anomalyTypes).toContain(type);
    expect(report.anomalies.map(({ explanation }) => explanation).join()).not.toMatch(/undefined|NaN/);
    expect((await at(level, twin)).verdict).toBe("valid");
  });
});

test.each([
  ["write skew", "serializable", "wx1 wy1 wz1 | rz=1 rx=1 wy2 | rz=1 ry=1 wx2"],
  ["long fork", "snapshot-isolation", "wx1 wy1 wz1 | rz=1 wx2 | rz=1 wy2 | rx=2 ry=1 | rx=1 ry=2"],
  ["fractured read", "serializable", "wx1 wy1 | wx2 wy2 | rx=1 ry=2"],
  ["stale read", "strict-serializable", "wx1 | wx2 | rx=1"],
  ["lost update", "serializable", "rx ax1 | rx ax2 | rx12"],
])("a %s is called by its name", async (shape, level, text) => {
  const { anomalies } = await at(level, text);
  const anomaly = anomalies.find(({ witness }) => witness.shape === shape);
  expect(anomaly.explanation).toContain(shape);
});

test("an explanation gives the transactions, each step, then the contradiction", async () => {
  expect((await at("serializable", "rx ay1 | ry ax1")).anomalies).toEqual([
    {
      type: "G2-item",
      ops: [1, 3],
      explanation: [
        'T1 (process 0): read "x" → []; append 1 to "y"',
        'T3 (process 1): read "y" → []; append 1 to "x"',
        "",
        '- T1 comes before T3: T1 read key "x" as [], without the 1 that T3 appended.',
        '- T3 comes before T1: T3 read key "y" as [], without the 1 that T1 appended.',
        "So T1 would have to come before itself.",
        "This is write skew: each changed what another had read, without seeing the others' changes.",
      ].join("\n"),
      witness: {
        kind: "cycle",
        shape: "write skew",
        cycle: [
          { type: "rw", from: 1, to: 3, key: "x", value: 1, read: { op: 1, step: 0 } },
          { type: "rw", from: 3, to: 1, key: "y", value: 1, read: { op: 3, step: 0 } },
        ],
      },
      count: 1,
      signature: "list-append:G2-item",
      context: { window: { from: 1, to: 3 }, nodes: [], faults: [] },
      hints: [],
    },
  ]);
});

// Each writer of x reaches each reader of y, and the reverse. No one pair's order is forced, yet all four choices fail.
const NEEDS_CASES =
  "wx1 wa1 | wx2 wb1 | wy1 wc1 | wy2 wd1 | rx=1 rc=1 rd=1 | rx=2 rc=1 rd=1 | ry=1 ra=1 rb=1 | ry=2 ra=1 rb=1";

test("a refutation that needs cases gives each", async () => {
  const [{ witness, explanation }] = (await at("serializable", NEEDS_CASES)).anomalies;
  expect(witness.cases.map((one) => one.cases.map(({ cycle }) => cycle.length))).toEqual([
    [4, 4],
    [4, 4],
  ]);
  expect(explanation.match(/is first:/g)).toHaveLength(6);
  expect((await at("serializable", NEEDS_CASES.replace(/ rb=1$/, ""))).verdict).toBe("valid");
});

test("a spent budget gives unknown, with what was established", async () => {
  const report = await at("serializable", NEEDS_CASES, { maxSteps: 0 });
  expect([report.verdict, report.levels["read-committed"]]).toEqual(["unknown", "valid"]);
  expect(report.reason).toMatch(/--max-steps.*no forbidden cycle/);
});

test("a badly broken history gives one example and a count", async () => {
  const events = Array.from({ length: 500 }, (_, i) => ({ process: 0, type: "ok", value: [["r", i, [7]]] }));
  const { anomalies, anomalyCounts } = await check(events, { model: "list-append" });
  expect([anomalies, anomalyCounts]).toMatchObject([[{ count: 500 }], { "garbage-read": 500 }]);
});

describe("levels and named anomalies", () => {
  test("a level that is not decided exactly is valid only under a stronger one", async () => {
    expect((await at("consistent-view", "rx ay1 | ry ax1")).verdict).toBe("valid");
    expect((await at("consistent-view", "ax1 | ay1 | rx1 ry | rx ry1")).verdict).toBe("unknown");
    expect((await at("consistent-view", "ax1 ay1 | rx1 ry")).verdict).toBe("invalid");
  });

  test("aliases work in any case, and a report answers by the name that was asked", async () => {
    expect(await at("pl-si", "ax1 | rx1")).toMatchObject({
      consistencyModels: ["PL-SI"],
      levels: { "PL-SI": "valid" },
    });
  });

  test("a single-object level is refused with the name to use", async () => {
    await expect(at("linearizable", "ax1")).rejects.toMatchObject({
      code: "usage",
      message: expect.stringContaining("strict-serializable"),
    });
  });

  test.each([
    ["G1", "ax1 ay1 | ax2 ay2 | rx12 ry21", "invalid"],
    ["G2", "ax1 ay1 | ax2 ay2 | rx12 ry21", "valid"],
    ["G-single", "rx ay1 | ry ax1", "valid"],
    ["G2", "rx ay1 | ry ax1", "invalid"],
    ["G2", "wx1 fail | rx=1", "unknown"],
    ["write-skew", "rx ay1 | ry ax1", "invalid"],
    ["write-skew", "rx ay1 | ry1 ax1", "valid"],
    ["lost-update", "wx1 | wx1 | rx=1 wx2 | rx=1 wx3 | rx=1 wx4", "unknown"],
    ["lost-update", "wx1 | rx=1 wx2 | wx1 | rx=1 wx3", "valid"],
  ])("looking only for %s in %s", async (name, text, verdict) => {
    expect((await check(history(text), { consistencyModels: [], anomalies: [name] })).verdict).toBe(verdict);
  });

  test("completions alone have sessions but no real time", async () => {
    const completions = (text) => history(text).filter(({ type }) => type !== "invoke");
    expect(await check(completions("ax1 | rx"))).toMatchObject({
      consistencyModels: ["strong-session-serializable"],
      verdict: "valid",
    });
    const strict = { consistencyModels: ["strict-serializable"] };
    expect((await check(completions("ax1 | rx"), strict)).verdict).toBe("unknown");
    expect((await check(completions("p1 ax1 | p1 rx"), strict)).verdict).toBe("invalid");
  });
});

describe("what a history may hold", () => {
  test("a gap excuses an unwritten value, unless real time puts the read before it", async () => {
    const gap = { process: "recorder", type: "info", f: "gap" };
    const events = history("ax1 | rx19");
    expect((await check([gap, ...events])).verdict).toBe("unknown");
    expect((await check([...events, gap])).anomalyTypes).toEqual(["garbage-read"]);
    expect((await check([...events, gap], { consistencyModels: ["serializable"] })).verdict).toBe("unknown");
  });

  test("keys and elements may be lists and maps, whose fields have no order", async () => {
    const events = (second) =>
      [
        [["append", ["t", 1], { a: 1, b: [2] }]],
        [["append", ["t", 1], "z"]],
        [["r", ["t", 1], [{ a: 1, b: [2] }, "z"]]],
        [["r", ["t", 1], second]],
      ].map((value, process) => ({ process, type: "ok", value }));
    expect((await check(events([{ b: [2], a: 1 }]))).verdict).toBe("valid");
    expect((await check(events(["z"]))).anomalyTypes).toEqual(["incompatible-order"]);
  });

  test("a key field keeps objects apart", async () => {
    const events = history("ax1 | ax1 rx1").map((event) => ({ ...event, key: event.process }));
    expect((await check(events)).verdict).toBe("valid");
  });

  test("a value appended twice names both appends", async () => {
    await expect(check(history("ax1 | rx1 ax1"))).rejects.toMatchObject({
      code: "duplicate-write",
      message: expect.stringMatching(/event 0.*event 2/),
    });
  });
});

describe("the server's order is a hint", () => {
  const text = "wx1 wy1 | wx2 wy2 | rx=1 ry=1 wx3";

  test("a true one needs no search", async () => {
    const report = await at("serializable", text, { versionOrder: { x: [2, 1, 3], y: [2, 1] }, maxSteps: 0 });
    expect([report.verdict, report.warnings]).toEqual(["valid", []]);
    expect((await at("serializable", text, { maxSteps: 0 })).verdict).toBe("unknown");
  });

  test("commit times serve too", async () => {
    const events = history(text).map((event) => ({ ...event, ts: ["20", "9", "100"][event.process] }));
    const report = await check(events, { consistencyModels: ["serializable"], commitTimeField: "ts", maxSteps: 0 });
    expect([report.verdict, report.warnings]).toEqual(["valid", []]);
  });

  test("a false one is set aside, and changes no verdict", async () => {
    const report = await at("serializable", text, { versionOrder: { x: [1, 2, 3] } });
    expect([report.verdict, report.warnings]).toEqual(["valid", [expect.stringContaining("set aside")]]);
    expect(
      (await at("serializable", "wx1 wy1 | wx2 wy2 | rx=1 ry=2", { versionOrder: { x: [2, 1], y: [1, 2] } })).verdict,
    ).toBe("invalid");
  });
});

test("an append that was lost long ago takes two steps to explain", async () => {
  const between = Array.from({ length: 8 }, (_, i) => `ay${i + 2}`).join(" | ");
  const { anomalies } = await at("strict-serializable", `ax1 ay1 | ${between} | ry123456789 | rx`);
  expect(anomalies.map(({ ops }) => ops)).toEqual([[1, 21]]);
});
