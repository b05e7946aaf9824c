import { execSync } from "node:child_process";
import { closeSync, openSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import type { Disturbance } from "../../src/chaos/network/network.ts";
import { KEYED_MODELS } from "../../src/chaos/subject/requests.ts";
import { visit } from "../../src/chaos/subjects/postgres/session.ts";
import { check, verify } from "../../src/index.ts";
import {
  ask,
  eventually,
  expectPasswordHidden,
  expectSurvived,
  expectValidAttached,
  NEVER,
  recovered,
  sharedCluster,
  txn,
} from "./clusters.ts";
import { alibi, expectCaught, expectFaultsFelt, expectValid, run, SEEDS, scratch } from "./harness.ts";
import { ALLOWED, HERMITAGE, KEPT, play } from "./hermitage.ts";

test.each(SEEDS)("postgres-serializable-kill is valid, seed %i", async (seed) => {
  const result = await run("postgres-serializable-kill", "10s", seed);
  expectValid(result);
  expectFaultsFelt(result);
});

test.each(SEEDS)("postgres-lost-update is caught, seed %i", async (seed) => {
  const result = await run("postgres-lost-update", "10s", seed);
  expectCaught(result);
  expect(result.anomalyTypes).toContain("lost-update");
});

test.each(SEEDS)("postgres-predicates is valid, seed %i", async (seed) => {
  expectValid(await run("postgres-predicates", "5s", seed));
});

test.each(SEEDS)("postgres-phantom is caught by a predicate anomaly alone, seed %i", async (seed) => {
  const result = await run("postgres-phantom", "3s", seed);
  expectCaught(result);
  expect(result.anomalyTypes).toEqual(["G2"]);
});

test("reads from a standby keep snapshot isolation through the other faults", async () => {
  const scenario = {
    subject: { type: "postgres", nodes: 2, settings: { isolation: "Repeatable Read", reads: "standby" } },
    workload: { model: "list-append", rate: 100, clients: 5, timeout: "1s" },
    check: { consistencyModels: ["snapshot-isolation"] },
  };
  await expectSurvived(scenario, { types: ["pause", "partition", "latency", "lossy"] }, "7s");
});

describe("a primary and a standby", () => {
  const options = { max_wal_size: "32MB", min_wal_size: "32MB" };
  const pair = sharedCluster({ type: "postgres", nodes: 2, settings: { options } }, "list-append");

  test("nobody gets in without the run's password", async () => {
    for (const { address } of pair.cluster.nodes) {
      const guess = visit({ direct: address!.replace("@", ":guess@") }, NEVER, async () => {});
      await expect(guess).rejects.toThrow(/password authentication failed/);
    }
    await expectPasswordHidden(pair, "PGPASSWORD");
  });

  test("the saved state has no connection string, which may hold a password", async () => {
    const folder = scratch();
    await pair.cluster.state!(folder, [], NEVER);
    const names = JSON.parse(readFileSync(join(folder, "n2.json"), "utf8")).settings.map(({ name }) => name);
    expect(names).toContain("max_wal_size");
    expect(names).not.toContain("primary_conninfo");
  });

  test("a standby catches up, however much log has been written since it was killed", async () => {
    const [primary, standby] = pair.cluster.nodes;
    await standby!.process!.kill();
    for (let segment = 0; segment < 12; segment++) {
      await ask(pair, txn(["append", 1, segment]));
      await visit(primary, NEVER, (client) => client.query("SELECT pg_switch_wal(); CHECKPOINT"));
    }
    await standby!.process!.start();
    await recovered(pair);
    const { rows } = await visit(standby, NEVER, (client) => client.query(`SELECT value FROM ${pair.site.namespace}`));
    expect(rows).toEqual([{ value: [...Array(12).keys()] }]);
  });
});

test("a fault's command gets in, and so does the owner of a cluster that was kept", async () => {
  const out = scratch();
  const commands = { checkpoint: { inject: ["psql", "-w", "{address}", "-c", "CHECKPOINT"] } };
  const faults = { types: ["checkpoint"], quiet: "100ms", hold: "100ms", commands };
  const path = join(out, "kept.json");
  writeFileSync(path, JSON.stringify({ subject: { type: "postgres" }, workload: { model: "set" }, faults }));
  try {
    const result = JSON.parse((await alibi("run", path, "--duration", "1s", "--keep", "--out", out, "--json")).stdout);
    expectValid(result);
    expect(result.faults.checkpoint.failed).toBe(0);
    const files = join(result.kept, "files");
    const port = readFileSync(join(files, "n1/postmaster.pid"), "utf8").split("\n")[3];
    const psql = `env $(cat client.env) psql -wAt -h 127.0.0.1 -p ${port} -U alibi postgres -c 'SELECT 7'`;
    expect(execSync(psql, { cwd: files, encoding: "utf8" })).toBe("7\n");
  } finally {
    await alibi("run", "--clean", "--out", out);
  }
});

describe("one server", () => {
  const one = sharedCluster({ type: "postgres" }, "list-append");
  const session = (work) => visit(one.cluster.nodes[0], NEVER, work);
  const rows = (sql: string) => session(async (client) => (await client.query(sql)).rows);
  const stored = async (key: number) =>
    (await rows(`SELECT value FROM ${one.site.namespace} WHERE key = '${key}'`))[0]?.value;

  // A transaction that has added a key stops inside its COMMIT for as long as a test holds this lock.
  const COMMITS = "SELECT pg_advisory_xact_lock(1)";
  beforeAll(() =>
    rows(`CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
          CREATE CONSTRAINT TRIGGER turnstile AFTER INSERT ON ${one.site.namespace}
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION pass()`),
  );

  /** Makes the calls while the statement's locks are held, and lets go after `meanwhile`, once all wait for them. */
  const heldUp = (statement: string, calls, meanwhile = () => {}) =>
    session(async (holder) => {
      await holder.query(`BEGIN; ${statement}`);
      const outcomes = Promise.all(calls.map((call) => ask(one, call)));
      await eventually(async () =>
        expect(await rows("SELECT FROM pg_locks WHERE NOT granted")).toHaveLength(calls.length),
      );
      await meanwhile();
      await holder.query("ROLLBACK");
      return { outcomes };
    });

  test.each(KEYED_MODELS)("a run attaches with %s, and leaves no table behind", async (model) => {
    await expectValidAttached(one, "postgres", model);
    const tables = await rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
    expect(tables).toEqual([{ tablename: one.site.namespace }]);
  });

  describe.each(Object.keys(ALLOWED))("at %s", (isolation) => {
    test.each(Object.keys(HERMITAGE))("Hermitage's %s is seen exactly if its table allows it", async (name) => {
      const events = await play(one.cluster.nodes[0], isolation, HERMITAGE[name].script);
      const judge = (level) => check(events, { consistencyModels: [level] });
      const report = await judge(HERMITAGE[name].forbiddenBy);
      expect(report.anomalyTypes, JSON.stringify(events)).toEqual(
        ALLOWED[isolation].includes(name) ? HERMITAGE[name].types : [],
      );
      if (report.verdict !== "valid") expect((await verify(events, report)).verdict).toBe("verified");
      expect((await judge(KEPT[isolation])).verdict).toBe("valid");
    });
  });

  test("of two transactions in a write skew, one is a fail", async () => {
    const skew = [txn(["append", 1, 1], ["r", 2, null]), txn(["append", 2, 1], ["r", 1, null])];
    const outcomes = await (await heldUp(COMMITS, skew)).outcomes;
    expect(outcomes.map(({ type }) => type).sort()).toEqual(["fail", "ok"]);
    expect([await stored(1), await stored(2)]).toEqual(outcomes.map(({ type }) => (type === "ok" ? [1] : undefined)));
  });

  test("a connection lost before COMMIT is a fail", async () => {
    const { outcomes } = await heldUp(
      `INSERT INTO ${one.site.namespace} VALUES ('5', '[]')`,
      [txn(["append", 3, 1], ["append", 5, 1])],
      () => rows("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted"),
    );
    expect(await outcomes).toMatchObject([{ type: "fail" }]);
    expect(await stored(3)).toBeUndefined();
  });

  test("a COMMIT whose reply is lost is info", async () => {
    let cut: Disturbance;
    const { outcomes } = await heldUp(COMMITS, [txn(["append", 4, 1])], () => {
      cut = one.host.network.inject("one-way-partition", "n1", 0);
    });
    await eventually(async () => expect([await stored(4), cut.touched()]).toEqual([[1], true]));
    cut.heal();
    expect(await outcomes).toMatchObject([{ type: "info" }]);
  });

  test("the audit finds a damaged page", async () => {
    expect(await one.cluster.audit!(NEVER)).toEqual([]);
    const [{ path }] = await rows(`SELECT pg_relation_filepath('${one.site.namespace}') AS path`);
    await one.cluster.freeze!(NEVER);
    await rows("CHECKPOINT");
    const process = one.cluster.nodes[0]!.process!;
    await process.kill();
    const file = openSync(join(one.site.folder, "n1", path), "r+");
    writeSync(file, "damage", 8000);
    closeSync(file);
    await process.start();
    await recovered(one);
    expect(await one.cluster.audit!(NEVER)).toEqual([expect.stringMatching(/^n1: invalid page in block 0/)]);
  });
});
