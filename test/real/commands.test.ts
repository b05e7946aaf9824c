/** Stores in Python, tested from a scenario's file alone. */

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { codeOf } from "../docs/pages.ts";
import { alibi, expectCaught, expectValid, run, SEEDS, scratch } from "./harness.ts";

const fixture = (name: string): string => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const replica = (bug: string, fields = {}) => ({
  extends: fixture("replica.yaml"),
  subject: { settings: { bug } },
  ...fields,
});
const MANUAL = new Map(codeOf("commands.md", "python", "yaml").map((code) => [/^# (\S+)/.exec(code)![1]!, code]));

/** The manual's files, in a folder of their own. */
function manual(): string {
  const folder = scratch();
  for (const [name, code] of MANUAL) writeFileSync(join(folder, name), code);
  return folder;
}

test.runIf(process.env.ALIBI_SEEDS)(
  "plain kills catch a follower's bug on four seeds in five, and never its twin",
  async () => {
    let caught = 0;
    for (const seed of SEEDS) {
      expectValid(await run(replica("none"), "25s", seed));
      if ((await run(replica("cursor"), "25s", seed)).historyVerdict === "invalid") caught++;
    }
    expect(caught).toBeGreaterThanOrEqual(0.8 * SEEDS.length);
  },
  SEEDS.length * 120_000,
);

test("a kill at a follower's log line shows its bug, and one can wait for a node's first socket", async () => {
  const start = ["python3", fixture("replica.py"), "{folder}", "{port}", "{address@n1}", "cursor", "600"];
  const schedule = [
    { type: "kill", target: "n2", delay: "300ms", hold: "1s" },
    { type: "kill", when: { log: "catching up on [1-9]" }, role: "same", delay: "200ms", hold: "50ms" },
    { type: "kill", when: "catch-up", role: "same", delay: "0ms", hold: "50ms" },
  ];
  const result = await run(
    replica("cursor", { subject: { commands: { start } }, faults: { schedule, rounds: 1 } }),
    "1m",
  );
  expectCaught(result);
  const played = readFileSync(join(result.folder, "schedule.jsonl"), "utf8").trim().split("\n");
  expect(played.map((line) => JSON.parse(line))).toMatchObject(
    schedule.map(({ when = "ready" }) => ({ when, target: "n2" })),
  );
});

test("the manual's store is caught", async () => {
  expect(
    (await run({ extends: join(manual(), "tally.yaml"), faults: { rounds: 1, schedule: [{ type: "kill" }] } }, "1m"))
      .anomalyTypes,
  ).toEqual(["counter-too-low"]);
});

test.each([
  ["print('hello')", /the client wrote "hello".*for answers alone/],
  ['input(); print(\'{"id": 7, "type": "ok"}\'); input()', /no call with the id 7/],
  ["import no_such_driver", /no call was ever answered.*no_such_driver/],
])("the client %s is an error, and no verdict", async (code, message) => {
  const folder = manual();
  writeFileSync(join(folder, "client.py"), code);
  const { status, stderr } = await alibi(
    "run",
    join(folder, "tally.yaml"),
    "--duration",
    "1m",
    "--out",
    join(folder, "runs"),
  );
  expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test("an outside workload runs again and again, until its failure sets off a tripwire", async () => {
  const stress = join(manual(), "stress.yaml");
  const [benchmark] = parse(MANUAL.get("stress.yaml")!).outsideWorkloads;
  const third = 'echo "run $WORD" >> count; cat count; test "$(wc -l < count)" -lt 3';
  const outsideWorkloads = [benchmark, { name: "thrice", command: ["sh", "-c", third], env: { WORD: "{address}" } }];
  const result = await run({ extends: stress, outsideWorkloads }, "1m");
  expect(result.tripwires).toMatchObject([
    { signature: "tripwire:redis:thrice", text: expect.stringMatching(/exited with status 1.*run redis:\/\/127/) },
  ]);
  expect(readFileSync(join(result.folder, "logs/outside-thrice.log"), "utf8").match(/run/g)).toHaveLength(6);
});

test("nodes are upgraded one at a time, and back, on a script of their own", async () => {
  const [log, upgrade] = [join(scratch(), "versions"), join(scratch(), "next.py")];
  writeFileSync(
    upgrade,
    `import sys\nprint(sys.argv[1][-2:], file=open("${log}", "a"), flush=True)\n${readFileSync(fixture("replica.py"))}`,
  );
  const commands = {
    start: ["python3", "{program}", "{folder}", "{port}", "{address@n1}"],
    leader: ["test", "{node}", "=", "n1"],
  };
  const schedule = ["upgrade", "downgrade"].map((type) => ({ type, delay: "200ms", hold: "50ms" }));
  const subject = { nodes: 2, program: fixture("replica.py"), upgrade, commands };
  const result = await run(replica("none", { subject, faults: { schedule, rounds: 1 } }), "2m");
  expectValid(result);
  expect(result.faults).toMatchObject({ upgrade: { injected: 1 }, downgrade: { injected: 1 } });
  expect(readFileSync(log, "utf8")).toBe("n2\nn1\n");
});
