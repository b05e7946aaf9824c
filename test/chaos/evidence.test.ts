/** What a run's folder holds when the run is more than its own valid history. */

import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { runScenario, scenarioOf } from "../../dist/chaos.js";
import { alibi, newFolder, serve } from "../server/harness.ts";

const TOKEN = "record-0123456789abcdef";
const tokens = join(newFolder(), "tokens.json");
writeFileSync(tokens, JSON.stringify([{ name: "ci", token: TOKEN, rights: ["record"] }]));
const [open, guarded] = await Promise.all([serve(), serve({ flags: ["--tokens", tokens] })]);

const text = ({ folder }, name) => readFileSync(join(folder, name), "utf8");
const toy = (settings) =>
  scenarioOf({
    name: "toy",
    subject: { module: fileURLToPath(new URL("fixtures/subject.mjs", import.meta.url)), settings },
    workload: { model: "cas-register", rate: 50 },
    duration: "1m",
  });

/** An outside client reads a value that nobody wrote, which ends the run. */
async function joined(service) {
  const headers = { authorization: `Bearer ${TOKEN}` };
  const intrude = async (id) => {
    const run = service.run(id);
    const status = async () => (await service.send("GET", `/v1/runs/${id}`, undefined, headers)).body;
    await expect.poll(async () => (await status()).events, { timeout: 60_000 }).toBeGreaterThan(20);
    await run.add([], "stream=outside&seq=0", headers);
    const read = (type, value) => ({ time: process.hrtime.bigint(), process: 0, type, f: "read", key: "other", value });
    await run.add([read("invoke", null), read("ok", -1)], "stream=outside&seq=1&last=true", headers);
  };
  let intruding: Promise<void>;
  const log = (line) => {
    const id = /^recording as run (\w+)/.exec(line)?.[1];
    if (id) intruding = intrude(id);
  };
  const result = await runScenario(toy({}), { server: service.url, token: TOKEN, out: newFolder(), log });
  await intruding;
  expect(result).toMatchObject({ verdict: "invalid", ending: "violation" });
  return result;
}

test("the saved history has an outside stream's events, and bears the report out", async () => {
  const result = await joined(open);
  const cwd = result.folder;
  expect(text(result, "history.jsonl")).toBe(await open.run(result.run).history());
  const offline = await alibi(["check", "--json", "-m", "cas-register", "history.jsonl"], { cwd });
  expect(JSON.parse(offline.stdout)).toEqual(JSON.parse(text(result, "report.json")));
  expect((await alibi(["verify", "history.jsonl", "report.json"], { cwd })).status).toBe(0);
  expect(text(result, "shrunk.jsonl")).toContain("outside/0");
  expect(statSync(cwd).mode & 0o777).toBe(0o700);
});

test("a run that may not download does not pass its own events off as the history", async () => {
  const result = await joined(guarded);
  expect(readdirSync(result.folder).filter((name) => /^(history|own)/.test(name))).toEqual(["own-stream.jsonl"]);
  expect(text(result, "missing.txt")).toMatch(new RegExp(`other streams of run ${result.run}: .*403`));
});

test("a tripwire makes the run invalid on the service and on its page, though its history is valid", async () => {
  const options = { server: open.url, out: newFolder(), durationMs: 1000 };
  const result = await runScenario(toy({ problem: "a <b>torn</b> page" }), options);
  const outcome = { verdict: "invalid", historyVerdict: "valid" };
  expect([result, await open.run(result.run).status()]).toMatchObject([outcome, outcome]);
  const page = text(result, "report.html");
  expect(/class="badge (\w+)"/.exec(page)[1]).toBe("invalid");
  expect(page).toMatch(/tripwire:toy:integrity.*a &#60;b&#62;torn/);
});
