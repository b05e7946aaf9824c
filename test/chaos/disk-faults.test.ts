/** Which scenarios get disk and clock faults. test/real/ injects them. */

import { expect, test } from "vitest";
import { droppedText } from "../../src/chaos/disk/losses.ts";
import { targetsOf } from "../../src/chaos/faults/targets.ts";
import { prepare } from "../../src/chaos/plan/prepare.ts";

const prepared = (subject: object, faults: object, model = "set") =>
  prepare({ name: "test", subject, workload: { model }, faults });
const REDIS = { type: "redis", nodes: 3 };
const ATTACHED = { type: "redis", attach: true, nodes: [{ address: "127.0.0.1:1" }] };
const COMMAND = { inject: ["true"], heal: ["true"] };

test("only a run that needs the tracker has it", async () => {
  expect((await prepared(REDIS, { types: ["kill", "pause", "partition"] })).tracking).toBeUndefined();
  expect((await prepared({ type: "ceph" }, { types: ["blackout"] }, "rados")).tracking).toBeUndefined();
  expect((await prepared(REDIS, { types: ["slow-disk"] })).tracking).toMatchObject({ undo: false, clock: false });
  expect((await prepared(REDIS, { types: ["clock-skew"] })).tracking).toMatchObject({ disk: false });
});

test.each([
  [{ type: "simulator" }, { types: ["power-loss"] }, "needs real daemons"],
  [ATTACHED, { types: ["blackout"] }, "needs faults.commands.power-loss"],
  [REDIS, { types: ["power-loss"], budget: 0 }, "needs a faults.budget above 0"],
  [REDIS, { tearing: "bytes" }, "tearing"],
  [REDIS, { volatile: ["("] }, "Invalid regular expression"],
])("%j refuses %j", async (subject, faults, why) => {
  await expect(prepared(subject, faults)).rejects.toThrow(why);
});

test("a blackout takes every node whatever the budget, and so has no room beside another fault", async () => {
  const { faults, budget } = await prepared(REDIS, { types: ["blackout"], budget: 0 });
  const nodes = ["n1", "n2", "n3"];
  expect(targetsOf(faults[0], nodes, { all: [], down: [] }, budget)).toEqual(nodes);
  expect(targetsOf(faults[0], nodes, { all: ["n1"], down: [] }, budget)).toBeUndefined();
});

test("a command of such a name is a fault of one node, as any other command is", async () => {
  const commands = { blackout: COMMAND, "clock-skew": COMMAND };
  const { faults, tracking } = await prepared(ATTACHED, { types: Object.keys(commands), commands });
  expect(faults).toMatchObject(Array(2).fill({ targets: "node", down: true }));
  expect(tracking).toBeUndefined();
});

test("a loss is told by its largest writes and its first other change", () => {
  const writes = [1, 412, 9000].map((bytes) => ({ file: `f${bytes}`, change: "write", bytes }));
  expect(droppedText([...writes, { file: "new", change: "rename", from: "old" }])).toBe(
    "9,000 unsynced bytes of f9000, 412 unsynced bytes of f412, the unsynced rename of old to new and 1 other change",
  );
});
