/** What a power loss leaves of what small programs wrote. */

import { appendFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { Random } from "../../src/simulator/random.ts";
import { eventually } from "./clusters.ts";
import { scratch } from "./harness.ts";
import { spelt, type Tree, trackedNodes } from "./tracked.ts";

const newNode = trackedNodes(["power-loss"]);
const seeds = (count: number) => Array.from({ length: count }, (_, i) => i + 1);

/** Each starts with `f` as `o1000`. It must end with these files if it makes all its syncs, and never with one left out. */
const PROTOCOLS: Record<string, [steps: string, Tree]> = {
  append: ["append @/f n 1500; fsync @/f", { f: "o1000 n1500" }],
  overwrite: ["write @/f n 700 100; fdatasync @/f", { f: "o100 n700 o200" }],
  truncate: ["truncate @/f 10; fsync @/f", { f: "o10" }],
  rewrite: ["create @/f; append @/f n 1500; fsync @/f", { f: "n1500" }],
  "append-flag": ["append-sync @/f n 1500", { f: "o1000 n1500" }],
  "overwrite-flag": ["write-dsync @/f n 700 100", { f: "o100 n700 o200" }],
  create: ["create @/g; fsync @; append @/g n 1500; fsync @/g", { f: "o1000", g: "n1500" }],
  replace: ["create @/t; append @/t n 1500; fsync @/t; rename @/t @/f; fsync @", { f: "n1500" }],
  remove: ["unlink @/f; fsync @", {}],
  nest: ["mkdir @/d; fsync @; create @/d/g; fsync @/d", { f: "o1000", d: "/", "d/g": "" }],
};

const VARIANTS = Object.entries(PROTOCOLS).flatMap(([name, [text, promised]]) => {
  const steps = text.split("; ");
  const without = steps.flatMap((step, i) => {
    if (!step.includes("sync")) return [];
    const weakened = steps.toSpliced(i, 1, ...(/^\w+-/.test(step) ? [step.replace(/-\w+/, "")] : []));
    return { folder: `${name}-without-${i}`, steps: weakened, promised, isSound: false };
  });
  return [{ folder: name, steps, promised, isSound: true }, ...without];
});

test.each(["C", "Node"] as const)(
  "a program in %s loses data exactly where it left out a sync, on 100 seeds",
  async (language) => {
    const before = Object.fromEntries(VARIANTS.map(({ folder }) => [`${folder}/f`, "o1000"]));
    const outcomes = new Set<string>();
    for (const seed of seeds(100)) {
      const node = newNode(before, language);
      await node.run(...VARIANTS.flatMap(({ folder, steps }) => steps.map((step) => step.replaceAll("@", folder))));
      const dropped = node.cut("sectors", seed);
      const tree = Object.entries(node.tree());
      for (const { folder, promised, isSound } of VARIANTS) {
        const own = tree.filter(([path]) => path.startsWith(`${folder}/`));
        const left = Object.fromEntries(own.map(([path, runs]) => [path.slice(folder.length + 1), runs]));
        const expectation = expect(left, `${folder}, seed ${seed}`);
        (isSound ? expectation : expectation.not).toEqual(promised);
        expect(
          dropped.some(({ file }) => file.startsWith(`${folder}/`)),
          `${folder}, seed ${seed}`,
        ).toBe(!isSound);
      }
      outcomes.add(node.tree()["append-without-1/f"]);
      node.remove();
    }
    expect([...outcomes].sort()).toEqual(["o1000", "o1000 n1048", "o1000 n24", "o1000 n536"]);
  },
);

const F = { f: "o1000" };
const TWO = { "a/f": "o1000", a: "/", b: "/" };

test.each<[string, Tree, string, Tree]>([
  ["a sync covers only what came before it", F, "append f a 10; fsync f; append f b 10", { f: "o1000 a10" }],
  [
    "another thread or process may sync",
    F,
    "thread append f a 10; child fsync f; child append f b 1",
    { f: "o1000 a10" },
  ],
  ["a file is known under its new name", F, "write f a 10 0; rename f g; fsync .", { g: "o1000" }],
  ["a sync under one link covers the other", F, "link f g; append f a 1; fsync g", { f: "o1000 a1" }],
  ["writev and copies are followed", { ...F, s: "s2000" }, "writev f a 600 100; copy f s", { ...F, s: "s2000" }],
  ["a hole is filled again", F, "punch f 100 600", F],
  ["room that was added goes", F, "allocate f 9000; write f a 10 5000; ftruncate f 20000", F],
  ["sync_file_range promises nothing", F, "append f a 10; sync-range f", F],
  ["syncfs covers files and names", F, "create g; append g a 1; syncfs .", { ...F, g: "a1" }],
  ["msync covers plain writes", F, "write f a 10 0; msync f", { f: "a10 o990" }],
  ["RWF_DSYNC is a sync", F, "write-rwf f a 10 0", { f: "a10 o990" }],
  ["O_DSYNC covers only its own sectors", F, "write f a 1000 0; write-dsync f b 10 600", { f: "o512 a88 b10 a390" }],
  ["O_SYNC covers the size", F, "append f a 1048; append-sync f b 10", { f: "o1000 _1048 b10" }],
  ["O_SYNC covers a truncation", F, "create f; append-sync f b 10", { f: "b10" }],
  ["a file that may not be written is put back", F, "append f a 10; chmod f 444", F],
  ["a removed file comes back as it was synced", F, "append f a 10; unlink f; create f; append f b 5; fsync f", F],
  ["a removed tree comes back", TWO, "unlink a/f; rmdir a; mkdir a; create a/g", TWO],
  ["a directory gets its name back", TWO, "rename a c; create c/g; fsync c; rename b a", { ...TWO, "a/g": "" }],
  ["an exchange is undone", { ...F, g: "g1" }, "exchange f g; symlink f s", { ...F, g: "g1" }],
  ["a call that failed is nothing to undo", F, "try rename f x/y; try mkdir f; try rmdir f", F],
  ["a move is undone whole", TWO, "rename a/f b/f", TWO],
  ["a sync of a move's target covers it", TWO, "rename a/f b/f; fsync b", { a: "/", b: "/", "b/f": "o1000" }],
  [
    "and so does one of its source",
    TWO,
    "mkdir c; rename a/f c/f; fsync a",
    { a: "/", b: "/", c: "/", "c/f": "o1000" },
  ],
  ["but not for a file that was only just made", TWO, "create b/t; rename b/t a/f; fsync b", TWO],
  ["which its target's sync covers", TWO, "create b/t; rename b/t a/f; fsync a", { ...TWO, "a/f": "" }],
])("%s", async (_, before, steps, after) => {
  const node = newNode(before);
  await node.run(...steps.split("; "));
  node.cut();
  expect(node.tree()).toEqual(after);
});

test("the record names each file and range", async () => {
  const node = newNode({ wal: "o1000", page: "o4096", old: "o10", cut: "o100", room: "" });
  const steps = ["append wal n 412", "write page n 100 50", "write page n 600 3000", "truncate cut 40"];
  await node.run(...steps, "allocate room 9000", "write room n 5 0", "create t", "rename t new", "unlink old");
  expect(node.cut()).toEqual([
    { file: "wal", change: "write", bytes: 412, ranges: [[1000, 1412]] },
    {
      file: "page",
      change: "write",
      bytes: 700,
      ranges: [
        [50, 150],
        [3000, 3600],
      ],
    },
    { file: "cut", change: "truncation", bytes: 60, ranges: [[40, 100]] },
    { file: "room", change: "write", bytes: 5, ranges: [[0, 5]] },
    { file: "room", change: "extension", bytes: 9000, ranges: [[0, 9000]] },
    { file: "t", change: "creation" },
    { file: "new", change: "rename", from: "t" },
    { file: "old", change: "removal" },
  ]);
  expect(statSync(join(node.folder, "old")).nlink).toBe(1);
});

describe("tearing", () => {
  async function outcomes(before: string, steps: string, tearing: "sectors" | "holes" = "sectors", count = 60) {
    const seen = [];
    for (const seed of seeds(count)) {
      const node = newNode({ f: before });
      await node.run(...steps.split("; "));
      node.cut(tearing, seed);
      seen.push(node.tree().f);
      node.remove();
    }
    return seen;
  }
  const kinds = async (...terms: Parameters<typeof outcomes>) => [...new Set(await outcomes(...terms))].sort();

  test("keeps any set of overwritten sectors, and the same for the same seed", async () => {
    const seen = await outcomes("o1024", "write f n 1024 0");
    expect([...new Set(seen)].sort()).toEqual(["n512 o512", "o1024", "o512 n512"]);
    expect(await outcomes("o1024", "write f n 1024 0", "sectors", 15)).toEqual(seen.slice(0, 15));
  });

  test("never mixes what was truncated with what came after", async () => {
    expect(await kinds("o2000", "create f; append f n 1000")).toEqual(["", "n512", "o2000"]);
  });

  test("does not take a truncation that failed for one that was made", async () => {
    expect(await kinds("o1000", "try ftruncate-read-only f 0; append f n 10", "sectors", 20)).toEqual(["o1000"]);
  });

  test("leaves holes in what was appended only if asked", async () => {
    expect(await kinds("", "append f n 1024", "holes")).toEqual(expect.arrayContaining(["_512 n512", "n512", ""]));
  });
});

test("a kill makes nothing durable, and a power loss makes durable what it leaves", async () => {
  const node = newNode(F);
  await node.run("append f a 10", "create g");
  await node.run("append f b 10");
  node.cut();
  expect(node.tree()).toEqual(F);
  await node.run();
  expect(node.cut()).toEqual([]);
});

test("a sync that has not returned has promised nothing, unless the daemon was only killed", async () => {
  for (const [isRestarted, left] of [
    [false, "o1000"],
    [true, "o1000 a10"],
  ] as const) {
    const node = newNode(F);
    node.tracked.control.set("stall", 1);
    await node.start("append f a 10", "fsync f");
    await eventually(() => expect(node.tracked.control.get("stalled")).toBe(1));
    await node.daemon.kill();
    if (isRestarted) await node.run();
    node.cut();
    expect(node.tree().f).toBe(left);
  }
});

test("what a failed sync left unwritten is not written by the next, unless its page is", async () => {
  const node = newNode({ f: "o8192" });
  node.tracked.control.set("failing", 2);
  await node.run("write f a 10 0", "write f b 10 4096", "try fsync f", "write f c 10 6000", "fsync f");
  expect(node.output()).toContain("fsync f: EIO");
  node.cut();
  expect(node.tree().f).toBe("o4096 b10 o1894 c10 o2182");
});

test("what another program changes while the daemon is down stays", async () => {
  const node = newNode({ ...F, g: "o10" });
  await node.run("append f a 10", "append g a 10");
  appendFileSync(join(node.folder, "f"), "mm");
  await node.run();
  node.cut();
  expect(node.tree()).toEqual({ f: "o1000 a10 m2", g: "o10" });
});

test("another node keeps its unsynced writes, and a directory that it has come to use", async () => {
  const [one, other] = [newNode(), newNode(F)];
  await one.run("mkdir shared", "create shared/own");
  await other.run("append f a 1", `create ${one.folder}/shared/theirs`);
  one.cut();
  expect([one.tree(), other.tree()]).toEqual([{ shared: "/", "shared/theirs": "" }, { f: "o1000 a1" }]);
});

test("a file outside the cluster's folder is left alone, and is a doubt once it is read back", async () => {
  const file = join(scratch(), "f");
  writeFileSync(file, "o");
  const node = newNode();
  await node.run(`append ${file} a 2`);
  node.cut();
  expect([readFileSync(file, "utf8"), node.tracked.keptOutside]).toEqual(["oaa", undefined]);
  await node.run(`read ${file}`);
  expect(node.tracked.keptOutside).toBe(file);
});

test("but an empty folder that the command names is the run's own", async () => {
  const [file, node] = [join(scratch(), "f"), newNode()];
  await node.run(`create ${file}`, `fsync ${dirname(file)}`, `append ${file} a 2`);
  expect(node.cut()).toEqual([{ file, change: "write", bytes: 2, ranges: [[0, 2]] }]);
});

test.each([
  ["mmap f", /through a shared mapping \(mmap\)/],
  ["mprotect f", /through a shared mapping \(mmap\)/],
  ["aio f", /with io_submit/],
])("%s cannot be followed", async (step, why) => {
  const node = newNode(F);
  await node.run(step);
  expect(node.tracked.blindness).toMatch(why);
});

test("random steps leave what a model of the syncs says, through several losses of power", async () => {
  type File = { now: string; synced: string };
  for (const seed of seeds(30)) {
    const random = new Random(seed);
    const node = newNode({ a: "/", b: "/" });
    const directories = ["a", "b"].map((name) => ({
      name,
      now: new Map<string, File>(),
      synced: new Map<string, File>(),
    }));
    const step = (): string => {
      const { name, now, synced } = random.pick(directories);
      const [one, two] = [`${name}/${random.below(3)}`, `${name}/${random.below(3)}`];
      const [file, letter, length, at] = [
        now.get(one),
        random.pick([..."pqrs"]),
        random.between(1, 1500),
        random.below(2000),
      ];
      const verb = file
        ? random.pick(["append", "write", "truncate", "create", "fsync", "fsync", "names", "rename", "link", "unlink"])
        : "create";
      if (!file) now.set(one, { now: "", synced: "" });
      else if (verb === "append") file.now += letter.repeat(length);
      else if (verb === "write")
        file.now = file.now.slice(0, at).padEnd(at, "\0") + letter.repeat(length) + file.now.slice(at + length);
      else if (verb === "truncate") file.now = file.now.slice(0, at).padEnd(at, "\0");
      else if (verb === "create") file.now = "";
      else if (verb === "fsync") file.synced = file.now;
      else if (verb === "unlink") now.delete(one);
      else if (verb === "link" && !now.has(two)) now.set(two, file);
      else if (verb === "rename" && now.get(two) !== file) now.set(two, file).delete(one);
      if (verb === "rename" || verb === "link") return `try ${verb} ${one} ${two}`;
      if (verb !== "names")
        return verb === "truncate" ? `truncate ${one} ${at}` : `${verb} ${one} ${letter} ${length} ${at}`;
      synced.clear();
      for (const entry of now) synced.set(...entry);
      return `fsync ${name}`;
    };
    for (let life = 0; life < 3; life++) {
      await node.run(...Array.from({ length: 60 }, step));
      node.cut();
      for (const directory of directories) directory.now = new Map(directory.synced);
      const files = directories.flatMap(({ now }) => [...now]);
      for (const [, file] of files) file.now = file.synced;
      const expected = Object.fromEntries(files.map(([path, { now }]) => [path, spelt(now)]));
      expect(node.tree(), `seed ${seed}`).toEqual({ a: "/", b: "/", ...expected });
    }
    node.remove();
  }
});
