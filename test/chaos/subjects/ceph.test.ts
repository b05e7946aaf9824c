import { expect, test } from "vitest";
import type { RadosCall } from "../../../checkers/models/rados/simulation/workload.ts";
import { withLoneTruncates } from "../../../src/chaos/subjects/ceph/erasure.ts";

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
