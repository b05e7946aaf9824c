import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { alibi, linesOf, newFolder, register, serve } from "./harness.ts";

const RIGHTS = ["record", "read", "agent", "operator"];
const tokenOf = (right) => `${right}-0123456789abcdef`;
const tokens = join(newFolder(), "tokens.json");
writeFileSync(tokens, JSON.stringify(RIGHTS.map((name) => ({ name, token: tokenOf(name), rights: [name] }))));

const LIMITS = "--max-body 10KiB --max-expanded 20k --max-queued 12KB --max-streams 2 --max-runs 8".split(" ");
const [server, guarded] = await Promise.all([serve({ flags: LIMITS }), serve({ flags: ["--tokens", tokens] })]);
const lines = linesOf(register("w1@0-1"));
const codeOf = ({ status, body }) => `${status} ${body.error?.code}`;

describe("on loopback", () => {
  const { host, port } = new URL(server.url);
  test.each([
    [{ host: `localhost:${port}` }, 200],
    [{ host: `[::1]:${port}` }, 200],
    [{ origin: `http://${host}` }, 200],
    [{ host: `other.example:${port}` }, 403],
    [{ host: "127.0.0.1.other.example" }, 403],
    [{ host: "localhost.other.example", origin: "http://localhost.other.example" }, 403],
    [{ origin: "http://other.example" }, 403],
    [{ origin: "http://127.0.0.1:1" }, 403],
    [{ origin: "null" }, 403],
  ])("the headers %j get %i", async (headers, status) => {
    expect((await server.send("GET", "/v1/health", undefined, headers)).status).toBe(status);
    expect((await server.send("POST", "/v1/check", lines, headers)).status).toBe(status);
  });
});

describe("tokens", () => {
  const as = (right) => ({ authorization: `Bearer ${tokenOf(right)}` });

  test("are needed for any other address, and their file is checked", async () => {
    const folder = join(newFolder(), "data");
    const open = await alibi(["serve", "--host", "0.0.0.0", "--port", "0", "--data", folder]);
    expect([open.status, open.stderr, existsSync(folder)]).toEqual([2, expect.stringContaining("--tokens"), false]);
    const weak = join(newFolder(), "tokens.json");
    writeFileSync(weak, JSON.stringify([{ name: "a", token: "secret", rights: ["read"] }]));
    const { status, stderr } = await alibi(["serve", "--port", "0", "--data", folder, "--tokens", weak]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("0.token: must be at least 16")]);
  });

  test.each([
    ["POST /v1/runs", "record"],
    ["POST /v1/runs/ID/events", "record"],
    ["POST /v1/runs/ID/seal", "record"],
    ["POST /v1/check?model=register", "record agent"],
    ["GET /v1/runs/ID", "record read agent"],
    ["GET /v1/runs/ID/progress", "record read agent"],
    ["GET /v1/time", "record read agent"],
    ["GET /v1/access", "record read agent"],
    ["GET /v1/runs", "read agent"],
    ["GET /v1/runs/ID/history", "read agent"],
    ["GET /metrics", "read"],
    ["DELETE /v1/runs/ID", ""],
  ])("%s is for the operator, and for: %s", async (route, allowed) => {
    const { id } = (await guarded.post("/v1/runs", { model: "register" }, as("record"))).body;
    const [method, path] = route.replace("ID", id).split(" ");
    if (path.endsWith("progress")) await guarded.send("POST", `/v1/runs/${id}/seal`, undefined, as("record"));
    const ask = (headers) =>
      guarded.send(method, path, route === "POST /v1/runs" ? '{"model":"set"}' : undefined, headers);
    for (const headers of [{}, as("nobody"), { authorization: tokenOf("operator") }]) {
      expect(await ask(headers)).toMatchObject({ status: 401, headers: { "www-authenticate": "Bearer" } });
    }
    for (const right of RIGHTS) {
      const { status } = await ask(as(right));
      expect(status < 300 ? "yes" : status, right).toBe(right === "operator" || allowed.includes(right) ? "yes" : 403);
    }
  });

  test("are not needed for health, and the commands take one from ALIBI_TOKEN", async () => {
    expect((await guarded.send("GET", "/v1/health")).status).toBe(200);
    const file = join(newFolder(), "history.jsonl");
    writeFileSync(file, linesOf(register("w1@0-1 r1@2-3")));
    const push = (right) => alibi(["push", "--server", guarded.url, file], { env: { ALIBI_TOKEN: tokenOf(right) } });
    expect(await push("read")).toMatchObject({ status: 2, stderr: expect.stringContaining("403") });
    expect(await push("record")).toMatchObject({ status: 0, stdout: expect.stringContaining("VALID") });
  });
});

describe("limits", () => {
  test("on a body hold whether its length is declared or not, packed or not", async () => {
    const run = await server.create("register");
    const padded = (bytes) => lines.padEnd(bytes);
    const inParts = (request) => request.write(padded(8000), () => request.end(" ".repeat(1 << 20)));
    const gzip = { "content-encoding": "gzip" };
    for (const path of ["/v1/check", `/v1/runs/${run.id}/events`]) {
      expect(codeOf(await server.send("POST", path, padded(10_241)))).toBe("413 limit");
      expect(codeOf(await server.send("POST", path, padded(4 << 20)))).toBe("413 limit");
      expect(codeOf(await server.send("POST", path, inParts))).toBe("413 limit");
      expect(codeOf(await server.send("POST", path, gzipSync(padded(20_481)), gzip))).toBe("413 limit");
      expect(codeOf(await server.send("POST", path, gzipSync(lines).subarray(0, 30), gzip))).toBe("400 unreadable");
      expect((await server.send("POST", path, padded(10_240))).status).toBe(200);
      expect((await server.send("POST", path, gzipSync(padded(20_480)), gzip)).status).toBe(200);
    }
    expect((await run.status()).events).toBe(4);
  });

  test("on queued bodies give 429 until there is room, even after a client has gone", async () => {
    const run = await server.create("register");
    const queued = async () =>
      Number(/^alibi_queued_bytes (\d+)$/m.exec((await server.send("GET", "/metrics")).text)[1]);
    const slow = await new Promise((resolve) => {
      run
        .append((request) => request.write(" ", () => resolve(request)), "", { "content-length": 8000 })
        .catch(() => {});
    });
    await expect.poll(queued, { timeout: 30_000 }).toBe(8000);
    const refused = await run.append(lines.padEnd(8000));
    expect([codeOf(refused), refused.headers["retry-after"]]).toEqual(["429 busy", "1"]);
    slow.destroy();
    await expect.poll(queued, { timeout: 30_000 }).toBe(0);
    expect((await run.add(lines.padEnd(8000))).events).toBe(2);
  });

  test("on open streams and runs give 429 until one ends", async () => {
    const run = await server.create("register");
    for (const name of "ab") await run.add([], `stream=${name}&seq=0`);
    expect(await run.append([], "stream=c&seq=0")).toMatchObject({ status: 429, headers: { "retry-after": "1" } });
    await run.add([], "stream=a&seq=1&last=true");
    await run.add([], "stream=c&seq=0");

    const create = () => server.post("/v1/runs", { model: "register" });
    const answers = await Promise.all(Array.from({ length: 9 }, create));
    expect((await server.send("GET", "/v1/runs?state=open")).body.runs).toHaveLength(8);
    expect(answers.find(({ status }) => status !== 201)).toMatchObject({
      status: 429,
      headers: { "retry-after": "1" },
    });
    await run.seal();
    expect((await create()).status).toBe(201);
  });
});

test("a request can name no module and no file", async () => {
  const folder = newFolder();
  const [module, mark] = [join(folder, "model.mjs"), join(folder, "loaded")];
  writeFileSync(module, `import { writeFileSync } from "node:fs"; writeFileSync(${JSON.stringify(mark)}, "");`);
  const order = join(folder, "order.json");
  writeFileSync(order, "{}");
  const answers = [
    await server.post("/v1/runs", { model: module }),
    await server.post("/v1/runs", { model: pathToFileURL(module).href }),
    await server.post("/v1/runs", { model: "register", options: { model: module } }),
    await server.post("/v1/runs", { model: "rw-register", options: { versionOrder: order } }),
    await server.send("POST", `/v1/check?model=${encodeURIComponent(module)}`, lines),
    await server.send("POST", `/v1/check?model=rw-register&version-order=${encodeURIComponent(order)}`, lines),
  ];
  expect(answers.map(codeOf)).toEqual(answers.map(() => "400 usage"));
  expect(existsSync(mark)).toBe(false);
});

test.each([
  ["POST /v1/runs", undefined, {}, "400 usage", "body"],
  ["POST /v1/runs", "{", {}, "400 syntax", "not JSON"],
  ["POST /v1/runs", Buffer.from('{"name":"café"}', "latin1"), {}, "400 syntax", "utf-8"],
  ["POST /v1/runs", '{"model":"register","consistency-models":[]}', {}, "400 usage", "consistency-models"],
  ["POST /v1/runs", '{"model":"list-append","consistencyModels":["linearizable"]}', {}, "400 usage", "strict"],
  ["POST /v1/runs", '{"model":"register","stallAfter":"5"}', {}, "400 usage", "stallAfter"],
  ["POST /v1/runs/0/events?seq=-1", lines, {}, "400 usage", "seq"],
  ["POST /v1/runs/0/events?stream=a/b", lines, {}, "400 usage", "stream"],
  ["POST /v1/runs/0/events?clockError=5", lines, {}, "400 usage", "clockError"],
  ["POST /v1/runs/0/events", lines, {}, "404 not-found", "no run"],
  ["GET /v1/runs/%00", undefined, {}, "404 not-found", "no run"],
  ["GET /v1/runs/%zz", undefined, {}, "400 usage", "url"],
  ["GET /v1/nothing", undefined, {}, "404 not-found", "no route"],
  [
    "POST /v1/check",
    lines,
    { "content-type": "application/x-www-form-urlencoded" },
    "415 unsupported-type",
    "x-ndjson",
  ],
  ["POST /v1/check", lines, { "content-encoding": "br" }, "415 unsupported-type", "gzip"],
  ["POST /v1/check?max-steps=many", lines, {}, "400 usage", "max-steps"],
])("%s with %j %j gets %s", async (route, body, headers, code, word) => {
  const answer = await server.send(...route.split(" "), body, headers);
  expect([codeOf(answer), answer.body.error.message]).toEqual([code, expect.stringContaining(word)]);
});

test("a batch that swells past the heap is refused, and the run goes on", async () => {
  const small = await serve({ nodeFlags: ["--max-old-space-size=96"] });
  const run = await small.create("register");
  const edn = `{:type :invoke :f :write :value #{${"{}".repeat(0x100000)}}}`;
  const { status, body } = await run.append(edn, "", { "content-type": "application/edn" });
  expect([status, body.error.message]).toEqual([413, expect.stringContaining("memory")]);
  expect((await run.add(register("w1@0-1"))).events).toBe(2);
});

test("batches that come at once are each taken or refused as they would be alone", async () => {
  const small = await serve({ nodeFlags: ["--max-old-space-size=56"] });
  const run = await small.create("register");
  const streams = Array.from({ length: 24 }, (_, i) => `stream=s${i}`);
  for (const stream of streams) await run.add([], stream);
  const swelling = `{:type :invoke :f :write :value #{${"{}".repeat(500_000)}}}`;
  const answers = await Promise.all(
    streams.map((stream, i) =>
      i === 0
        ? run.append(swelling, stream, { "content-type": "application/edn" })
        : run.append(i % 3 === 0 ? "{" : register(`w${i}@${i}-99`), stream),
    ),
  );
  expect(answers.map(({ status }) => status)).toEqual(streams.map((_, i) => (i === 0 ? 413 : i % 3 === 0 ? 400 : 200)));
  expect((await run.status()).events).toBe(2 * 16);
});
