import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import Database from "libsql";
import { expect, test } from "vitest";
import { MIGRATIONS, migrate } from "../../src/store/schema.ts";
import { findingsOn, STALE } from "../server/findings.ts";
import { newFolder, register, serve } from "../server/harness.ts";

/** Each fixture was written by a server of its format, and is never written again. */
function storeOfFormat(format) {
  const folder = newFolder();
  const packed = readFileSync(new URL(`fixtures/format-${format}.db.gz`, import.meta.url));
  writeFileSync(join(folder, "alibi.db"), gunzipSync(packed));
  return folder;
}

test("a store of format 1 opens, with its sealed run whole and its open run ready to go on", async () => {
  const server = await serve({ folder: storeOfFormat(1) });
  const { runs } = (await server.send("GET", "/v1/runs?label=format=1")).body;
  expect(runs.map(({ name, state, verdict, events }) => [name, state, verdict, events])).toEqual([
    ["unfinished", "open", "pending", 3],
    ["merged", "sealed", "invalid", 8],
  ]);
  const [open, sealed] = runs.map(({ id }) => server.run(id));
  expect(
    `sha256:${createHash("sha256")
      .update(await sealed.history())
      .digest("hex")}`,
  ).toBe(runs[1].hash);
  expect((await sealed.seal()).body.anomalyTypes).toEqual(["nonlinearizable"]);
  const { findings } = (await server.send("GET", "/v1/findings")).body;
  expect(findings).toMatchObject([
    { state: "open", occurrences: 1, lastRun: sealed.id, lastSeenAt: runs[1].updatedAt },
  ]);
  expect(await findingsOn(server).brief(findings[0].id)).toContain("shrunk until");

  const events = register("w1@0-1 r1@2-3");
  expect((await open.add(events.slice(0, 3), "stream=a&seq=0")).repeated).toBe(true);
  await open.add(events.slice(3), "stream=a&seq=1&last=true");
  expect((await open.seal()).body.verdict).toBe("valid");
});

test("a store of format 2 opens, with its findings, rulings and gates", async () => {
  const server = await serve({ folder: storeOfFormat(2) });
  const { failing, get, brief, trail } = findingsOn(server);
  const { findings } = (await server.send("GET", "/v1/findings")).body;
  const [fixed, claimed, ruled] = ["fixed", "claimed", "ruled"].map((name) =>
    findings.findLast(({ subject }) => subject === name),
  );
  expect((await server.send("GET", `/v1/gates/${fixed.fix.gate}`)).body.result.fixed).toEqual([fixed.id]);
  expect(await trail(claimed.id)).toContain("claimed");
  expect(await brief(ruled.id)).toMatch(/By design.*shrunk until.*has been deleted.*A note/s);
  // The same bug must get the id that it had then.
  await failing("fixed", STALE, "cas-register");
  expect(await get(fixed.id)).toMatchObject({ state: "open", occurrences: 4 });
});

test.each([2, "2-accounts"])("no finding, trail or exhibit of format %s changes as it is migrated", (format) => {
  const db = new Database(join(storeOfFormat(format), "alibi.db"));
  const tables = [
    "serial, id, state, finding FROM findings",
    "run, finding FROM occurrences",
    "* FROM audit",
    "* FROM exhibits",
    "* FROM gates",
  ];
  const read = () => tables.map((table) => db.prepare(`SELECT ${table} ORDER BY 1, 2`).raw().all());
  const before = read();
  migrate(db);
  expect(read()).toEqual(before);
  expect(before.every((rows) => rows.length > 0)).toBe(true);
  expect(db.prepare("SELECT id FROM findings WHERE family != id").all()).toEqual([]);
});

test("its chaos runs and their gate, which were all stored as valid, show their outcomes", async () => {
  const server = await serve({ folder: storeOfFormat("2-accounts") });
  const read = async (path) => (await server.send("GET", `/v1/${path}`)).body;
  const { runs } = await read("runs");
  const outcomes = { sound: "valid", interrupted: "unknown", doubted: "unknown", tripped: "invalid" };
  expect(Object.fromEntries(runs.map(({ name, verdict }) => [name, verdict]))).toEqual(outcomes);
  expect((await read("runs?verdict=valid")).runs.map(({ name }) => name)).toEqual(["sound"]);
  const { result } = await read(`gates/${runs[0].labels.gate}`);
  expect(result.runs.map(({ verdict }) => verdict)).toEqual(Object.values(outcomes));
});

test("migrations run in order and all or none, and a newer or foreign database is refused", () => {
  const db = new Database(join(storeOfFormat(1), "alibi.db"));
  const read = (sql) => db.prepare(sql).raw().all().flat();
  const steps = [...MIGRATIONS, "ALTER TABLE runs ADD COLUMN extra TEXT", "UPDATE runs SET extra = state"];
  expect(() => migrate(db, [...steps, "nonsense"])).toThrow("syntax");
  expect(read("PRAGMA user_version")).toEqual([1]);
  migrate(db, steps);
  expect(read("SELECT extra FROM runs")).toEqual(["sealed", "open"]);
  expect([read("PRAGMA journal_mode"), read("PRAGMA synchronous")]).toEqual([["wal"], [2]]);
  expect(() => migrate(db)).toThrow("use a newer Alibi");

  const foreign = new Database(":memory:");
  foreign.exec("CREATE TABLE other (x)");
  expect(() => migrate(foreign)).toThrow("another program");
});
