/** A service with no tokens: who may act as its operator, and who may read its files. */

import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findingsOn } from "./findings.ts";
import { alibi, newFolder, register, serve } from "./harness.ts";

const server = await serve({ folder: join(newFolder(), "data") });
const { failing, get, act } = findingsOn(server);
const RULING = { state: "expected", reason: "By design" };

const rule = (id, url, env) =>
  alibi(["findings", "rule", id, "expected", "--reason", "By design", "--server", url], { cwd: newFolder(), env });
const modeOf = (...path) => (statSync(join(...path)).mode & 0o777).toString(8);
const modesIn = (folder) =>
  Object.fromEntries([".", ...readdirSync(folder)].map((name) => [name, modeOf(folder, name)]));
const PRIVATE = {
  ".": "700",
  "alibi.db": "600",
  "alibi.db-shm": "600",
  "alibi.db-wal": "600",
  lock: "600",
  "operator-token": "600",
};

/** A server that is not the service. It answers as `accessAt` says, and keeps the credentials that it is sent. */
async function bystander(accessAt, port = 0) {
  const heard = [];
  const other = createServer((request, response) => {
    if (request.headers.authorization) heard.push(request.headers.authorization);
    const isAccess = request.url === "/v1/access";
    response.writeHead(isAccess ? 200 : 404).end(isAccess ? JSON.stringify(accessAt(url)) : "");
  }).listen(port, "127.0.0.1");
  await once(other, "listening");
  const url = `http://127.0.0.1:${other.address().port}`;
  const close = () => other.close().closeAllConnections();
  onTestFinished(close);
  return { url, heard, close };
}

test("loopback may record, read and claim, and needs the token to rule, force a release or delete", async () => {
  const { run, id } = await failing("rights");
  expect((await act(id, "claim")).status).toBe(200);
  const statuses = async (headers) => [
    (await server.post(`/v1/findings/${id}/release`, { force: true }, headers)).status,
    (await server.post(`/v1/findings/${id}/ruling`, RULING, headers)).status,
    (await server.send("DELETE", `/v1/runs/${run.id}`, undefined, headers)).status,
  ];
  expect(await statuses({})).toEqual([403, 403, 403]);
  expect(await statuses({ authorization: `Bearer ${"0".repeat(64)}` })).toEqual([403, 403, 403]);
  expect((await get(id)).state).toBe("claimed");
  expect(await statuses(server.asOperator())).toEqual([200, 200, 204]);
});

test.each(["127.0.0.1", "localhost"])("its owner rules and forces a release from any folder, at %s", async (host) => {
  const url = server.url.replace("127.0.0.1", host);
  const { id } = await failing(host);
  await act(id, "claim");
  await alibi(["findings", "release", id, "--force", "--server", url], { cwd: newFolder() });
  expect((await get(id)).state).toBe("open");
  expect(await rule(id, url)).toMatchObject({ status: 0, stderr: "" });
  expect((await get(id)).state).toBe("expected");
});

test.each([{ ALIBI_TASK: "fix" }, { ALIBI_TOKEN: "the-token-of-an-agent" }])("with %j it does not", async (env) => {
  const { id } = await failing("agents");
  expect(await rule(id, server.url, env)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("operator-token"),
  });
  expect((await get(id)).state).toBe("open");
});

test("a server that repeats the service's answer gets nothing that the service takes", async () => {
  const { id } = await failing("relayed");
  const { body: access } = await server.send("GET", "/v1/access");
  const same = await bystander(() => access);
  const own = await bystander((url) => ({ ...access, operator: { ...access.operator, url } }));
  for (const { url } of [same, own]) expect((await rule(id, url)).status).toBe(2);
  expect([same.heard.length, own.heard.length]).toEqual([0, 1]);
  expect((await server.post(`/v1/findings/${id}/ruling`, RULING, { authorization: own.heard[0] })).status).toBe(403);
  expect((await get(id)).state).toBe("open");
});

test("the token outlasts a kill, and what was sent to the port meanwhile is of no use", async () => {
  const first = await serve();
  const { id } = await findingsOn(first).failing("restart");
  const [token, { body: access }] = [first.asOperator(), await first.send("GET", "/v1/access")];
  const port = Number(new URL(first.url).port);
  await first.stop("SIGKILL");
  const { heard, close } = await bystander(() => access, port);
  await rule(id, first.url);
  close();

  const second = await serve({ folder: first.folder, port });
  const statusWith = async (headers) => (await second.post(`/v1/findings/${id}/ruling`, RULING, headers)).status;
  expect([await statusWith({ authorization: heard[0] }), await statusWith(token)]).toEqual([403, 200]);
});

test("with --tokens, the token of an earlier start opens nothing", async () => {
  const first = await serve();
  await first.stop("SIGTERM");
  const tokens = join(newFolder(), "tokens.json");
  writeFileSync(tokens, JSON.stringify([{ name: "a", token: "0123456789abcdef", rights: ["read"] }]));
  const second = await serve({ folder: first.folder, flags: ["--tokens", tokens] });
  expect((await second.send("GET", "/v1/runs", undefined, first.asOperator())).status).toBe(401);
});

test("a new store is its owner's alone, and so becomes one that was left open to all, with its log", async () => {
  expect(modesIn(server.folder)).toEqual(PRIVATE);
  const first = await serve();
  const { folder } = first;
  const run = await first.create("register");
  await run.add(register("w1@0-1"));
  await first.stop("SIGKILL");
  rmSync(join(folder, "operator-token"));
  for (const name of readdirSync(folder)) chmodSync(join(folder, name), 0o644);
  chmodSync(folder, 0o755);
  expect(existsSync(join(folder, "alibi.db-wal"))).toBe(true);
  expect((await (await serve({ folder })).run(run.id).status()).events).toBe(2);
  expect(modesIn(folder)).toEqual(PRIVATE);
});

test("a folder that holds other files keeps its mode, and so do they", async () => {
  const folder = newFolder();
  writeFileSync(join(folder, "notes.txt"), "mine");
  chmodSync(join(folder, "notes.txt"), 0o644);
  chmodSync(folder, 0o755);
  await (await serve({ folder })).create("register");
  expect(modesIn(folder)).toEqual({ ...PRIVATE, ".": "755", "notes.txt": "644" });
  expect(readFileSync(join(folder, "notes.txt"), "utf8")).toBe("mine");
});
