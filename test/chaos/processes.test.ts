/** `alibi run` with real daemons: what ends a run, what it keeps, and that it leaves nothing behind. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { alibi, CLI, newFolder } from "../server/harness.ts";

const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const PATIENT = { timeout: 60_000 };

/** A scenario in a folder of its own, which is also the runs' temporary folder. */
function setUp({ settings = {}, subject = {}, faults = {}, ...fields } = {}) {
  const folder = newFolder();
  const trace = join(folder, "trace");
  const scenario = {
    subject: { module: fixture("subject.mjs"), settings: { trace, ...settings }, ...subject },
    workload: { model: "cas-register", clients: 3, rate: 100, keys: 2 },
    faults: { quiet: "300ms", hold: "300ms", ...faults },
    duration: "1m",
    minFreeDisk: "1MB",
    ...fields,
  };
  writeFileSync(join(folder, "toy.json"), JSON.stringify(scenario));
  const options = { cwd: folder, env: { ...process.env, TMPDIR: folder, ALIBI_TOKEN: "a-secret" } };
  /** Daemons and their children have the cluster's folder as their own. */
  const processes = () =>
    readdirSync("/proc").filter((pid) => {
      try {
        return readlinkSync(`/proc/${pid}/cwd`).startsWith(`${folder}/`);
      } catch {
        return false;
      }
    });
  return {
    folder,
    options,
    processes,
    trace: () => readFileSync(trace, "utf8").trim().split("\n"),
    async run(...flags) {
      const { status, stdout, stderr } = await alibi(["run", "toy.json", "--json", ...flags], options);
      return { status, stderr, ...JSON.parse(stdout) };
    },
    /** Resolves once the run has printed that. */
    async begin(text, ...flags) {
      const child = spawn(process.execPath, [CLI, "run", "toy.json", ...flags], { ...options, detached: true });
      let output = "";
      for (const stream of [child.stdout, child.stderr]) stream.on("data", (bytes) => (output += bytes));
      const closed = once(child, "close");
      await expect.poll(() => output, PATIENT).toContain(text);
      return { child, closed, output: () => output };
    },
  };
}

describe.runIf(process.platform === "linux")("with real processes", () => {
  test("a sound server is valid through kills, pauses and a partition, and is audited on the way", async () => {
    const toy = setUp({ faults: { types: ["kill", "pause", "partition"], auditEvery: 1 } });
    const result = await toy.run("--duration", "6s");
    expect(result).toMatchObject({ status: 0, verdict: "valid", ending: "time-limit", tripwires: [] });
    expect(Object.values(result.faults).some(({ felt }) => felt > 0)).toBe(true);
    expect(toy.trace().slice(0, 2)).toEqual(["audit", "audit"]);
    expect(toy.trace()).not.toContain("freeze");
    expect(result.stderr.trim().split("\n").at(-1)).toBe(result.summary);
    expect(toy.processes()).toEqual([]);
    expect(readdirSync(join(toy.folder, `alibi-runs-${process.getuid()}`))).toEqual([]);
  });

  test("a fault waits for a line of the log, and a line that never comes makes the run unknown", async () => {
    const toy = setUp({
      faults: { rounds: 1, schedule: [{ type: "kill" }, { type: "pause", when: { log: "^serving" } }] },
    });
    expect(await toy.run()).toMatchObject({
      verdict: "valid",
      faults: { kill: { injected: 1 }, pause: { injected: 1 } },
    });
    const blind = setUp({
      faults: { rounds: 1, schedule: [{ type: "pause", when: { log: "never" }, within: "100ms" }] },
    });
    expect((await blind.run()).reason).toBe('no fault struck at the log line "never": it never came');
  });

  test("a server that forgets is caught at once, frozen, and its evidence kept", async () => {
    const toy = setUp({ settings: { mishap: "forget" }, faults: { types: ["kill"] } });
    const result = await toy.run();
    expect(result).toMatchObject({ status: 1, verdict: "invalid", ending: "violation" });
    expect(toy.trace()).toEqual(["freeze", "state", "stop false"]);
    expect(readdirSync(join(toy.folder, "alibi-runs"))).toEqual(["toy-seed-1"]);
    const read = (name) => readFileSync(join(result.folder, name), "utf8");
    expect(read("logs/n1.log")).toContain("serving");
    expect(JSON.parse(read("state/keys.json"))).toContain(result.anomalies[0].key);
    expect(read("faults.jsonl")).toContain('"f":"kill"');
    expect(read("report.html")).toContain("nonlinearizable");
    expect((await alibi(["verify", "history.jsonl", "report.json"], { cwd: result.folder })).status).toBe(0);
    expect((await alibi(["check", "-m", "cas-register", "shrunk.jsonl"], { cwd: result.folder })).status).toBe(1);
    expect(toy.processes()).toEqual([]);
  });

  test("the text of a run that only a tripwire failed does not blame its history", async () => {
    const { options } = setUp({ settings: { problem: "copies differ" }, faults: { auditEvery: 1 } });
    const { stdout } = await alibi(["run", "toy.json"], options);
    expect(stdout).toMatch(/^Why: the run set off a tripwire; its history alone is (valid|unknown)$/m);
  });

  test.each([
    ["daemon-exit", { settings: { mishap: "crash" } }, /exited with status 3.*out of luck/],
    [
      "torn",
      { settings: { mishap: "log" }, tripwires: [{ name: "torn", pattern: "page (?<key>\\d+) is torn" }] },
      /PANIC/,
    ],
    ["no-recovery", { settings: { mishap: "hang" }, faults: { types: ["kill"], recovery: "1s" } }, /not ready 1 s/],
    ["integrity", { settings: { problem: "copies differ" }, faults: { auditEvery: 1 } }, /copies differ/],
  ])("the tripwire %s ends the run, though its history is sound", async (name, scenario, text) => {
    const toy = setUp(scenario);
    const result = await toy.run();
    expect(result).toMatchObject({ status: 1, verdict: "invalid", ending: "tripwire" });
    expect(result.historyVerdict).not.toBe("invalid");
    expect(result.tripwires).toMatchObject([
      { name, signature: `tripwire:toy:${name}`, text: expect.stringMatching(text) },
    ]);
    expect(existsSync(join(result.folder, "logs/n1.log"))).toBe(true);
    expect(JSON.parse(readFileSync(join(result.folder, "state/keys.json"), "utf8"))).toHaveLength(
      name === "torn" ? 1 : 0,
    );
    expect(toy.processes()).toEqual([]);
  });

  test.each([
    ["no fault took effect", { faults: { types: ["dud"] } }],
    ["the integrity check did not finish: the scrubber is away", { settings: { problem: "throw" } }],
  ])("the verdict is unknown if %s", async (reason, scenario) => {
    expect(await setUp(scenario).run("--duration", "1500ms")).toMatchObject({ status: 3, verdict: "unknown", reason });
  });

  test.each([
    ["cluster", { settings: { mishap: "no-start" } }, /status 7.*bad configuration/],
    ["usage", { subject: { program: "no-such-build" } }, /no-such-build is missing/],
    ["unwritable", { minFreeDisk: "1000TB" }, /minFreeDisk/],
  ])("a cluster that cannot be had is a %s error, and leaves nothing", async (code, scenario, message) => {
    const toy = setUp(scenario);
    expect(await toy.run()).toMatchObject({ status: 2, error: { code, message: expect.stringMatching(message) } });
    expect(readdirSync(join(toy.folder, "alibi-runs"))).toEqual([]);
    expect(toy.processes()).toEqual([]);
  });

  test("a second run is told who holds the folder, and Ctrl-C ends even a paused daemon", async () => {
    const toy = setUp({ faults: { types: ["pause"], hold: "1m" } });
    const { child, closed, output } = await toy.begin("pause n1");
    const environments = toy.processes().map((pid) => readFileSync(`/proc/${pid}/environ`, "utf8"));
    expect(environments.join()).toContain(`TMPDIR=${toy.folder}`);
    expect(environments.join()).not.toContain("a-secret");
    expect((await toy.run()).error.message).toContain(`toy seed 1 (process ${child.pid},`);
    process.kill(-child.pid, "SIGINT");
    expect((await closed)[0]).toBe(3);
    expect(output().trim().split("\n").at(-1)).toMatch(/^toy seed 1: UNKNOWN \(the run was interrupted\)/);
    expect(toy.processes()).toEqual([]);
  });

  test("after SIGKILL the next run ends what was left, but not a stranger that has a recorded id", async () => {
    const toy = setUp({ faults: { types: ["pause"], hold: "1m" } });
    const { child, closed } = await toy.begin("pause n1");
    child.kill("SIGKILL");
    await closed;
    expect(toy.processes().length).toBeGreaterThanOrEqual(2);
    const stranger = spawn("sleep", ["100"]);
    const root = join(toy.folder, `alibi-runs-${process.getuid()}`);
    const path = join(
      root,
      readdirSync(root).find((name) => name.startsWith("cluster")),
      "holder.json",
    );
    const holder = JSON.parse(readFileSync(path, "utf8"));
    holder.processes.push({ ...holder.processes[0], pid: stranger.pid });
    writeFileSync(path, JSON.stringify(holder));
    // The kill may also come in the middle of a save.
    writeFileSync(`${path}.new`, "{");

    expect((await alibi(["run", "simulated-omap", "--duration", "1s", "--out", "other"], toy.options)).status).toBe(0);
    expect(toy.processes()).toEqual([]);
    expect(readdirSync(root)).toEqual([]);
    stranger.kill("SIGTERM");
    expect((await once(stranger, "exit"))[1]).toBe("SIGTERM");
  });

  test("--keep leaves the cluster reachable, even through its proxy's port, until --clean", async () => {
    const toy = setUp({ faults: { types: ["latency"] } });
    const { kept } = await toy.run("--duration", "1s", "--keep");
    const url = `http://127.0.0.1:${readFileSync(join(kept, "files/port"), "utf8")}`;
    const ask = async () => (await fetch(url, { method: "POST", body: '{"f":"read"}' })).json();
    await expect.poll(ask, PATIENT).toMatchObject({ ok: true });
    expect((await toy.run()).error.message).toMatch(/left up; end it with alibi run --clean/);
    expect((await alibi(["run", "--clean"], toy.options)).status).toBe(0);
    expect(toy.processes()).toEqual([]);
  });

  test("a folder with other files in it is never taken for a cluster's", async () => {
    const toy = setUp();
    expect((await toy.run("--cluster", ".")).error.message).toMatch(/holds other files/);
    expect((await toy.run("--cluster", "toy.json")).error.code).toBe("unwritable");
    expect(existsSync(join(toy.folder, "toy.json"))).toBe(true);
  });

  test("an attached cluster gets the user's commands, with no shell, and is healed even when the run is cut short", async () => {
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address();
    await once(probe.close(), "close");
    const server = spawn(
      process.execPath,
      [fixture("server.mjs"), JSON.stringify({ port, file: join(newFolder(), "data") })],
      { detached: true },
    );
    try {
      const say = (word) => [process.execPath, "-e", "fs.appendFileSync('said', process.argv[1] + '\\n')", word];
      const toy = setUp({
        subject: { attach: true, nodes: [{ name: "n1", zone: "east", address: String(port) }] },
        faults: {
          types: ["unplug"],
          hold: "1m",
          commands: { unplug: { inject: say("{node} $(id) {zone}"), heal: say("back") } },
        },
      });
      const { child, closed } = await toy.begin("start-unplug n1");
      await expect.poll(() => existsSync(join(toy.folder, "said")), PATIENT).toBe(true);
      child.kill("SIGTERM");
      await closed;
      expect(readFileSync(join(toy.folder, "said"), "utf8")).toBe("n1 $(id) east\nback\n");
      expect(server.exitCode).toBe(null);
    } finally {
      process.kill(-server.pid, "SIGKILL");
    }
  });
});
