/** When faults strike, and how they are counted. The runs are in virtual time. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { loadScenario, runScenario, scenarioOf } from "../../dist/chaos.js";
import { newFolder, serve } from "../server/harness.ts";

const service = await serve();
const PUPPET = fileURLToPath(new URL("fixtures/puppet.mjs", import.meta.url));

const run = (scenario, options) => runScenario(scenario, { server: service.url, out: newFolder(), ...options });
const puppet = (faults, { nodes = 3, settings, workload, duration = "40s" } = {}) =>
  scenarioOf({
    name: "case",
    subject: { module: PUPPET, nodes, settings },
    workload: { model: "counter", rate: 20, ...workload },
    faults,
    duration,
  });
const linesOf = ({ folder }, name) =>
  readFileSync(join(folder, name), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const injected = ({ faults }) => Object.values(faults).reduce((sum, tally) => sum + tally.injected, 0);

/** The most nodes that were down or recovering at once, and what was so as each fault began. */
function replay(result) {
  const [down, inForce, seen, starts] = [new Set(), new Map(), new Set(), []];
  let most = 0;
  for (const { f, value } of linesOf(result, "faults.jsonl")) {
    if (value.strike && !seen.has(value.strike))
      starts.push({ f, ...value, down: [...down], beside: [...inForce.values()] });
    seen.add(value.strike);
    if (/^(kill|pause|start-drain|start-split)$/.test(f)) inForce.set(value.strike, f);
    if (/^(start|resume|stop-drain|stop-split)$/.test(f)) inForce.delete(value.strike);
    if (/^(kill|pause|start-drain)$/.test(f)) down.add(value.target);
    if (f === "stop-recovery") down.delete(value.target);
    most = Math.max(most, down.size);
  }
  return { most, starts, left: down.size + inForce.size };
}

test("by default about half of the faults strike a node that is recovering, and no other node", async () => {
  const { most, starts, left } = replay(await run(puppet({ types: ["kill"] })));
  const again = starts.filter(({ target, down }) => down.includes(target));
  expect([most, left]).toEqual([1, 0]);
  expect(again.length / starts.length).toSatisfy((share) => share > 0.3 && share < 0.65);
  const calm = replay(await run(puppet({ types: ["kill"], duringRecovery: 0 })));
  expect(calm.starts.flatMap(({ down }) => down)).toEqual([]);
});

test("with room in the budget, another node goes down during a recovery", async () => {
  const { most, starts } = replay(await run(puppet({ types: ["kill"], budget: 2 }, { nodes: 5 })));
  expect(most).toBe(2);
  expect(
    starts.some(({ target, down, beside }) => beside.length === 0 && down.length > 0 && !down.includes(target)),
  ).toBe(true);
});

test.each([1, 2, 3, 4, 5])("plain kills catch a bug that needs one during recovery, on seed %i", async (seed) => {
  const scenario = scenarioOf({
    name: "plain",
    extends: "simulated-resumed-recovery",
    faults: { quiet: null, hold: null },
  });
  expect(await run(scenario, { seed })).toMatchObject({
    anomalies: [{ signature: expect.stringMatching(/^rados:nonlinearizable:omap-extra/) }],
  });
});

test("that bug stays hidden from kills that wait for the recovery", async () => {
  const scenario = loadScenario("simulated-resumed-recovery");
  expect((await run({ ...scenario, faults: { ...scenario.faults, duringRecovery: 0 } })).verdict).toBe("valid");
});

test("a subject's own faults overlap others within the budget, unless they ask to be alone", async () => {
  const faults = { types: ["kill", "drain", "split", "alone"], together: 2, budget: 2 };
  const result = await run(puppet(faults, { nodes: 5, duration: "60s" }));
  const { starts, left } = replay(result);
  const [lone, others] = [true, false].map((is) => starts.filter(({ fault }) => (fault === "alone") === is));
  expect([result.verdict, left, lone.length > 0]).toEqual(["valid", 0, true]);
  expect(lone.flatMap(({ down }) => down)).toEqual([]);
  for (const { f, target, down } of others) expect(new Set(target ? [...down, target] : down).size, f).toBeLessThan(3);
  const pairs = others.flatMap(({ f, beside }) => beside.map((other) => [f, other].sort().join()));
  expect(pairs).toEqual(expect.arrayContaining(["kill,start-drain", "kill,start-split"]));
  expect(linesOf(result, "faults.jsonl").map(({ f }) => f)).toContain("stop-latency");
  // A fault of three kills is one fault to the report too.
  expect(result.coverage.faultsInjected).toBe(injected(result));
});

test("a trigger strikes the new leader, and one that has no room makes the run unknown", async () => {
  const faults = {
    types: ["leader-kill"],
    duringRecovery: 0,
    triggers: [{ when: "leader-change", types: ["pause"], role: "same" }],
  };
  const result = await run(puppet({ ...faults, budget: 2 }, { nodes: 5, duration: "10s" }));
  const [kill, pause] = linesOf(result, "faults.jsonl");
  expect([result.verdict, kill.value.target, pause.f, pause.value.target]).toEqual(["valid", "n1", "pause", "n2"]);
  expect(pause.seconds - kill.seconds).toBeLessThan(0.2);
  expect(await run(puppet(faults, { duration: "10s" }))).toMatchObject({
    verdict: "unknown",
    reason: "no fault struck at a change of leader: whenever it came, the budget had no room",
  });
});

test("a recorded schedule plays the same faults at the same times, under another seed", async () => {
  const first = await run(
    puppet({ types: ["kill", "pause", "drain"], together: 2, budget: 2 }, { nodes: 5, duration: "12s" }),
  );
  const schedule = linesOf(first, "schedule.jsonl").slice(0, 8);
  const again = await run(puppet({ schedule, rounds: 1, budget: 2 }, { nodes: 5 }), { seed: 9 });
  expect(linesOf(again, "schedule.jsonl")).toEqual(schedule);
  expect([again.verdict, injected(again), again.durationMs < 15_000]).toEqual(["valid", 8, true]);
});

test("a long run changes its mix as it goes", async () => {
  const typesOf = async (vary) => {
    const faults = { types: ["kill", "pause", "drain"], quiet: "10ms", hold: "10ms", duringRecovery: 0, vary };
    return linesOf(await run(puppet(faults, { duration: "15s" })), "schedule.jsonl")
      .map(({ type }) => type[0])
      .join("");
  };
  expect(await typesOf(true)).toMatch(/(.)\1{11}/);
  expect(await typesOf(false)).not.toMatch(/(.)\1{2}/);
});

test.each([
  [false, (count) => count],
  [true, () => 0],
])("refused reads make a fault felt, and the report agrees (silent: %s)", async (silent, expected) => {
  const result = await run(
    puppet({ types: ["kill"] }, { settings: { silent }, workload: { rate: 200 }, duration: "8s" }),
  );
  const { injected, felt } = result.faults.kill;
  expect(felt).toBe(expected(injected));
  expect(result.coverage).toMatchObject({ faultsInjected: injected, faultsUnnoticed: injected - felt });
});

test.each(
  ["counter", "set"].flatMap((model) => [
    [model, "n1", 10],
    [model, "n2", 10],
    [model, "n3", 10],
    [model, "n3", 1],
  ]),
)("the read-back finds an old %s that only %s lacks, with %i clients", async (model, hole, clients) => {
  const workload = { model, clients, rate: 100, keys: 1, writesPerKey: 4 };
  const result = await run(puppet({}, { settings: { hole }, workload, duration: "3s" }));
  expect(result.anomalies[0]).toMatchObject({ key: "0-0", context: { nodes: expect.arrayContaining([hole]) } });
});

test.each([
  ["n2", ["trailing-nil"]],
  ["no node", []],
])("the read-back of sequential reaches the oldest key, whose first part %s lacks", async (hole, anomalyTypes) => {
  const result = await run(puppet({}, { settings: { hole }, workload: { model: "sequential" }, duration: "3s" }));
  expect(result).toMatchObject({ verdict: anomalyTypes.length > 0 ? "invalid" : "valid", anomalyTypes });
});

test("a node that no client uses is read back, though its first reads fail", async () => {
  const workload = { clients: 1, rate: 100, keys: 1, writesPerKey: 4 };
  const result = await run(puppet({}, { settings: { hole: "n3", stutters: 3 }, workload, duration: "3s" }));
  expect(result.anomalies[0]).toMatchObject({ key: "0-0", context: { nodes: expect.arrayContaining(["n3"]) } });
});

test.each([
  [{ schedule: [{ type: "kill", target: "n9" }] }, /names the node n9/],
  [{ types: ["kill"], rounds: 2 }, /rounds only with a schedule/],
  [{ triggers: [{ when: "recovery" }] }, /needs types/],
  [{ types: ["kill"], triggers: [{ when: "soon" }] }, /must be recovery, catch-up, leader-change or/],
  [{ types: ["kill"], triggers: [{ when: { log: "x" } }] }, /has no log to watch/],
])("the faults %j are refused", async (faults, message) => {
  await expect(async () => run(puppet(faults))).rejects.toThrow(message);
});
