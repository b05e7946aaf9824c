import { writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { accountOf, findingsOn, LOST_UPDATE, STALE } from "./findings.ts";
import { alibi, newFolder, register, serve } from "./harness.ts";

const server = await serve();
const { failing, idsOf, get, act, brief, trail } = findingsOn(server);
const cli = (...args) => alibi([...args, "--server", server.url]);

test("a live verdict files its finding, wakes who waits, and counts once however often it is judged", async () => {
  const waiting = server.send("GET", "/v1/findings?state=open&wait=60");
  const run = await server.create("register", { labels: { subject: "live" } });
  await run.add(STALE);
  const [finding] = (await waiting).body.findings;
  expect(finding).toMatchObject({
    signature: "register:nonlinearizable:stale",
    state: "open",
    occurrences: 1,
    subject: "live",
    promised: ["linearizable"],
  });
  expect(await run.status()).toMatchObject({ state: "open", verdict: "invalid", findings: [{ id: finding.id }] });
  expect(await brief(finding.id)).toContain("shrunk until");
  await run.seal();
  await server.send("PUT", `/v1/runs/${run.id}/account`, JSON.stringify(accountOf()));
  expect(await get(finding.id)).toMatchObject({ occurrences: 1, runs: [run.id] });
  expect((await server.send("GET", "/v1/findings?state=fixed&wait=0.05")).body).toEqual({ findings: [] });
});

test("one bug is one finding, but not across subjects or promises, and a ruling goes no further", async () => {
  const lost = (subject, levels, name) =>
    failing(subject, LOST_UPDATE, "list-append", { consistencyModels: levels, name });
  const first = await lost("a", ["snapshot-isolation"], "one");
  await act(first.id, "ruling", { state: "expected", reason: "It runs at read committed" });
  const again = await lost("a", ["PL-SI", "read-committed"], "renamed");
  const others = [await lost("b", ["snapshot-isolation"]), await lost("a", ["serializable"])];
  expect(await get(again.id)).toMatchObject({ id: first.id, state: "expected", occurrences: 2 });
  for (const { id } of others) {
    expect(await get(id)).toMatchObject({ signature: (await get(first.id)).signature, state: "open", occurrences: 1 });
  }

  const report = await again.run.sealAndCompare(["-m", "list-append", "-c", "PL-SI,read-committed"]);
  expect(await again.run.status()).toMatchObject({
    verdict: "invalid",
    findings: expect.arrayContaining([expect.objectContaining({ ruling: expect.objectContaining({ by: "local" }) })]),
  });
  const [text, json] = await Promise.all([cli("wait", again.run.id), cli("wait", again.run.id, "--json")]);
  expect([text.status, json.status, JSON.parse(json.stdout)]).toEqual([1, 1, report]);
  for (const shown of [text.stdout, json.stderr]) expect(shown).toContain('ruled expected by local: "It runs at read');
  expect((await server.send("GET", `/pages/runs/${again.run.id}`)).text).toContain("It runs at read committed");
  expect((await server.send("GET", "/pages/runs")).text).toContain("ruled expected");
  expect((await act(first.id, "claim")).status).toBe(409);
  expect((await act(first.id, "ruling", { state: "open", reason: "Wrong" })).body.ruling).toBeUndefined();
});

test("breaches, tripwires and stalls are filed too", async () => {
  const slow = (maxLatency) => failing("slow", register("w1@0-9000000"), "register", { options: { maxLatency } });
  const [one, same, other] = [await slow("1ms"), await slow("1000us"), await slow("2ms")];
  expect([same.id === one.id, other.id === one.id]).toEqual([true, false]);
  expect(await get(one.id)).toMatchObject({ kind: "service-level", promised: ["100% of operations within 1 ms"] });
  expect(await brief(one.id)).toContain("events that the finding names");

  const run = await server.create("register", { stallAfter: "50ms", labels: { subject: "silent" } });
  await run.add([{ process: "nemesis", type: "info", f: "kill", value: { target: "n1" } }, ...register("w1@0-1")]);
  expect(await run.status(60)).toMatchObject({ state: "stalled", findings: [{ signature: "stall" }] });
  const tripwire = {
    name: "daemon-exit",
    signature: "tripwire:silent:daemon-exit",
    node: "n2",
    text: "x".repeat(9000),
  };
  const put = (account) => server.send("PUT", `/v1/runs/${run.id}/account`, JSON.stringify(account));
  for (const tripwires of [[tripwire, tripwire], [tripwire], []])
    expect((await put(accountOf({ tripwires }))).status).toBe(204);
  const [, id] = await idsOf(run);
  expect(await get(id)).toMatchObject({ kind: "tripwire", occurrences: 1 });
  expect(await brief(id)).toMatch(/\| n2: xxx.*\| kill n1.*\| alibi run 'my file.yaml'/s);
  expect(await brief(id)).toContain("This is the node where it showed.\n");
  for (const wrong of [{ seed: "1" }, { work: {} }, { tripwires: [{ ...tripwire, signature: "stall" }] }]) {
    expect((await put(accountOf(wrong))).status).toBe(400);
  }
});

test("one claim wins, only its lease works under it, and it expires", async () => {
  const { id } = await failing("leases");
  const claims = await Promise.all(["a", "b", "c"].map((agent) => act(id, "claim", { agent })));
  expect(claims.map(({ status }) => status).sort()).toEqual([200, 409, 409]);
  const { lease } = claims.find(({ status }) => status === 200).body;
  for (const [action, body] of [
    ["notes", { text: "mine" }],
    ["release", {}],
    ["claim", { lease: "0" }],
  ]) {
    expect((await act(id, action, body)).body.error.code).toBe("conflict");
  }
  expect((await act(id, "notes", { text: "a\0b", lease })).status).toBe(200);
  for (const path of ["", `/${id}`, `/${id}/audit`, `/${id}/brief`]) {
    expect((await server.send("GET", `/v1/findings${path}`)).text).not.toContain(lease);
  }

  const { lastRun } = (await act(id, "claim", { lease, seconds: 0.3 })).body;
  expect((await server.send("GET", `/v1/findings?state=open&run=${lastRun}&wait=60`)).body.findings).toHaveLength(1);
  expect((await act(id, "notes", { text: "late", lease })).body.error.message).toContain("the lease has ended");
  await act(id, "claim");
  expect((await act(id, "release", { force: true })).body.state).toBe("open");
  expect(await trail(id)).toEqual(["filed", "claimed", "noted", "renewed", "expired", "claimed", "released"]);
  expect((await get(id)).notes).toMatchObject([{ text: "a\0b" }]);
});

test("no ruling makes a finding fixed, and each needs a reason", async () => {
  const { id } = await failing("rulings");
  for (const body of [
    { state: "fixed", reason: "Trust me" },
    { state: "expected" },
    { state: "expected", reason: " " },
  ]) {
    expect((await act(id, "ruling", body)).status).toBe(400);
  }
  expect((await act("00ff", "claim")).status).toBe(404);
  expect((await server.send("GET", `/v1/findings/${id}%00`)).status).toBe(404);
  expect(await trail(id)).toEqual(["filed"]);
});

test("a brief is shrunk and bounded, keeps foreign text in its blocks, and outlives its run", async () => {
  const foreign = `\n\`\`\`\r# FOREIGN\u2028~~~ <b>FOREIGN</b> \u001b[2J${"語".repeat(700)}\nFOREIGN`;
  const filler = register(Array.from({ length: 300 }, (_, i) => `w${i + 9}@0-0`).join(" "));
  const events = [...filler, { process: "nemesis", type: "info", f: foreign }, ...STALE].map((event) => ({
    ...event,
    node: foreign,
    value: event.value === 1 ? foreign : event.value,
  }));
  const { id, run } = await failing(foreign, events);
  const account = accountOf({
    scenario: { name: foreign.slice(0, 99) },
    folder: foreign,
    again: Array(9).fill(foreign),
  });
  await server.send("PUT", `/v1/runs/${run.id}/account`, JSON.stringify(account));
  for (let i = 0; i < 6; i++) await act(id, "notes", { text: foreign.repeat(5), agent: foreign.slice(0, 99) });
  await act(id, "ruling", { state: "tool-fault", reason: foreign });
  expect((await server.remove(run.id)).status).toBe(204);

  const text = await brief(id);
  expect(Buffer.byteLength(text)).toBeLessThan(16 * 1024);
  expect(text).toMatch(/shrunk until .* \(\d of 607 events\).*which has been deleted/s);
  expect(text).toContain("FOREIGN");
  expect(text.replace(/^```data\n(\| [^\n]*\n)+```$/gm, "")).not.toMatch(/FOREIGN|```|語/);
  expect(text).not.toMatch(/(?!\n)[\p{Cc}\u2028]|.```/u);
  for (const path of ["", `/${id}`, `/${id}/brief`]) {
    expect((await server.send("GET", `/pages/findings${path}`)).text).toMatch(/^(?!.*<b>FOREIGN).*FOREIGN/s);
  }
  const later = await failing(foreign);
  expect(await brief(id)).toContain(`GET /v1/runs/${later.run.id}/history`);
});

test("the commands list, claim, note, release and rule", async () => {
  const { id, run } = await failing("commands");
  expect((await cli("findings", "--run", run.id)).stdout).toMatch(/^\w{12} +open +1 run +register:\S+ in commands/);
  const { lease } = JSON.parse((await cli("findings", "claim", id, "--for", "1m", "--agent", "me", "--json")).stdout);
  expect(await cli("findings", "note", id, "hello")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("409"),
  });
  await cli("findings", "note", id, "hello", "--lease", lease);
  await cli("findings", "release", id, "--lease", lease);
  await cli("findings", "rule", id, "Tool-Fault", "--reason", "A bad client");
  const [shown, audit, text, none] = await Promise.all([
    cli("findings", "show", id),
    cli("findings", "audit", id),
    cli("findings", "brief", id),
    cli("findings", "list", "--state", "fixed", "--wait", "50ms", "--json"),
  ]);
  expect(shown.stdout).toMatch(/ruled tool-fault by local: "A bad client".*by local as me {2}"hello"/s);
  expect(audit.stdout.trimEnd().split("\n")).toHaveLength(5);
  expect(text.stdout).toBe(await brief(id));
  expect([none.status, none.stdout]).toEqual([3, '{"findings":[]}\n']);
});

test("pages of findings add up to them all", async () => {
  const list = async (query) => (await server.send("GET", `/v1/findings?${query}`)).body;
  const first = await list("limit=3");
  expect([...first.findings, ...(await list(`cursor=${first.next}`)).findings]).toEqual((await list("")).findings);
  expect(first.findings).toHaveLength(3);
});

test("a finding that was shown survives a kill and retention, and its trail cannot be edited", async () => {
  const first = await serve();
  const run = await first.create("register");
  await run.add(STALE);
  const [{ id }] = (await run.status(60)).findings;
  await first.stop("SIGKILL");
  const second = await serve({ folder: first.folder, flags: ["--retention", "200ms"] });
  await second.run(run.id).seal();
  await expect.poll(() => second.log(), { timeout: 60_000 }).toContain("past the retention time");
  expect(await findingsOn(second).brief(id)).toMatch(/shown in 1 run.*shrunk until.*has been deleted/s);
  await second.stop("SIGTERM");
  const db = new Database(join(first.folder, "alibi.db"));
  for (const sql of ["DELETE FROM audit", "UPDATE audit SET entry = ''"])
    expect(() => db.exec(sql)).toThrow("append-only");
});

test("each route needs its right, and a claim belongs to its token", async () => {
  const rights = { record: "record", read: "read", agent: "agent", rival: "agent", operator: "operator" };
  const tokens = join(newFolder(), "tokens.json");
  const grants = Object.entries(rights).map(([name, right]) => ({ name, token: name.repeat(4), rights: [right] }));
  writeFileSync(tokens, JSON.stringify(grants));
  const guarded = await serve({ flags: ["--tokens", tokens] });
  const send = (name, route, body) =>
    guarded.send(...route.split(" "), JSON.stringify(body), { authorization: `Bearer ${name.repeat(4)}` });
  for (const [route, allowed] of [
    ["PUT /v1/runs/0/account", "record"],
    ...["", "/0", "/0/brief", "/0/audit"].map((path) => [`GET /v1/findings${path}`, "read agent"]),
    ...["", "/0", "/0/brief"].map((path) => [`GET /pages/findings${path}`, "read agent"]),
    ...["claim", "release", "notes"].map((path) => [`POST /v1/findings/0/${path}`, "agent"]),
    ["POST /v1/findings/0/proposals", "agent"],
    ["POST /v1/findings/0/ruling", ""],
    ["POST /v1/findings/0/decision", ""],
    ["GET /v1/runs/0/account", "read agent"],
    ["GET /v1/expected", "record read agent"],
    ["POST /v1/gates", "agent"],
    ["POST /v1/gates/0/judge", "agent"],
    ["GET /v1/gates/0", "read agent"],
  ]) {
    const passed = [];
    for (const name of ["record", "read", "agent", "operator"])
      if ((await send(name, route)).status !== 403) passed.push(name);
    expect(passed.join(" "), route).toBe(`${allowed} operator`.trim());
  }

  const run = (await send("record", "POST /v1/runs", { model: "register", stallAfter: "1ms" })).body.id;
  const [{ id }] = (await send("record", `GET /v1/runs/${run}?wait=60`)).body.findings;
  const { lease } = (await send("agent", `POST /v1/findings/${id}/claim`, {})).body;
  expect((await send("rival", `POST /v1/findings/${id}/release`, { lease })).status).toBe(409);
  expect((await send("rival", `POST /v1/findings/${id}/release`, { force: true })).status).toBe(403);
  const terms = { pre: accountOf().scenario, post: accountOf().scenario, finding: id };
  expect((await send("rival", "POST /v1/gates", terms)).status).toBe(409);
  const gate = (await send("agent", "POST /v1/gates", terms)).body.id;
  expect((await send("rival", `POST /v1/gates/${gate}/judge`)).status).toBe(403);
  expect(Object.keys((await guarded.send("GET", "/v1/openapi.json")).body.paths)).toEqual(
    expect.arrayContaining(["/v1/findings/{id}/brief", "/v1/gates/{id}/judge", "/v1/runs/{id}/account"]),
  );
});
