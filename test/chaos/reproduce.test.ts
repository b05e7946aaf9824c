/** From a failed run to its smallest scenario, in virtual time. */

import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { loadScenario, reproduce, runScenario, scenarioOf } from "../../dist/chaos.js";
import { Policy } from "../../src/agent/policy.ts";
import { Search } from "../../src/chaos/reproduce/search.ts";
import { alibi, newFolder, serve } from "../server/harness.ts";

const { url: server } = await serve();
const run = (scenario, options) => runScenario(scenario, { server, out: newFolder(), ...options });
const puppet = (settings, duration, types = ["kill", "pause", "latency"]) =>
  scenarioOf({
    name: "case",
    subject: { module: fileURLToPath(new URL("fixtures/puppet.mjs", import.meta.url)), nodes: 3, settings },
    workload: { model: "counter", rate: 20, keys: 1 },
    faults: { types, quiet: ["100ms", "300ms"], hold: ["100ms", "300ms"] },
    duration,
  });

test("over 50 faults are cut to the two that matter, and the scenario tells a fix from the bug", async () => {
  // It goes on past the bug, so that the schedule is long and the faults that matter are not its last.
  const failed = await run(puppet({ frail: "n2" }, "35s"), { stopsOnlyAt: [] });
  const { status, stdout } = await alibi(["reproduce", failed.folder, "--json", "--server", server]);
  const { recorded, smallest } = JSON.parse(stdout);
  expect([status, recorded > 50]).toEqual([0, true]);
  expect(smallest).toMatchObject({
    faults: 2,
    rounds: 1,
    shown: 5,
    runs: 5,
    file: join(failed.folder, "smallest.yaml"),
  });
  const scenario = loadScenario(smallest.file);
  expect(scenario.faults.schedule).toMatchObject([
    { type: "kill", target: "n2", when: "ready" },
    { type: "pause", target: "n2", when: "recovery" },
  ]);
  expect((await run(scenario, { seed: 99 })).verdict).toBe("invalid");
  expect((await run({ ...scenario, subject: { ...scenario.subject, settings: {} } })).verdict).toBe("valid");
  // An agent that asks for fewer types gets no others through the schedule.
  const limits = { duration: 1e5, nodes: 3, clients: 10, rate: 100 };
  const admitted = (types) => new Policy([scenario], limits).admit({ scenario: scenario.name, faults: { types } });
  expect(Object.keys((await run(admitted(["kill"]))).faults)).toEqual(["kill"]);
  expect((await run(admitted([]))).faults).toEqual({});
});

test("a bug that needs no fault gets a scenario with none, also from a folder with no schedule", async () => {
  const failed = await run({ ...puppet({ hole: "n1" }, "4s"), workload: { model: "counter", rate: 20, keys: 1 } });
  rmSync(join(failed.folder, "schedule.jsonl"));
  const own = await serve();
  const { smallest, trials } = await reproduce(failed.folder, { server: own.url, runs: 2 });
  const { runs } = (await own.send("GET", "/v1/runs")).body;
  expect(runs.map(({ labels }) => Number(labels.seed)).reverse()).toEqual(runs.map((_, at) => 1 + at));
  expect(trials).toBe(runs.length);
  expect(smallest).toMatchObject({ faults: 0, shown: 2 });
  expect(smallest.scenario.faults.schedule).toBeUndefined();
});

test("a scenario that is given with its password is written without", async () => {
  const scenario = puppet({ hole: "n1" }, "2500ms", []);
  const { folder } = await run(scenario);
  const module = join(newFolder(), "attached.mjs");
  const source = `import puppet from ${JSON.stringify(scenario.subject.module)}; export default { ...puppet, attach: puppet.start };`;
  writeFileSync(module, source);
  const subject = { ...scenario.subject, module, attach: true, nodes: [{ address: "me:hunter2@db" }] };
  const { smallest } = await reproduce(folder, { server, runs: 1, scenario: { ...scenario, subject } });
  expect(readFileSync(smallest.file, "utf8")).toMatch(/me:\$\{ALIBI_SECRET_1\}@db/);
});

test("a bug that has gone is not reproduced, and a folder cannot add a fault to the scenario given", async () => {
  const { folder } = await run(puppet({ hole: "n1" }, "2500ms", ["latency"]));
  const scenario = puppet({}, "2500ms", ["latency"]);
  expect(await reproduce(folder, { server, scenario })).toMatchObject({ reproduced: false, complete: true });
  await expect(reproduce(folder, { server, signature: "other" })).rejects.toThrow(/did not show "other"/);
  await expect(reproduce(folder, { server, out: join(folder, "history.jsonl") })).rejects.toThrow(/must end in .yaml/);
  await expect(reproduce(newFolder(), { server })).rejects.toThrow(/not the folder of a finished run/);
  const saved = readFileSync(join(folder, "run.json"), "utf8");
  writeFileSync(join(folder, "run.json"), saved.replaceAll('"state":"open"', '"state":"expected"'));
  await expect(reproduce(folder, { server })).rejects.toThrow(/is ruled expected/);
  writeFileSync(join(folder, "run.json"), saved);
  appendFileSync(join(folder, "schedule.jsonl"), '{"type":"kill"}\n');
  await expect(reproduce(folder, { server, scenario })).rejects.toThrow(/declares no fault "kill"/);
});

test.each([[[3]], [[0, 59]], [[7, 8, 41]], [[5, 20, 35, 50]]])(
  "the search keeps just the faults %j",
  async (needed) => {
    const recorded = Array.from({ length: 60 }, (_, seed) => ({
      type: "kill",
      when: "ready",
      delay: "1s",
      hold: "1s",
      seed,
    }));
    const search = new Search(recorded, async ({ steps }) =>
      needed.every((seed) => steps.some((step) => step.seed === seed)),
    );
    await search.run();
    expect(search.best).toMatchObject({ rounds: 1, steps: needed.map((seed) => ({ seed, hold: "125ms" })) });
  },
);
