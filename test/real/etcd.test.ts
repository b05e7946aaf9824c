import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { runScenario } from "../../src/chaos/run/run.ts";
import { KEYED_MODELS } from "../../src/chaos/subject/requests.ts";
import { EtcdCluster, type Member } from "../../src/chaos/subjects/etcd/cluster.ts";
import { decode, encode } from "../../src/chaos/subjects/etcd/gateway.ts";
import { ask, expectSurvived, expectValidAttached, NEVER, outcomeOf, recovered, sharedCluster } from "./clusters.ts";
import { expectCaught, expectFaultsFelt, expectValid, run, SEEDS, scratch } from "./harness.ts";

test.each(SEEDS)("etcd-watch is valid, seed %i", async (seed) => {
  expectValid(await run("etcd-watch", "8s", seed));
});

test.each(SEEDS)("etcd-partition is valid, seed %i", async (seed) => {
  const result = await run("etcd-partition", "10s", seed);
  expectValid(result);
  expectFaultsFelt(result);
});

test.each(SEEDS)("etcd-stale-reads is caught, seed %i", async (seed) => {
  expectCaught(await run("etcd-stale-reads", "10s", seed));
});

test.each(SEEDS)("etcd-stale-reads is valid with linearizable reads, seed %i", async (seed) => {
  const result = await run(
    { extends: "etcd-stale-reads", subject: { settings: { reads: "linearizable" } } },
    "5s",
    seed,
  );
  expectValid(result);
  expectFaultsFelt(result);
});

test("transactions survive the other faults", async () => {
  const types = ["move-leader", "leader-kill", "pause", "latency", "lossy"];
  await expectSurvived({ extends: "etcd-partition", workload: { model: "list-append", rate: 100 } }, { types }, "14s");
});

test("a workload that fills the quota is an error, and no finding", async () => {
  const scenario = {
    name: "full",
    subject: { type: "etcd", settings: { options: { "quota-backend-bytes": 50_000 } } },
    workload: { model: "set", writesPerKey: 0 },
    faults: { types: ["pause"], quiet: "500ms", hold: "10ms", recovery: "3s" },
  };
  await expect(runScenario(scenario, { out: scratch() })).rejects.toMatchObject({
    code: "limit",
    message: expect.stringContaining("quota-backend-bytes"),
  });
});

describe("one member", () => {
  const one = sharedCluster({ type: "etcd" }, "cas-register");
  const other = sharedCluster({ type: "etcd" }, "cas-register");
  const write = (key: string, value: number) => ({ f: "write", key, value });
  const read = (key: string) => ({ f: "read", key, value: null });

  test("the audit names a key on which two copies differ", async () => {
    const stranger = { ...(other.cluster.nodes[0] as Member), name: "n2" };
    await ask(one, write("a", 1));
    await ask({ cluster: new EtcdCluster(one.site, [stranger], false) }, write("a", 2));
    const both = new EtcdCluster(one.site, [one.cluster.nodes[0] as Member, stranger], false);
    expect(await both.audit(NEVER)).toEqual([
      `key "${one.site.namespace}/a" holds "1 at revision 2" on n1, but "2 at revision 2" on n2`,
    ]);
  });

  test.each(KEYED_MODELS)("a run attaches with %s, and leaves no key behind", async (model) => {
    await expectValidAttached(one, "etcd", model);
    const all = { key: encode("\0"), range_end: encode("\0") };
    const { kvs = [] } = await (one.cluster.nodes[0] as Member).gateway.post("kv/range", all, NEVER);
    expect(kvs.map(({ key }) => decode(key)).filter((key) => !key.startsWith(one.site.namespace))).toEqual([]);
  });

  test("a bank that an attached member cannot read whole is refused at the start", async () => {
    const subject = { type: "etcd", attach: true, nodes: [{ address: other.cluster.nodes[0]!.address }] };
    const bank = (keys: number) => ({ subject, workload: { model: "bank", keys, rate: 50, timeout: "5s" } });
    expectValid(await run(bank(128), "1s"));
    await expect(runScenario({ name: "a", ...bank(129) }, { out: scratch() })).rejects.toThrow(/129 keys/);
  });

  test("a cas fails unless it matches", async () => {
    const cas = (expected: number | null, next: number) => ask(one, { f: "cas", key: "c", value: [expected, next] });
    const outcomes = [await cas(0, 1), await cas(null, 2), await cas(null, 3), await cas(1, 4), await cas(2, 5)];
    expect(outcomes.map(({ type }) => type)).toEqual(["fail", "ok", "fail", "fail", "ok"]);
    expect(await ask(one, read("c"))).toEqual({ type: "ok", value: 5 });
  });

  test("a write that was sent is info when its member dies, and a read or a refused write is a fail", async () => {
    const process = one.cluster.nodes[0]!.process!;
    const connection = await one.cluster.client(0, NEVER);
    await process.pause();
    const sent = Promise.all([outcomeOf(connection, write("k", 1)), ask(one, read("k"))]);
    await sleep(300);
    await process.kill();
    expect(await sent).toMatchObject([{ type: "info" }, { type: "fail" }]);
    expect(await ask(one, write("k", 2))).toEqual({ type: "fail", error: expect.stringContaining("ECONNREFUSED") });
    await process.start();
    await recovered(one);
  });
});
