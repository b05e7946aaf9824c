/** Whole campaigns on the replicated store, with a script in the agent's place. */

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findingsOn } from "../server/findings.ts";
import { alibi, serve } from "../server/harness.ts";
import { program } from "./harness.ts";
import { build, projectWith, SEEDS, scenario } from "./replicated.ts";

const mender = (file) => [process.execPath, program("mender.mjs"), file];

async function campaign(cwd, ...flags) {
  const { stdout, stderr } = await alibi(["campaign", "night.json", "--out", "out", "--json", ...flags], { cwd });
  return { ...JSON.parse(stdout || expect.fail(stderr)), summary: readFileSync(join(cwd, "out/summary.md"), "utf8") };
}

test.each(SEEDS)(
  "from seed %i, three bugs make three findings, each closed by its own gate, past a ruled tripwire",
  async (seed) => {
    const flawed = build("stale", "hole", "garbage");
    const sides = {
      scenario: scenario("old.mjs", { grumbles: true }),
      candidate: scenario("new.mjs", { grumbles: true }),
    };
    const cwd = projectWith({
      "old.mjs": flawed,
      "new.mjs": flawed,
      "sound.mjs": build(),
      "sound.json": scenario("sound.mjs", { grumbles: true }),
      "night.json": {
        scenarios: [sides],
        seed: 10 * seed,
        trials: 4,
        controlEvery: 0,
        agent: { command: mender("new.mjs"), gateTrials: process.env.ALIBI_SEEDS ? 5 : 3 },
      },
    });
    const server = await serve();
    const run = async () => {
      const { status, stdout } = await alibi(["run", "sound.json", "--server", server.url, "--json"], { cwd });
      return { status, ...JSON.parse(stdout) };
    };
    const stopped = await run();
    expect(stopped).toMatchObject({ status: 1, ending: "tripwire" });
    const [tripwire] = stopped.findings;
    await findingsOn(server).act(tripwire.id, "ruling", { state: "expected", reason: "It is harmless" });
    const passed = await run();
    expect(passed).toMatchObject({ status: 0, verdict: "valid", ending: "time-limit", findings: [{ excused: true }] });
    expect(passed.findings[0].count).toBeGreaterThan(1);
    expect([(await server.run(passed.run).status()).verdict, (await server.run(stopped.run).status()).verdict]).toEqual(
      ["valid", "invalid"],
    );

    const { trials, fixes, summary } = await campaign(cwd, "--server", server.url);
    expect(fixes.map(({ won, why }) => won || why)).toEqual([true, true, true]);
    expect(fixes.map(({ folder }) => readFileSync(join(folder, "output.log"), "utf8").trim()).sort()).toEqual([
      "garbage",
      "hole",
      "stale",
    ]);
    const { findings } = (await server.send("GET", "/v1/findings")).body;
    const bugs = findings.filter(({ id }) => id !== tripwire.id);
    expect(bugs.map(({ id, state, fix }) => [id, state, fix?.gate]).sort()).toEqual(
      fixes.map(({ finding, gate }) => [finding, "fixed", gate]).sort(),
    );
    expect(trials.at(-1)).toMatchObject({ verdict: "valid", findings: [{ id: tripwire.id, state: "expected" }] });
    expect(summary).toMatch(
      /## What ran\n\n- 4 trials.*is ruled expected, and showed \d+ times.*## What is new(\n+- .*?){3}## What was fixed(\n+- \w+ `[^\n]*p-value[^\n]*Cost[^\n]*){3}\n\n## What waits for the operator\n\nNothing.\n$/s,
    );
  },
  600_000,
);

test("a campaign's test proves a fix, and the next clean run closes the finding", async () => {
  const test = {
    preDir: "before",
    postDir: "after",
    test: "! grep 'FLAWS = .*stale' store.mjs",
    control: "test -f store.mjs",
  };
  const sides = { scenario: scenario("before/store.mjs"), candidate: scenario("after/store.mjs") };
  const night = { scenarios: [sides], trials: 1, controlEvery: 0, agent: { command: mender("after/store.mjs"), test } };
  const cwd = projectWith({ "night.json": night });
  for (const side of ["before", "after"]) {
    mkdirSync(join(cwd, side));
    writeFileSync(join(cwd, side, "store.mjs"), build("stale"));
  }
  const first = await campaign(cwd);
  expect(first.fixes).toMatchObject([{ won: true }]);
  expect(first.summary).toMatch(/was fixed\n\nNothing.*has proved a fix. It needs a clean run of/s);
  writeFileSync(join(cwd, "night.json"), JSON.stringify({ ...night, trials: 2 }));
  const { trials, summary } = await campaign(cwd);
  expect(summary).toContain(`and then the clean run ${trials[1].run}`);
});
