import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FollowedLog } from "../../src/chaos/cluster/logs.ts";
import { findProgram } from "../../src/chaos/cluster/programs.ts";
import { loadDriver } from "../../src/chaos/common/drivers.ts";
import { Alarms } from "../../src/chaos/context/alarms.ts";
import { workload } from "../../src/chaos/index.ts";
import { prepare } from "../../src/chaos/plan/prepare.ts";
import { builtInScenarios, loadScenario, scenarioOf } from "../../src/chaos/plan/scenarios.ts";
import { alibi, newFolder } from "../server/harness.ts";

const CLEAN =
  "subject:\n  type: simulator\n  nodes: 3\nworkload:\n  model: set\nfaults:\n  types: [kill]\nduration: 90s\n";

function saved(content, name = "case.yaml", folder = newFolder()) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

test("every built-in scenario is sound, and listed", async () => {
  const { stdout } = await alibi(["run", "--list"]);
  for (const scenario of builtInScenarios()) {
    expect((await prepare(scenario)).plan.description).not.toBe("");
    expect(stdout).toMatch(new RegExp(`^${scenario.name} `, "m"));
  }
});

test.each([
  ["Windows line ends and a byte-order mark", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
  [
    "blank lines, comments and empty sections",
    `# mine\n\n---\n${CLEAN.replaceAll("\n", "  \n\n")}check:\ntripwires:\n`,
  ],
  ["capitals", CLEAN.replace("simulator", "Simulator").replace("set", "SET").replace("kill", "Kill")],
  ["another spelling of the time", CLEAN.replace("90s", "1 min 30 Seconds")],
  ["JSON with tabs", JSON.stringify(loadScenario(saved(CLEAN)), null, "\t")],
])("a file with %s means the same", async (_, content) => {
  const planOf = async (text) => (await prepare(loadScenario(saved(text)))).plan;
  expect(await planOf(content)).toEqual(await planOf(CLEAN));
});

test.each([
  ["an empty file", "", /is a map/],
  ["a tab", "subject:\n\ttype: x", /Tabs are not allowed/],
  ["a repeated field", `${CLEAN}duration: 1s\n`, /unique/],
  ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le"), /UTF-8/],
  ["a time with no unit", CLEAN.replace("90s", "90"), /duration: must be a time with its unit/],
  ["a misspelt field", CLEAN.replace("types", "type"), /faults: Unrecognized key: "type"/],
  ["a file that extends itself", "extends: case.yaml", /extend each other/],
  ["an alias that holds itself", "subject: &a\n  settings: *a", /circular/],
  ["a huge file", `${CLEAN}#${"x".repeat(1 << 18)}`, /over 256 KiB/],
  ["a million nodes", CLEAN.replace("3", "1000000"), /subject.nodes/],
  ["half a node", CLEAN.replace("3", "2.5"), /subject.nodes/],
  ["a bad pattern", `${CLEAN}tripwires: [{name: x, pattern: "("}]`, /tripwires.0.pattern/],
  [
    "a word that YAML would change",
    CLEAN.replace("faults:", "faults:\n  commands: {x: {inject: [up, 3.10]}}"),
    /inject.1: .*quotes/,
  ],
  ["a name that is a path", `${CLEAN}name: ../x`, /name: must be/],
  ["an unknown subject", CLEAN.replace("simulator", "constructor"), /no subject "constructor"; there are/],
  ["an unknown fault", CLEAN.replace("kill", "flood"), /no fault "flood"; there are kill, pause/],
  ["a zone that may not be lost", CLEAN.replace("kill", "zone-loss"), /needs a zone that faults.budget/],
  ["a budget for no zone", CLEAN.replace("faults:", "faults:\n  budget: {mars: 1}"), /zone mars/],
  [
    "a setting that the subject lacks",
    CLEAN.replace("nodes: 3", "settings: {colour: red}"),
    /subject.settings: .*colour/,
  ],
  ["a tripwire on the simulator", `${CLEAN}tripwires: [{name: x, pattern: a}]`, /tripwire x could never fire/],
  [
    "a tripwire on an attached server",
    "subject: {type: redis, attach: true}\nworkload: {model: set}\ntripwires: [{name: x, pattern: a}]",
    /an attached redis has no log/,
  ],
  ["an upgrade to nothing", "extends: redis-single\nfaults: {types: [upgrade]}", /needs subject.upgrade/],
  ["a downgrade alone", "extends: redis-single\nsubject: {upgrade: x}\nfaults: {types: [downgrade]}", /needs that too/],
  ["commands beside a type", CLEAN.replace("nodes: 3", "commands: {client: [x]}"), /one of type, module and commands/],
  ["commands that start nothing", "subject: {commands: {client: [x]}}\nworkload: {model: set}", /needs start/],
  ["an outside workload on the simulator", `${CLEAN}outsideWorkloads: [{name: x, command: [x]}]`, /virtual time/],
  ["a level that is none", `${CLEAN.replace("set", "list-append")}check: {consistencyModels: [best]}`, /best/],
])("%s is refused, with the cause", async (_, content, message) => {
  await expect((async () => prepare(loadScenario(saved(content))))()).rejects.toMatchObject({
    name: "AlibiError",
    message: expect.stringMatching(message),
  });
});

test.each([
  ["keys", { model: "bank", keys: 128 }, { keys: 129 }, {}, /129 keys .* max-txn-ops/],
  ["keys, with the option", { model: "bank", keys: 500 }, { keys: 501 }, { "max-txn-ops": 500 }, /501 keys/],
  ["steps", { model: "rw-register", keys: 50, maxLength: 8 }, { maxLength: 9 }, { "max-txn-ops": 8 }, /maxLength/],
  ["a set's size", { model: "set", writesPerKey: 1000 }, { writesPerKey: 0 }, {}, /max-request-bytes/],
])("etcd's limit on %s is held to before it starts", async (_, workload, change, options, why) => {
  const prepared = (fields) =>
    prepare({ name: "a", subject: { type: "etcd", settings: { options } }, workload: fields, duration: "8h" });
  expect((await prepared(workload)).plan.workload).toMatchObject(workload);
  await expect(prepared({ ...workload, ...change })).rejects.toThrow(why);
});

test("a file changes what it extends field by field, and each file's paths are its own", () => {
  const base = saved("extends: simulated-stale-omap\nsubject: {nodes: [{program: bin/old}, {}, {}]}", "base.yml");
  const scenario = scenarioOf(
    { extends: base, name: "fixed", subject: { program: "new", settings: { bug: null } } },
    "/builds",
  );
  expect(scenario.subject).toEqual({
    type: "simulator",
    program: "/builds/new",
    nodes: [{ program: join(base, "../bin/old") }, {}, {}],
    settings: {},
  });
  expect(scenario.faults).toEqual(loadScenario("simulated-omap").faults);
});

test("a command's program is found from its file, and a whole number in it is a word", async () => {
  const path = saved(CLEAN.replace("faults:", "faults:\n  commands: {kill: {inject: [./stop, -9], heal: [up, ./x]}}"));
  const { inject, heal } = (await prepare(loadScenario(path))).plan.faults.commands.kill;
  expect([...inject, ...heal]).toEqual([join(path, "../stop"), "-9", "up", "./x"]);
});

test("a missing server or driver says what to install", async () => {
  expect(() => findProgram("no-such-daemon", { install: "the package x" })).toThrow(/install the package x/);
  await expect(loadDriver("pg", () => Promise.reject(new Error("not found")))).rejects.toThrow(/npm install pg/);
});

test.each(["list-append", "cas-register", "set", "rados"])("%s rotates its keys, and reads every one back", (model) => {
  const traffic = workload({ model, keys: 3, writesPerKey: 4, seed: 5 });
  const keysOf = (calls) => calls.flatMap(({ key, value }) => key ?? value.map((step) => step[1]));
  const used = new Set(keysOf(Array.from({ length: 300 }, () => traffic.next())));
  expect(used.size).toBeGreaterThan(20);
  expect(keysOf([...traffic.readBack()]).sort()).toEqual([...used].sort());
});

test("a log gives each line once and whole, and later the part around a moment", () => {
  const path = saved("");
  const log = new FollowedLog({ name: "n1", path });
  const seen = [];
  for (let minute = 0; minute < 10; minute++) {
    for (const piece of [`minute ${minute}`, " é\r\n"]) {
      appendFileSync(path, piece);
      seen.push(...log.newLines(minute * 60_000 + (piece.endsWith("\n") ? 10_000 : 0)));
    }
  }
  expect(seen).toEqual(Array.from({ length: 10 }, (_, minute) => `minute ${minute} é`));
  expect(log.around(5 * 60_000).toString()).toBe("minute 5 é\r\nminute 6");
});

test("a tripwire waits for a repair, but a violation does not", async () => {
  const alarms = new Alarms(await prepare(loadScenario("simulated-omap")), () => 0, true);
  alarms.trip("daemon-exit", "gone");
  expect([alarms.trouble.aborted, alarms.halt.aborted]).toEqual([true, false]);
  alarms.end("violation");
  expect([alarms.halt.aborted, alarms.first.ending]).toEqual([true, "tripwire"]);
});

test.each([
  ["_verify_csum bad crc32c/0x1000 checksum at blob offset 0x0, object #1:d973ee8d:::obj3-1:head#", ["obj3-1"]],
  ["1.3 full-object read crc 0xcd39b9cf != expected 0x9d2f00e1 on 7:d973ee8d:alibi_3f::obj0-2:head", ["obj0-2"]],
  ["_verify_csum bad crc32c/0x1000 checksum at blob offset 0x0", []],
])("Ceph's line %j trips, and puts the object that it names in doubt", async (line, keys) => {
  const alarms = new Alarms(await prepare(loadScenario("ceph-kill")), () => 0, false);
  alarms.scanLogs([{ name: "osd.1", path: saved(`${line}\n`) }]);
  expect(alarms.tripwires).toMatchObject([{ name: "checksum", node: "osd.1" }]);
  expect([...alarms.keys]).toEqual(keys);
});
