import { expect, test } from "vitest";
import { start } from "../recorder/rig.ts";
import { recorderScenarios } from "../recorder/scenarios.ts";
import { PYTHON_ENV, requireProgram } from "./programs.ts";

requireProgram("python3");

recorderScenarios(["python3", "test/recorder/programs/clients.py"], PYTHON_ENV);

test("the Python recorder's own tests", async () => {
  const tests = start(["python3", "test/system/recorder_test.py"], { env: PYTHON_ENV });
  expect(await tests.exit, tests.stderr).toBe(0);
});
