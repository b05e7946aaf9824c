/** What the tracker does to a running program: its clock, its errors and its signals. */

import { expect, test } from "vitest";
import { eventually } from "./clusters.ts";
import { trackedNodes } from "./tracked.ts";

const newNode = trackedNodes(["disk-full", "clock-skew"]);
const DAY = 86_400;

test.each([DAY, -DAY])(
  "every way to read the wall clock is off by %i s, and deadlines on it still come",
  async (skew) => {
    const node = newNode();
    node.tracked.control.set("skewMs", 1000 * skew);
    await node.run("time", "wait", "child time");
    const times = node.output().match(/\d+/g)!;
    expect(times.map((seconds) => Math.round((Number(seconds) - Date.now() / 1000) / 3600))).toEqual(
      Array(6).fill(skew / 3600),
    );
    expect(Number(times[3])).toBeGreaterThan(Number(times[0]));
    expect(node.tracked.control.get("skewedReads")).toBe(1);
  },
);

test("a program that never reads it has not met the skew", async () => {
  const node = newNode();
  node.tracked.control.set("skewMs", 1000);
  await node.run("create f");
  expect(node.tracked.control.get("skewedReads")).toBe(0);
});

test("a full disk refuses writes and creations, but lets room be made", async () => {
  const node = newNode({ f: "o100", g: "o100" });
  node.tracked.control.set("full", 1);
  await node.run("try append f a 1", "try create h", "try mkdir d", "try allocate f 999", "truncate f 10", "unlink g");
  expect(node.output().match(/ENOSPC/g)).toHaveLength(4);
  expect(node.tree()).toEqual({ f: "o10" });
});

test("an error comes once", async () => {
  const node = newNode({ f: "" });
  node.tracked.control.set("failing", 1);
  await node.run("try append f a 1", "append f b 1");
  expect([node.output(), node.tree()]).toEqual(["append f: EIO\ndone\n", { f: "b1" }]);
});

test("a slow disk holds a write until it is healed", async () => {
  const node = newNode({ f: "" });
  node.tracked.control.set("delayMs", 3_600_000);
  await node.start("append f a 1", "append f b 1");
  await eventually(() => expect(node.tree()).toEqual({ f: "a1" }));
  await node.daemon.pause();
  node.tracked.control.set("delayMs", 0);
  expect([node.tree(), node.output()]).toEqual([{ f: "a1" }, ""]);
  await node.daemon.resume();
  await eventually(() => expect(node.output()).toBe("done\n"));
});
