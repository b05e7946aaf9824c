import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openSource } from "../../histories/io/source.ts";

const MIB = 2 ** 20;

test.each([
  ["ends with its last whole line", `${"x".repeat(MIB - 11)}\n${"y".repeat(MIB)}\nz`, [MIB - 10, MIB, 2]],
  ["is not cut down to a short first line, from which no length can be foretold", `[\n${"x".repeat(MIB)}`, [MIB, 2]],
])("a file's chunk %s", async (_rule, text, lengths) => {
  const folder = mkdtempSync(join(tmpdir(), "alibi-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "history"), text);
  const chunks = [];
  for await (const chunk of openSource(join(folder, "history"), false).chunks)
    chunks.push(Buffer.from(chunk).toString());
  expect(chunks.map(({ length }) => length)).toEqual(lengths);
  expect(chunks.join("") === text).toBe(true);
});
