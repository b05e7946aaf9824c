import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { FORMATS } from "../../histories/formats/formats.ts";
import { historyOf } from "../../histories/objects.ts";
import { simulate } from "../../src/simulator/simulate.ts";
import { alibi, chunksOf, linesOf, newFolder, register, serve } from "./harness.ts";

const server = await serve();

const txn = (process, type, ...value) => ({ process, type, f: "txn", value });

describe("a run", () => {
  test("keeps what it was sent, and ends with the offline report and the download's hash", async () => {
    const events = [...simulate({ model: "list-append", ops: 600 })];
    const run = await server.create("list-append", {
      consistencyModels: ["serializable"],
      options: { allLevels: true },
    });
    for (const batch of chunksOf(events, 173)) await run.add(batch);
    expect(await run.status()).toMatchObject({ state: "open", verdict: "pending", events: events.length });
    expect(await run.history()).toBe(linesOf(events));

    const report = await run.sealAndCompare(["-m", "list-append", "-c", "serializable", "--all-levels"]);
    expect(report.verdict).toBe("valid");
    const hash = `sha256:${createHash("sha256").update(linesOf(events)).digest("hex")}`;
    expect(await run.status()).toMatchObject({ state: "sealed", verdict: "valid", hash, report });
    expect((await run.seal()).body).toEqual(report);
    expect((await run.append([])).body.error.code).toBe("sealed");
  });

  test("with no events is unknown", async () => {
    expect((await (await server.create("register")).seal()).body.verdict).toBe("unknown");
  });

  test("takes every format, packed or not, as the same events", async () => {
    const events = [...simulate({ model: "cas-register", ops: 60 })];
    const run = await server.create("cas-register");
    const types = { jsonl: "application/x-ndjson", json: "application/json; charset=utf-8" };
    const formats = ["jsonl", "json", "edn", "msgpack"];
    for (const [i, batch] of chunksOf(events, 15).entries()) {
      const format = formats[i % 4];
      const writer = (await FORMATS[format].load()).writer();
      const bytes = Buffer.concat(
        [writer.head, writer.write(historyOf(batch)), writer.tail].map((x) => Buffer.from(x)),
      );
      const headers = { "content-type": types[format] ?? `application/${format}` };
      await (i < 4
        ? run.add(bytes, "", headers)
        : run.add(gzipSync(bytes), "", { ...headers, "content-encoding": "gzip" }));
    }
    expect(await run.events()).toEqual(events);
  });

  test.each([
    ["no final line end", (lines) => lines.trimEnd()],
    ["Windows line ends", (lines) => lines.replaceAll("\n", "\r\n")],
    ["a byte order mark and blank lines", (lines) => `\ufeff${lines.replaceAll("\n", "\n\n")}`],
    ["all on one line", (lines) => lines.replaceAll("\n", "")],
    ["indented", (lines) => lines.replaceAll(",", ",\n  ")],
  ])("stores a batch with %s as an event a line", async (_how, spell) => {
    const run = await server.create("register");
    const events = register("w1@0-1 r1@2-3 r1@4-5");
    for (const batch of chunksOf(events, 3)) await run.add(spell(linesOf(batch)));
    expect(await run.events()).toEqual(events);
    expect((await run.history()).split("\n")).toHaveLength(7);
  });

  test("keeps large integers exact, in options too", async () => {
    const [big, next] = [2n ** 60n, 2n ** 60n + 1n];
    const run = await server.create("register", { options: { initial: big } });
    await run.add([
      { process: 0, type: "invoke", f: "read" },
      { process: 0, type: "ok", f: "read", value: next },
    ]);
    expect((await run.sealAndCompare(["-m", "register", "--initial", String(big)])).verdict).toBe("invalid");
    expect((await server.send("GET", `/v1/runs/${run.id}`)).text).toContain(`"options":{"initial":${big}},"checked"`);
  });

  test("ends in the offline error where only the whole history shows it", async () => {
    const run = await server.create("list-append");
    for (const process of [0, 1]) await run.add(["invoke", "ok"].map((type) => txn(process, type, ["append", 1, 1])));
    expect((await run.sealAndCompare(["-m", "list-append"])).error).toMatchObject({ code: "duplicate-write", line: 3 });
    expect(await run.status()).toMatchObject({ state: "sealed", verdict: "error" });
  });
});

describe("batches", () => {
  test("repeated, changed, missing and after the last", async () => {
    const run = await server.create("register");
    const [first, second, third] = chunksOf(register("w1@0-1 r1@2-3 r1@4-5"), 2);
    const refusal = async (events, query) => {
      const { status, body } = await run.append(events, `stream=a&${query}`);
      return [status, body.error?.code, body.expectedSeq];
    };
    expect(await refusal(first, "seq=1")).toEqual([409, "wrong-seq", 0]);
    const racing = await Promise.all([1, 2, 3].map(() => run.add(first, "stream=a&seq=0")));
    expect(racing.map(({ repeated }) => repeated).sort()).toEqual([false, true, true]);
    expect(await refusal(second, "seq=0")).toEqual([409, "wrong-seq", 1]);
    expect(await refusal(first, "seq=0&last=true")).toEqual([409, "wrong-seq", 1]);
    expect(await refusal(third, "seq=2")).toEqual([409, "wrong-seq", 1]);
    await run.add(second, "stream=a&seq=1&last=true");
    expect(await refusal(third, "seq=2")).toEqual([409, "stream-ended", undefined]);
    expect((await run.seal()).body.verdict).toBe("valid");
    const packed = gzipSync(linesOf(second));
    expect(await run.add(packed, "stream=a&seq=1&last=true", { "content-encoding": "gzip" })).toMatchObject({
      repeated: true,
      events: 4,
    });
    expect(await run.events()).toEqual([...first, ...second]);
  });

  const good = linesOf([txn(1, "invoke", ["r", 1, null]), txn(1, "ok", ["r", 1, null])]);
  test.each([
    ["syntax", 3, `${good}{"type":oops}\n${good}`],
    ["syntax", 3, `${good}{"process":1,"type":"inv`],
    ["syntax", 3, `[${good}`],
    ["bad-event", 4, `${good}\n{"process":1}\n`],
    ["double-invocation", 3, good + linesOf([txn(0, "invoke")])],
    ["unpaired-completion", 1, linesOf([txn(7, "ok")])],
    ["unpaired-completion", 3, good + linesOf([txn(1, "ok")])],
    ["mismatched-completion", 3, good + linesOf([txn(0, "ok", ["append", 1, 2])])],
    ["bad-operation", 3, good + linesOf([txn(2, "invoke", ["frob", 1, 2])])],
    ["wrong-model", 1, linesOf(register("5:w1@0-1"))],
    ["duplicate-write", 4, good + linesOf([2, 3].map((process) => txn(process, "invoke", ["append", 2, 2])))],
  ])("%s on line %i gets 400 and leaves the run as it was", async (code, line, text) => {
    const run = await server.create("list-append");
    const invocation = txn(0, "invoke", ["append", 1, 1]);
    await run.add([invocation], "stream=a&seq=0");
    const { status, body } = await run.append(text, "stream=a&seq=1");
    expect([status, body.error.code, body.error.line], body.error.message).toEqual([400, code, line]);
    expect(body.error.message).not.toContain("line 0");
    await run.add([{ ...invocation, type: "ok" }], "stream=a&seq=1&last=true");
    expect((await run.seal()).body).toMatchObject({ anomalies: [], coverage: { events: 2, ok: 1 } });
  });

  test.each([
    ["cas-register", { f: "cas", value: 3 }],
    ["cas-register", { f: "frob" }],
    ["counter", { f: "add", value: "one" }],
    ["rados", { f: "op", key: "a", value: [["frob"]] }],
  ])("a %s run refuses %j", async (model, operation) => {
    const run = await server.create(model);
    const { status, body } = await run.append(["invoke", "ok"].map((type) => ({ process: 0, type, ...operation })));
    expect([status, (await run.status()).events], body.error?.message).toEqual([400, 0]);
  });

  test("after a gap, events need not pair up", async () => {
    const run = await server.create("register");
    const [invocation, completion] = register("w1@0-1");
    for (const event of [
      invocation,
      { process: "recorder", type: "info", f: "gap" },
      invocation,
      completion,
      completion,
    ]) {
      await run.add([event]);
    }
    expect((await run.seal()).body.verdict).toBe("unknown");
  });
});

describe("live verdicts", () => {
  test.each([
    ["cas-register", { bug: "stale-read" }],
    ["list-append", { isolation: "none" }],
    ["rw-register", { isolation: "none" }],
    ["bank", { bug: "torn-transfer" }],
  ])("a broken %s run turns invalid before its seal, and stays so", async (model, bug) => {
    const run = await server.create(model);
    const waiting = run.status(60);
    for (const batch of chunksOf([...simulate({ model, ops: 800, ...bug })], 400)) await run.add(batch);
    expect(await waiting).toMatchObject({ state: "open", verdict: "invalid", report: { verdict: "invalid" } });
    expect((await run.sealAndCompare(["-m", model])).verdict).toBe("invalid");
  });

  test("a proof that stands in for the last check has a doubt, though it had none while the run was open", async () => {
    const run = await server.create("list-append", { options: { maxLatency: "1s" } });
    const timed = (events) => events.map((event) => ({ ...event, time: 1 }));
    const append = timed(["invoke", "ok"].map((type) => txn(0, type, ["append", 1, 1])));
    await run.add([...append, ...timed([txn(1, "invoke", ["r", 1, null]), txn(1, "ok", ["r", 1, []])])]);
    const { report } = await run.status(60);
    expect([report.verdict, report.doubt]).toEqual(["invalid", undefined]);
    await run.add(append);
    expect((await run.seal()).body).toEqual({ ...report, doubt: expect.stringContaining("last check did not finish") });
  });

  test("a recheck's proof has no doubt about the rest of the run", async () => {
    const run = await server.create("register", { consistencyModels: ["sequential"], options: { minAcknowledged: 1 } });
    await run.add(["invoke", "fail"].map((type) => ({ process: 0, type, f: "write", value: 1 })));
    const { report } = await run.status(60);
    expect([report.anomalyTypes, report.doubt, report.warnings]).toEqual([["low-availability"], undefined, []]);
  });

  test("what a later event could explain waits for the seal", async () => {
    const run = await server.create("list-append", { consistencyModels: ["serializable"] });
    await run.add([txn(0, "invoke", ["r", 1, null]), txn(0, "ok", ["r", 1, [1]])]);
    await expect.poll(async () => (await run.status()).checked, { timeout: 30_000 }).toBe(2);
    await run.add(["invoke", "ok"].map((type) => txn(1, type, ["append", 1, 1])));
    expect((await run.seal()).body.verdict).toBe("valid");
  });

  test("a silent run stalls, wakes its waiters, and goes on with its next batch", async () => {
    const run = await server.create("register", { stallAfter: "300ms" });
    await run.add(register("w1@0-1"));
    expect(await run.status(60)).toMatchObject({ state: "stalled", verdict: "pending" });
    const waited = await alibi(["wait", "--server", server.url, run.id]);
    expect([waited.status, waited.stdout + waited.stderr]).toEqual([3, expect.stringContaining("stalled")]);
    await run.add(register("r_@2-3"));
    await expect.poll(async () => (await run.status()).verdict, { timeout: 30_000 }).toBe("invalid");
  });

  test("its patience is spelt as the flag's is", async () => {
    const statuses = ["1d", "2 days", "1d12h", "1", "0d"].map(
      async (stallAfter) => (await server.post("/v1/runs", { model: "register", stallAfter })).status,
    );
    expect(await Promise.all(statuses)).toEqual([201, 201, 201, 400, 400]);
  });

  test("the progress stream follows a run to its end", async () => {
    const run = await server.create("register");
    const response = await fetch(`${server.url}/v1/runs/${run.id}/progress`);
    expect(response.headers.get("content-type")).toBe("text/event-stream");
    await run.add(register("w1@0-1 r1@2-3"));
    await run.seal();
    const updates = [...(await response.text()).matchAll(/^data: (.*)\n\n/gm)].map(([, json]) => JSON.parse(json));
    expect(updates[0]).toMatchObject({ state: "open", events: 0 });
    expect(updates.at(-1)).toMatchObject({ state: "sealed", events: 4, checked: 4, report: { verdict: "valid" } });
  });
});

describe("several streams", () => {
  async function opened(names, model = "register", rest = {}) {
    const run = await server.create(model, rest);
    for (const name of names) await run.add([], `stream=${name}&seq=0`);
    return run;
  }

  test("are merged by time, whatever the order of arrival, and give the offline report", async () => {
    const events = [...simulate({ model: "list-append", ops: 1500, isolation: "snapshot-isolation" })];
    const names = ["c", "a", "b"];
    const run = await opened(names, "list-append");
    await Promise.all(
      names.map(async (name, i) => {
        const batches = chunksOf(
          events.filter(({ process }) => process % 3 === i),
          100 + 300 * i,
        );
        for (const [seq, batch] of [...batches, []].entries()) {
          await run.add(batch, `stream=${name}&seq=${seq + 1}&last=${batch.length === 0}`);
        }
      }),
    );
    expect((await run.status(60)).verdict).toBe("invalid");
    expect((await run.sealAndCompare(["-m", "list-append"])).verdict).toBe("invalid");
    const renamed = events.map((event) => ({ ...event, process: `${names[event.process % 3]}/${event.process}` }));
    expect(await run.events()).toEqual(renamed);
    expect((await run.status()).hash).toBe(
      `sha256:${createHash("sha256")
        .update(await run.history())
        .digest("hex")}`,
    );
  });

  test("checking waits for the slowest, whose write may explain a read", async () => {
    const run = await opened(["a", "b"]);
    await run.add(register("r1@20-30 r1@40-50"), "stream=a&seq=1&last=true");
    expect(await run.status(0.3)).toMatchObject({ verdict: "pending", checked: 0, waitingFor: "b" });
    await run.add(register("w1@10-15"), "stream=b&seq=1&last=true");
    expect((await run.seal()).body.verdict).toBe("valid");
  });

  test("one that goes silent while others go on is named as a problem", async () => {
    const run = await opened(["a", "b"], "register", { stallAfter: "100ms" });
    await run.status(60);
    await run.add(register("w1@10-15"), "stream=a&seq=1");
    expect((await run.status()).problem).toContain('stream "b"');
  });

  test("an event from before the point checked gets 409", async () => {
    const run = await server.create("register");
    await run.add(register("w1@10-20"), "stream=a&seq=0");
    const { status, body } = await run.append(register("r_@15-25"), "stream=b&seq=0");
    expect([status, body.error.code, body.error.line]).toEqual([409, "too-late", 1]);
    expect((await run.status()).streams).toHaveLength(1);
    // At equal times the invocation goes first, so this read overlaps the write.
    await run.add(register("r_@20-25"), "stream=b&seq=0&last=true");
    await run.add([], "stream=a&seq=1&last=true");
    expect((await run.seal()).body.verdict).toBe("valid");
  });

  test.each([
    ["", "invalid"],
    ["&clock-error=4", "invalid"],
    ["&clock-error=5", "valid"],
  ])("a stale read by 5 ns, sent with %j, is %s", async (error, verdict) => {
    const run = await opened(["a", "b"]);
    await run.add(register("w1@100-110"), "stream=a&seq=1&last=true");
    await run.add(register("r_@115-116 r1@117-118"), `stream=b&seq=1&last=true${error}`);
    expect((await run.sealAndCompare(["-m", "register"])).verdict).toBe(verdict);
  });

  test("clock error does not hide a process's own order from a level that needs no real time", async () => {
    const run = await opened(["a", "b"], "list-append", { consistencyModels: ["strong-session-serializable"] });
    const timed = (events) => events.map((event, i) => ({ time: 1000 + i, ...event }));
    const pair = (step) => ["invoke", "ok"].map((type) => txn(0, type, step));
    await run.add(
      timed([...pair(["append", 1, 1]), ...pair(["r", 1, null])]),
      "stream=a&seq=1&last=true&clock-error=50",
    );
    await run.add(timed(pair(["r", 1, [1]])), "stream=b&seq=1&last=true");
    expect((await run.seal()).body.verdict).toBe("invalid");
  });

  test("one that did not end leaves a gap after its last event, which excuses what follows", async () => {
    const run = await opened(["a", "b"]);
    await run.add(
      [...register("w1@10-20"), { time: 21, process: "nemesis", type: "info", f: "kill" }],
      "stream=a&seq=1",
    );
    await run.add(register("r2@30-40"), "stream=b&seq=1&last=true");
    expect((await run.sealAndCompare(["-m", "register"])).verdict).toBe("unknown");
    const events = (await run.events()).map(({ index, process, f }) => `${index} ${process} ${f}`);
    expect(events).toEqual([
      "0 a/0 write",
      "1 a/0 write",
      "2 nemesis kill",
      "3 recorder gap",
      "4 b/0 read",
      "5 b/0 read",
    ]);
  });

  test("a lone named stream that did not end has a gap too", async () => {
    const run = await server.create("register");
    await run.add(register("w1@0-1"), "stream=a&seq=0");
    expect((await run.sealAndCompare(["-m", "register"])).verdict).toBe("unknown");
    expect((await run.events()).at(-1)).toEqual({ process: "recorder", type: "info", f: "gap" });
  });

  test("a second stream cannot take back what the first proved", async () => {
    const run = await server.create("register");
    await run.add(register("w1@100-101 r_@102-103"), "stream=a&seq=0&last=true&clock-error=10");
    expect((await run.status(60)).verdict).toBe("invalid");
    await run.add(register("r1@200-201"), "stream=b&seq=0&last=true");
    expect((await run.sealAndCompare(["-m", "register"])).verdict).toBe("invalid");
  });

  test.each([undefined, 1_700_000_000.25])("need times in whole nanoseconds, not %s", async (time) => {
    const untimed = [{ process: 0, type: "invoke", f: "read", time }];
    expect((await (await opened(["a", "b"])).append(untimed, "stream=a&seq=1")).body.error).toMatchObject({ line: 1 });
    const run = await server.create("register");
    await run.add(untimed, "stream=a&seq=0");
    expect((await run.append([], "stream=b&seq=0")).body.error.code).toBe("unmergeable");
  });
});

test("runs are listed in pages, by label, and can be deleted", async () => {
  const ids = [];
  for (const seed of [1, 2, 3, 4, 5]) {
    const labels = { suite: "a=b'\"%", parity: seed % 2, ...(seed === 2 && { nightly: true }) };
    ids.unshift((await server.create("register", { name: `run\0${seed}`, labels })).id);
  }
  const list = async (query) => (await server.send("GET", `/v1/runs?label=suite%3Da%3Db'%22%25&${query}`)).body;
  const idsOf = ({ runs }) => runs.map(({ id }) => id);
  const first = await list("limit=3");
  const second = await list(`limit=3&cursor=${first.next}`);
  expect([idsOf(first), idsOf(second), second.next]).toEqual([ids.slice(0, 3), ids.slice(3), undefined]);
  expect(first.runs[0]).toMatchObject({ name: "run\u00005", model: "register", labels: { parity: "1" } });
  expect(idsOf(await list("label=parity=0"))).toEqual([ids[1], ids[3]]);
  expect(idsOf(await list("label=nightly"))).toEqual([ids[3]]);
  await server.run(ids[4]).seal();
  expect(idsOf(await list("state=sealed&verdict=unknown"))).toEqual([ids[4]]);

  const waiting = server.send("GET", `/v1/runs/${ids[0]}?wait=60`);
  for (const id of [ids[0], ids[4]]) expect((await server.remove(id)).status).toBe(204);
  expect([(await waiting).status, (await server.run(ids[4]).seal()).status]).toEqual([404, 404]);
  expect(idsOf(await list(""))).toEqual(ids.slice(1, 4));
});

test("POST /v1/check answers as the command does", async () => {
  const lines = linesOf([...simulate({ model: "rw-register", ops: 300, isolation: "snapshot-isolation" })]);
  const file = join(newFolder(), "history.jsonl");
  writeFileSync(file, lines);
  const offline = await alibi(["check", "--json", "-c", "serializable,causal", "--all-levels", file]);
  const { text } = await server.send(
    "POST",
    "/v1/check?model=&consistency-models=serializable,causal&all-levels",
    lines,
  );
  expect(text).toBe(offline.stdout.replace(JSON.stringify(file), '"-"'));
  const { status, body } = await server.send("POST", "/v1/check", `${lines.split("\n")[0]}\nnonsense\n`);
  expect([status, body.error.line]).toEqual([400, 2]);
});

test("time, health, metrics and OpenAPI", async () => {
  const before = process.hrtime.bigint();
  const time = BigInt(/^\{"time":(\d+)\}\n$/.exec((await server.send("GET", "/v1/time")).text)[1]);
  expect(before < time && time < process.hrtime.bigint()).toBe(true);
  expect((await server.send("GET", "/v1/health")).body.status).toBe("ok");

  const counted = async () =>
    Number(/^alibi_events_total (\d+)$/m.exec((await server.send("GET", "/metrics")).text)[1]);
  const events = await counted();
  await (await server.create("register")).add(register("w1@0-1"));
  expect(await counted()).toBe(events + 2);

  const { paths } = (await server.send("GET", "/v1/openapi.json")).body;
  const { parameters, requestBody } = paths["/v1/runs/{id}/events"].post;
  expect(parameters.map(({ name }) => name)).toEqual(["stream", "seq", "last", "clock-error", "id"]);
  expect(Object.keys(requestBody.content)).toContain("application/edn");
});

test("push uploads a saved history, and wait exits with its verdict's status", async () => {
  const file = join(newFolder(), "history.jsonl.gz");
  const events = [...simulate({ model: "cas-register", ops: 4000, bug: "stale-read" })];
  writeFileSync(file, gzipSync(linesOf(events)));
  const env = { ALIBI_SERVER: server.url };
  const pushed = await alibi(["push", "--json", "--label", "from=push", "--initial", "null", file], { env });
  const [{ id, model, events: count }] = (await server.send("GET", "/v1/runs?label=from=push")).body.runs;
  expect([pushed.status, model, count]).toEqual([1, "cas-register", events.length]);
  expect(pushed.stdout).toBe((await server.run(id).seal()).text);
  expect(await alibi(["wait", "--json", id], { env })).toMatchObject({ status: 1, stdout: pushed.stdout });
  expect(await alibi(["wait", "0123"], { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no run"),
  });
  const open = await server.create("register");
  expect((await alibi(["wait", "--timeout", "100ms", open.id], { env })).status).toBe(3);
});

test("NaN and map keys that are not strings stay what they were", async () => {
  for (const [written, read] of [
    ["##NaN", '"NaN"'],
    ["{1 :a}", '{"1" :a}'],
  ]) {
    const run = await server.create("register");
    const event = (type, f, value) => `{:process 0 :type :${type} :f :${f} :value ${value}}\n`;
    const edn = event("invoke", "write", written) + event("ok", "write", written) + event("invoke", "read", "nil");
    await run.add(edn + event("ok", "read", read), "", { "content-type": "application/edn" });
    expect((await run.sealAndCompare(["-m", "register"])).verdict).toBe("invalid");
  }
});
