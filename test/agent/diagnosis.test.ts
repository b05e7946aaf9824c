/** What an agent can learn of a finding, and how a run goes on past one that is expected. */

import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { accountOf, findingsOn } from "../server/findings.ts";
import { alibi, serve } from "../server/harness.ts";
import { connect, folderWith, journalScenario } from "./harness.ts";
import { build, projectWith, scenario } from "./replicated.ts";

const server = await serve();
const { brief, act } = findingsOn(server);
const expected = (id) => act(id, "ruling", { state: "expected", reason: "It is planted" });

async function run(cwd, ...args) {
  const { status, stdout } = await alibi(["run", ...args, "--server", server.url, "--json"], { cwd });
  return { status, ...JSON.parse(stdout.trimEnd().split("\n").at(-1)) };
}

test("a stale read in recovery and a hole share a signature and not a finding, nor a ruling", async () => {
  const register = (file) => scenario(file, { model: "cas-register" });
  const cwd = projectWith({
    "stale.mjs": build("stale"),
    "hole.mjs": build("hole"),
    "stale.json": register("stale.mjs"),
    "hole.json": register("hole.mjs"),
  });
  const [stale] = (await run(cwd, "stale.json")).findings;
  expect(await brief(stale.id)).toMatch(
    /not been fixed before.*\| node: (n\d)\n.*state: recovering.*kill \1.*start-recovery \1.*THE BAD ANSWER, ok from \1.*\| shrunk\S*\.jsonl\n.*history\.jsonl/s,
  );
  await expected(stale.id);
  const passed = await run(cwd, "stale.json");
  expect(passed).toMatchObject({
    status: 0,
    ending: "time-limit",
    historyVerdict: "invalid",
    findings: [{ id: stale.id }],
  });
  const hole = await run(cwd, "hole.json", "--duration", "6s");
  expect(hole).toMatchObject({
    status: 1,
    findings: [{ signature: stale.signature, state: "open", traits: { state: "healthy" } }],
  });
});

test("logs can be listed, read and searched, and a run goes past an expected line and restarts an expected exit", async () => {
  const tripwires = [{ name: "warning", pattern: "WARNING" }];
  const cwd = folderWith({
    "grumbler.json": journalScenario({ daemon: "grumbler" }, { tripwires, duration: "1500ms" }),
    secret: "hidden",
  });
  const first = await run(cwd, "grumbler.json", "--duration", "60s");
  const { id } = first.findings.find(({ signature }) => signature.endsWith("warning"));
  expect(await brief(id)).toMatch(/## Timeline(?=.*from n1: ).*n1 logs: WARNING.*logs\/n1.log/s);

  const { call, refusal } = await connect(cwd, ["--server", server.url]);
  const of = { run: first.run };
  expect((await call("list_evidence", of)).untrusted.files).toContainEqual({
    file: "logs/n1.log",
    bytes: expect.any(Number),
  });
  const [match] = (await call("search_evidence", { ...of, text: "warning: THE", under: "logs" })).untrusted.matches;
  expect((await call("read_evidence", { ...of, file: match.file, byte: match.byte })).untrusted.text).toMatch(
    /^WARNING: the cache is full\n/,
  );
  const page = (await call("search_evidence", { ...of, text: "e" })).untrusted;
  const next = (await call("search_evidence", { ...of, text: "e", after: page.next })).untrusted;
  expect([
    page.matches.length,
    page.matches.some(({ file, byte }) => file === next.matches[0].file && byte === next.matches[0].byte),
  ]).toEqual([20, false]);
  symlinkSync(join(cwd, "secret"), join(first.folder, "link"));
  for (const file of ["../../secret", "link"])
    expect(await refusal("read_evidence", { ...of, file })).not.toContain("hidden");
  const other = await server.create("register");
  await server.send("PUT", `/v1/runs/${other.id}/account`, JSON.stringify(accountOf({ folder: first.folder })));
  expect(await refusal("list_evidence", { run: other.id })).toContain("not the folder of that run");

  await expected(id);
  const second = await run(cwd, "grumbler.json", "--duration", "60s");
  expect(second).toMatchObject({ status: 1, tripwires: [{ name: "daemon-exit" }] });
  await expected(second.findings.find(({ state }) => state === "open").id);
  const third = await run(cwd, "grumbler.json");
  expect(third, third.summary).toMatchObject({ status: 0, ending: "time-limit", tripwires: [] });
  expect(third.findings.every(({ excused, count }) => excused && count > 0)).toBe(true);
});

// It makes some thirty runs, so it is left to the longer suite.
test.runIf(process.env.ALIBI_SEEDS)(
  "an agent cuts a run's schedule down, and gates the fix on that",
  async () => {
    const cwd = projectWith({
      "old.mjs": build("stale"),
      "new.mjs": build(),
      "old.json": scenario("old.mjs"),
      "new.json": scenario("new.mjs"),
    });
    const { finish, refusal } = await connect(cwd, ["--scenario", "old.json", "--scenario", "new.json"]);
    const { run, folder, findings } = await finish("start_scenario", { scenario: "old", workload: { keys: 1 } });
    const gate = { pre: "old", post: "new", finding: findings[0].id, reproduced: run, trials: 3 };
    expect(await refusal("run_gate", gate)).toContain("reproduce has found");
    writeFileSync(join(folder, "scenario.yaml"), "extends: simulated-omap");
    const short = await finish("reproduce", { run });
    expect(short).toMatchObject({ reproduced: true, faults: 1, untrusted: { schedule: [{ type: "kill" }] } });
    const result = await finish("run_gate", gate);
    expect(result, result.untrusted.summary).toMatchObject({ outcome: "passed", fixed: [gate.finding] });
  },
  600_000,
);
