import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { loadScenario } from "../../src/chaos/plan/scenarios.ts";
import { alibi, expectCaught, expectFaultsFelt, expectValid, run, SEEDS, scratch } from "./harness.ts";

const text = (...path: string[]) => readFileSync(join(...path), "utf8");
const json = (...path: string[]) => JSON.parse(text(...path));

const IS_LONG = process.env.ALIBI_SEEDS !== undefined;

/** Every process that a test starts inherits this mark, which tells it from any other Ceph on the machine. */
const MARK = `ALIBI_CEPH_TEST=${process.pid}`;

function markedProcesses(): string[] {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      return /^\d+$/.test(pid) && text("/proc", pid, "environ").includes(MARK) ? [text("/proc", pid, "cmdline")] : [];
    } catch {
      return [];
    }
  });
}

beforeEach(() => {
  process.env.ALIBI_CEPH_TEST = `${process.pid}`;
});
afterEach(() => expect.poll(markedProcesses, { timeout: 30_000 }).toEqual([]));

describe.each(SEEDS)("seed %i", (seed) => {
  test.each(["ceph-kill", "ceph-erasure-kill"])("%s is valid", async (scenario) => {
    const result = await run(scenario, IS_LONG ? "25s" : "15s", seed);
    expectValid(result);
    expectFaultsFelt(result);
    expect(text(result.folder, "history.jsonl")).toMatch(/"version":[1-9]/);
  });

  test("ceph-thrash is valid", async () => {
    const result = await run("ceph-thrash", IS_LONG ? "2m" : "5s", seed);
    expectValid(result);
    const acknowledged = text(result.folder, "history.jsonl").match(/^.*"type":"ok".*$/gm)!;
    const signs = ['"snap":', '["rollback"', '["copy-from"', '"pipeline":', '["omap-set-header"', '"pool":"alibi-2"'];
    // How many operations fit into a short run depends on the machine.
    const due = IS_LONG ? signs : ['"snapc":'];
    expect(due.filter((sign) => !acknowledged.some((line) => line.includes(sign)))).toEqual([]);
  });

  test("ceph-two-zones is valid, and loses a zone with its monitor", async () => {
    const once = { schedule: [{ type: "zone-loss", target: "osd.0", delay: "1s", hold: "3s" }], rounds: 1 };
    const result = await run({ extends: "ceph-two-zones", faults: IS_LONG ? {} : once }, "2m", seed);
    expectValid(result);
    expect(text(result.folder, "faults.jsonl")).toMatch(/"f":"kill".*"target":"mon\.[ab]"/);
  });

  test("ceph-power-loss is valid, and its OSDs crash by their own injection", async () => {
    const result = await run("ceph-power-loss", "12s", seed);
    expectValid(result);
    expectFaultsFelt(result);
    expect(result.warnings).toEqual([]);
    expect(text(result.folder, "faults.jsonl")).toContain('"dropped":[');
  });

  test("ceph-stale-omap is caught, and only the primary's saved copy has the removed keys", async () => {
    const result = await run("ceph-stale-omap", "25s", seed);
    expectCaught(result);
    const events = text(result.folder, "history.jsonl")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const { value } = events.find(({ process, f }) => process === "nemesis" && f === "plant-stale-omap");
    expect(value.planted).toBe(true);
    expect(result.anomalies[0]).toMatchObject({ key: value.object });

    const state = join(result.folder, "state");
    for (const osd of ["osd.0", "osd.1", "osd.2"]) {
      const keys = osd === value.target ? ["key0", "key1", "key2", "key3"] : ["key0", "key3"];
      expect(Object.keys(json(state, osd, `${value.object}.json`).omap), osd).toEqual(keys);
    }
    const table = text(state, `${value.object}.txt`);
    expect(table.match(/(?<=^! +)\S+ \S+/gm)).toEqual(['omap "key1"', 'omap "key2"']);
    expect(table).toMatch(/version( +\d+'\d+){3}\n/);
    expect(text(state, `pg-${json(state, "placements.json")[value.object].pgid}.log`)).toContain(` ${value.target} `);
    expect(readdirSync(join(state, "osd-maps"))).toContain(`${json(state, "osd-map.json").epoch - 1}.json`);
    expect(json(state, "osd-map.json").flags_set).toEqual(expect.arrayContaining(["noout", "norecover", "nobackfill"]));
    expect(readdirSync(state)).not.toContain("not-saved.txt");
    expect(readdirSync(join(result.folder, "logs"))).toEqual(expect.arrayContaining(["mon.a.log", "osd.0.log"]));
  });
});

test.runIf(IS_LONG)("each fault of ceph-thrash takes effect, and the logs show backfill and a merge", async () => {
  const out = scratch();
  const { types } = loadScenario("ceph-thrash").faults;
  const faults = { schedule: types.map((type) => ({ type, hold: "3s" })), rounds: 1 };
  writeFileSync(join(out, "each.json"), JSON.stringify({ extends: "ceph-thrash", faults }));
  try {
    const result = JSON.parse(
      (await alibi("run", join(out, "each.json"), "--duration", "10m", "--keep", "--out", out, "--json")).stdout,
    );
    expectValid(result);
    expect(result.faults).toMatchObject(Object.fromEntries(types.map((type) => [type, { injected: 1, failed: 0 }])));
    const logs = [0, 1, 2, 3, 4].map((id) => text(result.kept, "files", `osd.${id}.log`)).join();
    expect([/starting backfill to osd/.test(logs), /is merge source/.test(logs)]).toEqual([true, true]);
  } finally {
    await alibi("run", "--clean", "--out", out);
  }
});

test("a cluster whose primaries were moved is kept, and a run that attaches leaves it as it was", async () => {
  const out = scratch();
  const write = (name: string, scenario: object) => {
    writeFileSync(join(out, name), JSON.stringify({ name: "test", extends: "ceph-kill", ...scenario }));
    return join(out, name);
  };
  try {
    const own = write("own.json", { faults: { types: ["move-primary"] } });
    const first = JSON.parse((await alibi("run", own, "--duration", "4s", "--keep", "--out", out, "--json")).stdout);
    expectValid(first);
    expect(first.faults["move-primary"]).toMatchObject({ injected: expect.toSatisfy((count) => count > 0), failed: 0 });

    const conf = join(first.kept, "files", "ceph.conf");
    const objects = () =>
      String(execFileSync("rados", ["-c", conf, "-p", "alibi", "ls", "--all"], { timeout: 30_000 }));
    const stranger = ["-c", conf, "--keyring", "/dev/null", "--auth-client-required", "none", "-p", "alibi", "ls"];
    expect(() => execFileSync("rados", stranger, { timeout: 30_000, stdio: "pipe" })).toThrow(
      /failed to fetch mon config/,
    );
    const scrubs = () =>
      [0, 1, 2].flatMap((id) => text(first.kept, "files", `osd.${id}.log`).match(/deep-scrub ok/g) ?? []).length;
    const [before, scrubbed] = [objects(), scrubs()];
    expect(scrubbed).toBeGreaterThanOrEqual(4);
    const subject = { attach: true, settings: { conf, pool: "alibi" } };
    // The same seed uses the same names, so this is valid only in a namespace of its own.
    expectValid(await run({ extends: "ceph-kill", subject, faults: { types: [] } }, "2s"));
    expect(objects()).toBe(before);
    expect(scrubs()).toBe(scrubbed);

    const wrong = write("wrong.json", { subject: { ...subject, nodes: [{ name: "osd.9" }] }, faults: { types: [] } });
    const refusal = await alibi("run", wrong, "--out", join(out, "wrong"));
    expect(refusal).toMatchObject({ status: 2, stderr: expect.stringContaining("the cluster has no osd.9") });
  } finally {
    await alibi("run", "--clean", "--out", out);
  }
});
