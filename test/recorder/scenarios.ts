/** What every recorder must do, whatever its language. `command` runs one of the programs in ./programs. */

import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  checkedOffline,
  linesOf,
  sharedService,
  start,
  startProxy,
  startService,
  startStore,
  temporaryFolder,
  until,
} from "./rig.ts";

const REGISTER = { model: "cas-register" };
const HOUR = 3600e9;

export function recorderScenarios(command: string[], env = {}) {
  const theService = sharedService();

  async function setUp() {
    const folder = temporaryFolder();
    const store = await startStore();
    const [spool, file] = [join(folder, "spool"), join(folder, "h.jsonl")];
    let processes = 0;
    const launch = (options: object, prefix: string[] = []) => {
      const id = ++processes;
      const settings = JSON.stringify({ store: store.url, id, clients: 2, spool, ...options });
      const program = start([...prefix, ...command, settings], { env });
      const result = async () => ({ status: await program.exit, ...Object.assign({}, ...linesOf(program.stdout)) });
      return Object.assign(program, {
        id,
        result,
        opened: () => program.said(/^\{.*\}\n/),
        tell: (word: string) => program.child.stdin.write(`${word}\n`),
        finish() {
          program.child.stdin.end();
          return result();
        },
      });
    };
    const spooled = () => readdirSync(spool, { recursive: true }).filter((name) => String(name).endsWith(".batch"));
    return { folder, store, spool, file, launch, spooled };
  }

  test("processes on one run, two with skewed clocks, raise no false alarm", async () => {
    const [{ store, launch }, service] = await Promise.all([setUp(), theService()]);
    const run = await service.create(REGISTER);
    const programs = [0, HOUR, -0.2e9].map((skew) => launch({ server: service.url, run, skew }));
    await Promise.all(programs.map(({ opened }) => opened()));
    await store.served(400);
    const results = await Promise.all(programs.map(({ finish }) => finish()));
    expect(results).toMatchObject(Array(3).fill({ status: 0 }));

    const report = await service.seal(run);
    const operations = results.reduce((sum, { calls }) => sum + calls, 0);
    expect(report).toMatchObject({ verdict: "valid", coverage: { operations, faults: 3 } });
    expect(Math.min(report.coverage.info, report.coverage.fail)).toBeGreaterThan(0);
    const times = linesOf(await service.history(run)).map(({ time }) => time);
    expect(Math.max(...times) - Math.min(...times)).toBeLessThan(HOUR / 10);
  });

  test("a process that is killed with writes unsent makes the run unknown, not invalid", async () => {
    const [{ store, launch }, service] = await Promise.all([setUp(), theService()]);
    const run = await service.create(REGISTER);
    const [victim, ...others] = [0, 0, HOUR].map((skew) => launch({ server: service.url, run, skew }));
    await Promise.all([victim!, ...others].map(({ opened }) => opened()));
    await store.served(150);
    const lastWrite = await new Promise((resolve) => {
      store.onRequest = (value) => {
        if (Math.floor(Number(value) / 1e6) !== victim!.id) return;
        victim!.child.kill("SIGKILL");
        resolve(value);
      };
    });
    await store.served(150);
    await Promise.all(others.map(({ finish }) => finish()));

    const report = await service.seal(run);
    expect(report).toMatchObject({ verdict: "unknown", reason: expect.stringMatching(/missing/), anomalies: [] });
    const history = await service.history(run);
    expect(history).not.toContain(`"type":"ok","f":"write","node":"n1","value":${lastWrite}`);
    expect(JSON.parse(checkedOffline(history, "--model", "cas-register"))).toEqual({ ...report, file: "h.jsonl" });
  });

  test("the file of one process among several is unknown, not invalid", async () => {
    const [{ folder, store, launch }, service] = await Promise.all([setUp(), theService()]);
    const run = await service.create(REGISTER);
    const files = ["first.jsonl", "killed.jsonl"].map((name) => join(folder, name));
    const first = launch({ server: service.url, run, file: files[0] });
    await store.served(30);
    const second = launch({ server: service.url, run, file: files[1] });
    await second.opened();
    await store.served(150);
    await second.kill();
    const { calls } = await first.finish();
    const reports = files.map((file) => JSON.parse(checkedOffline(readFileSync(file, "utf8"), "-m", "cas-register")));
    expect(reports).toMatchObject([{ verdict: "unknown", coverage: { operations: calls } }, { verdict: "unknown" }]);
  });

  test("while the service is down events spool, and none is lost or doubled", async () => {
    const [{ store, spool, file, launch, spooled }, service] = await Promise.all([setUp(), theService()]);
    const program = launch({ server: service.url, run: REGISTER, file, patience: 100 });
    await store.served(100);
    await service.process.kill();
    await until(() => expect(spooled().length).toBeGreaterThan(1));
    await service.restart();
    await until(() => expect(readdirSync(spool)).toEqual([]));
    await store.served(50);
    const { status, run } = await program.finish();
    expect(status).toBe(0);
    expect(await service.history(run)).toBe(readFileSync(file, "utf8"));
    expect(await service.seal(run)).toMatchObject({ verdict: "valid", coverage: { operations: store.requests } });
  });

  test("a recorder that closes while the service is down leaves a spool that can be sent later", async () => {
    const [{ store, spool, file, launch }, service] = await Promise.all([setUp(), theService()]);
    const program = launch({ server: service.url, run: REGISTER, file, patience: 0.5 });
    await store.served(100);
    await service.process.kill();
    await store.served(100);
    const { run, ...result } = await program.finish();
    const left = join(spool, readdirSync(spool)[0]!);
    expect(result).toMatchObject({ status: 2, code: "unreachable", message: expect.stringContaining(left) });

    await service.restart();
    expect(await launch({ server: service.url, resend: left }).result()).toEqual({ status: 0 });
    expect(existsSync(left)).toBe(false);
    expect(await service.history(run)).toBe(readFileSync(file, "utf8"));
    expect(await service.seal(run)).toMatchObject({ verdict: "valid" });
  });

  test("a spool that cannot be written stops the test, and what is in memory is still delivered", async () => {
    const [{ store, spool, file, launch }, service] = await Promise.all([setUp(), theService()]);
    writeFileSync(spool, "not a folder");
    const program = launch({ server: service.url, run: REGISTER, file, patience: 100 });
    await store.served(20);
    await service.process.kill();
    await program.said(/calls/);
    await service.restart();
    const { run, code } = await program.result();
    expect(code).toBe("unwritable");
    expect(await service.history(run)).toBe(readFileSync(file, "utf8"));
  });

  test("every process is told when the verdict turns, though some have gone idle", async () => {
    const [{ store, launch }, service] = await Promise.all([setUp(), theService()]);
    const run = await service.create(REGISTER);
    const joining = { server: service.url, run };
    const programs = [launch(joining), launch({ ...joining, skew: HOUR }), launch({ ...joining, clients: 0 })];
    await Promise.all(programs.map(({ opened }) => opened()));
    await store.served(100);
    programs[1]!.tell("pause");
    await store.served(100);
    expect(await service.status(run)).toMatchObject({ verdict: "pending" });
    store.stale = true;
    const results = await Promise.all(programs.map(({ result }) => result()));
    expect(results).toMatchObject(Array(3).fill({ status: 0, violation: ["nonlinearizable"] }));
  });

  test("an idle process lets checking pass on its one stream, and loses nothing when it goes on", async () => {
    const [{ store, launch }, service] = await Promise.all([setUp(), theService()]);
    const run = await service.create(REGISTER);
    const joining = { server: service.url, run };
    const programs = [launch(joining), launch({ ...joining, skew: HOUR })];
    await Promise.all(programs.map(({ opened }) => opened()));
    for (const napper of [...programs, ...programs]) {
      napper.tell("pause");
      await store.served(100);
      const { events } = await service.status(run);
      await until(async () => expect((await service.status(run)).checked).toBeGreaterThan(events));
      napper.tell("go");
      await store.served(100);
    }
    expect(await Promise.all(programs.map(({ finish }) => finish()))).toMatchObject(Array(2).fill({ status: 0 }));
    expect((await service.status(run)).streams).toHaveLength(2);
    expect(await service.seal(run)).toMatchObject({ verdict: "valid", coverage: { operations: store.requests } });
  });

  test("a run whose processes are all idle is checked to its end, and stalls", async () => {
    const [{ store, launch }, service] = await Promise.all([setUp(), theService()]);
    const run = await service.create({ ...REGISTER, stallAfter: "1s" });
    const programs = [0, HOUR].map((skew) => launch({ server: service.url, run, skew }));
    await Promise.all(programs.map(({ opened }) => opened()));
    await store.served(100);
    for (const program of programs) program.tell("pause");
    await until(async () => {
      const status = await service.status(run);
      expect(status).toMatchObject({ state: "stalled", verdict: "pending", checked: status.events });
    });
  });

  test("a clock that jumps is recorded as a gap", async () => {
    const [{ store, launch }, service] = await Promise.all([setUp(), theService()]);
    const program = launch({ server: service.url, run: REGISTER, skew: HOUR });
    await store.served(50);
    program.tell("jump");
    const { run } = linesOf(program.stdout)[0];
    await until(async () => expect(await service.history(run)).toContain("a clock jumped"));
    await program.finish();
    expect(await service.seal(run)).toMatchObject({ verdict: "unknown" });
  });

  test.each([
    ["outlasts outages that each end", /seal/, { status: 0, verdict: "valid" }],
    ["gives up on a proxy that only holds it", /seal|health/, { status: 2, code: "unreachable" }],
  ])("a long seal %s", async (_name, dropped, result) => {
    const [{ store, launch }, service] = await Promise.all([setUp(), theService()]);
    let left = 3;
    // Each hold is longer than the patience.
    const server = await startProxy(service.url, 1500, ({ url }) => dropped.test(url!) && left-- > 0);
    const program = launch({ server, run: REGISTER, patience: 1.2, seal: true });
    await store.served(30);
    expect(await program.finish()).toMatchObject(result);
  });

  test("a token is sent, and a refusal ends the recording with its reason", async () => {
    const { folder, store, launch, spooled } = await setUp();
    const token = "0123456789abcdef";
    writeFileSync(join(folder, "tokens.json"), JSON.stringify([{ name: "test", token, rights: ["record"] }]));
    const service = await startService("--tokens", join(folder, "tokens.json"));
    const options = { server: service.url, run: REGISTER };
    expect(await launch(options).result()).toMatchObject({ code: "refused", message: expect.stringMatching(/401/) });

    const program = launch({ ...options, token });
    await store.served(50);
    const { run } = linesOf(program.stdout)[0];
    await service.text(`/runs/${run}/seal`, { method: "POST", headers: { authorization: `Bearer ${token}` } });
    expect(await program.result()).toMatchObject({ code: "refused", message: expect.stringMatching(/409.*sealed/) });
    expect(spooled().length).toBeGreaterThan(0);
  });

  test("the file of a killed process holds every operation that reached the store", async () => {
    const { store, file, launch } = await setUp();
    const program = launch({ file });
    await store.served(200);
    await program.kill();
    const report = JSON.parse(checkedOffline(readFileSync(file, "utf8"), "--model", "cas-register"));
    expect(report.anomalies).toEqual([]);
    expect(report.coverage.operations).toBeGreaterThanOrEqual(store.requests);
  });

  test("a file that cannot grow stops the test, and is no pass", async () => {
    const { file, launch } = await setUp();
    const program = launch({ file }, ["sh", "-c", 'trap "" XFSZ; ulimit -f 16; exec "$@"', "sh"]);
    expect(await program.result()).toMatchObject({ status: 2, code: "unwritable" });
    const report = JSON.parse(checkedOffline(readFileSync(file, "utf8"), "--model", "cas-register"));
    expect(report).toMatchObject({ verdict: "unknown", anomalies: [] });
  });
}
