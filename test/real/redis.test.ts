import { describe, expect, test } from "vitest";
import { KEYED_MODELS } from "../../src/chaos/subject/requests.ts";
import { connect } from "../../src/chaos/subjects/redis/connection.ts";
import {
  ask,
  eventually,
  expectPasswordHidden,
  expectSurvived,
  expectValidAttached,
  NEVER,
  outcomeOf,
  sharedCluster,
  txn,
} from "./clusters.ts";
import { expectCaught, expectFaultsFelt, expectValid, run, SEEDS } from "./harness.ts";

test.each(SEEDS)("redis-single is valid, seed %i", async (seed) => {
  const result = await run("redis-single", "10s", seed);
  expectValid(result);
  expectFaultsFelt(result);
});

test.each(SEEDS)("redis-failover is caught, seed %i", async (seed) => {
  const result = await run("redis-failover", "10s", seed);
  expectCaught(result);
  expect(result.faults.failover!.injected).toBeGreaterThan(0);
});

test.each(SEEDS)("redis-streams is valid, seed %i", async (seed) => {
  expectValid(await run("redis-streams", "6s", seed));
});

test.each(SEEDS)("redis-streams-failover is caught, seed %i", async (seed) => {
  const result = await run("redis-streams-failover", "10s", seed);
  expectCaught(result);
  expect(result.anomalies[0]!.signature).toMatch(/^log:(inconsistent-offsets|lost-write|nonmonotonic-send)/);
});

test("a primary with a replica survives the network's faults", async () => {
  const types = ["partition", "one-way-partition", "latency", "lossy"];
  await expectSurvived({ extends: "redis-failover" }, { types }, "7s");
});

/** ALIBI_NEWER_REDIS is the path of a later redis-server than the one on the PATH. */
test.runIf(process.env.ALIBI_NEWER_REDIS).each(SEEDS)("a rolling upgrade loses nothing, seed %i", async (seed) => {
  const subject = { nodes: 3, upgrade: process.env.ALIBI_NEWER_REDIS };
  const result = await run({ extends: "redis-single", subject, faults: { types: ["upgrade"] } }, "6s", seed);
  expectValid(result);
  expect(result.faults.upgrade).toEqual({ injected: 1, failed: 0, felt: 1 });
});

describe("a primary alone, so that it sends only to its client", () => {
  const one = sharedCluster({ type: "redis" }, "counter");

  test("a write whose reply is lost is info, and is applied once", async () => {
    const connection = await one.cluster.client(0, NEVER);
    const { touched, heal } = one.host.network.inject("one-way-partition", "n1", 0);
    const sent = outcomeOf(connection, { f: "add", key: 1, value: 7 });
    const direct = await connect(one.cluster.nodes[0]!.direct, NEVER);
    await eventually(async () => expect([await direct.dbsize(), touched()]).toEqual([1, true]));
    direct.disconnect();
    heal();
    expect(await sent).toMatchObject({ type: "info" });
    expect(await outcomeOf(connection, { f: "add", key: 1, value: 8 })).toMatchObject({ type: "fail" });
    expect(await ask(one, { f: "read", key: 1 })).toEqual({ type: "ok", value: 7 });
  });
});

describe("a primary and a replica", () => {
  const pair = sharedCluster({ type: "redis", nodes: 2 }, "list-append");
  async function command(node: number, name: string, ...args: string[]) {
    const redis = await connect(pair.cluster.nodes[node]!.direct, NEVER);
    return redis.call(name, ...args).finally(() => redis.disconnect());
  }

  test.each(KEYED_MODELS)("a run attaches with %s, and leaves no key behind", async (model) => {
    await expectValidAttached(pair, "redis", model);
    expect(await command(0, "dbsize")).toBe(0);
  });

  test("a refused transaction is a fail, but one with a failed step is info", async () => {
    await command(0, "config", "set", "min-replicas-to-write", "5");
    expect(await ask(pair, txn(["append", 2, 1]))).toEqual({
      type: "fail",
      error: expect.stringMatching(/^EXECABORT/),
    });
    await command(0, "config", "set", "min-replicas-to-write", "0");
    await command(0, "set", `${pair.site.namespace}:3`, "no list");
    expect(await ask(pair, txn(["append", 2, 2], ["append", 3, 1]))).toMatchObject({ type: "info" });
    expect(await ask(pair, txn(["r", 2, null]))).toEqual({ type: "ok", value: [["r", 2, [2]]] });
    await command(0, "del", `${pair.site.namespace}:3`);
  });

  test("no step runs behind a refused MULTI", async () => {
    await command(0, "acl", "setuser", "default", "-multi", "-exec");
    const outcome = await ask(pair, txn(["append", 4, 1]));
    await command(0, "acl", "setuser", "default", "+multi", "+exec");
    expect(outcome).toEqual({ type: "fail", error: expect.stringMatching(/NOPERM/) });
    expect(await ask(pair, txn(["r", 4, null]))).toEqual({ type: "ok", value: [["r", 4, []]] });
  });

  test("nobody gets in without the run's password", async () => {
    for (const { address } of pair.cluster.nodes) await expect(connect(address!, NEVER)).rejects.toThrow(/NOAUTH/);
    await expectPasswordHidden(pair, "REDISCLI_AUTH");
  });

  test("the audit names a key that only the replica holds", async () => {
    expect(await pair.cluster.audit!(NEVER)).toEqual([]);
    await command(1, "config", "set", "replica-read-only", "no");
    await command(1, "rpush", `${pair.site.namespace}:9`, "1");
    expect(await pair.cluster.audit!(NEVER)).toEqual([
      `key "${pair.site.namespace}:9" holds nothing on n1, but "[1]" on n2`,
    ]);
  });
});
