/** Hard work beside easy work, on a real service. The hard work never ends, so no test needs a clock. */

import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { openRecorder } from "../../src/recorder/index.ts";
import { alibi, hardHistory, newFolder, register, serve } from "./harness.ts";

const hard = hardHistory(1);
const listOf = (length, item) => Promise.all(Array.from({ length }, (_, at) => item(at)));
const until = (read) => expect.poll(read, { timeout: 100_000 });
const op = (process, f, value, result = value) => [
  { process, type: "invoke", f, value },
  { process, type: "ok", f, value: result },
];

async function service() {
  const server = await serve({ flags: ["--workers", "1"] });
  onTestFinished(() => server.stop("SIGKILL"));
  const gauge = (name) => async () =>
    Number(new RegExp(`^alibi_${name} (\\d+)$`, "m").exec((await server.send("GET", "/metrics")).text)[1]);
  async function hardRun() {
    const run = await server.create("cas-register", { options: hard.options });
    await run.add(hard.lines);
    return run;
  }
  return { server, hardRun, checks: gauge("checks"), processes: gauge("check_processes") };
}

test("an easy run is judged and downloaded beside more hard seals than there are lanes, which end with their runs", async () => {
  const { server, hardRun, checks, processes } = await service();
  const runs = await listOf(5, hardRun);
  const seals = runs.map((run) => run.seal());
  await until(checks).toBeGreaterThanOrEqual(5);
  const easy = await server.create("register");
  await easy.add(register("w1@0-1 r1@2-3"));
  expect((await easy.sealAndCompare(["-m", "register"])).verdict).toBe("valid");
  for (const run of runs) expect((await run.status()).state).toBe("judging");

  for (const { id } of runs) await server.remove(id);
  expect((await Promise.all(seals)).map(({ status }) => status)).toEqual(Array(5).fill(404));
  await until(checks).toBe(0);
  await until(processes).toBe(0);
});

test("a run is rechecked beside a hard recheck, which ends with its run", async () => {
  const { server, hardRun, checks } = await service();
  // Its live search gives up, and leaves it to a recheck.
  const big = await hardRun();
  await until(checks).toBe(1);
  const easy = await server.create("counter");
  await easy.add([...op(0, "add", 1), ...op(1, "read", null, 0)]);
  expect((await easy.status(100)).verdict).toBe("invalid");
  expect([await checks(), (await big.status()).verdict]).toEqual([1, "pending"]);
  await server.remove(big.id);
  await until(checks).toBe(0);
});

test("live runs get their verdicts while another's batch blocks the process that they shared", async () => {
  const { server, processes } = await service();
  const runs = await listOf(6, () => server.create("register"));
  for (const run of runs) {
    await run.add(register("w1@0-1"));
    await until(async () => (await run.status()).checked).toBe(2);
  }
  const writes = await listOf(90_000, (process) => op(process, "write", process));
  const wide = await server.create("register");
  await wide.add([0, 1].flatMap((end) => writes.map((write) => write[end])));
  for (const run of runs) await run.add(register("r_@2-3"));
  for (const run of runs) expect(await run.status(100)).toMatchObject({ verdict: "invalid", checked: 4 });
  expect((await wide.status()).checked).toBe(0);
  await server.remove(wide.id);
  await until(processes).toBe(0);
});

test("64 checks may wait, and all end when their clients leave", async () => {
  const { server, checks } = await service();
  const body = gzipSync(hard.lines);
  const requests = [];
  const ask = () =>
    server.send("POST", "/v1/check?max-steps=1000000000000000", (request) => requests.push(request.end(body)), {
      "content-encoding": "gzip",
    });
  // Three run, in the long lane and the two short ones.
  const refusal = await Promise.any(Array.from({ length: 3 + 64 + 1 }, ask));
  expect([refusal.status, refusal.body.error.message]).toEqual([429, "64 checks are waiting"]);
  expect(await checks()).toBeGreaterThanOrEqual(64);
  for (const request of requests) request.destroy();
  await until(checks).toBe(0);
});

test("a status stays small whatever the values, and every client that needs the whole report gets it", async () => {
  const { server } = await service();
  const value = "a".repeat(1 << 20);
  const recorder = await openRecorder({ server: server.url, run: { model: "register" }, spool: newFolder() });
  const run = server.run(recorder.run);
  const get = (route) => server.send("GET", `/v1/runs/${run.id}${route}`);
  expect((await get("/report")).status).toBe(404);
  const client = recorder.client();
  await client.call({ f: "write", key: 2n ** 60n + 1n, value }, () => {});
  await client.call({ f: "read", key: 2n ** 60n + 1n }, () => "b");
  await until(() => recorder.violation).toBeDefined();
  expect(recorder.violation.abridged).toBeUndefined();

  for (const state of ["open", "sealed"]) {
    const sealed = state === "sealed" && (await recorder.close().then(() => run.seal()));
    const [status, whole] = [await get(""), await get("/report")];
    const { anomalies, ...rest } = whole.body;
    const [{ type, ops, at }] = anomalies;
    expect(status.body).toMatchObject({ state, report: { ...rest, abridged: true, anomalies: [{ type, ops, at }] } });
    expect(status.text).toContain(`"key":${2n ** 60n + 1n}`);
    expect([status.text.length < 10_000, whole.text.includes(value)]).toEqual([true, true]);
    expect((await alibi(["wait", "--json", "--server", server.url, run.id])).stdout === whole.text).toBe(true);
    if (sealed) expect(sealed.text === whole.text).toBe(true);
  }
});
