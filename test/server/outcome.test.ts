/** A run whose history is valid, and whose account says more. */

import { expect, test } from "vitest";
import { accountOf, SCENARIO } from "./findings.ts";
import { alibi, register, serve } from "./harness.ts";

const server = await serve();
const TRIPPED = {
  ending: "tripwire",
  tripwires: [{ name: "panic", signature: "tripwire:simulated:<panic>", text: "It panicked" }],
};

const tell = (run, fields) => server.send("PUT", `/v1/runs/${run.id}/account`, JSON.stringify(accountOf(fields)));
const listed = async (query) => (await server.send("GET", `/v1/runs?${query}`)).body;
const wait = (run) => alibi(["wait", "--json", "--server", server.url, run.id]);

async function counted(verdict) {
  const { text } = await server.send("GET", "/metrics");
  return Number(new RegExp(`^alibi_verdicts_total\\{verdict="${verdict}"\\} (\\d+)$`, "m").exec(text)?.[1] ?? 0);
}

async function sealed(fields, labels) {
  const run = await server.create("cas-register", { labels });
  await run.add(register("w1@0-1 r1@2-3"));
  await tell(run, fields);
  expect((await run.seal()).body.verdict).toBe("valid");
  return run;
}

test.each([
  ["reached its time limit", {}, "valid", 0, undefined],
  ["set off a tripwire", TRIPPED, "invalid", 1, "it set off tripwire:simulated:<panic>"],
  ["was interrupted", { ending: "interrupted" }, "unknown", 3, "the run was interrupted"],
  ["met the disk floor", { ending: "disk-floor" }, "unknown", 3, "the run stopped at the free-disk floor"],
  ["never ended", { ending: undefined }, "unknown", 3, "the run did not say how it ended"],
  ["tested too little", { doubt: "no cas was acknowledged" }, "unknown", 3, "no cas was acknowledged"],
  ["met no fault", { faults: { kill: { injected: 0, failed: 2, felt: 0 } } }, "unknown", 3, "no fault took effect"],
])("one that %s has one outcome everywhere", async (_how, fields, verdict, exitStatus, reason) => {
  const { body: gate } = await server.post("/v1/gates", { pre: SCENARIO, post: SCENARIO, trials: 1 });
  const before = await counted(verdict);
  const run = await sealed(fields, { gate: gate.id, side: "post" });
  const status = await run.status();
  expect([status.verdict, status.reason, status.historyVerdict]).toEqual([verdict, reason, "valid"]);
  for (const asked of ["valid", "invalid", "unknown"]) {
    const { runs } = await listed(`label=gate=${gate.id}&verdict=${asked}`);
    expect(runs.map((one) => one.verdict)).toEqual(asked === verdict ? [verdict] : []);
  }
  expect(await counted(verdict)).toBe(before + 1);
  for (const path of ["/pages/runs", `/pages/runs/${run.id}`]) {
    const { text } = await server.send("GET", path);
    expect(/class="badge (\w+)"/.exec(text)[1]).toBe(verdict);
    expect(text).not.toContain("<panic>");
  }
  expect((await server.send("POST", `/v1/gates/${gate.id}/judge`)).body.runs).toMatchObject([{ verdict }]);
  const waited = await wait(run);
  expect([waited.status, JSON.parse(waited.stdout).verdict]).toEqual([exitStatus, verdict]);
});

test("a tripwire wakes the waiters of an open run, and no later account takes it back", async () => {
  const run = await server.create("cas-register");
  const waiting = run.status(600);
  await expect.poll(async () => (await server.send("GET", "/metrics")).text).toMatch(/^alibi_waiters 1$/m);
  await tell(run, TRIPPED);
  expect(await waiting).toMatchObject({ state: "open", verdict: "invalid", historyVerdict: "pending" });
  expect(await wait(run)).toMatchObject({ status: 1, stdout: expect.stringContaining('"verdict":"invalid"') });
  await tell(run, {});
  expect((await run.add(register("w1@0-1 r1@2-3"))).verdict).toBe("invalid");
  await run.seal();
  expect(await run.status()).toMatchObject({ verdict: "invalid", historyVerdict: "valid" });
});

test("a filter pages past the runs that it leaves out, and skips none", async () => {
  const ids = [];
  for (const letter of "uvvvuuvvvuv") {
    const { id } = await sealed(letter === "u" ? { ending: "interrupted" } : {}, { suite: "paged" });
    if (letter === "u") ids.unshift(id);
  }
  const first = await listed("label=suite=paged&verdict=unknown&limit=2");
  const second = await listed(`label=suite=paged&verdict=unknown&limit=2&cursor=${first.next}`);
  expect([[...first.runs, ...second.runs].map(({ id }) => id), second.next]).toEqual([ids, undefined]);
});
