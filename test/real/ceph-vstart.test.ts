import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { identify, killFamilies } from "../../src/chaos/cluster/processes.ts";
import { buildIn, vstartDaemons } from "../../src/chaos/subjects/ceph/admin/vstart.ts";
import { eventually } from "./clusters.ts";
import { expectValid, run } from "./harness.ts";

const build = mkdtempSync(join(tmpdir(), "alibi-vstart-"));
const DAEMONS = ["osd.0", "osd.1", "mon.a"];
const text = (...path: string[]) => readFileSync(join(...path), "utf8");
const pidOf = (name: string) => Number(text(build, "out", `${name}.pid`));
const inBuild = async (program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { cwd: build, timeout: 120_000 })).stdout;
const rados = (...args: string[]) => inBuild("rados", "-c", "ceph.conf", "-p", "scratch", ...args);

/** The processes whose command lines match. */
const running = (pattern: string) =>
  readdirSync("/proc").flatMap((pid) => {
    try {
      return /^\d+$/.test(pid) && text("/proc", pid, "cmdline").includes(pattern) ? [Number(pid)] : [];
    } catch {
      return [];
    }
  });

beforeAll(async () => {
  const probe = createServer().listen(0, "127.0.0.1");
  await new Promise((resolve) => probe.once("listening", resolve));
  const { port } = probe.address() as AddressInfo;
  probe.close();
  await inBuild(fileURLToPath(new URL("fixtures/vstart.sh", import.meta.url)), `${port}`);
}, 180_000);

afterAll(async () => {
  await killFamilies(running(`${build}/ceph.conf`).flatMap((pid) => identify(pid) ?? []));
  rmSync(build, { recursive: true, force: true });
});

const attaching = (settings: object, faults: object) => ({
  subject: {
    type: "ceph",
    attach: true,
    nodes: DAEMONS.map((name) => ({ name })),
    settings: { vstart: build, pool: "scratch", ...settings },
  },
  workload: { model: "rados", clients: 4, rate: 100, keys: 4, timeout: "30s" },
  faults,
});

test("a run restarts a vstart cluster's daemons, through that build's librados, and leaves them running", async () => {
  const before = pidOf("osd.1");
  const schedule = [
    { type: "kill", target: "osd.1", delay: "500ms", hold: "100ms" },
    { type: "pause", target: "mon.a", when: "fault", delay: "0ms", hold: "100ms" },
  ];
  const operations = ["header", "snapshots", "copy-from", "pipelines"];
  const finishing = run(
    attaching({ operations }, { schedule, rounds: 1, budget: 2, maxDown: 2, quiet: "200ms" }),
    "1m",
  );
  await eventually(() => {
    const [client] = running(`"librados":"${build}`);
    expect(text("/proc", `${client}`, "maps")).toContain(realpathSync(join(build, "lib/librados.so.2")));
  });
  const result = await finishing;
  expectValid(result);
  expect(result.faults).toMatchObject({ kill: { injected: 1 }, pause: { injected: 1 } });
  expect(pidOf("osd.1")).not.toBe(before);
  expect(running(`${build}/ceph.conf`).sort()).toEqual(DAEMONS.map(pidOf).sort());
  await eventually(async () => expect(await rados("ls", "--all")).toBe(""));
});

test("a pid file that names another process is refused, so that no signal reaches it", () => {
  const [file, own] = [join(build, "out/osd.0.pid"), pidOf("osd.0")];
  for (const stranger of [process.pid, pidOf("osd.1")]) {
    writeFileSync(file, `${stranger}\n`);
    expect(() => vstartDaemons({ nodes: [{ name: "osd.0" }] }, buildIn(build))).toThrow("osd.0 is not running");
  }
  writeFileSync(file, `${own}\n`);
});

// It takes long, as the OSDs are stopped and read.
test.runIf(process.env.ALIBI_SEEDS)(
  "a violation's evidence has the copies, and the cluster gets its settings back",
  async () => {
    const allow = ["thrash", "stores", "flags"];
    const failing = run(
      attaching({ allow }, { schedule: [{ type: "socket-failures", delay: "0ms", hold: "1m" }] }),
      "2m",
    );
    const config = () => inBuild("ceph", "-c", "ceph.conf", "config", "dump");
    await eventually(async () => expect(await config()).toContain("ms_inject_socket_failures"));
    const [namespace, object] = (await rados("ls", "--all")).split(/\s/);
    await rados("-N", namespace!, "setomapval", object!, "intruder", "1");
    const result = await failing;
    expect(result.verdict).toBe("invalid");
    expect(text(result.folder, "state", `${object}.txt`)).toMatch(
      /osd\.0 \(1\.\d\) +osd\.1 \(1\.\d\)\n +object +stored +stored/,
    );
    expect(readdirSync(join(result.folder, "state"))).not.toContain("not-saved.txt");
    expect(readdirSync(join(result.folder, "logs"))).toContain("osd.0.log");
    expect(await config()).not.toContain("ms_inject");
    expect(running(`${build}/ceph.conf`)).toHaveLength(DAEMONS.length);
  },
);
