import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { alibi, CLI, serve } from "../server/harness.ts";
import {
  chatServer,
  completion,
  eventually,
  folderWith,
  journalScenario,
  processesMarked,
  program,
} from "./harness.ts";

const COMMAND = ["campaign", "campaign.json", "--out", "out"];
const text = (...parts) => readFileSync(join(...parts), "utf8");

async function campaign(cwd, flags = [], env = {}) {
  const { status, stdout, stderr } = await alibi([...COMMAND, "--json", ...flags], { cwd, env: { MARK: cwd, ...env } });
  return { status, stderr, ...(stdout && JSON.parse(stdout)) };
}

test("a killed campaign resumes with each trial once, and keeps its findings", async () => {
  const slow = journalScenario({}, { duration: "1s" });
  const folder = folderWith({ "campaign.json": { scenarios: ["simulated-stale-omap", slow], seeds: [4] } });
  const child = spawn(process.execPath, [CLI, ...COMMAND], { cwd: folder, env: { ...process.env, MARK: folder } });
  onTestFinished(() => child.kill("SIGKILL"));
  await eventually(() => processesMarked(folder).join()).toContain("journal-daemon");
  // Stopped, it holds the folder for as long as the test needs.
  child.kill("SIGSTOP");
  expect(await campaign(folder)).toMatchObject({ status: 2, stderr: expect.stringContaining("another campaign") });
  child.kill("SIGKILL");
  await once(child, "exit");
  const before = text(folder, "out/ledger.jsonl");
  appendFileSync(join(folder, "out/ledger.jsonl"), '{"trial":2,"scena');

  const { status, trials, table } = await campaign(folder);
  expect(status).toBe(1);
  expect(trials).toMatchObject([
    { trial: 1, scenario: "simulated-stale-omap", seed: 4, verdict: "invalid", findings: [{ state: "open" }] },
    { trial: 2, scenario: "journal", seed: 4, verdict: "valid" },
    { trial: 3, scenario: "simulated-stale-omap", seed: 4, verdict: "valid", control: true, faultTypes: [] },
  ]);
  expect(trials[0]).toEqual(JSON.parse(before));
  expect(trials[1].coverage.ok).toBeGreaterThan(0);
  expect(table.map(({ fault, trials }) => `${fault} ${trials}`)).toEqual(["kill 1", "(none) 2", "(all) 3"]);
  expect(processesMarked(folder)).toEqual([]);

  const service = await serve({ folder: join(folder, "out/store") });
  expect((await service.send("GET", "/v1/findings")).body.findings).toMatchObject([{ id: trials[0].findings[0].id }]);
  expect((await service.send("GET", "/v1/runs?state=open")).body.runs).toEqual([]);
  await service.stop("SIGTERM");
});

test("it stops at the first failure with the cluster up, and goes on once the operator has ruled", async () => {
  const tokens = ["operator", "agent"].map((name) => ({ name, token: `${name}-token-of-the-test`, rights: [name] }));
  const settings = { scenarios: [journalScenario({ crashAfter: 3 })], trials: 1, stopOnFailure: true };
  const folder = folderWith({ "campaign.json": settings, "tokens.json": tokens });
  const service = await serve({ flags: ["--tokens", join(folder, "tokens.json")] });
  const [flags, env] = [["--server", service.url], { ALIBI_TOKEN: tokens[0].token }];

  const { ending, kept, trials } = await campaign(folder, flags, env);
  onTestFinished(() => alibi(["run", "--clean", "--cluster", kept]));
  expect([ending, existsSync(join(kept, "files/journal"))]).toEqual(["failure", true]);
  const ruling = { state: "expected", reason: "It is planted." };
  await service.post(`/v1/findings/${trials[0].findings[0].id}/ruling`, ruling, {
    authorization: `Bearer ${tokens[0].token}`,
  });
  expect(await campaign(folder, flags, env)).toMatchObject({ status: 1, ending: "count", trials });
  expect(existsSync(kept)).toBe(false);

  writeFileSync(join(folder, "campaign.json"), JSON.stringify({ ...settings, agent: { command: ["true"] } }));
  const refused = await campaign(folder, flags, { ...env, ALIBI_AGENT_TOKEN: tokens[0].token });
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("without operator") });
});

test("a cluster that a trial left up before it reached the ledger is ended, and an empty ALIBI_SERVER is none", async () => {
  const scenario = journalScenario({}, { duration: "200ms" });
  const folder = folderWith({ "journal.json": scenario, "campaign.json": { scenarios: [scenario], trials: 1 } });
  const env = { MARK: folder, ALIBI_SERVER: "" };
  onTestFinished(() => alibi(["run", "--clean", "--out", "out/runs"], { cwd: folder }));
  await alibi(["run", "journal.json", "--keep", "--out", "out/runs"], { cwd: folder, env });
  expect(processesMarked(folder)).not.toEqual([]);
  expect(await campaign(folder, [], env)).toMatchObject({ ending: "count", trials: [{ ending: "time-limit" }] });
  expect(processesMarked(folder)).toEqual([]);
});

test("a repair wins if the cluster recovers with its data, and not if it recovers without", async () => {
  const agent = { command: [process.execPath, program("repairer.mjs")] };
  const folder = folderWith({
    "campaign.json": { scenarios: [journalScenario({ crashAfter: 20 })], trials: 2, agent },
  });
  const { trials, table } = await campaign(folder);
  const [careful, wiping] = trials.map(({ repair }) => repair);
  expect(careful).toMatchObject({ won: true, finding: trials[0].findings[0].id });
  expect(wiping.won).toBe(false);
  expect(wiping.why).toMatch(/invalid/);
  expect(table.at(-1).repairs).toEqual({ attempts: 2, wins: 1, winRate: 0.5, recoveryMs: careful.recoveryMs });
  expect(text(careful.folder, "brief.md")).toContain("tripwire:journal:daemon-exit");
  expect(text(careful.folder, "output.log")).toBe("repair done\n");
  expect(text(careful.folder, "before/journal")).toContain("garbled");
  expect(text(careful.folder, "after/journal")).not.toContain("garbled");
  expect(processesMarked(folder)).toEqual([]);
});

test("a fix wins only at the gate, which tests the agent's latest build, and the agent cannot rule", async () => {
  const module = program("forgetful-subject.mjs");
  const build = (program) => ({ subject: { module, program }, workload: { model: "set", rate: 100 }, duration: "2s" });
  const source = "export const LOSES = true;";
  const folder = folderWith({
    "old.mjs": source,
    "new.mjs": source,
    "campaign.json": {
      scenarios: [{ scenario: build("old.mjs"), candidate: build("new.mjs") }],
      trials: 2,
      agent: { command: [process.execPath, program("fixer.mjs")], attempts: 3 },
    },
  });
  const { trials, fixes, table } = await campaign(folder);
  expect(fixes.map(({ won }) => won)).toEqual([false, true]);
  expect(text(fixes[0].folder, "output.log")).toBe("claim 200\nruling 403\n");
  expect(["before", "after"].map((side) => existsSync(join(fixes[1].folder, side, "sets.json")))).toEqual([true, true]);
  expect(trials.map(({ verdict }) => verdict)).toEqual(["invalid", "valid"]);
  expect(table.at(-1).fixes).toMatchObject({ attempts: 2, winRate: 0.5 });
});

test("a proposer chooses trials, and a bad answer is logged and replaced", async () => {
  const proposal = { scenario: "simulated-omap", workload: { clients: 3 }, faults: { hold: "100ms" } };
  const answers = [{ ...proposal, subject: { program: "/bin/true" } }, proposal];
  const { url, requests } = await chatServer(answers.map((answer) => completion(JSON.stringify(answer))));
  const settings = { scenarios: ["simulated-omap"], duration: "1s", trials: 2, controlEvery: 0 };
  const folder = folderWith({ "campaign.json": { ...settings, proposer: { url, model: "small" } } });
  const { status, trials, stderr } = await campaign(folder);
  expect(status).toBe(0);
  expect(trials).toMatchObject([
    { chosenBy: "least-tried", faultTypes: ["kill"], rejected: expect.stringContaining("program") },
    { chosenBy: "proposer", proposal, seed: 2 },
  ]);
  expect(stderr).toContain("the proposer's answer is replaced");
  expect(text(trials[1].folder, "scenario.yaml")).toContain("clients: 3");
  expect(JSON.parse(requests[1].body.messages[1].content).latestTrials).toMatchObject([{ trial: 1, verdict: "valid" }]);
});

test("neither the agent nor a fault's command inherits the proposer's key, a token or a scenario's secret", async () => {
  const { url, requests } = await chatServer([completion('{"scenario": "journal"}')]);
  const commands = { look: { inject: ["sh", "-c", "env > command.env"] } };
  const faults = { types: ["look"], quiet: "10ms", hold: "10ms", commands };
  const old = journalScenario({ crashAfter: 20 }, { faults });
  const candidate = { ...old, subject: { type: "redis", attach: true, nodes: [{ address: "redis://:hidden-pw@db" }] } };
  const settings = {
    scenarios: [{ scenario: old, candidate }],
    trials: 1,
    agent: { command: ["sh", "-c", "cat; env; exit 1"] },
    proposer: { url, model: "small", keyVariable: "MODEL_KEY" },
  };
  const folder = folderWith({ "campaign.json": settings });
  const names = ["MODEL_KEY", "ALIBI_TOKEN", "ALIBI_AGENT_TOKEN", "ALIBI_QUEUE", "ALIBI_SECRET_1"];
  const { fixes } = await campaign(folder, [], Object.fromEntries(names.map((name) => [name, `hidden-${name}`])));
  expect(requests[0].headers.authorization).toBe("Bearer hidden-MODEL_KEY");
  for (const seen of [text(fixes[0].folder, "output.log"), text(folder, "command.env")]) {
    expect(seen).toContain(`MARK=${folder}`);
    expect(seen.match(/.*hidden-.*/g)).toBeNull();
  }
});

test("a campaign whose time is past runs nothing, and does not pass", async () => {
  const folder = folderWith({ "campaign.json": { scenarios: ["simulated-omap"], until: "2020-01-01 06:00" } });
  const { status, stdout } = await alibi(COMMAND, { cwd: folder });
  expect([status, stdout.split("\n")[0]]).toEqual([3, "campaign: UNKNOWN: its time is up"]);
});
