/** The packed tarball, installed in a project outside the checkout and used as the manual says. */

import { cpSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { blocksOf, PAGES } from "../docs/pages.ts";
import { start, temporaryFolder } from "../recorder/rig.ts";
import { requireProgram } from "../system/programs.ts";

requireProgram("python3");

const cleanUps: (() => unknown)[] = [];
const later = (cleanUp: () => unknown) => cleanUps.push(cleanUp);
afterAll(async () => {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
});

const project = temporaryFolder(later);
const light = temporaryFolder(later);
const INSTALLED = `node_modules/${manifest.name}`;
const ALIBI = join(project, "node_modules/.bin/alibi");
let server: string;

async function run(command: string[], { status = 0, cwd = project } = {}) {
  const program = start(command, { cwd, env: { ALIBI_SERVER: server }, later });
  expect(await program.exit, program.stdout + program.stderr).toBe(status);
  return program;
}

beforeAll(async () => {
  await run(["npm", "pack", "--pack-destination", project], { cwd: process.cwd() });
  const [tarball] = readdirSync(project);
  await run([process.execPath, "pack-light.js", light], { cwd: process.cwd() });
  writeFileSync(join(project, "package.json"), '{"private": true}');
  cpSync("test/package/programs", project, { recursive: true });
  const tools = ["typescript", "@types/node"].map((name) => `${name}@${manifest.devDependencies[name]}`);
  await run(["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", `./${tarball}`, ...tools]);
  const service = start([ALIBI, "serve", "--port", "0", "--min-free", "0"], { cwd: project, later });
  [, server] = await service.said(/listening on (\S+)\n/);
});

test("it checks a sample that it came with", async () => {
  const sample = `${INSTALLED}/histories/samples/postgres-repeatable-read.jsonl.gz`;
  const { stdout } = await run([ALIBI, "check", "--json", sample], { status: 1 });
  expect(JSON.parse(stdout).anomalyTypes).toContain("G2-item");
});

test("the manual's TypeScript compiles under strict, and so does a program that then records", async () => {
  const examples = PAGES.flatMap(blocksOf).filter(({ language }) => language === "ts");
  for (const [i, { code }] of examples.entries()) writeFileSync(join(project, `example-${i}.mts`), code);
  const sources = readdirSync(project).filter((name) => name.endsWith(".mts"));
  await run(["node_modules/.bin/tsc", "--strict", "--module", "nodenext", "--types", "node", ...sources]);
  expect((await run([process.execPath, "record.mjs"])).stdout).toBe("valid 50\nvalid 50\n");
});

test("a Python program records with a copy of the recorder", async () => {
  cpSync(join(project, INSTALLED, "recorders/python/alibi_recorder.py"), join(project, "alibi_recorder.py"));
  expect((await run(["python3", "record.py"])).stdout).toBe("invalid\n");
});

test("a built-in scenario catches its bug, and the service files the finding", async () => {
  const { stdout } = await run([ALIBI, "run", "simulated-stale-omap", "--json"], { status: 1 });
  expect(JSON.parse(stdout).anomalyTypes).toEqual(["nonlinearizable"]);
  expect((await run([ALIBI, "findings"])).stdout).toContain("rados:nonlinearizable");
});

/** Until the test ends, the project is as if these had not been installed. */
function without(...packages: string[]) {
  for (const folder of packages.map((name) => join(project, "node_modules", name))) {
    renameSync(folder, `${folder}-absent`);
    onTestFinished(() => renameSync(`${folder}-absent`, folder));
  }
}

test("without optional packages it still checks, and whatever needs one says what to install", async () => {
  without(...Object.keys(manifest.optionalDependencies));
  expect((await run([ALIBI, "run", "postgres-lost-update"], { status: 2 })).stderr).toContain("npm install pg");
  without("@libsql", "msgpackr-extract");
  for (const command of [
    ["serve", "--port", "0"],
    ["run", "simulated-omap"],
  ]) {
    const { stderr } = await run([ALIBI, ...command], { status: 2 });
    expect(stderr).toMatch(/^.*npm install --include=optional.*\[not-installed\]\n$/);
  }
  const { stdout } = await run([ALIBI, "check", `${INSTALLED}/histories/samples/write-skew.jsonl`], { status: 1 });
  expect(stdout).toContain("G2-item");
});

/** A project with only one of the lighter tarballs, and the packages that came with it. */
async function lightProject(kind: string) {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "package.json"), '{"private": true}');
  const tarball = join(light, `alibi-${kind}-${manifest.version}.tgz`);
  await run(["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", tarball], { cwd });
  return { cwd, packages: readdirSync(join(cwd, "node_modules")).filter((name) => !name.startsWith(".")) };
}

test("the recorder's tarball installs nothing else, has its types, and records", async () => {
  const { cwd, packages } = await lightProject("recorder");
  expect(packages).toEqual([manifest.name]);
  cpSync("test/package/programs/record-only.mts", join(cwd, "record.mts"));
  const types = ["--types", "node", "--typeRoots", join(project, "node_modules/@types")];
  await run([join(project, "node_modules/.bin/tsc"), "--strict", "--module", "nodenext", ...types, "record.mts"], {
    cwd,
  });
  expect((await run([process.execPath, "record.mjs"], { cwd })).stdout).toBe("valid\n");
});

test("the checker's tarball checks, draws and pushes a file, and says what the rest needs", async () => {
  const { cwd, packages } = await lightProject("check");
  expect(packages.filter((name) => /fastify|zod|libsql|redis/.test(name))).toEqual([]);
  const [alibi, sample] = [join(cwd, "node_modules/.bin/alibi"), `${INSTALLED}/histories/samples/write-skew.jsonl`];
  for (const command of [["check", "--html", "page.html"], ["push"]]) {
    expect((await run([alibi, ...command, sample], { cwd, status: 1 })).stdout).toContain("G2-item");
  }
  for (const command of [
    ["serve", "--port", "0"],
    ["run", "simulated-omap"],
  ]) {
    expect((await run([alibi, ...command], { cwd, status: 2 })).stderr).toMatch(
      /^.*whole package.*\[not-installed\]\n$/,
    );
  }
});
