import { expect, test } from "vitest";
import { check } from "../../../../src/index.ts";
import { certified, verified } from "../../verify/harness.ts";

const options = { model: "etcd" };
const COUNT = 400;
const numbers = [...Array(COUNT).keys()];
const keyOf = (i) => `k${String(i).padStart(3, "0")}`;

const op = (process, f, asked, answered) => [
  { process, type: "invoke", f, value: asked },
  { process, type: "ok", f, value: answered },
];
const put = (i, Key = keyOf(i)) => ({ Type: "put-operation", Put: { Key, Value: `${i}` } });
const txn = (steps, Revision) =>
  op(0, "txn", { Txn: { OperationsOnSuccess: steps } }, { Txn: { Results: steps.map(() => ({})) }, Revision });
const event = (i, Revision = i + 2) => ({ Type: "put-operation", ...put(i).Put, Revision, IsCreate: true });
const watch = (Key, Events) => op(1, "watch", { Watch: { Key, WithPrefix: true, Revision: 2 } }, { Events });
const range = (Range, KVs) => op(2, "range", { Range }, { Range: { KVs, Count: KVs.length }, Revision: COUNT + 1 });
const row = (i, Key = keyOf(i), Version = 1) => ({ Key, Value: `${i}`, ModRevision: i + 2, Version });
const puts = numbers.flatMap((i) => txn([put(i)], i + 2));

/** Each is given a function that leaves one item out of a list, or none. */
const SHAPES = {
  "watches that are long silent": (cut) => [
    ...puts,
    ...numbers.flatMap((i) => watch(keyOf(i), [event(i)])),
    ...op(
      1,
      "watch",
      { Watch: { Key: keyOf(200), Revision: 2 } },
      cut([0, 0]).length > 1 ? { Events: [event(200)] } : { IsProgressNotify: true, Revision: COUNT + 1 },
    ),
  ],
  "a long watch that lags": (cut) => {
    const [call, end] = watch(
      "k",
      cut(numbers.slice(0, COUNT / 2)).map((i) => event(i)),
    );
    return [call, ...puts, end];
  },
  "a watch of one huge transaction": (cut) => [
    ...txn(
      numbers.map((i) => put(i)),
      2,
    ),
    ...watch(
      "k",
      cut(numbers).map((i) => event(i, 2)),
    ),
  ],
  "a range of every key as it was": (cut) => [
    ...puts,
    ...range(
      { Start: "k", End: "l", Revision: 101 },
      cut(numbers.slice(0, 100)).map((i) => row(i)),
    ),
  ],
  "past reads of one busy key": (cut) => [
    ...numbers.flatMap((i) => txn([put(i, "k")], i + 2)),
    ...numbers.flatMap((i) => range({ Start: "k", Revision: i + 2 }, [row(i, "k", i + 1)])),
    ...range({ Start: "k", Revision: 9 }, cut([row(7, "k", 8)])),
  ],
};

test.each(Object.keys(SHAPES))("the re-checker agrees on %s, with and without an omission", async (name) => {
  const whole = SHAPES[name]((items) => items);
  const report = await check(whole, options);
  expect(report.verdict).toBe("valid");
  await certified(whole, options, report);
  const lacking = SHAPES[name]((items) => items.toSpliced(items.length >> 1, 1));
  expect((await verified(lacking, options)).anomalies.map(({ at }) => at)).toEqual([lacking.length - 1]);
});
