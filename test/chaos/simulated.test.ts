/** Whole runs in virtual time, against one real service. */

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { loadScenario, runScenario, scenarioOf } from "../../dist/chaos.js";
import { SIMULATED_NAMES } from "../../src/simulator/models.ts";
import { alibi, newFolder, serve } from "../server/harness.ts";

const service = await serve();

const run = (scenario, options) => runScenario(scenario, { server: service.url, out: newFolder(), ...options });
const text = ({ folder }, name) => readFileSync(join(folder, name), "utf8");
const simulated = (model, settings, faults) =>
  scenarioOf({
    name: "case",
    subject: { type: "simulator", nodes: 3, settings },
    workload: { model, rate: 150, timeout: "300ms", writesPerKey: 16 },
    faults,
    duration: "5s",
  });
const QUICK = { quiet: "200ms", hold: "400ms", auditEvery: 2 };

test.each([1, 2, 3, 4, 5])("the built-in pair gives its verdicts on seed %i", async (seed) => {
  const sound = await run(loadScenario("simulated-omap"), { seed });
  expect(sound).toMatchObject({ verdict: "valid", durationMs: expect.toSatisfy((millis) => millis >= 10_000) });
  expect(sound.faults.kill.felt).toBeGreaterThan(10);
  const broken = await run(loadScenario("simulated-stale-omap"), { seed });
  expect(broken).toMatchObject({ ending: "violation", anomalies: [{ signature: "rados:nonlinearizable:omap-extra" }] });
  expect(JSON.parse(text(broken, "state/replicas.json"))[0].copies).toHaveLength(3);
});

test("the saved scenario and seed replay a run byte for byte, and another seed does not", async () => {
  const first = await run(loadScenario("simulated-stale-omap"), { seed: 7, durationMs: 8000 });
  const saved = loadScenario(join(first.folder, "scenario.yaml"));
  const again = await run(saved, { seed: 7 });
  for (const name of ["history.jsonl", "faults.jsonl", "report.json", "shrunk.jsonl", "scenario.yaml"]) {
    expect(text(again, name)).toBe(text(first, name));
  }
  expect(text(await run(saved, { seed: 8 }), "faults.jsonl")).not.toBe(text(first, "faults.jsonl"));
  const offline = await alibi(["check", "--json", "-m", "rados", "history.jsonl"], { cwd: first.folder });
  expect(JSON.parse(offline.stdout)).toEqual(JSON.parse(text(first, "report.json")));
});

test.each(["list-append", "rw-register", "cas-register", "bank", "set", "counter", "rados", "log"])(
  "a sound %s store is valid under every common fault",
  async (model) => {
    const types = ["kill", "pause", "leader-kill", "partition", "one-way-partition", "latency", "lossy"];
    const result = await run(simulated(model, {}, { ...QUICK, types }), { durationMs: 7000 });
    expect(result).toMatchObject({ verdict: "valid", coverage: { info: expect.toSatisfy((count) => count > 0) } });
    for (const type of types) expect(result.faults[type].injected, type).toBeGreaterThan(0);
  },
);

test.each(SIMULATED_NAMES)("the simulator serves a run of %s through its last reads", async (model) => {
  expect((await run(simulated(model, {}, { types: [] }), { durationMs: 500 })).verdict).toBe("valid");
});

test.each([
  ["list-append", "lost-write"],
  ["rw-register", "aborted-read"],
  ["cas-register", "stale-read"],
  ["bank", "overdraft"],
  ["set", "lost-write"],
  ["counter", "lost-write"],
  ["g-set", "lost-gossip"],
  ["pn-counter", "lost-gossip"],
])("the %s workload catches a %s", async (model, bug) => {
  expect((await run(simulated(model, { bug, bugRate: 0.2 }))).verdict).toBe("invalid");
});

test("faults that come together keep within each zone's budget, and a zone goes down whole", async () => {
  const zones = { a: ["a1", "a2"], b: ["b1", "b2", "b3"], c: ["c1", "c2"] };
  const nodes = Object.entries(zones).flatMap(([zone, names]) => names.map((name) => ({ name, zone })));
  const budget = { a: 2, b: 1, c: 0 };
  const faults = { ...QUICK, types: ["kill", "pause", "zone-loss", "leader-kill"], together: 4, budget };
  const scenario = scenarioOf({
    name: "zones",
    subject: { type: "simulator", nodes },
    workload: { model: "counter", rate: 20 },
    faults,
  });
  const result = await run(scenario, { durationMs: 20_000 });
  const down = new Set();
  let most = 0;
  for (const { f, value } of text(result, "faults.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))) {
    if (f === "kill" || f === "pause") down.add(value.target);
    else if (f === "stop-recovery") down.delete(value.target);
    most = Math.max(most, down.size);
    for (const zone in zones)
      expect(zones[zone].filter((name) => down.has(name)).length).toBeLessThanOrEqual(budget[zone]);
    if (value.fault === "zone-loss") expect(zones.a).toContain(value.target);
  }
  expect([most, down.size, result.faults["zone-loss"].injected > 0]).toEqual([3, 0, true]);
});

test("a fault that touches no traffic is reported as having had no effect", async () => {
  const idle = { name: "idle", subject: { type: "simulator", nodes: 3 }, workload: { model: "counter", clients: 1 } };
  const result = await run(scenarioOf({ ...idle, faults: { ...QUICK, types: ["latency"] } }), { durationMs: 5000 });
  expect(result.faults.latency.failed).toBeGreaterThan(0);
  expect(result.warnings.join()).toMatch(/latency faults did not take effect/);
  expect(text(result, "faults.jsonl")).toContain('"tookEffect":false');
});

const unruly = (settings) => ({
  name: "unruly",
  subject: { module: fileURLToPath(new URL("fixtures/unruly.mjs", import.meta.url)), settings },
  workload: { model: "cas-register", rate: 100 },
  faults: { recovery: "1s" },
  duration: "3s",
});

test.each([
  [[], "valid", undefined],
  [["write", "cas"], "unknown", expect.stringMatching(/^no write is known to have happened/)],
  [["cas"], "unknown", expect.stringMatching(/^no cas was acknowledged, in \d+ tries$/)],
  [["read"], "unknown", expect.stringMatching(/^no read was ever answered: .*refused/)],
])("a store that refuses every %j is %s", async (refuses, verdict, reason) => {
  expect(await run(scenarioOf(unruly({ refuses })))).toMatchObject({ verdict, reason, findings: [] });
});

test.each([
  ["leaves a timer running still ends", { lingers: true }, 0, /VALID/],
  ["lets an error escape is no verdict", { throws: true }, 2, /not caught.*the driver blew up/],
])("a run whose subject %s", async (_, settings, status, words) => {
  const cwd = newFolder();
  writeFileSync(join(cwd, "unruly.json"), JSON.stringify(unruly(settings)));
  const ended = await alibi(["run", "unruly.json", "--server", service.url], { cwd });
  expect([ended.status, ended.stdout + ended.stderr]).toEqual([status, expect.stringMatching(words)]);
});

test("a route with no port is refused at once", async () => {
  const cwd = newFolder();
  writeFileSync(
    join(cwd, "lost.mjs"),
    'export default { name: "lost", models: ["cas-register"], start: (site) => site.route("a") };',
  );
  writeFileSync(join(cwd, "lost.json"), JSON.stringify({ ...unruly({}), subject: { module: "lost.mjs" } }));
  const ended = await alibi(["run", "lost.json", "--server", service.url], { cwd });
  expect([ended.status, ended.stderr]).toEqual([2, expect.stringContaining("site.route takes")]);
});

test("a module that waits for ever on nothing is an error", async () => {
  const cwd = newFolder();
  writeFileSync(join(cwd, "stuck.mjs"), "await new Promise(() => {});");
  writeFileSync(join(cwd, "stuck.json"), JSON.stringify({ ...unruly({}), subject: { module: "stuck.mjs" } }));
  const ended = await alibi(["run", "stuck.json", "--server", service.url], { cwd });
  expect([ended.status, ended.stderr]).toEqual([2, expect.stringContaining("can never settle")]);
});

test.runIf(process.platform === "linux").each([
  ["are missing", ["true"], ["no-such-program"], "usage", /"no-such-program" is missing/],
  ["both fail", ["false"], ["false"], "cluster", /neither injected nor healed/],
])("commands of a fault that %s are an error, and no bug of the subject", async (_, inject, heal, code, message) => {
  const subject = { module: fileURLToPath(new URL("fixtures/subject.mjs", import.meta.url)) };
  const faults = { types: ["kill"], quiet: "10ms", hold: "10ms", commands: { kill: { inject, heal } } };
  const scenario = scenarioOf({ name: "typo", subject, workload: { model: "cas-register", rate: 10 }, faults });
  await expect(run(scenario)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});

test("a breach of a service level fails the run", async () => {
  const result = await run({
    ...simulated("counter", {}, { ...QUICK, types: ["pause"] }),
    check: { maxLatency: "100ms" },
  });
  expect(result).toMatchObject({ verdict: "invalid", anomalyTypes: ["high-latency"] });
});

test("a later run goes on past what is ruled expected, counts it, and passes", async () => {
  const own = await serve();
  const flags = ["--server", own.url];
  const cwd = newFolder();
  const { findings } = await run(loadScenario("simulated-stale-omap"), { server: own.url });
  expect(findings).toMatchObject([{ signature: "rados:nonlinearizable:omap-extra", state: "open" }]);
  const [{ id }] = findings;
  expect((await alibi(["findings", "rule", id, "expected", "--reason", "planted", ...flags])).status).toBe(0);
  const { status, stdout } = await alibi(["run", "simulated-stale-omap", "--seed", "2", ...flags], { cwd });
  expect(status).toBe(0);
  expect(stdout.trim().split("\n").slice(-2)).toEqual([
    expect.stringMatching(new RegExp(`^Finding ${id}, .*: ruled expected by .*"planted"$`)),
    expect.stringMatching(new RegExp(`: VALID .* after 10.*; finding ${id} is ruled expected, and showed `)),
  ]);
  const demanding = { ...loadScenario("simulated-stale-omap"), check: { require: { ok: 1e6 } }, duration: "4s" };
  const short = await run(demanding, { server: own.url });
  const doubted = { verdict: "unknown", historyVerdict: "invalid", reason: expect.stringContaining("--require") };
  expect([short, await own.run(short.run).status()]).toMatchObject([doubted, doubted]);
});
