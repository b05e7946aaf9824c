import { createHash } from "node:crypto";
import { afterEach, expect, test, vi } from "vitest";
import { Spool } from "../../histories/io/spool.ts";

afterEach(() => vi.unstubAllEnvs());

/** Chunks of changing lengths, each of which overwrites the one before, as a pipe's do. */
function pipe(count) {
  async function* chunks() {
    const buffer = Buffer.alloc(1 << 20);
    for (let i = 0; i < count; i++) yield buffer.fill(`chunk ${i} `).subarray(0, 1 + ((i * 377_911) % buffer.length));
  }
  return { size: undefined, chunks: chunks() };
}

async function digestOf({ chunks }) {
  const hash = createHash("sha256");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

test.each([
  ["held in memory", 5],
  ["copied to a file", 60],
])("input that is %s reads the same each time", async (_where, count) => {
  const spool = new Spool(pipe(count));
  const digest = await digestOf(pipe(count));
  for (let pass = 0; pass < 3; pass++) expect(await digestOf(spool.open())).toBe(digest);
  spool.close();
});

test("with nowhere to copy it, only a second reading fails", async () => {
  vi.stubEnv("TMPDIR", "/dev/null/no-folder");
  const spool = new Spool(pipe(60));
  expect(await digestOf(spool.open())).toBe(await digestOf(pipe(60)));
  expect(() => spool.open()).toThrow(/must be read twice.*set TMPDIR/);
});
