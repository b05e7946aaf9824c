import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { identify, isAlive } from "../../src/chaos/cluster/processes.ts";
import { judgeTests } from "../../src/gate/tests.ts";
import { findingsOn } from "../server/findings.ts";
import { alibi, newFolder, serve } from "../server/harness.ts";
import { connect } from "./harness.ts";

const cwd = newFolder();
for (const side of ["old", "new"]) {
  mkdirSync(join(cwd, side));
  writeFileSync(join(cwd, side, side), `${side}\n`);
}
const flagsOf = (test, control = "true") => [
  "--pre-dir",
  "old",
  "--post-dir",
  "new",
  "--test",
  test,
  "--control",
  control,
];

async function gate(...flags) {
  const { status, stdout } = await alibi(["gate", "--json", ...flags], { cwd });
  return { ...JSON.parse(stdout), status };
}

test.each([
  [0, 1, 0, 0, 0, []],
  [0, null, 0, 0, 0, []],
  [0, 1, 0, 1, 1, ["still-fails"]],
  [0, 1, 2, 0, 1, ["control-fails"]],
  [0, 0, 0, 0, 3, ["not-reproduced"]],
  [0, 127, 0, 0, 3, ["not-reproduced"]],
  [1, 1, 0, 0, 3, ["control-fails-before"]],
  [1, 0, 0, 1, 1, ["still-fails", "not-reproduced", "control-fails-before"]],
])("control %s and test %s before, and %s and %s after, give the status %i", (...row) => {
  const runs = row
    .slice(0, 4)
    .map((status, at) => ({ side: at < 2 ? "pre" : "post", command: at % 2 ? "test" : "control", status }));
  const { status, reasons } = judgeTests(runs);
  expect([status, reasons.map(({ code }) => code)]).toEqual(row.slice(4));
  expect(judgeTests(runs.slice(0, 3)).status).not.toBe(0);
});

test("the command gives each status, and keeps the output", async () => {
  const [passed, ...others] = await Promise.all([
    gate(...flagsOf("cat new")),
    gate(...flagsOf("cat new && sleep 60"), "--timeout", "300ms"),
    gate(...flagsOf("true")),
    gate(...flagsOf("true").slice(0, -2)),
    gate(...flagsOf("true"), "--pre-dir", "new"),
  ]);
  expect([passed, ...others].map(({ status }) => status)).toEqual([0, 1, 3, 2, 2]);
  expect(passed.runs.map(({ output }) => readFileSync(output, "utf8"))).toEqual([
    "",
    expect.stringContaining("No such file"),
    "",
    "new\n",
  ]);
});

test("a gate that exits at once takes its test with it", async () => {
  const quit = join(cwd, "quit.cjs");
  writeFileSync(quit, 'process.on("SIGUSR2", () => process.exit(3));');
  const flags = flagsOf("echo $$ > ../pid; kill -USR2 $PPID; exec sleep 20");
  expect((await alibi(["gate", ...flags], { cwd, env: { NODE_OPTIONS: `--require ${quit}` } })).status).toBe(3);
  const test = identify(Number(readFileSync(join(cwd, "pid"), "utf8")));
  await expect.poll(() => test !== undefined && isAlive(test)).toBe(false);
});

test("over MCP, the operator's test is recorded on a finding, which only then the operator can close", async () => {
  const server = await serve();
  const { failing, get, act, brief } = findingsOn(server);
  const { id } = await failing("slow to show");
  const close = () => act(id, "ruling", { state: "fixed", reason: "I have read the test" });
  const { finish, refusal } = await connect(cwd, ["--server", server.url, ...flagsOf("echo $ALIBI_FINDING; cat new")]);
  expect(await refusal("run_test_gate", { finding: id, test: "cat new" })).toContain("test");
  expect((await close()).status).toBe(400);

  const { gate, outcome, untrusted } = await finish("run_test_gate", { finding: id });
  expect([outcome, untrusted.runs[3].lastLines]).toEqual(["passed", `${id} | new`]);
  expect(await get(id)).toMatchObject({ state: "open", proof: { gate, control: "true" } });
  expect((await server.post(`/v1/findings/${id}/ruling`, { state: "fixed", reason: "Trust me" })).status).toBe(403);
  expect((await close()).body).toMatchObject({ state: "fixed", fix: { gate } });
  await failing("slow to show");
  expect(await get(id)).not.toHaveProperty("proof");
  expect(await brief(id)).toContain(`by gate ${gate}, and came back`);
});
