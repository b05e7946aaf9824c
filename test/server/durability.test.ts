import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { simulate } from "../../src/simulator/simulate.ts";
import { accountOf, findingsOn } from "./findings.ts";
import { alibi, chunksOf, linesOf, newFolder, register, serve } from "./harness.ts";

// Each of these starts several processes, which is slow on a busy machine.
vi.setConfig({ testTimeout: 300_000 });

test("every acknowledged batch outlives SIGKILL, again and again, and the checks resume", async () => {
  const events = [...simulate({ model: "list-append", ops: 1200 })];
  const streams = ["a", "b"].map((name, i) => {
    const own = events.filter(({ process }) => process % 2 === i);
    return { name, batches: [[], ...chunksOf(own, 50)], acknowledged: 1 };
  });
  let server = await serve();
  const { folder } = server;
  const { id } = await server.create("list-append");
  for (const { name } of streams) await server.run(id).add([], `stream=${name}&seq=0`);

  for (const killAfter of [3, 8, 13, Infinity]) {
    const run = server.run(id);
    let [answers, killed] = [0, undefined];
    const send = async (stream) => {
      for (let seq = stream.acknowledged; seq < stream.batches.length; stream.acknowledged = ++seq) {
        const query = `stream=${stream.name}&seq=${seq}&last=${seq === stream.batches.length - 1}`;
        const answer = await run.append(stream.batches[seq], query).catch(() => undefined);
        if (!answer) return;
        expect(answer.status, answer.text).toBe(200);
        // The delay lets the kill fall in different stages of the next batches.
        if (++answers === killAfter) killed = sleep(killAfter % 7).then(() => server.stop("SIGKILL"));
      }
    };
    await Promise.all(streams.map(send));
    if (!killed) break;
    await killed;
    server = await serve({ folder });
    const status = await server.run(id).status();
    for (const [i, { acknowledged, batches }] of streams.entries()) {
      const { nextSeq, events: kept } = status.streams[i];
      expect([0, 1]).toContain(nextSeq - acknowledged);
      expect(kept).toBe(batches.slice(0, nextSeq).flat().length);
    }
    expect((await server.run(id).events()).filter(({ f }) => f !== "gap")).toHaveLength(status.events);
  }
  const run = server.run(id);
  expect(await run.events()).toEqual(events.map((e) => ({ ...e, process: `${"ab"[e.process % 2]}/${e.process}` })));

  // One run is killed as it is proved invalid, and the other as it is judged.
  const stale = await server.create("register");
  await stale.add(register("w1@0-1"));
  const sealing = run.seal().catch(() => {});
  await expect.poll(async () => (await run.status()).state, { interval: 1, timeout: 30_000 }).not.toBe("open");
  await stale.add(register("r_@2-3"));
  await Promise.all([server.stop("SIGKILL"), sealing]);
  server = await serve({ folder });
  expect(await server.run(stale.id).status(60)).toMatchObject({ state: "open", verdict: "invalid" });
  expect(await server.run(id).status(60)).toMatchObject({ state: "sealed", verdict: "valid" });
  await server.run(id).sealAndCompare(["-m", "list-append"]);
});

test("a full disk gives 507 and damages nothing", async () => {
  const batches = chunksOf([...simulate({ model: "cas-register", ops: 7000 })], 1000);
  const full = await serve({ fileBlocks: 1024 });
  const run = await full.create("cas-register");
  let seq = 0;
  let answer = await run.append(batches[0], "seq=0");
  while (answer.status === 200) answer = await run.append(batches[++seq], `seq=${seq}`);
  expect([answer.status, answer.body.error.code, answer.headers["retry-after"]]).toEqual([507, "unwritable", "10"]);
  expect(seq).toBeGreaterThan(1);
  expect((await run.append(batches[seq], `seq=${seq}`)).status).toBe(507);
  expect(await run.history()).toBe(linesOf(batches.slice(0, seq).flat()));
  await full.stop("SIGKILL");

  const stillFull = await serve({ folder: full.folder, fileBlocks: 1024 });
  expect((await stillFull.run(run.id).status()).events).toBe(1000 * seq);
  expect(await stillFull.stop("SIGTERM")).toBe(0);

  const again = (await serve({ folder: full.folder })).run(run.id);
  for (; seq < batches.length; seq++) await again.add(batches[seq], `seq=${seq}`);
  expect(await again.history()).toBe(linesOf(batches.flat()));
  expect((await again.seal()).body.verdict).toBe("valid");
});

test("a second server on the folder is refused; SIGTERM drains; the free-space floor stops only what is new", async () => {
  const server = await serve();
  const second = await alibi(["serve", "--port", "0", "--data", server.folder]);
  expect(second).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("another server") });

  const { id } = await findingsOn(server).failing("floor");
  const { lease } = (await findingsOn(server).act(id, "claim")).body;
  const run = await server.create("register");
  const lines = linesOf(register("w1@0-1 r1@2-3"));
  const waiting = run.status(600);
  const progress = await fetch(`${server.url}/v1/runs/${run.id}/progress`);
  const begun = await new Promise((resolve) => {
    const answer = run.append((request) => request.write(lines.slice(0, 20), () => resolve({ request, answer })));
  });
  const metrics = async () => (await server.send("GET", "/metrics")).text;
  await expect.poll(metrics, { timeout: 30_000 }).toMatch(/^alibi_queued_bytes 20$/m);
  await expect.poll(metrics, { timeout: 30_000 }).toMatch(/^alibi_waiters 2$/m);
  const exited = server.stop("SIGTERM");
  expect((await waiting).state).toBe("open");
  expect(await progress.text()).toContain('"state":"open"');
  begun.request.end(lines.slice(20));
  expect([(await begun.answer).status, await exited]).toEqual([200, 0]);

  const floored = await serve({ folder: server.folder, flags: ["--min-free", "4000T"] });
  const resumed = floored.run(run.id);
  expect((await resumed.append(register("r1@4-5"))).status).toBe(507);
  expect((await floored.post("/v1/runs", { model: "register" })).status).toBe(507);
  expect((await floored.send("PUT", `/v1/runs/${run.id}/account`, JSON.stringify(accountOf()))).status).toBe(507);
  const { act, trail } = findingsOn(floored);
  expect((await act(id, "notes", { lease, text: "more" })).status).toBe(507);
  expect((await act(id, "claim", { lease })).status).toBe(507);
  expect((await act(id, "ruling", { state: "expected", reason: "more" })).status).toBe(507);
  expect((await act(id, "release", { lease })).status).toBe(200);
  expect((await trail(id)).slice(1)).toEqual(["claimed", "released"]);
  expect([await resumed.history(), (await resumed.seal()).body.verdict]).toEqual([lines, "valid"]);
});

test("retention deletes ended runs and frees their space, but spares one that goes on", async () => {
  const server = await serve({ flags: ["--retention", "300ms"] });
  const [open, sealed] = [await server.create("register"), await server.create("register")];
  await sealed.add(register("w1@0-1").map((event) => ({ ...event, padding: "x".repeat(5 << 20) })));
  await sealed.seal();
  await expect.poll(async () => (await sealed.status()).error?.code, { timeout: 30_000 }).toBe("not-found");
  expect((await open.status()).state).toBe("open");
  const bytes = () =>
    ["alibi.db", "alibi.db-wal"].reduce((sum, name) => sum + statSync(join(server.folder, name)).size, 0);
  await expect.poll(bytes, { timeout: 30_000 }).toBeLessThan(1 << 20);
});

test("a check that runs out of memory is unknown, and costs nothing else", async () => {
  const server = await serve({ flags: ["--check-heap", "16MiB"] });
  const create = () => server.create("register");
  // There are more runs than processes, so the hungry one has neighbours.
  const [hungry, ...others] = await Promise.all(Array.from({ length: 9 }, create));
  for (const run of [hungry, ...others]) await run.add(register("w1@0-1"));
  // Quoting the value takes more than the heap in one allocation, which a thread's limit would not survive.
  const [invocation, completion] = register("r1@2-3");
  const events = [invocation, { ...completion, value: [1, 2].map((digit) => `${digit}`.repeat(12 << 20)) }];
  await hungry.add(events);
  await expect.poll(async () => (await hungry.status()).problem, { timeout: 60_000 }).toContain("memory");
  for (const { body } of [await hungry.seal(), await server.send("POST", "/v1/check?model=register", events)]) {
    expect(body).toMatchObject({ verdict: "unknown", reason: expect.stringContaining("memory") });
  }
  for (const run of others) await run.add(register("r_@2-3"));
  for (const run of others) expect(await run.status(60)).toMatchObject({ state: "open", verdict: "invalid" });
  expect((await others[0].sealAndCompare(["-m", "register"])).verdict).toBe("invalid");
});

test("a port that is taken is named, with the status of an error", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  await once(taken, "listening");
  const { status, stderr } = await alibi(["serve", "--port", String(taken.address().port), "--data", newFolder()]);
  taken.close();
  expect([status, stderr]).toEqual([2, expect.stringContaining("cannot listen")]);
});
