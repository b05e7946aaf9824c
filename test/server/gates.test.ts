import { expect, test } from "vitest";
import { accountOf, findingsOn, SCENARIO, STALE } from "./findings.ts";
import { register, serve } from "./harness.ts";

const server = await serve();
const { get, act, trail, idsOf } = findingsOn(server);
const CLEAN = register("w1@0-1 r1@2-3");

/** Each test has a subject of its own, so that attempts and findings stay apart. */
function subject(type, service = server) {
  const scenario = { ...SCENARIO, subject: { type } };
  const start = (labels) => service.create("cas-register", { labels: { subject: type, ...labels } });
  const finish = async (run, events, seed) => {
    await run.add(events);
    await service.send("PUT", `/v1/runs/${run.id}/account`, JSON.stringify(accountOf({ scenario, seed })));
    await run.seal();
    return run;
  };
  const open = async (terms) => {
    const { body: gate } = await service.post("/v1/gates", { pre: scenario, post: scenario, trials: 3, ...terms });
    const trial = async (side, seed, events) => finish(await start({ gate: gate.id, side }), events, seed);
    const all = async () => {
      for (let seed = 1; seed <= gate.trials; seed++)
        await Promise.all([trial("pre", seed, STALE), trial("post", seed, CLEAN)]);
    };
    return { ...gate, trial, all, judge: async () => (await service.send("POST", `/v1/gates/${gate.id}/judge`)).body };
  };
  return { scenario, start, finish, open, plain: async (labels) => finish(await start(labels), STALE, 1) };
}

test("a gate closes a finding once, and only a later run that is not a run before reopens it", async () => {
  const { start, finish, open, plain } = subject("loop");
  const [id] = await idsOf(await plain());
  await act(id, "claim");
  const [early, gate] = [await start(), await open({ finding: id })];
  await gate.all();
  const result = await gate.judge();
  expect(result).toMatchObject({ outcome: "passed", status: 0, fixed: [id], luck: expect.closeTo(0.05) });
  expect(await get(id)).toMatchObject({ state: "fixed", fix: { gate: gate.id }, occurrences: 4 });
  expect((await get(id)).claim).toBeUndefined();

  await finish(early, STALE, 1);
  await (await open()).trial("pre", 1, STALE);
  expect((await get(id)).state).toBe("fixed");
  await plain({ gate: gate.id, side: "pre" });
  expect(await gate.judge()).toEqual(result);
  expect((await server.send("GET", `/v1/gates/${gate.id}`)).body.result).toEqual(result);
  expect((await get(id)).state).toBe("open");
  expect((await trail(id)).slice(-4)).toEqual(["fixed", "seen", "seen", "reopened"]);
});

test("a trial that failed cannot be replaced or deleted away, and each attempt raises the bar", async () => {
  const { open } = subject("picking");
  const gate = await open();
  const bad = await gate.trial("post", 1, STALE);
  const [id] = await idsOf(bad);
  await server.remove(bad.id);
  await gate.all();
  expect(await gate.judge()).toMatchObject({ status: 1, fixed: [], reasons: [{ code: "still-fails" }] });

  const second = await open();
  await second.all();
  expect(await second.judge()).toMatchObject({ status: 3, attempt: 2, reasons: [{ code: "could-be-luck" }] });
  expect(await (await open()).judge()).toMatchObject({ status: 3, runs: [] });
  expect((await get(id)).state).toBe("open");

  await act(id, "ruling", { state: "expected", reason: "By design" });
  const last = await open({ trials: undefined });
  await last.all();
  expect(await last.judge()).toMatchObject({ status: 0, attempt: 3, trials: 5, fixed: [] });
  expect((await get(id)).state).toBe("expected");
});

test("a weaker test is refused before any trial, and bad terms open no gate", async () => {
  const { open, scenario } = subject("terms");
  expect((await open({ post: { ...scenario, duration: "500ms" } })).result.reasons).toMatchObject([
    { code: "weakened" },
  ]);
  for (const wrong of [{ trials: 0 }, { post: { name: "empty" } }, { finding: "x" }, { passed: true }]) {
    expect((await server.post("/v1/gates", { pre: scenario, post: scenario, ...wrong })).status).toBe(400);
  }
});

test("a claim and an unjudged gate outlast a kill, and judging twice at once closes the finding once", async () => {
  const first = await serve();
  const gate = await subject("restart", first).open();
  await gate.all();
  const [{ id }] = (await first.send("GET", "/v1/findings")).body.findings;
  const { lease } = (await findingsOn(first).act(id, "claim")).body;
  await first.stop("SIGKILL");

  const second = await serve({ folder: first.folder });
  const after = findingsOn(second);
  expect((await after.act(id, "claim")).status).toBe(409);
  expect((await after.act(id, "notes", { text: "Still mine", lease })).status).toBe(200);
  const answers = await Promise.all([1, 2].map(() => second.send("POST", `/v1/gates/${gate.id}/judge`)));
  for (const { body } of answers) expect(body).toMatchObject({ outcome: "passed", fixed: [id] });
  expect((await after.trail(id)).slice(-3)).toEqual(["claimed", "noted", "fixed"]);
});
