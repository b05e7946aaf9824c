import { expect, test } from "vitest";
import type { RadosCall } from "../../../checkers/models/rados/simulation/workload.ts";
import { prepare } from "../../../src/chaos/plan/prepare.ts";
import { scenarioOf } from "../../../src/chaos/plan/scenarios.ts";
import { sideBySide } from "../../../src/chaos/subjects/ceph/evidence/side-by-side.ts";
import { withLoneTruncates } from "../../../src/chaos/subjects/ceph/workload/erasure.ts";
import { Snapshots } from "../../../src/chaos/subjects/ceph/workload/snapshots.ts";

test.each([
  ["write setxattr append", "write setxattr append"],
  ["write truncate append zero write-full", "write append"],
  ["assert-exists truncate write setxattr truncate", "assert-exists truncate setxattr"],
  ["write-full write-full remove append", "write-full remove"],
  ["read stat read", "read stat read"],
])("on an erasure-coded pool, %s is sent as %s", (made, sent) => {
  const call = { f: "op", key: "obj", value: made.split(" ").map((name) => [name]) } as unknown as RadosCall;
  expect(withLoneTruncates(call).value.join(" ")).toBe(sent);
});

test("copies side by side are marked where they differ, but not for the bytes of different shards", () => {
  const copy = (data: string, x: string) => ({ version: "5'7", data, xattrs: { x }, omap: {}, header: "", clones: {} });
  const marked = (...holdings: [string, object | undefined][]) =>
    sideBySide(
      "",
      holdings.map(([piece, object], id) => ({ osd: `osd.${id}`, piece, object })),
    ).match(/(?<=^! +)\w+/gm);
  expect(marked(["2.0s0", copy("ab", "1")], ["2.0s1", copy("cd", "1")])).toBeNull();
  expect(marked(["2.0s0", copy("ab", "1")], ["2.0s1", copy("cd", "2")])).toEqual(["xattr"]);
  expect(marked(["1.0", copy("ab", "1")], ["1.0", copy("cd", "1")])).toEqual(["data"]);
  expect(marked(["1.0", copy("ab", "1")], ["1.0", undefined])).toContain("object");
  const holed = { osd: "osd.0", piece: "1.0", object: copy(`${"\0".repeat(40)}a\xff`, "1") };
  expect(sideBySide("", [holed])).toContain('"\\0{40}a\\xff"');
});

test("a snapshot is removed only once no operation can still use it", async () => {
  const held = new Set<number>();
  let newest = 0;
  const request = async (name: string, { id }) =>
    name === "createSnapshot" ? held.add(++newest) && newest : held.delete(id);
  const snapshots = new Snapshots({ request }, 0);
  for (let turn = 0; turn < 3; turn++) await snapshots.turn();
  snapshots.use(1);
  snapshots.pin(2, "doubtful");
  for (let turn = 0; turn < 5; turn++) await snapshots.turn();
  expect([[...held], snapshots.usable]).toEqual([
    [1, 2, 5, 6, 7, 8],
    [8, 7, 6, 5],
  ]);
  snapshots.release(1);
  await snapshots.turn();
  expect([...held]).toEqual([2, 6, 7, 8, 9]);
  expect([snapshots.contextFor("doubtful"), snapshots.contextFor("other")]).toEqual([
    [9, 8, 7, 6, 2],
    [9, 8, 7, 6],
  ]);
});

test.each([
  ["kill", { conf: "ceph.conf" }, /needs faults.commands.kill/],
  ["out", { vstart: "build" }, /needs thrash in the setting allow/],
  ["wipe", { vstart: "build", allow: ["thrash"] }, /only for a cluster that the run started/],
  ["pg-merge", { vstart: "build", allow: ["thrash"] }, /only for a cluster that the run started/],
])("an attached cluster is spared %s, given %j", async (type, settings, refusal) => {
  const scenario = {
    name: "test",
    extends: "ceph-kill",
    subject: { attach: true, settings },
    faults: { types: [type] },
  };
  await expect(prepare(scenarioOf(scenario))).rejects.toThrow(refusal);
});
