/** A run that is excused one bug is still judged for others. The simulated store has one, and a proxy adds another. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { runScenario, scenarioOf } from "../../dist/chaos.js";
import { signaturesOf } from "../../src/chaos/reproduce/failure.ts";
import { simulator } from "../../src/chaos/subjects/simulator.ts";
import { alibi, newFolder, serve } from "../server/harness.ts";

const service = await serve();
const module = fileURLToPath(new URL("fixtures/borrowed.mjs", import.meta.url));

/** It changes the first answer that it can once the run is this old. */
let spoiling: { afterMs: number; spoil(call, value): unknown } | undefined;
globalThis.lentSubject = {
  ...simulator,
  async start(site) {
    const cluster = await simulator.start(site);
    const connect = cluster.client.bind(cluster);
    let due = spoiling;
    cluster.client = async (ordinal) => {
      const connection = await connect(ordinal);
      const { perform } = connection;
      connection.perform = async (call, attempt) => {
        const value = await perform(call, attempt);
        const spoilt = due && site.clock.now() > due.afterMs ? due.spoil(call, value) : undefined;
        if (spoilt !== undefined) due = undefined;
        return spoilt ?? value;
      };
      return connection;
    };
    return cluster;
  },
};

function run(workload, settings, spoil?, afterMs = 4000) {
  spoiling = spoil && { afterMs, spoil };
  const scenario = scenarioOf({
    name: "excused",
    subject: { module, nodes: [{ name: "osd.0" }, { name: "osd.1" }, { name: "osd.2" }], settings },
    workload: { rate: 200, ...workload },
    faults: { types: ["kill"], quiet: "200ms", hold: "200ms" },
    duration: "5s",
  });
  return runScenario(scenario, { server: service.url, out: newFolder() });
}

async function ruleExpected({ findings }) {
  for (const { id } of findings.filter(({ state }) => state === "open")) {
    const ruling = ["findings", "rule", id, "expected", "--reason", "planted", "--server", service.url];
    expect((await alibi(ruling)).status).toBe(0);
  }
}

/** A longer run may show the bug with other traits, as another finding. */
async function excuse(runOnce) {
  for (const _ of ["until it shows", "to the end"]) await ruleExpected(await runOnce());
  const passed = await runOnce();
  expect(passed).toMatchObject({ verdict: "valid", historyVerdict: "invalid", ending: "time-limit" });
  expect(passed.hiddenAnomalies).toBeUndefined();
}

async function expectUnmasked(result, signature) {
  const open = result.findings.filter(({ state }) => state === "open");
  expect([result.verdict, open]).toMatchObject(["invalid", [{ signature }]]);
  expect(result.anomalies.map((anomaly) => anomaly.signature)).not.toContain(signature);
  expect(signaturesOf(result)).toContain(signature);
  expect(result.summary).toContain(`hidden ${signature}`);
  expect(readFileSync(join(result.folder, "report.txt"), "utf8")).toContain(`anomalies above: ${signature}\n  `);
  expect((await service.run(result.run).status()).verdict).toBe("invalid");

  const brief = await alibi(["findings", "brief", open[0].id, "--server", service.url]);
  const [shrunk] = /shrunk-\d+\.jsonl/.exec(brief.stdout);
  const checked = await alibi(["check", "--json", "-m", result.model, shrunk], { cwd: result.folder });
  expect(JSON.parse(checked.stdout).anomalyTypes).toContain(signature.split(":")[1]);
}

const ONE_KEY = { keys: 1, writesPerKey: 0 };

test.each([
  [
    "cas-register:nonlinearizable:unwritten",
    { model: "cas-register", ...ONE_KEY },
    { bug: "stale-read", bugRate: 0.2 },
    ({ f }) => (f === "read" ? -1 : undefined),
  ],
  [
    "register:nonlinearizable:unwritten",
    { model: "register", ...ONE_KEY },
    { bug: "rewound-replica", bugRate: 0.2 },
    ({ f }) => (f === "read" ? -1 : undefined),
  ],
  [
    "rados:nonlinearizable:header",
    { model: "rados", ...ONE_KEY, maxLength: 3 },
    { bug: "stale-omap" },
    ({ value }) =>
      `${value.map(([name]) => name)}` === "omap-get-header" ? [["omap-get-header", {}, "?"]] : undefined,
  ],
  [
    "etcd:nonlinearizable:value",
    { model: "etcd" },
    { bug: "stale-read", bugRate: 0.2 },
    ({ f }, answer) =>
      f === "range" && answer.At > 0 && answer.Range?.KVs.length === 1
        ? { ...answer, Range: { ...answer.Range, KVs: [{ ...answer.Range.KVs[0], Value: "?" }] } }
        : undefined,
  ],
])("%s fails a run in which an expected bug came first", async (signature, workload, settings, spoil) => {
  await excuse(() => run(workload, settings));
  await expectUnmasked(await run(workload, settings, spoil), signature);
});

test("a phantom that only a search finds fails a run with an expected garbage read", async () => {
  const workload = { model: "rw-register", scans: 0.3 };
  const garble = ({ value: [step, other] }) => (step[0] === "r" && !other ? [["r", step[1], -1]] : undefined);
  await excuse(() => run(workload, {}, garble, 0));
  const result = await run(workload, { bug: "phantom", bugRate: 0.01 }, garble, 0);
  await expectUnmasked(result, "rw-register:G-single");
});
