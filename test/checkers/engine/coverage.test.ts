import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { check } from "../../../src/index.ts";
import { story, times } from "./story.ts";

const run = (text, options = {}) => check(story(text), { model: "register", ...options });
const CALM = `<read null, read null, >, ${times(5, "write #, read #")}`;
const FAULTY = `${CALM}, !kill a, read 5, write 6 info, !start a, read 5, read 5, !pause a, read 5, !resume a, read 5`;

test("counts outcomes by operation and by fault, overlaps, and the writes that were read", async () => {
  const { coverage, warnings } = await run(FAULTY);
  const ok = (count) => ({ ok: count, fail: 0, info: 0 });
  expect(warnings).toEqual([]);
  expect(coverage).toMatchObject({
    byOperation: { read: ok(12), write: { ok: 5, fail: 0, info: 1 } },
    concurrency: { max: 2, mean: 1.1 },
    writes: 6,
    writesRead: 5,
    faultsInjected: 2,
    faultsUnnoticed: 1,
    byFault: [
      { f: "kill", target: "a", from: 24, to: 29, during: { ok: 1, fail: 0, info: 1 }, after: ok(2), visible: true },
      { f: "pause", target: "a", from: 34, to: 37, during: ok(1), after: ok(1), visible: false },
    ],
  });
});

test("a fault that only stops the clock is visible", async () => {
  const events = story(`${CALM}, !pause a, !resume a, read 5`);
  const timed = events.map((event, i) => ({ ...event, time: i + (i > 24 ? 1000 : 0) }));
  expect((await check(timed, { model: "register" })).coverage.faultsUnnoticed).toBe(0);
});

test("stays small however many faults and operation names there are", async () => {
  const model = { name: "any", initial: 0, step: (state) => [state] };
  const { coverage } = await check(story(times(300, "!kill #, f# 1, !start #")), { model });
  expect(coverage).toMatchObject({
    faultsInjected: 300,
    byFault: { length: 20 },
    byOperation: { "(other)": { ok: 288 } },
  });
});

test.each([
  [times(5, "write #, read #"), "no two operations overlapped"],
  [`${CALM}, ${times(40, "write 9 fail")}`, "only 12 of 52 operations"],
  [`<read null, read null, >, ${times(10, "write # info, read #")}`, 'no "write" was ever acknowledged'],
  [`<read null, read null, >, ${times(11, "write #")}, read 11`, "1 of 11 writes were read back"],
  [`${CALM}, !kill a, read 5, !start a, read 5`, "no fault had a visible effect"],
  [`${CALM}, !kill a, !start a, read 5`, "no operation ran during a fault"],
  [`${CALM}, !kill a, write 6 info, !start a`, "nothing was acknowledged after the last fault"],
])("weak run %#: valid, with a warning", async (text, warning) => {
  expect(await run(text)).toMatchObject({ verdict: "valid", warnings: [expect.stringContaining(warning)] });
});

test.each(
  Object.entries({
    operations: 18,
    ok: 17,
    "ok:write": 5,
    "ok:cas": 0,
    concurrency: 2,
    keys: 1,
    writesRead: 5,
    faults: 2,
    "visible-faults": 1,
    "ok-during-faults": 1,
    "ok-after-faults": 1,
  }),
)("--require %s is met at %d and no higher", async (name, most) => {
  expect((await run(FAULTY, { require: { [name]: most } })).verdict).toBe("valid");
  expect(await run(FAULTY, { require: { [name]: most + 1 } })).toMatchObject({
    verdict: "unknown",
    levels: { linearizable: "unknown" },
    reason: expect.stringContaining(`${name} is ${most}, and must be at least ${most + 1}`),
  });
});

test("--require hides no anomaly, and refuses a measure that does not exist", async () => {
  expect((await run("read 1", { require: { ok: 5 } })).verdict).toBe("invalid");
  await expect(run("read 1", { require: { okay: 5 } })).rejects.toMatchObject({ code: "usage" });
});

test.each([
  ["--expect g2-item,G2", 0, "invalid"],
  ["--expect G1a --expect G2-item", 1, "invalid"],
  ["--expect G2-item -c snapshot-isolation", 1, "valid"],
  ["--expect G2-item -c snapshot-isolation --require ok>=100 --require operations=1", 3, "unknown"],
])("%s exits %d, and the verdict is %s", (flags, status, verdict) => {
  const args = ["dist/cli.js", "check", "--json", ...flags.split(" "), "histories/samples/write-skew.jsonl"];
  const result = spawnSync(process.execPath, args, { encoding: "utf8" });
  expect([result.status, JSON.parse(result.stdout).verdict]).toEqual([status, verdict]);
});

test("--expect takes a signature", async () => {
  const [stale, unwritten] = ["register:nonlinearizable:stale", "register:nonlinearizable:unwritten"];
  expect((await run("read 1", { expect: [stale, unwritten] })).expected).toEqual({ [stale]: false, [unwritten]: true });
});

test.each([
  ["G2-iten", "G2-item"],
  ["lost_update", "lost-update"],
  ["non-linearisable", "nonlinearizable"],
  ["register:nonlinearizable:stail", "register:nonlinearizable:stale"],
  ["rados:nonlinearizable:omap-loss", "rados:nonlinearizable:omap-lost"],
  ["list-append:G-single", "list-append:G-single-item"],
])("--expect refuses %s, and names %s", async (name, nearest) => {
  const message = expect.stringMatching(`the nearest is ${nearest}$`);
  await expect(run("read 1", { expect: ["G0", name] })).rejects.toMatchObject({ code: "usage", message });
});

test("--expect takes every name that --anomalies lists, and the signatures of the user's own model", async () => {
  const { message } = await check([], { model: "list-append", anomalies: ["?"] }).catch((error) => error);
  const names = /it knows (.*), and cycles/.exec(message)[1].split(", ");
  expect(Object.keys((await run("read 1", { expect: names })).expected)).toEqual(names);
  const model = { name: "Lamp:2", initial: 0, step: () => [] };
  const report = await run("read 1", { model, expect: ["lamp:2:nonlinearizable"] });
  expect(report.expected).toEqual({ "lamp:2:nonlinearizable": true });
});
