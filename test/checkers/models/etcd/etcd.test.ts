import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { checkHistory } from "../../../../checkers/check.ts";
import { startLiveCheck } from "../../../../checkers/live.ts";
import { etcdSpec } from "../../../../checkers/models/etcd/spec/spec.ts";
import { linearizableChecker } from "../../../../checkers/models/linearizable/check/checker.ts";
import { historyOf } from "../../../../histories/objects.ts";
import { check, checkFile, shrink, simulate } from "../../../../src/index.ts";
import { follow } from "../../live/harness.ts";
import { certified, runs, verified } from "../../verify/harness.ts";
import { inputOf } from "../linearizable/harness.ts";
import { etcdHistory, tangledHistory } from "./histories.ts";

const options = { model: "etcd" };

/** The store is the list of its revisions, each with all the keys, from revision 1 on. */
const EMPTY = { past: [{}], leases: [], compacted: -1 };
const shown = ({ Value, ModRevision, Version }) => ({ Value, ModRevision, Version });

function listing(keys, { Start, End, Limit }) {
  const names = Object.keys(keys).filter((key) => (End ? key >= Start && key < End : key === Start));
  return {
    KVs: names
      .sort()
      .slice(0, Limit)
      .map((Key) => ({ Key, ...shown(keys[Key]) })),
    Count: names.length,
  };
}

/** The store after a request, and the answer that is due. Undefined if the request is refused. */
function perform(store, { Txn, Range, Watch, Compact, LeaseGrant, LeaseRevoke }, given) {
  const { past, leases, compacted } = store;
  const keys = { ...past.at(-1) };
  const commit = (answer, rest) => {
    const next = { ...store, ...rest, past: isDeepStrictEqual(keys, past.at(-1)) ? past : [...past, keys] };
    return [next, { ...answer, Revision: next.past.length }];
  };
  if (LeaseGrant) return commit({}, { leases: [...leases, LeaseGrant.LeaseID] });
  if (LeaseRevoke) {
    for (const key of Object.keys(keys)) if (keys[key].lease === LeaseRevoke.LeaseID) delete keys[key];
    return commit({}, { leases: leases.filter((id) => id !== LeaseRevoke.LeaseID) });
  }
  if (Compact) {
    const isLegal = Compact.Revision > compacted && Compact.Revision <= past.length;
    if (isLegal) return [{ ...store, compacted: Compact.Revision }, { Revision: -1 }];
    return given?.ClientError?.includes("future") === Compact.Revision > compacted ? [store, given] : undefined;
  }
  if (Range) {
    const { At } = given;
    if (At > past.length) return undefined;
    if (At < compacted) return given.ClientError ? [store, given] : undefined;
    return commit({ Range: listing(At ? past[At - 1] : keys, Range), ...(At && { At }) });
  }
  if (Watch) {
    const reach = given.Events?.at(-1).Revision ?? given.Revision;
    if (reach > past.length) return undefined;
    const due = [];
    for (let Revision = Math.max(2, given.At); Revision <= reach; Revision++) {
      const [was, now] = past.slice(Revision - 2, Revision);
      for (const Key of Object.keys({ ...was, ...now })) {
        const isWatched = Watch.WithPrefix ? Key.startsWith(Watch.Key) : Key === Watch.Key;
        if (isWatched && was[Key] !== now[Key]) due.push(`${Revision} ${Key} ${now[Key]?.Value}`);
      }
    }
    const sent = (given.Events ?? []).map(({ Revision, Key, Value }) => `${Revision} ${Key} ${Value}`);
    return isDeepStrictEqual(due.sort(), sent.sort()) ? [store, given] : undefined;
  }
  if (Txn.Conditions?.some(({ Key, ExpectedVersion }) => (keys[Key]?.Version ?? 0) !== ExpectedVersion)) {
    return commit({
      Txn: { Failure: true, Results: Txn.OperationsOnFailure.map((step) => listing(keys, step.Range)) },
    });
  }
  if (Txn.OperationsOnSuccess.some(({ Put }) => Put?.LeaseID && !leases.includes(Put.LeaseID))) return undefined;
  const Results = Txn.OperationsOnSuccess.map(({ Put, Delete }) => {
    if (Delete) return { Deleted: Number(Delete.Key in keys && delete keys[Delete.Key]) };
    const Version = (keys[Put.Key]?.Version ?? 0) + 1;
    keys[Put.Key] = { Value: Put.Value, ModRevision: past.length + 1, Version, lease: Put.LeaseID };
    return {};
  });
  return commit({ Txn: { Results } });
}

function hasOrder(store, left) {
  if (!left.some(({ answer }) => answer)) return true;
  return left.some((next) => {
    if (left.some(({ answer, end }) => answer && end < next.start)) return false;
    const [after, due] = perform(store, next.request, next.answer) ?? [];
    const others = left.filter((other) => other !== next);
    return after && (!next.answer || isDeepStrictEqual(due, next.answer)) && hasOrder(after, others);
  });
}

test("the verdict is that of a search through every order", async () => {
  const found = new Set();
  for (let seed = 0; seed < runs(600).numRuns; seed++) {
    const events = JSON.parse(JSON.stringify(etcdHistory(seed, seed % 3 > 0)));
    const operations = events.flatMap(({ type, process, value: request }, start) => {
      if (type !== "invoke") return [];
      const end = events.findIndex((other, at) => at > start && other.process === process);
      const answer = events[end]?.type === "ok" ? events[end].value : undefined;
      const isIdle = events[end]?.type === "fail" || (!answer && (request.Range || request.Watch));
      return isIdle ? [] : { request, answer, start, end };
    });
    const { verdict, anomalies } = await verified(events, options);
    expect([seed, verdict !== "invalid"]).toEqual([seed, hasOrder(EMPTY, operations)]);
    found.add(anomalies[0]?.signature ?? verdict);
  }
  const causes = ["revision", "value", "reliable", "resumable"].map((cause) => `etcd:nonlinearizable:${cause}`);
  expect([...found]).toEqual(expect.arrayContaining(["valid", ...causes]));
});

test("among leases, compactions and many timeouts, the first bad event is that of the general search, in windows too", async () => {
  const general = linearizableChecker(() => etcdSpec);
  const verdicts = new Set();
  for (let seed = 0; seed < runs(300).numRuns; seed++) {
    const events = tangledHistory(seed, { ops: [8, 16, 30][seed % 3], timeouts: 0.25, lies: Number(seed % 4 > 0) });
    const expected = general.check(inputOf(events));
    const report = await verified(events, options);
    verdicts.add(report.verdict);
    expect([seed, report.anomalies[0]?.at]).toEqual([seed, expected.anomalies[0]?.at]);
    expect(report.reason ?? "").not.toMatch(/steps/);
    if (report.verdict === "valid") await certified(events, options, report);
    const sizes = { short: 4, batch: 1 + (seed % 5), margin: seed % 4 };
    const streamed = await checkHistory(historyOf(events), options, { sizes });
    expect([seed, streamed.verdict]).toEqual([seed, report.verdict]);
    if (streamed.anomalies[0]?.witness.shortest) expect(streamed.anomalies[0].at).toBe(report.anomalies[0].at);
  }
  expect([...verdicts]).toEqual(expect.arrayContaining(["valid", "invalid"]));
});

test.each([undefined, "lost-write", "stale-read", "wrong-value", "lost-event", "early-progress"])(
  "a long run with timeouts and the bug %s is judged in one pass, and its witness holds",
  async (bug) => {
    const run = { ...options, ops: 5000, timeouts: 0.05, ...(bug && { bug, bugAfter: 4500 }) };
    const events = [...simulate(run)];
    const live = await startLiveCheck(options, { short: 0, batch: 0, margin: 400 });
    const { report, neededRechecks } = follow(live, events, () => 500);
    expect([(report ?? live.finish()).verdict, neededRechecks]).toEqual([bug ? "invalid" : "valid", false]);
    if (bug) expect((await verified(events, options)).anomalies[0].at).toBe(report.anomalies[0].at);
  },
);

test.each([1, 2])("a sound store with timeouts is valid on seed %i, and is recognised", async (seed) => {
  const report = await check(simulate({ ...options, seed, ops: 3000, timeouts: 0.05 }));
  expect([report.model, report.verdict]).toEqual(["etcd", "valid"]);
});

test("the re-checker and the shrinker ignore the key of an event, as the check does", async () => {
  const keyed = (bug) =>
    Array.from(simulate({ ...options, ops: 60, ...(bug && { bug, bugRate: 0.5 }) }), (one) => ({
      ...one,
      key: one.process,
    }));
  await certified(keyed(), options, await check(keyed(), options));
  const { anomalies } = await verified(keyed("stale-read"), options);
  expect((await shrink(keyed("stale-read"), options)).anomaly.at).toBe(anomalies[0].at);
});

const put = (Key, Value, Revision) => ({
  ClientId: 0,
  Input: { Type: "txn", Txn: { OperationsOnSuccess: [{ Type: "put-operation", Put: { Key, Value: { Value } } }] } },
  Call: 10 * Revision,
  Output: { Txn: { Results: [{}] }, Revision },
  Return: 10 * Revision + 5,
});
const event = (Key, Value, Revision, IsCreate) => ({
  Type: "put-operation",
  Key,
  Value: { Value },
  Revision,
  IsCreate,
});
const [x2, y3, x4] = [event("x", "1", 2, true), event("y", "2", 3, true), event("x", "3", 4, false)];
const progress = (Revision) => ({ IsProgressNotify: true, Revision });

test.each([
  ["valid", [{ Events: [x2] }, { Events: [y3, x4] }, progress(4)]],
  ["reliable", [{ Events: [x2] }, { Events: [x4] }]],
  ["resumable", [{ Events: [y3, x4] }]],
  ["ordered", [{ Events: [x2, y3] }, { Events: [y3, x4] }]],
  ["unique", [{ Events: [x2, x2] }]],
  ["bookmarkable", [{ Events: [x2, y3, x4] }, progress(2)]],
  ["is-create", [{ Events: [{ ...x2, IsCreate: false }] }]],
  ["prev-kv", [{ Events: [x2, y3, { ...x4, PrevValue: { Value: { Value: "2" }, ModRevision: 3 } }] }]],
])("a report's folder, indented or not, has a watch that is %s", async (expected, responses) => {
  const watch = {
    Request: { Key: "", WithPrefix: true, Revision: 2 },
    Responses: responses.map((response, i) => ({ ...response, Time: 100 + i })),
  };
  const files = {
    "client-0/operations.json": [put("x", "1", 2), put("y", "2", 3), put("x", "3", 4)],
    "client-1/watch.json": [watch],
  };
  for (const indent of [0, 2]) {
    const folder = mkdtempSync(join(tmpdir(), "alibi-etcd-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    for (const [name, records] of Object.entries(files)) {
      mkdirSync(join(folder, name, ".."));
      writeFileSync(join(folder, name), records.map((record) => `${JSON.stringify(record, null, indent)}\n`).join(""));
    }
    const { verdict, anomalies } = await checkFile(folder);
    expect(anomalies[0]?.signature.split(":")[2] ?? verdict).toBe(expected);
  }
});

test.each([
  ["valid", { Key: "z" }, 2],
  ["valid", { Key: "ab", WithPrefix: true }, 41],
  ["invalid", { Key: "ab", WithPrefix: true }, 40],
  ["valid", { Key: "ab" }, 2],
  ["invalid", { Key: "abc" }, 2],
])("a long silence is %s for a watch of %j from revision %i", async (verdict, filter, Revision) => {
  const puts = Array.from({ length: 99 }, (_, i) => put(i + 2 === 40 ? "abc" : "x", `${i}`, i + 2));
  const calls = [
    ...puts.map(({ Input, Output }) => ["txn", Input, Output]),
    ["watch", { Watch: { ...filter, Revision } }, progress(100)],
    ["watch", { Watch: { ...filter, Revision: 3 } }, progress(39)],
  ];
  const events = calls.flatMap(([f, asked, answered]) => [
    { process: 0, type: "invoke", f, value: asked },
    { process: 0, type: "ok", f, value: answered },
  ]);
  expect((await verified(events, options)).verdict).toBe(verdict);
});
