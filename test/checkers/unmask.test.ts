/** What lies behind a history's anomalies is found, and one bug is not taken for two. */

import { expect, test } from "vitest";
import { checkHistory, prepareCheck } from "../../checkers/check.ts";
import { eventsOf, opAt } from "../../checkers/shrink/op.ts";
import { unmask } from "../../checkers/unmask.ts";
import { GAP, historyOf } from "../../histories/objects.ts";
import { simulate } from "../../src/simulator/simulate.ts";
import { generate } from "./models/rados/generate.ts";

const op = (f, asked, answer = asked, { type = "ok", process = 0, ...fields } = {}) => [
  { process, type: "invoke", f, value: asked, ...(fields.key && { key: fields.key }) },
  { process, type, f, value: answer, ...fields },
];
const read = (answer, fields?) => op("read", null, answer, fields);
const write = (value, fields?) => op("write", value, value, fields);
const withoutAnswers = (steps, isRead) => steps.map((step) => (isRead(step[0]) ? [step[0], step[1], null] : step));
const txn = (process, ...steps) =>
  op(
    "txn",
    withoutAnswers(steps, (name) => name === "r"),
    steps,
    { process },
  );
const together = (...ops) => [...ops.map(([call]) => call), ...ops.map(([, end]) => end)];
const rados = (...steps) =>
  op(
    "op",
    withoutAnswers(steps, (name) => name.includes("get")),
    steps,
    { key: "o" },
  );
const put = (Value, Revision) =>
  op(
    "txn",
    { Txn: { OperationsOnSuccess: [{ Type: "put-operation", Put: { Key: "k", Value } }] } },
    { Txn: { Results: [{}] }, Revision },
  );
const get = (Value, Revision) =>
  op(
    "range",
    { Range: { Start: "k" } },
    { Range: { KVs: [{ Key: "k", Value, ModRevision: Revision }], Count: 1 }, Revision },
  );

/** The signatures of the report and those behind it, without the model's name. Each of the latter must show again. */
async function signaturesIn(events, options, settings?) {
  const history = historyOf(events);
  const report = await checkHistory(history, options);
  const { hidden, doubt } = await unmask(history, options, report, settings);
  for (const { anomaly, history, options } of hidden) {
    const { anomalies } = await checkHistory(history, options);
    expect(anomalies).toContainEqual(expect.objectContaining({ signature: anomaly.signature, ops: anomaly.ops }));
  }
  const short = ({ signature }) => signature.split(":").at(-1);
  return { shown: report.anomalies.map(short), hidden: hidden.map(({ anomaly }) => short(anomaly)), doubt };
}

const STALE = [write(1), write(2), read(1)];
const CAS = { model: "cas-register" };
const EXTRA = [rados(["omap-set", { a: "1" }]), rados(["omap-rm", ["a"]])];
const byKeys = (entries) => rados(["omap-get-by-keys", ["a", "b"], entries]);
const GUARDED = rados(["omap-cmp", { key: "a", op: "eq", value: "1" }], ["omap-set", { b: "2" }]);
const GARBAGE = txn(9, ["r", "z", -1]);
/** Each reader sees a different one of two writes to both keys, which only a search for their order shows. */
const FRACTURED = together(
  txn(0, ["w", "x", 1], ["w", "y", 1]),
  txn(1, ["w", "x", 2], ["w", "y", 2]),
  txn(2, ["r", "x", 1], ["r", "y", 2]),
);
const SKEW = together(txn(3, ["r", "a", null], ["w", "b", 1]), txn(4, ["r", "b", null], ["w", "a", 1]));
const SERIALIZABLE = { model: "rw-register", consistencyModels: ["serializable"] };

test.each([
  ["a stale read hides garbage", CAS, [...STALE, read(1), read(7)], ["stale"], ["unwritten"]],
  ["garbage hides a lost write", CAS, [write(1), read(7), write(2), read(1)], ["unwritten"], ["stale"]],
  ["a stale read hides only more of them", CAS, [...STALE, read(1), read(2), read(null)], ["stale"], []],
  ["a cas of a stale value keeps its effect", CAS, [write(1), write(2), op("cas", [1, 3]), read(3)], ["stale"], []],
  [
    "a false mismatch does not come to have an effect",
    CAS,
    [write(1), op("cas", [1, 3], [1, 3], { type: "fail", error: "mismatch" }), read(3)],
    ["stale"],
    ["unwritten"],
  ],
  [
    "a stale read hides the read of a write that then fails",
    CAS,
    [...STALE, together(read(3, { process: 1 }), write(3, { type: "fail" })), read(3)],
    ["stale"],
    ["nonlinearizable"],
  ],
  [
    "keys may be paired with values",
    CAS,
    [write(["k", 1]), write(["k", 2]), op("cas", ["k", [1, 3]]), op("read", ["k", null], ["k", 7])],
    ["stale"],
    ["unwritten"],
  ],
  [
    "a register may be checked for more levels",
    { model: "register", consistencyModels: ["linearizable", "monotonic-writes"] },
    [...STALE, together(read(3, { process: 1 }), write(4)), write(3, { process: 2 })],
    ["stale"],
    ["unwritten"],
  ],
  [
    "a removed key hides a lost one",
    { model: "rados" },
    [...EXTRA, byKeys({ a: "1" }), rados(["omap-set", { b: "2" }]), byKeys({})],
    ["omap-extra"],
    ["omap-lost"],
  ],
  [
    "a write that a removed key let in stays",
    { model: "rados" },
    [...EXTRA, GUARDED, byKeys({ b: "2" })],
    ["omap-extra"],
    [],
  ],
  ["and may not be lost", { model: "rados" }, [...EXTRA, GUARDED, byKeys({})], ["omap-extra"], ["omap-lost"]],
  [
    "an old revision hides a wrong value",
    { model: "etcd" },
    [put("1", 2), put("2", 3), get("1", 2), get("1", 2), get("7", 3)],
    ["revision"],
    ["value"],
  ],
  [
    "either of two writes with one revision may be lost",
    { model: "etcd" },
    [put("1", 2), put("2", 2), get("2", 2), put("3", 3), put("4", 3), get("3", 3)],
    ["revision"],
    [],
  ],
  ["garbage hides a cycle", SERIALIZABLE, [GARBAGE, FRACTURED], ["garbage-read"], ["G-single-item"]],
  ["write skew hides a graver cycle", SERIALIZABLE, [SKEW, FRACTURED], ["G2-item"], ["G-single-item"]],
  ["write skew hides nothing of its own", SERIALIZABLE, [SKEW], ["G2-item"], []],
  [
    "what a level allows is not hidden",
    { ...SERIALIZABLE, consistencyModels: ["PL-2"] },
    [GARBAGE, FRACTURED],
    ["garbage-read"],
    [],
  ],
  [
    "garbage in a list hides a fractured read",
    { model: "list-append", consistencyModels: ["read-atomic"] },
    [txn(9, ["r", "z", [-1]]), txn(0, ["append", "x", 1], ["append", "y", 1]), txn(1, ["r", "x", [1]], ["r", "y", []])],
    ["garbage-read"],
    ["fractured-read"],
  ],
])("%s", async (_what, options, ops, shown, hidden) => {
  expect(await signaturesIn(ops.flat(), options)).toEqual({ shown, hidden, doubt: undefined });
});

test("nothing after a gap is blamed", async () => {
  expect((await signaturesIn([...STALE, GAP, read(7)].flat(), CAS)).hidden).toEqual([]);
});

test("work that is spent leaves a doubt, and what was found so far", async () => {
  const events = [...STALE, read(7), ...Array.from({ length: 50 }, () => read(1))].flat();
  const doubt = expect.stringContaining("too many");
  expect(await signaturesIn(events, CAS, { maxWork: 10_000 })).toMatchObject({ hidden: ["unwritten"], doubt });
});

test("a search that gives up behind an anomaly leaves a doubt", async () => {
  const crowd = together(...Array.from({ length: 12 }, (_, i) => write(i % 6, { process: i })));
  const events = [read(7), crowd, read(1), read(2)].flat();
  const found = await signaturesIn(events, { ...CAS, maxSteps: 50 });
  expect(found).toMatchObject({ shown: ["unwritten"], doubt: expect.stringContaining("spent its 50 steps") });
});

test.each([
  ["cas-register", "stale-read"],
  ["cas-register", "lost-write"],
  ["register", "rewound-replica"],
  ["etcd", "stale-read"],
  ["etcd", "wrong-value"],
  ["etcd", "early-progress"],
  ["rw-register", "aborted-read"],
  ["list-append", "garbage-read"],
])("in %s, a frequent %s among timeouts is one bug", async (model, bug) => {
  const events = simulate({ model, bug, bugRate: 0.05, timeouts: 0.02, ops: 3000, seed: 1 });
  const { shown, ...behind } = await signaturesIn(events, { model });
  expect([shown.length > 0, behind]).toEqual([true, { hidden: [], doubt: undefined }]);
});

test("the wrong reads of etcd cost no check each", async () => {
  const events = [...simulate({ model: "etcd", bug: "stale-read", bugRate: 0.5, ops: 4000, seed: 1 })];
  let checks = 0;
  const breathe = async () => void checks++;
  expect([await signaturesIn(events, { model: "etcd" }, { breathe }), checks]).toEqual([
    { shown: ["revision"], hidden: [], doubt: undefined },
    2,
  ]);
});

test.each([
  ["cas-register", (seed) => [...simulate({ model: "cas-register", ops: 40, keys: 1, timeouts: 0.05, seed })]],
  ["rados", (seed) => generate(seed, { tamper: 0 })],
  ["etcd", (seed) => [...simulate({ model: "etcd", ops: 40, keys: 2, timeouts: 0.05, seed })]],
])("a sound %s history stays so, whichever operations are weakened", async (name, eventsFrom) => {
  for (let seed = 1; seed <= 20; seed++) {
    let events = eventsFrom(seed).map((event, index) => ({ ...event, index }));
    for (let turn = 0; turn < 20; turn++) {
      const { model, checker, input } = await prepareCheck(historyOf(events), { model: name });
      expect(checker.check(input).anomalies, `seed ${seed}`).toEqual([]);
      const ops = Array.from({ length: input.operations.count }, (_, id) => opAt(input, id));
      const answered = ops.filter(({ outcome }) => outcome !== "info");
      if (answered.length === 0) break;
      const at = answered[(seed * (turn >> 1)) % answered.length].completion.event.index;
      const anomaly = { type: "nonlinearizable", at, ops: [at], witness: { at, stuck: at, shortest: true } };
      const weakenings = (await model.unmasker(input)).weaken(input, [anomaly], () => true);
      events = eventsOf(ops.flatMap((each) => (weakenings.has(each.id) ? (weakenings.get(each.id) ?? []) : each)));
    }
  }
});
