import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scenarioOf } from "../../src/chaos/plan/scenarios.ts";
import { testDigests } from "../../src/chaos/record/digests.ts";
import { planOf } from "../../src/contracts/scenario.ts";
import { weakenings } from "../../src/gate/terms.ts";
import { newFolder } from "../server/harness.ts";

const FILES = {
  "subject.mjs": 'import "./lib/a.mjs"; import driver from "driver"; await import(`./late.cjs`); new URL("server.py");',
  "lib/a.mjs": 'export * from "../subject.mjs";',
  "late.cjs": 'require("./table")',
  "table.json": "{}",
  "node_modules/driver/package.json": '{"exports": {"import": "./main.mjs"}}',
  "node_modules/driver/main.mjs": "",
  "client.py": "import json, wire\nfrom parts import retry\n",
  "wire.py": "",
  "parts/retry.py": "",
  "server.py": "",
};
const MODULE = { module: "subject.mjs" };
const COMMANDS = { commands: { start: ["python3", "server.py"], client: ["python3", "client.py"] } };

function scenarioIn(subject, changed) {
  const folder = newFolder();
  for (const [name, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  if (changed) appendFileSync(join(folder, changed), "\n");
  return scenarioOf({ name: "test", subject, workload: { model: "set" } }, folder);
}

test.each([
  ...["subject.mjs", "lib/a.mjs", "table.json", "node_modules/driver/main.mjs"].map((file) => [file, true, MODULE]),
  ...["client.py", "wire.py", "parts/retry.py"].map((file) => [file, true, COMMANDS]),
  ["server.py", false, MODULE],
  ["server.py", false, COMMANDS],
])("in another folder, a change to %s changes the test: %s", async (file, changes, subject) => {
  const [before, after] = [scenarioIn(subject), scenarioIn(subject, file)];
  expect(weakenings(planOf(before), planOf(after))).toEqual([]);
  expect(JSON.stringify(await testDigests(before)) !== JSON.stringify(await testDigests(after))).toBe(changes);
});

test("another argument of the client changes the test", async () => {
  const other = { commands: { ...COMMANDS.commands, client: ["python3", "client.py", "--primary"] } };
  expect(await testDigests(scenarioIn(other))).not.toEqual(await testDigests(scenarioIn(COMMANDS)));
});

test("a password is no part of the test, whether it is written out or left to a variable", async () => {
  const digestsWith = (password) => {
    const commands = { client: ["client", "--password", password] };
    return testDigests(scenarioIn({ attach: true, nodes: [{ address: `me:${password}@db` }], commands }));
  };
  expect(await digestsWith("hunter2")).toEqual(await digestsWith(`\${ALIBI_SECRET_${1}}`));
});
