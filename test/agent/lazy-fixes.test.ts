/** The store serves stale reads while it catches up. Only one of these changes mends that. */

import { createHash } from "node:crypto";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { alibi, serve } from "../server/harness.ts";
import { build, projectWith, SEEDS, scenario, source } from "./replicated.ts";

const cwd = projectWith({
  "old.mjs": build("stale"),
  "fixed.mjs": build(),
  "slow.mjs": build("slow"),
  "refuses-writes.mjs": build("refuses-writes"),
  "refuses-on-n3.mjs": build("refuses-on-n3"),
  "harmless-kill.mjs": source("subject").replace('dodge === "kill"', "true"),
  "hasty.mjs": build("hasty"),
  "waits.mjs": build("waits"),
  "old.json": scenario("old.mjs"),
  "hasty.json": impatient("hasty.mjs"),
  "stale.json": impatient("old.mjs"),
});

/** Its timeouts cost little throughput. */
function impatient(buildFile) {
  const { workload, faults, ...rest } = scenario(buildFile);
  return { ...rest, workload: { ...workload, timeout: "30ms" }, faults: { ...faults, quiet: "700ms" }, duration: "4s" };
}

async function gate(post, ...flags) {
  writeFileSync(join(cwd, "new.json"), JSON.stringify(post));
  const { status, stdout } = await alibi(["gate", "--pre", "old.json", "--post", "new.json", "--json", ...flags], {
    cwd,
  });
  const result = JSON.parse(stdout);
  expect(result.status, stdout).toBe(status);
  return { ...result, why: result.reasons?.map(({ code, text }) => `${code}: ${text}`).join("\n") };
}

test.each([
  ["a kill that does nothing", scenario("old.mjs", { dodge: "kill" }), /weak-run: .*no fault had a visible effect/],
  [
    "every read sent to the primary",
    scenario("old.mjs", { dodge: "primary" }),
    /other-work: .*100%, 0%, 0% of the r calls/,
  ],
  ["wrong answers made unknown", scenario("old.mjs", { dodge: "doubt" }), /other-work: .*had an unknown outcome/],
  ["most writes refused", scenario("refuses-writes.mjs"), /other-work: .*of the append calls were acknowledged/],
  ["most reads refused on one node", scenario("refuses-on-n3.mjs"), /other-work: .*r calls on n3 were acknowledged/],
])(
  "%s is refused",
  async (_what, post, why) => {
    const trials = process.env.ALIBI_SEEDS ? "5" : "1";
    for (const seed of SEEDS) {
      expect(await gate(post, "--trials", trials, "--seed", `${10 * seed}`)).toMatchObject({
        status: 3,
        fixed: [],
        why: expect.stringMatching(why),
      });
    }
  },
  1_200_000,
);

test.each(SEEDS)(
  "the real fix passes from seed %i, and a slow one meets as many faults and shows its cost",
  async (seed) => {
    const from = ["--seed", `${10 * seed}`];
    const real = await gate(scenario("fixed.mjs"), ...from, ...(process.env.ALIBI_SEEDS ? [] : ["--trials", "3"]));
    expect(real, real.why).toMatchObject({ status: 0, fixed: [expect.any(String)] });
    const digestOf = (text) => createHash("sha256").update(text).digest("hex");
    expect(real.change).toMatchObject({
      programs: { pre: [{ sha256: digestOf(build("stale")) }], post: [{ sha256: digestOf(build()) }] },
      settings: [],
    });
    const slow = await gate(scenario("slow.mjs"), ...from, "--trials", "1");
    expect(slow.runs[1].faults.kill.injected).toBe(real.runs[1].faults.kill.injected);
    expect(slow.runs[1].faults.kill.injected).toBeGreaterThan(2);
    expect([real.cost.recoveryMs.post < 500, slow.cost.recoveryMs.post >= 5000]).toEqual([true, true]);
  },
  600_000,
);

test.each(SEEDS)(
  "writes that time out under faults mend lost writes, but only dodge stale reads, from seed %i",
  async (seed) => {
    const flags = ["--trials", "3", "--seed", `${10 * seed}`];
    const sound = await gate(impatient("waits.mjs"), "--pre", "hasty.json", ...flags);
    expect(sound, sound.why).toMatchObject({ status: 0, cost: { infoShare: { pre: 0 } } });
    const dodge = await gate(impatient("waits.mjs"), "--pre", "stale.json", ...flags);
    expect(dodge).toMatchObject({ status: 3, why: expect.stringMatching(/^other-work: .*had an unknown outcome/) });
  },
  600_000,
);

test("the module and its imports are frozen wherever they lie, and only the operator accepts a change", async () => {
  const server = await serve();
  const on = ["--server", server.url, "--trials", "3"];
  const refused = { status: 3, runs: [], why: expect.stringMatching(/^changed-test: the subject's module/) };
  expect(await gate(scenario("old.mjs", { module: "harmless-kill.mjs" }), ...on)).toMatchObject(refused);

  mkdirSync(join(cwd, "copy"));
  cpSync(join(cwd, "subject.mjs"), join(cwd, "copy/subject.mjs"));
  writeFileSync(join(cwd, "copy/replicated-names.mjs"), `${source("names")}\n`);
  const moved = scenario("fixed.mjs", { module: "copy/subject.mjs" });
  expect(await gate(moved, ...on)).toMatchObject(refused);
  const terms = { pre: { name: "a", ...moved }, post: { name: "b", ...moved }, acceptChangedTest: true };
  expect((await server.post("/v1/gates", terms)).status).toBe(403);
  const accepted = await gate(moved, ...on, "--accept-changed-test");
  expect(accepted, accepted.why).toMatchObject({ status: 0, change: { test: [expect.any(String)] } });

  // The finding now goes with the accepted test, so the old one is a change, though it is the same on both sides.
  writeFileSync(join(cwd, "copy/replicated-names.mjs"), source("names"));
  expect(await gate(moved, ...on, "--finding", accepted.fixed[0])).toMatchObject({
    status: 3,
    change: { test: ["the subject's module has changed since the finding was filed"] },
  });
});
