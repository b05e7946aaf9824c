/** Findings with one signature: how diagnoses tell them apart, how the operator regroups them, and what closes them. */

import { expect, test } from "vitest";
import { accountOf, findingsOn, SCENARIO, STALE } from "./findings.ts";
import { alibi, register, serve } from "./harness.ts";

const server = await serve();
const { get, act, idsOf, trail, failing } = findingsOn(server);
const signature = "cas-register:nonlinearizable:stale";
const RECOVERING = { damage: "passing", state: "recovering" };
const LASTING = { damage: "lasting", state: "healthy" };
const CLEAN = register("w1@0-1 r1@2-3");

/** As a chaos run reports: its diagnoses come after its seal. */
async function ran(subject, traits, fields = {}) {
  const run = await server.create("cas-register", { labels: { subject } });
  const tell = (rest) =>
    server.send("PUT", `/v1/runs/${run.id}/account`, JSON.stringify(accountOf({ ...fields, ...rest })));
  await tell({ diagnosing: true });
  await run.add(traits.length > 0 ? STALE : CLEAN);
  await run.seal();
  expect(await idsOf(run)).toEqual([]);
  const onset = { durationMs: 800, faults: 0 };
  await tell({
    diagnoses: traits.map((traits) => ({
      signature,
      shownAs: [signature],
      traits,
      count: 2,
      explanation: "Stale",
      ops: [],
      onset,
    })),
  });
  return { ...(await run.status()), ids: await idsOf(run) };
}

test("a finding with no traits keeps its id and its ruling, and another bug with its signature is a new one", async () => {
  const { id } = await failing("apart", STALE, "cas-register");
  await act(id, "ruling", { state: "expected", reason: "Reads may be stale in recovery" });
  const excused = await ran("apart", [RECOVERING]);
  expect(excused).toMatchObject({
    verdict: "valid",
    historyVerdict: "invalid",
    findings: [{ id, traits: RECOVERING, count: 2 }],
  });
  expect((await server.send("GET", "/v1/expected?subject=apart")).body.signatures).toEqual([signature]);
  const both = await ran("apart", [LASTING, RECOVERING]);
  expect(both).toMatchObject({ verdict: "invalid", findings: [{ id }, { state: "open", traits: LASTING }] });
  // Evidence that fits both must not hide behind the ruling.
  expect((await ran("apart", [{}])).ids).toEqual([both.ids[1]]);
});

test.each(["before", "after"])("a ruling does not excuse a gap, with the account sent %s the seal", async (when) => {
  const subject = `gap ${when}`;
  const { id } = await failing(subject, STALE, "cas-register");
  await act(id, "ruling", { state: "expected", reason: "By design" });
  const run = await server.create("cas-register", { labels: { subject } });
  const tell = () => server.send("PUT", `/v1/runs/${run.id}/account`, JSON.stringify(accountOf({})));
  await run.add([...STALE, { process: "recorder", type: "info", f: "gap" }]);
  if (when === "before") await tell();
  await run.seal();
  if (when === "after") await tell();
  const doubted = { verdict: "unknown", historyVerdict: "invalid", reason: expect.stringContaining("may be missing") };
  expect(await run.status()).toMatchObject(doubted);
  expect((await server.send("GET", "/v1/runs?limit=1")).body.runs).toMatchObject([doubted]);
});

test("damage that was written over joins lasting damage only while that is open", async () => {
  const [id] = (await ran("glimpse", [{ state: "recovering" }])).ids;
  expect((await ran("glimpse", [LASTING])).findings).toMatchObject([{ id, traits: LASTING }]);
  const [ruled] = (await ran("no glimpse", [{ state: "recovering" }])).ids;
  await act(ruled, "ruling", { state: "expected", reason: "By design" });
  expect((await ran("no glimpse", [LASTING])).ids).not.toContain(ruled);
});

test("a run whose diagnoses never come is filed before it is deleted", async () => {
  const run = await server.create("cas-register", { labels: { subject: "silent" } });
  await server.send("PUT", `/v1/runs/${run.id}/account`, JSON.stringify(accountOf({ diagnosing: true })));
  await run.add(STALE);
  await run.seal();
  await server.remove(run.id);
  expect((await server.send("GET", `/v1/findings?run=${run.id}`)).body.findings).toMatchObject([{ signature }]);
});

test("an agent proposes a merge or a split, and nothing changes until the operator accepts it", async () => {
  const cli = (...args) => alibi(["findings", ...args, "--server", server.url, "--json"]);
  const decide = (id, number, accept) =>
    server.post(`/v1/findings/${id}/decision`, { number, accept }, server.asOperator());
  const after = (fault) => ({ ...LASTING, fault });
  const [other, kept] = (await ran("regroup", [after("kill"), RECOVERING])).ids;
  const paused = await ran("regroup", [after("pause")]);

  expect((await cli("propose", other, "--merge-into", kept, "--reason", "One cause")).status).toBe(0);
  expect((await act(other, "decision", { number: 1, accept: true })).status).toBe(403);
  expect(await get(other)).toMatchObject({ state: "open", proposals: [{ number: 1, into: kept }] });
  expect(JSON.parse((await cli("decide", other, "1", "accept")).stdout)).toMatchObject({ id: kept, occurrences: 2 });
  expect((await ran("regroup", [RECOVERING])).ids).toEqual([kept]);
  expect(await get(other)).toMatchObject({ state: "merged", mergedInto: kept });
  expect((await act(kept, "proposals", { into: other, reason: "A circle" })).status).toBe(200);
  expect([(await decide(kept, 1, true)).status, (await decide(kept, 1, false)).status]).toEqual([409, 200]);

  for (const value of ["partition", "pause"])
    await act(kept, "proposals", { trait: "fault", value, reason: "Two causes" });
  expect((await decide(kept, 2, true)).status).toBe(409);
  const { body: child } = await decide(kept, 3, true);
  expect(child).toMatchObject({ state: "open", occurrences: 1, traits: after("pause") });
  expect(await idsOf(server.run(paused.id))).toEqual([child.id]);
  expect([(await ran("regroup", [after("pause")])).ids, (await ran("regroup", [after("kill")])).ids]).toEqual([
    [child.id],
    [kept],
  ]);
});

test("after a proof, only a clean run of a changed build that is as long and as hard closes a finding", async () => {
  const built = (digit, rest) => ({ programs: { store: digit.repeat(64) }, ...rest });
  const [id] = (await ran("proved", [LASTING], built("0"))).ids;
  const prove = () => act(id, "proof", { gate: "00ff", test: "make test", control: "make control", folder: "/out" });
  await ran("proved", [], built("1"));
  await prove();
  await ran("proved", [LASTING], built("0"));
  for (const fields of [
    built("0"),
    built("1", { limitMs: 500, durationMs: 500 }),
    built("1", { scenario: { ...SCENARIO, workload: { ...SCENARIO.workload, clients: 1 } } }),
    built("1", { doubt: "no audit" }),
  ]) {
    await ran("proved", [], fields);
  }
  expect(await get(id)).toMatchObject({ state: "open", proof: { gate: "00ff" } });
  await ran("proved", [LASTING], built("1"));
  await ran("proved", [], built("1"));
  expect((await trail(id)).slice(-2)).toEqual(["seen", "disproved"]);
  await prove();
  const clean = await ran("proved", [], built("2"));
  expect(await get(id)).toMatchObject({ state: "fixed", fix: { gate: "00ff", run: clean.id } });
});
