import { describe, expect, test } from "vitest";
import { check, simulate } from "../../../src/index.ts";
import { reportText } from "../../../src/report/text.ts";
import { append, reads, story, times } from "./story.ts";

const first = async (model, text) => (await check(story(text), { model })).anomalies[0];

describe("signatures", () => {
  test.each([
    ["cas-register", "stale-read", "cas-register:nonlinearizable:stale"],
    ["list-append", "garbage-read", "list-append:garbage-read"],
    ["list-append", "duplicate-append", "list-append:duplicate-elements"],
    ["counter", "lost-write", "counter:counter-too-low"],
    ["counter", "duplicate-write", "counter:counter-too-high"],
    ["rados", "stale-omap", "rados:nonlinearizable:omap-extra"],
  ])("%s with the bug %s is %s, whatever the seed, keys and indexes", async (model, bug, signature) => {
    for (const seed of [1, 2]) {
      const events = [...simulate({ model, bug, seed, ops: model === "rados" ? 1500 : 300 })];
      const rename = (key) => `renamed ${key}`;
      const disguised = events.map((event, i) => ({
        ...event,
        index: 1000 + 3 * i,
        ...(event.key !== undefined && { key: rename(event.key) }),
        ...(event.f === "txn" && { value: event.value.map((step) => step.with(1, rename(step[1]))) }),
      }));
      const [plain, other] = [await check(events, { model }), await check(disguised, { model })];
      const groups = ({ anomalies }) => anomalies.map(({ signature, count }) => [signature, count]);
      expect(plain.anomalies[0].signature).toBe(signature);
      expect(groups(other)).toEqual(groups(plain));
      expect(other.anomalies[0].context.window.to).toBe(1000 + 3 * plain.anomalies[0].context.window.to);
    }
  });

  test("two bugs of one type are two anomalies, each with its count and its first event", async () => {
    const on = (key, text) => story(text).map((event) => ({ ...event, key }));
    const stale = "write 1, write 2, read 1";
    const report = await check([...on("a", stale), ...on("b", "read 7"), ...on("c", stale)], { model: "register" });
    expect(report.anomalyCounts).toEqual({ nonlinearizable: 3 });
    expect(report.anomalies).toMatchObject([
      { signature: "register:nonlinearizable:stale", count: 2, at: 5 },
      { signature: "register:nonlinearizable:unwritten", count: 1, at: 7 },
    ]);
  });
});

describe("context", () => {
  test.each([
    ["register", "write 1, write 2, !kill a, read 1", [3, 6], ["kill 4-null"]],
    ["register", "!kill a, !start a, write 1, write 2, read 1, !pause a", [5, 7], []],
    ["register", "!kill a, !partition b, !heal b, write 1, write 2, read 1, !start a", [6, 8], ["kill 0-9"]],
    ["register", "!pause a, !kill a, !start a, write 1, write 2, read 1", [6, 8], []],
    ["register", "!skew, write 1, write 2, read 1, !heal", [4, 6], ["skew 0-7"]],
    ["register", "!promote a, write 1, write 2, !promote b, read 1", [4, 7], ["promote 5-5"]],
    ["register", "write 1, !kill a, <write 2, !start a, >, read 1", [5, 7], ["kill 2-4"]],
    [
      "register",
      "!kill a, !start a, !start-recovery a, write 1, write 2, read 1, !stop-recovery a",
      [6, 8],
      ["recovery 2-9"],
    ],
    ["register", "!start-recovery a, !kill a, !start a, write 1, write 2, read 1", [6, 8], []],
    ["register", "!start-recovery a, !start-recovery b, !stop-recovery, write 1, write 2, read 1", [6, 8], []],
    ["counter", "add 1, read 1, add 1, !kill a, read 0, read 0", [3, 8], ["kill 6-null"]],
    ["set", "add 1, read [1], !kill a, !start a, read [], !pause a, read []", [3, 7], ["kill 4-5"]],
    [
      "list-append",
      [append(1), append(2), reads(1), reads(1), reads(2), append(3), reads(2, 3)].join(", "),
      [7, 9],
      [],
    ],
    ["list-append", `${append(1)}, !kill a, ${reads()}, ${reads(1)}`, [1, 4], ["kill 2-null"]],
  ])("%s: %s", async (model, text, [from, to], faults) => {
    const { context } = await first(model, text);
    expect(context.window).toEqual({ from, to });
    expect(context.faults.map(({ f, from, to }) => `${f} ${from}-${to}`)).toEqual(faults);
  });

  test("a recovery is not counted as a fault", async () => {
    const text = "write 1, !kill a, !start a, !start-recovery a, read 1, !stop-recovery a, read 1";
    expect((await check(story(text), { model: "register" })).coverage.faultsInjected).toBe(1);
  });

  test("names only the nodes involved, and a bounded number of faults", async () => {
    const text = `read null @z, write 1 @b, write 2 @b, ${times(9, "!kill #")}, read 1 @a`;
    const report = await check(story(text), { model: "register" });
    expect(report.anomalies[0].context).toMatchObject({ nodes: ["a", "b"], faults: { length: 5 }, moreFaults: 4 });
    expect(reportText("-", report)).toContain(
      "Window: events 5 to 16, on a, b\n  Faults in it (context, not cause): 4 earlier, kill 5 (from 10),",
    );
  });
});

describe("hints", () => {
  test.each([
    ["register", "write 1 fail, read 1", "fail-was-info"],
    ["register", "write 1 fail timeout, read 1, write 2 fail reset, read 2", "fail-was-info"],
    ["set", "add 1 fail, read [1]", "fail-was-info"],
    ["counter", "add 1 fail, read 1", "fail-was-info"],
    ["list-append", `${append(1, " fail")}, ${reads(1)}`, "fail-was-info"],
    ["list-append", `${append(1)}, ${reads(1, 1)}`, "retry"],
    ["counter", "add 2, read 4", "retry"],
    ["register", "<write 1, read 1, write 2, >, read 1", "retry"],
    // In each of these, an info would leave the history as wrong as it is.
    ["register", "write 1 fail, read 1, read null", undefined],
    ["set", "read [1], add 1 fail, read []", undefined],
    ["counter", "add 1 fail, read 5", undefined],
    ["list-append", `${reads(1)}, ${append(1, " fail")}`, undefined],
    ["list-append", `txn [["append","x",1],["append","x",2]] fail, ${reads(1)}`, undefined],
    // A write that had ended cannot be resent.
    ["register", "write 1, read 1, write 2, read 1", undefined],
  ])("%s: %s gets %s", async (model, text, kind) => {
    const { verdict, anomalies } = await check(story(text), { model });
    expect(verdict).toBe("invalid");
    expect(anomalies.flatMap(({ hints }) => hints.map((hint) => hint.kind))).toEqual(kind ? [kind] : []);
    const asInfo = await check(story(text.replaceAll("fail", "info")), { model });
    expect(asInfo.verdict).toBe(kind === "fail-was-info" ? "valid" : "invalid");
  });

  test("a hint does not promise to remove another anomaly", async () => {
    const { anomalies } = await check(story("add 1 fail, add 2, read [1]"), { model: "set" });
    expect(anomalies).toMatchObject([{ type: "unexpected-element" }, { type: "lost-element", hints: [] }]);
    expect(JSON.stringify(anomalies)).not.toContain("no anomaly would be left");
  });
});
