import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { Queue } from "bullmq";
import { expect, test } from "vitest";
import { simulate, toJson } from "../../src/index.ts";
import { connect, QUEUE_NAME } from "../../workers/queue/wire.ts";
import { CLI, checkedOffline, start, startService, temporaryFolder, until } from "../recorder/rig.ts";
import { hardHistory, serve } from "../server/harness.ts";
import { requireProgram } from "./programs.ts";

requireProgram("redis-server");

type Service = Awaited<ReturnType<typeof startService>>;

const jsonLines = (events: Iterable<object>) => Array.from(events, (event) => `${toJson(event)}\n`).join("");
/** Large enough to be split by key, with violations in many shards. */
const REGISTERS = jsonLines(simulate({ model: "cas-register", ops: 60_000, seed: 3, bug: "stale-read" }));
const LISTS = jsonLines(simulate({ ops: 500, seed: 3, isolation: "read-committed" }));

async function startRedis(...flags: string[]) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const port = String((probe.address() as AddressInfo).port);
  await once(probe.close(), "close");
  const command = ["redis-server", "--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", temporaryFolder()];
  let server: ReturnType<typeof start>;
  const redis = {
    url: `redis://127.0.0.1:${port}`,
    kill: () => server.kill(),
    async start() {
      server = start([...command, ...flags]);
      await server.said(/Ready to accept/);
    },
  };
  await redis.start();
  return redis;
}

async function startWorker(queue: string, server: string, env = {}) {
  const worker = start([process.execPath, CLI, "worker", "--queue", queue, "--server", server], { env });
  await worker.said(/working for/);
  return worker;
}

/** Does the deed the moment that the worker takes a shard, and so while it holds it. */
function atShard({ child }: ReturnType<typeof start>, deed: () => void) {
  return new Promise<string>((resolve) => {
    child.stderr.on("data", function listener(chunk) {
      const [shard] = /shard \d+, \d+ bytes\n$/.exec(chunk) ?? [];
      if (!shard) return;
      child.stderr.off("data", listener);
      deed();
      resolve(shard);
    });
  });
}

async function upload(service: Service, model: string, body: string, options = {}) {
  const run = await service.create({ model, options });
  const headers = { "content-type": "application/x-ndjson" };
  expect(await service.json(`/runs/${run}/events`, { method: "POST", headers, body })).toHaveProperty("seq");
  return run;
}

async function expectOfflineReport(service: Service, run: string, ...flags: string[]) {
  const report = await service.text(`/runs/${run}/seal`, { method: "POST" });
  const offline = checkedOffline(await service.history(run), ...flags);
  expect(report.replace(/"file":"[^"]*"/, '"file":"h.jsonl"')).toBe(offline);
  return JSON.parse(report);
}

test("two workers share runs and key ranges, and killing one in a task changes no report", async () => {
  const redis = await startRedis();
  const service = await startService("--queue", redis.url);
  const [victim, survivor] = await Promise.all([1, 2].map(() => startWorker(redis.url, service.url)));
  const [large, small] = [
    await upload(service, "cas-register", REGISTERS),
    await upload(service, "list-append", LISTS),
  ];
  // The survivor waits, so that the victim is sure to get a shard.
  survivor!.child.kill("SIGSTOP");
  const lost = atShard(victim!, () => {
    victim!.child.kill("SIGKILL");
    survivor!.child.kill("SIGCONT");
  });
  const reports = await Promise.all([
    expectOfflineReport(service, large, "--model", "cas-register"),
    lost.then(() => expectOfflineReport(service, small, "--model", "list-append")),
  ]);
  expect(reports).toMatchObject([{ verdict: "invalid" }, { verdict: "invalid" }]);
  expect(reports[0].anomalyCounts.nonlinearizable).toBeGreaterThan(8);
  expect(survivor!.stderr).toContain(`run ${large}: ${await lost}`);
  expect(survivor!.stderr).not.toContain(`run ${large}: whole`);
  expect(survivor!.stderr).toContain(`run ${small}: whole`);
});

test("a worker drops the task of a run that is deleted, and takes the next", async () => {
  const redis = await startRedis();
  const service = await serve({ flags: ["--queue", redis.url] });
  const worker = await startWorker(redis.url, service.url);
  const { options, lines } = hardHistory();
  const [hard, easy] = [await service.create("cas-register", { options }), await service.create("list-append")];
  await Promise.all([hard.add(lines), easy.add(LISTS)]);
  const sealing = hard.seal();
  await worker.said(/: whole/);
  // By its first answer to the worker's question, the download is long over.
  const asked = /route="\/v1\/runs\/:id",status="200"/;
  await until(async () => expect((await service.send("GET", "/metrics")).text).toMatch(asked));
  await service.remove(hard.id);
  expect([(await sealing).status, (await easy.seal()).body.verdict]).toEqual([404, "invalid"]);
  await service.stop("SIGKILL");
});

test.each([
  ["with nothing saved", []],
  ["from its log", ["--appendonly", "yes", "--appendfsync", "always"]],
])("Redis restarting %s, in the middle of a check, changes no report", async (_name, flags) => {
  const redis = await startRedis(...flags);
  const service = await startService("--queue", redis.url);
  const worker = await startWorker(redis.url, service.url);
  const run = await upload(service, "cas-register", REGISTERS);
  const restart = atShard(worker, redis.kill).then(async () => {
    await service.process.said(/queue: .*ECONNREFUSED/);
    expect(await service.status(run)).toMatchObject({ state: "judging" });
    await redis.start();
  });
  await Promise.all([restart, expectOfflineReport(service, run, "--model", "cas-register")]);
  expect(worker.stderr).toContain(`run ${run}: shard 7,`);
});

test("a run waits for a worker through a restart of the service, and a stopped worker hands its task back", async () => {
  const redis = await startRedis();
  const service = await startService("--queue", redis.url);
  const run = await upload(service, "cas-register", REGISTERS);
  service.seal(run).catch(() => {});
  await service.process.said(/waits for a worker/);
  await service.process.kill();
  await service.restart();

  const first = start([process.execPath, CLI, "worker", "--queue", redis.url, "--server", service.url]);
  await atShard(first, () => first.child.kill("SIGTERM"));
  expect(await first.exit).toBe(0);
  await startWorker(redis.url, service.url);
  await expectOfflineReport(service, run, "--model", "cas-register");
});

test("big integers and a checker's refusal come through as they are", async () => {
  const redis = await startRedis();
  const service = await startService("--queue", redis.url);
  await startWorker(redis.url, service.url);
  const call = (f: string, asked: unknown, answered: unknown) => [
    { process: 0, type: "invoke", f, value: asked },
    { process: 0, type: "ok", f, value: answered },
  ];
  const big = 2n ** 63n + 1n;
  const run = await upload(
    service,
    "register",
    jsonLines([...call("write", big, big), ...call("read", null, big + 1n)]),
  );
  await expectOfflineReport(service, run, "--model", "register");
  expect(await service.text(`/runs/${run}`)).toContain(String(big + 1n));

  const append = jsonLines(call("txn", [["append", "x", 1]], [["append", "x", 1]]));
  const twice = await upload(service, "list-append", append);
  const headers = { "content-type": "application/x-ndjson" };
  await service.text(`/runs/${twice}/events`, { method: "POST", headers, body: append });
  expect(await expectOfflineReport(service, twice, "--model", "list-append")).toMatchObject({ verdict: "error" });
});

test("a task that cannot be unpacked fails once, with the reason", async () => {
  const redis = await startRedis();
  const service = await startService("--queue", redis.url);
  const run = await upload(service, "list-append", LISTS);
  const sealed = service.seal(run);
  const connection = connect(redis.url);
  const queue = new Queue(QUEUE_NAME, { connection });
  await until(async () => expect(await queue.getWaitingCount()).toBe(1));
  const [job] = await queue.getWaiting();
  await job.updateData(toJson({ ...JSON.parse(job.data), shard: { number: 0, events: "bm90IGd6aXA=" } }));
  connection.disconnect();
  const worker = await startWorker(redis.url, service.url);
  expect(await sealed).toMatchObject({
    verdict: "unknown",
    reason: expect.stringMatching(/cannot be unpacked: .*header/),
  });
  expect(worker.stderr.match(/cannot be unpacked/g)).toHaveLength(1);
});

test("a worker of another service costs the run nothing, and both can stop while Redis is down", async () => {
  const redis = await startRedis();
  const [service, other] = await Promise.all([startService("--queue", redis.url), startService()]);
  const stray = await startWorker(redis.url, other.url);
  const run = await upload(service, "list-append", LISTS);
  const checked = expectOfflineReport(service, run, "--model", "list-append");
  await service.process.said(/a worker cannot get run .* 404/);
  await stray.kill();
  const worker = await startWorker(redis.url, service.url);
  await checked;

  await redis.kill();
  await until(() => expect(worker.stderr).toMatch(/ECONNREFUSED/));
  for (const { child } of [worker, service.process]) child.kill("SIGTERM");
  expect(await Promise.all([worker.exit, service.process.exit])).toEqual([0, 0]);
});

test("a worker needs a token that may read, and the queue's password", async () => {
  const redis = await startRedis("--requirepass", "sesame");
  const queue = redis.url.replace("//", "//:sesame@");
  const tokens = join(temporaryFolder(), "tokens.json");
  const grants = ["record", "read"].map((right) => ({ name: right, token: right.repeat(4), rights: [right] }));
  writeFileSync(tokens, JSON.stringify(grants));
  const service = await startService("--queue", queue, "--tokens", tokens);
  const env = { ...process.env, ALIBI_QUEUE: queue, ALIBI_TOKEN: grants[0]!.token };
  expect(
    spawnSync(process.execPath, [CLI, "worker", "--server", service.url], { env, encoding: "utf8" }),
  ).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/403.*read/),
  });

  await startWorker(queue, service.url, { ALIBI_TOKEN: grants[1]!.token });
  const post = (path: string, type: string, body: string) =>
    service.json(path, {
      method: "POST",
      body,
      headers: { authorization: `Bearer ${env.ALIBI_TOKEN}`, "content-type": type },
    });
  const { id } = await post("/runs", "application/json", '{"model":"list-append"}');
  await post(`/runs/${id}/events`, "application/x-ndjson", LISTS);
  expect(await post(`/runs/${id}/seal`, "application/json", "{}")).toMatchObject({ verdict: "invalid" });
});

test("an address that is not Redis's is refused without being repeated", () => {
  const flags = ["--port", "0", "--data", temporaryFolder(), "--queue", "http://:sesame@127.0.0.1"];
  const { status, stderr } = spawnSync(process.execPath, [CLI, "serve", ...flags], { encoding: "utf8" });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/^alibi: --queue must be redis:[^\n]*\[usage\]\n$/)]);
  expect(stderr).not.toContain("sesame");
});
