import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { radosShrinker } from "../../../../checkers/models/rados/shrink/shrinker.ts";
import { check } from "../../../../src/index.ts";

test("a RADOS violation that a short search found, with no diff, is not taken for the one being shrunk", async () => {
  const lines = readFileSync("histories/samples/rados-removed-keys-return.jsonl", "utf8").trim().split("\n");
  const [anomaly] = (await check(lines.map((line) => JSON.parse(line)))).anomalies;
  const bare = { ...anomaly, witness: { ...anomaly.witness, detail: undefined } };
  const { sameReason } = radosShrinker();
  expect([sameReason(anomaly, anomaly), sameReason(anomaly, bare)]).toEqual([true, false]);
});
