import { expect, test } from "vitest";
import { start, startService, startStore, temporaryFolder } from "../recorder/rig.ts";
import { recorderScenarios } from "../recorder/scenarios.ts";
import { PYTHON_ENV, requireProgram } from "./programs.ts";

requireProgram("python3");

recorderScenarios(["python3", "test/recorder/programs/clients.py"], PYTHON_ENV);

test("a process with a coarse clock raises no false alarm beside one with a fine clock", async () => {
  const [service, store, spool] = [await startService(), await startStore(), temporaryFolder()];
  const run = await service.create({ model: "cas-register" });
  const programs = [1, 50e6].map((tick, id) => {
    const settings = JSON.stringify({ store: store.url, server: service.url, run, spool, clients: 1, id, tick });
    return start(["python3", "test/recorder/programs/clients.py", settings], { env: PYTHON_ENV });
  });
  await Promise.all(programs.map((program) => program.said(/"run"/)));
  await store.served(300);
  for (const { child } of programs) child.stdin.end();
  expect(await Promise.all(programs.map(({ exit }) => exit))).toEqual([0, 0]);
  expect(await service.seal(run)).toMatchObject({ verdict: "valid" });
});

test("the live report comes whole, though the status abridges it", async () => {
  const script = `
import sys
from alibi_recorder import Recorder
with Recorder(server=sys.argv[1], run={"model": "register"}, spool=sys.argv[2]) as recorder:
    client = recorder.client()
    client.call({"f": "write", "value": "a" * 2**20}, lambda attempt: None)
    client.call({"f": "read"}, lambda attempt: "b")
    recorder.stop.wait()
print("a" * 2**20 in str(recorder.violation["anomalies"][0]["witness"]))`;
  const program = start(["python3", "-c", script, (await startService()).url, temporaryFolder()], { env: PYTHON_ENV });
  expect([await program.exit, program.stdout], program.stderr).toEqual([0, "True\n"]);
});

test("the Python recorder's own tests", async () => {
  const tests = start(["python3", "test/system/recorder_test.py"], { env: PYTHON_ENV });
  expect(await tests.exit, tests.stderr).toBe(0);
});
