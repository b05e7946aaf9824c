import { pbkdf2 } from "node:crypto";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { writeWhole } from "../../histories/io/sink.ts";

test("output that fails before its first byte leaves no draft, however soon that is", async () => {
  const folder = mkdtempSync(join(tmpdir(), "alibi-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const failing = {
    [Symbol.iterator]: () => ({
      next() {
        throw new Error("nothing to write");
      },
    }),
  };
  // Node opens files on four threads. Keeping them busy makes an open wait, as on a loaded machine.
  const busy = Promise.all([1, 2, 3, 4].map(() => promisify(pbkdf2)("", "", 50_000, 32, "sha256")));
  await expect(writeWhole(join(folder, "out"), failing)).rejects.toThrow("nothing to write");
  await busy;
  await readdir(folder);
  expect(readdirSync(folder)).toEqual([]);
});
