import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { alibi, SEEDS, scratch } from "./harness.ts";

test("the gate passes from etcd's stale reads to its linearizable ones", async () => {
  const out = scratch();
  const post = join(out, "linearizable.json");
  writeFileSync(
    post,
    JSON.stringify({ extends: "etcd-stale-reads", subject: { settings: { reads: "linearizable" } } }),
  );
  const flags = ["--duration", "5s", "--seed", `${SEEDS[0]}`, "--out", out, "--json"];
  const { status, stdout, stderr } = await alibi("gate", "--pre", "etcd-stale-reads", "--post", post, ...flags);
  expect(status, stdout + stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    post: { runs: 5, failed: 0 },
    fixed: expect.arrayContaining([expect.any(String)]),
  });
});
