/** Runs small programs under the tracker, and cuts their power by hand. */

import { execFileSync } from "node:child_process";
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, afterEach, beforeAll, expect, vi } from "vitest";
import { Booking, privateFolder } from "../../src/chaos/cluster/booking.ts";
import { REAL_CLOCK } from "../../src/chaos/common/clock.ts";
import { Host } from "../../src/chaos/context/host.ts";
import { prepare } from "../../src/chaos/plan/prepare.ts";
import type { Site } from "../../src/chaos/subject/subject.ts";
import { Random } from "../../src/simulator/random.ts";
import { NEVER } from "./clusters.ts";

export const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));

export function compile(name: string, folder: string): string {
  execFileSync("cc", ["-o", join(folder, name), fixture(`${name}.c`), "-pthread"]);
  return join(folder, name);
}

/** By path. A file is spelt as its runs, such as `a600 _10`, where `_` is a zero byte. A directory is `/`. */
export type Tree = Record<string, string>;

const expanded = (runs: string) =>
  runs.replace(/(\D)(\d+) ?/g, (_, letter, count) => letter.replace("_", "\0").repeat(count));
export const spelt = (text: string) =>
  text.replace(/(.)\1*/gs, (run, letter) => `${letter.replace("\0", "_")}${run.length} `).trim();

function treeOf(folder: string, prefix = ""): Tree {
  const parts = readdirSync(folder).map((name) => {
    const [path, stats] = [join(folder, name), lstatSync(join(folder, name))];
    if (stats.isDirectory()) return { [prefix + name]: "/", ...treeOf(path, `${prefix}${name}/`) };
    return { [prefix + name]: stats.isFile() ? spelt(readFileSync(path, "latin1")) : `-> ${readlinkSync(path)}` };
  });
  return Object.assign({}, ...parts);
}

/** One tracker for all the tests of a file. It gives a way to make nodes, each in a folder of its own. */
export function trackedNodes(types: string[]) {
  let [host, site, steps, count] = [] as unknown as [Host, Site, string, number];
  const errors: unknown[] = [];
  beforeAll(async () => {
    const prepared = await prepare({
      name: "test",
      subject: { type: "redis" },
      workload: { model: "set" },
      faults: { types },
    });
    host = new Host(await Booking.take(privateFolder(), "a test"), new Random(1), () => {});
    await host.track(prepared.tracking!, (error) => errors.push(error));
    [site, steps, count] = [
      host.site(prepared, REAL_CLOCK, new Random(1), NEVER),
      compile("steps", host.booking.files),
      0,
    ];
  }, 120_000);
  afterEach(() => expect(errors).toEqual([]));
  afterAll(() => host?.close());

  return (before: Tree = {}, language: "C" | "Node" = "C") => {
    const name = `n${++count}`;
    const folder = join(site.folder, name);
    mkdirSync(folder);
    for (const [path, runs] of Object.entries(before)) {
      mkdirSync(runs === "/" ? join(folder, path) : dirname(join(folder, path)), { recursive: true });
      if (runs !== "/") writeFileSync(join(folder, path), expanded(runs));
    }
    const [program, ...first] = language === "C" ? [steps] : [process.execPath, fixture("steps.mjs")];
    let script: string[] = [];
    const daemon = site.daemon(name, { program, args: () => [...first, ...script], cwd: folder });
    const tracked = host.tracker!.daemon(name);
    const output = () => readFileSync(daemon.log, "utf8");
    return {
      folder,
      daemon,
      tracked,
      output,
      tree: () => treeOf(folder),
      remove: () => rmSync(folder, { recursive: true }),
      start(...given: string[]) {
        script = given;
        writeFileSync(daemon.log, "");
        return daemon.start();
      },
      /** Does the steps, and is then killed. */
      async run(...given: string[]) {
        await this.start(...given);
        await vi.waitFor(() => expect(output()).toMatch(/done\n$/), { timeout: 60_000, interval: 2 });
        await daemon.kill();
        host.tracker!.catchUp();
      },
      cut(tearing: "none" | "sectors" | "holes" = "none", seed = 1) {
        const dropped = host.tracker!.takeBack([tracked], { tearing, random: new Random(seed) }).get(tracked.number)!;
        return JSON.parse(JSON.stringify(dropped).replaceAll(`"${name}/`, '"'));
      },
    };
  };
}
