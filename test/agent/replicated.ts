/** Builds of the replicated store, and scenarios for them. */

import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { folderWith, program } from "./harness.ts";

export const SEEDS = (process.env.ALIBI_SEEDS ?? "1").split(",").map(Number);

export const source = (name) => readFileSync(program(`replicated-${name}.mjs`), "utf8");

export const build = (...flaws) => source("store").replace("FLAWS = []", `FLAWS = ${JSON.stringify(flaws)}`);

export function scenario(buildFile, { module = "subject.mjs", model = "list-append", ...settings } = {}) {
  return {
    subject: { module, nodes: 3, program: buildFile, settings },
    workload: { model, clients: 6, rate: 300, keys: 3, maxLength: 1 },
    faults: { types: ["kill"], quiet: ["100ms", "200ms"], hold: ["100ms", "200ms"], auditEvery: 2 },
    duration: "2s",
    minFreeDisk: "0",
  };
}

/** A project that has Alibi installed, with the subject in it. */
export function projectWith(files) {
  const folder = folderWith({ "subject.mjs": source("subject"), "replicated-names.mjs": source("names"), ...files });
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(fileURLToPath(new URL("../..", import.meta.url)), join(folder, "node_modules/alibi-checker"));
  return folder;
}
