/** No secret of an address is saved, sent or printed, and the saved scenario still runs. */

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { prepare } from "../../src/chaos/plan/prepare.ts";
import { loadScenario } from "../../src/chaos/plan/scenarios.ts";
import { withoutSecrets, withSecrets } from "../../src/chaos/secrets/variables.ts";
import { folderWith } from "../agent/harness.ts";
import { alibi } from "../server/harness.ts";

const variable = (number) => `\${ALIBI_SECRET_${number}}`;
const at = (...addresses) => ({ name: "a", subject: { nodes: addresses.map((address) => ({ address })) } });

/** Each has <> around its secret. */
test.each([
  "postgres://me:<pw>@db:5432/test",
  "postgres://me@corp:<p@w:/#?x>@db/test?user=me@corp",
  "postgres://me:<123/abc>@db/test",
  "postgres://me@db:5432/test?sslkey=/k&password=<p@w#>&application_name=a",
  "postgres://db/test?pass%77ord=<pw>",
  "postgres://db:5432/test?user=me@corp&sslpassword=<pw>",
  "redis://:<pw>@[::1]:6379/0",
  "rediss://<pw>@cache",
  ":<pw>@cache:6379",
  "cache:6379?PASSWORD=<pw>",
  "cache:6379,password=<pw>,ssl=true",
  "mongodb://me:<pw>@a:1,b:2/db?authSource=admin",
  "http://me:<pw>@a:2379,http://me:<pw>@b:2379",
  "https://api/v1?access_token=<pw>&api-key=<pw>",
  "me:<pw>@tcp(db:3306)/test",
  "scott/<tiger>@db:1521/orcl",
  "jdbc:postgresql://db/test?user=me&password=<pw>",
  "jdbc:sqlserver://db:1433;user=me@corp;password={<p;w=}}>};encrypt=true",
  "host=db user=me@corp password=<p;w=:x@y> dbname=test",
  "host=db password = '<p w\\' x=y>' dbname=test",
  "Server=db;Pwd=<p w>;User Id=me;",
  '{"host": "db", "password": "<pw>"}',
  "postgres://tester@127.0.0.1:5432/test",
  "http://[::1]:2379/a@b?keyspace=k",
  "root@db",
  "redis://me:@cache?password=",
])("the address %s", (marked) => {
  const hidden = withoutSecrets(at(marked.replace(/[<>]/g, "")));
  expect(hidden).toEqual(at(marked.replace(/<.*?>/g, variable(1))));
  expect(withoutSecrets(hidden)).toEqual(hidden);
});

test("each secret has one variable, also where a command or a setting repeats it", () => {
  const scenario = (own, one, other) => ({
    name: "a",
    subject: { ...at(`redis://:${own}@a`, `redis://:${one}@b`, `c password=${other}`).subject, settings: { pw: one } },
    faults: { commands: { kill: { inject: ["redis-cli", "-u", `redis://:${one}@b`, "-a", other, "key=k"] } } },
  });
  expect(withoutSecrets(scenario(variable(1), "one", "other"))).toEqual(scenario(...[1, 2, 3].map(variable)));
});

test("a variable holds the secret itself, which is escaped only in a URL", () => {
  vi.stubEnv("ALIBI_SECRET_1", "a@b/$&");
  onTestFinished(() => void vi.unstubAllEnvs());
  const filled = withSecrets(at(`redis://:${variable(1)}@a`, `host=b password=${variable(1)}`));
  expect(filled).toEqual(at("redis://:a%40b%2F%24%26@a", "host=b password=a@b/$&"));
});

test.each([
  ["a comma in a flow map", "[{ address: redis://:a,hunter@b }]", /put an address in quotes/],
  ["a stray token", '[{ address: "redis://:a"hunter@b" }]', /line 1/],
])("%s is refused without a quote of the password", async (_, nodes, why) => {
  const text = `subject: { type: redis, attach: true, nodes: ${nodes} }\nworkload: { model: set }`;
  const path = join(folderWith({ "a.yaml": text }), "a.yaml");
  const { message } = await (async () => prepare(loadScenario(path)))().catch((error) => error);
  expect(message).toMatch(why);
  expect(message).not.toContain("hunter");
});

const chatty = (password, settings = {}) => ({
  name: "chatty",
  subject: {
    module: fileURLToPath(new URL("fixtures/chatty-subject.mjs", import.meta.url)),
    attach: true,
    nodes: [{ address: `chatty://me:${password}@127.0.0.1/db` }],
    settings,
  },
  workload: { model: "set", clients: 2, rate: 100 },
  faults: {
    types: ["jam"],
    quiet: "100ms",
    hold: "100ms",
    commands: { jam: { inject: ["sh", "-c", 'echo "$0 $ALIBI_SECRET_1" >&2; exit 1', "{address}"] } },
  },
  duration: "1s",
  minFreeDisk: "0",
});

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

test("a campaign keeps a password out of every file and line, and its saved scenario runs again", async () => {
  const scenarios = [chatty("hunter%2F2%20two")];
  const agent = { command: ["sh", "-c", "env; exit 1"] };
  const cwd = folderWith({ "campaign.json": { scenarios, trials: 1, agent } });
  const env = { ALIBI_SECRET_7: "hunter of another scenario" };
  const { stdout, stderr } = await alibi(["campaign", "campaign.json", "--out", "out", "--json"], { cwd, env });
  const [{ folder, repair }] = JSON.parse(stdout).trials;
  expect(stdout + stderr).not.toContain("hunter");
  expect(filesIn(join(cwd, "out")).filter((path) => readFileSync(path).includes("hunter"))).toEqual([]);

  const masked = "chatty://me:(secret)@127.0.0.1/db";
  for (const name of ["history.jsonl", "faults.jsonl", "run.json", "missing.txt", "logs/server.log", "state/n1.txt"]) {
    expect(readFileSync(join(folder, name), "utf8"), name).toContain(masked);
  }
  expect(readFileSync(join(repair.folder, "brief.md"), "utf8")).toContain(`"address":"${masked}"`);

  const again = (env) => alibi(["run", join(folder, "scenario.yaml"), "--json"], { cwd, env });
  expect(await again({})).toMatchObject({ status: 2, stderr: expect.stringContaining("variable ALIBI_SECRET_1") });
  const wrong = await again({ ALIBI_SECRET_1: "hunter-three" });
  expect(wrong.stderr).toContain(`(secret) is wrong, in ${masked}`);
  const right = await again({ ALIBI_SECRET_1: "hunter/2 two" });
  expect(JSON.parse(right.stdout).tripwires).toMatchObject([{ text: `damage at ${masked} with (secret)` }]);
  expect(right.stdout + right.stderr).not.toContain("hunter");
});

test.each([
  ["run", "scenario.json"],
  ["campaign", "campaign.json"],
])("alibi %s prints an uncaught error without the password", async (...command) => {
  const scenario = chatty("hunter%2F2%20two", { crashes: true });
  const cwd = folderWith({ "scenario.json": scenario, "campaign.json": { scenarios: [scenario], trials: 1 } });
  const { status, stderr } = await alibi(command, { cwd });
  expect([status, stderr]).toEqual([2, expect.stringContaining("input: '[chatty://me:(secret)@")]);
  expect(stderr).not.toContain("hunter");
});

test("a subject that the run starts does not repeat a secret of its settings", async () => {
  const { subject, workload } = chatty(variable(1));
  const scenario = { subject: { module: subject.module, settings: subject.nodes[0] }, workload, duration: "300ms" };
  const cwd = folderWith({ "scenario.json": scenario });
  const { stdout, stderr } = await alibi(["run", "scenario.json"], { cwd, env: { ALIBI_SECRET_1: "hunter/2 two" } });
  expect(stdout).toContain("with (secret)");
  expect(stdout + stderr).not.toContain("hunter");
  expect(filesIn(cwd).filter((path) => readFileSync(path).includes("hunter"))).toEqual([]);
});
