import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { loadCampaign } from "../../src/agent/campaign/file.ts";
import { Ledger } from "../../src/agent/campaign/ledger.ts";
import { leastTried, slots } from "../../src/agent/campaign/schedule.ts";
import { tableOf, tableText } from "../../src/agent/campaign/table.ts";
import { momentOf } from "../../src/agent/campaign/time-of-day.ts";
import { runAgent } from "../../src/agent/jobs/command.ts";
import { newFolder } from "../server/harness.ts";
import { folderWith, processesMarked } from "./harness.ts";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

function trial(number, rest = {}) {
  const plan = { scenario: "a", seed: number, control: false, faultTypes: [], chosenBy: "declared" };
  const result = { verdict: "valid", summary: "é", coverage: {}, faults: {}, findings: [], at: "" };
  return { trial: number, ...plan, proposal: { scenario: "a" }, ...result, ...rest };
}

describe("a time of day, read at 22:15 on 30 March", () => {
  const at = (text) => {
    vi.stubEnv("TZ", "Europe/Berlin");
    return momentOf(text, new Date("2030-03-30T22:15+01:00"))?.toISOString().slice(8, 16);
  };

  // The clocks go forward that night.
  test.each([
    [["23:00", "11pm", " 11 PM ", "11:00 p.m.", "23.00", "23h00", "23:00:00"], "30T22:00"],
    [["06:30", "6:30", "6:30am", "6.30 AM", "2030-03-31 06:30", "2030-03-31T04:30:00.000Z"], "31T04:30"],
    [["midnight", "00:00", "24:00", "12am"], "30T23:00"],
    [["Noon", "12pm", "2030-03-31 12:00 +02:00"], "31T10:00"],
    [["22:15"], "31T20:15"],
    [["6", "0630", "25:00", "24:01", "6:60", "13pm", "0am", "", "constructor", "2030-02-30 06:30"], undefined],
  ])("%j", (spellings, moment) => expect(spellings.map(at)).toEqual(spellings.map(() => moment)));
});

describe("the schedule", () => {
  const entry = (name, types) => ({
    scenario: { name, subject: { type: "etcd" }, workload: { model: "set" }, faults: { types } },
  });

  test("takes scenarios over seeds in turn, and controls only those with faults", () => {
    const all = slots({ entries: [entry("a", ["kill"]), entry("b", [])], seeds: [7, 3, 9], controlEvery: 2 });
    const words = [...all].map(({ entry, seed, control }) => `${entry.scenario.name}${seed}${control ? "c" : ""}`);
    expect(words.join(" ")).toBe("a7 b7 a7c a3 b3 a9 b9 a9c");
  });

  test("tries every combination once before any twice, beginning with the whole", () => {
    const earlier = [];
    for (let seed = 0; seed < 14; seed++) earlier.push({ faultTypes: leastTried(["a", "b", "c"], earlier, seed) });
    const names = earlier.map(({ faultTypes }) => faultTypes.join(""));
    expect(names[0]).toBe("abc");
    for (const lap of [names.slice(0, 7), names.slice(7)]) expect(lap.sort().join(" ")).toBe("a ab abc ac b bc c");
    expect(leastTried([], earlier, 1)).toEqual([]);
  });
});

describe("the ledger", () => {
  const campaign = { fingerprint: "one" };

  test("holds each whole trial once, wherever a kill cut it", () => {
    const folder = newFolder();
    const first = new Ledger(folder, campaign);
    for (const number of [1, 2]) first.trials.add(trial(number));
    const whole = readFileSync(first.trials.path);
    const lineEnd = whole.indexOf("\n");
    for (const cut of [0, 1, lineEnd - 1, lineEnd, lineEnd + 1, whole.lastIndexOf("é") + 1, whole.length - 1]) {
      writeFileSync(first.trials.path, whole.subarray(0, cut));
      const { trials, id } = new Ledger(folder, campaign);
      expect(trials.entries).toHaveLength(Number(cut >= lineEnd) + Number(cut >= whole.length - 1));
      while (trials.entries.length < 2) trials.add(trial(trials.entries.length + 1));
      expect([id, readFileSync(trials.path, "utf8")]).toEqual([first.id, whole.toString()]);
    }
  });

  test("refuses another campaign and a damaged line, and changes nothing", () => {
    const folder = newFolder();
    const { trials } = new Ledger(folder, campaign);
    trials.add(trial(1));
    expect(() => new Ledger(folder, { fingerprint: "two" })).toThrow(/choose another --out/);
    appendFileSync(trials.path, `oops\n${JSON.stringify(trial(2))}\n`);
    const before = readFileSync(trials.path, "utf8");
    expect(() => new Ledger(folder, campaign)).toThrow(/ledger.jsonl:2: the entry is damaged/);
    expect(readFileSync(trials.path, "utf8")).toBe(before);
  });

  test("keeps its deadline past midnight, until the file names another", () => {
    const folder = newFolder();
    const deadline = (now, until) => {
      vi.setSystemTime(new Date(now));
      return new Ledger(folder, { ...campaign, until }).deadline;
    };
    expect(deadline("2030-01-01T22:00", "6am")).toEqual(new Date("2030-01-02T06:00"));
    expect(deadline("2030-01-02T07:00", "6am")).toEqual(new Date("2030-01-02T06:00"));
    expect(deadline("2030-01-02T07:00", "5am")).toEqual(new Date("2030-01-03T05:00"));
  });
});

test("the table counts a trial under each of its types", () => {
  const tally = (injected, felt) => ({ injected, failed: 0, felt });
  const failing = { verdict: "invalid", findings: [{ id: "f" }] };
  const trials = [
    trial(1, { faultTypes: ["kill", "pause"], faults: { kill: tally(3, 2), pause: tally(1, 0) }, ...failing }),
    trial(2),
    trial(3, {
      faultTypes: ["kill"],
      faults: { kill: tally(4, 4) },
      ...failing,
      repair: { won: true, recoveryMs: 1000 },
    }),
    trial(4, { faultTypes: ["kill"], ...failing, repair: { won: true, recoveryMs: 2000 } }),
    trial(5, { faultTypes: ["pause"], ...failing, repair: { won: false } }),
  ];
  expect(tableText(tableOf(trials, [])).split("\n")).toEqual([
    "Fault   Trials  Valid  Invalid  Unknown  Injected  Felt  Findings  Repairs won  Time to recovery",
    "kill         3      0        3        0         7     6         1   2/2 (100%)             1.5 s",
    "pause        2      0        2        0         1     0         1     0/1 (0%)                 -",
    "(none)       1      1        0        0         0     0         0            -                 -",
    "(all)        5      1        4        0         8     6         1    2/3 (67%)             1.5 s",
    "",
  ]);
});

describe("a campaign's file", () => {
  const load = (text) => loadCampaign(join(folderWith({ "night.yaml": text }), "night.yaml"));
  const head = "scenarios: [simulated-omap]\n";

  test("means the same in JSON, and in YAML from Windows", () => {
    const yaml = load("\ufeffscenarios:\r\n  - Simulated-OMAP\r\n\r\nuntil: 6:30\r\n");
    const json = load('{"trials": 3, "scenarios": [{"scenario": "simulated-omap"}]}');
    expect(yaml).toMatchObject({ name: "night", until: "6:30", fingerprint: json.fingerprint });
  });

  test("has no password in its fingerprint, and resumes a ledger that has one there", () => {
    const subject = (password) => `{ type: redis, attach: true, nodes: [{ address: "redis://:${password}@db" }] }`;
    const [one, other] = ["one", "other"].map((password) =>
      load(`trials: 1\nscenarios: [{ subject: ${subject(password)}, workload: { model: set } }]`),
    );
    expect(one.fingerprint).toBe(other.fingerprint);
    const state = {
      format: 1,
      id: "a",
      fingerprint: "2bb3c59dfbc4244b99fb843ca17bad8a9e5fdb01b9ef767b2c1fcd98a4c195bc",
    };
    const folder = folderWith({ "ledger-state.json": state, "ledger.jsonl": `${JSON.stringify(trial(1))}\n` });
    expect(new Ledger(folder, one).trials.entries).toHaveLength(1);
    expect(readFileSync(join(folder, "ledger-state.json"), "utf8")).toContain(one.fingerprint);
  });

  test.each([
    [head, /needs an end/],
    ["", /expected object/],
    [`${head}trails: 3`, /trails/],
    [`${head}until: 6`, /until: must be a time of day/],
    [`${head}seeds: [1]\nseed: 2`, /not both/],
    [`${head}trials: 1\nagent: {command: "claude -p"}`, /agent.command: must be a list/],
    ["scenarios: [simulated-omap]\ntrials: 1\nagent: {command: [fix], gateTrials: 201}", /gateTrials.*200/],
    [`${head}trials: 1\nproposer: {url: "localhost", model: m}`, /proposer.url/],
    [`${head}trials: 1\nproposer: {url: "http://127.0.0.1", model: m, keyVariable: NO_SUCH_KEY}`, /keyVariable/],
    ["scenarios: [missing.yaml]\ntrials: 1", /missing.yaml/],
  ])("%j is refused", (text, why) => expect(() => load(text)).toThrow(why));
});

describe("an agent's command", () => {
  const run = async (command, timeoutMs = 60_000) => {
    const folder = newFolder();
    const call = { command, cwd: folder, timeoutMs, folder, brief: "the brief\n", env: { MARK: folder } };
    const { problem } = await runAgent(call, new AbortController());
    return { problem, output: readFileSync(join(folder, "output.log"), "utf8"), left: processesMarked(folder) };
  };

  test("gets the brief and not the operator's token, and leaves nothing behind", async () => {
    vi.stubEnv("ALIBI_TOKEN", "the-operators-token");
    const ran = await run(["sh", "-c", 'cat; cat "$ALIBI_BRIEF"; echo "[$ALIBI_TOKEN]"; sleep 100 &']);
    expect(ran).toEqual({ problem: undefined, output: "the brief\nthe brief\n[]\n", left: [] });
  });

  test("is ended at its limit with all that it started, even if they will not stop", async () => {
    const { problem, left } = await run(["sh", "-c", 'trap "" TERM; sleep 100 & sleep 100'], 300);
    expect([problem, left]).toEqual(["the agent was stopped at its limit of 0.3 s", []]);
  });

  test("may give up, or be missing", async () => {
    expect(await run(["sh", "-c", "echo no >&2; exit 3"])).toMatchObject({
      problem: "the agent ended with the status 3",
      output: "no\n",
    });
    expect((await run(["./no-such-agent"])).problem).toMatch(/could not start.*ENOENT/);
  });
});
