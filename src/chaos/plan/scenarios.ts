/** Reads scenarios: the built-in ones, and users' files of YAML or JSON. */

import { existsSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, extname, join, resolve } from "node:path";
import { AlibiError } from "../../../histories/errors.ts";
import { plainName } from "../../../histories/history.ts";
import { brief } from "../../../histories/json.ts";
import { SCENARIO, type Scenario } from "../../contracts/scenario.ts";
import { isFile } from "../../files.ts";
import { readSettingsFile, vet } from "../../settings-file.ts";

type Fields = Record<string, unknown>;

const BUILT_IN = join(dirname(createRequire(import.meta.url).resolve("alibi-checker/package.json")), "scenarios");
const MAX_ANCESTORS = 8;

export function builtInScenarios(): Scenario[] {
  return builtInNames().map((name) => loadScenario(name));
}

/** A built-in name comes before a file of that name. */
export function loadScenario(nameOrPath: string, baseFolder = "."): Scenario {
  return vetted(fieldsAt(nameOrPath, baseFolder, 0), nameOrPath);
}

/** Paths in it are taken from `baseFolder`. */
export function scenarioOf(data: unknown, baseFolder = "."): Scenario {
  return vetted(completed(data, baseFolder, 0), "the scenario");
}

function vetted(fields: Fields, where: string): Scenario {
  vet(SCENARIO, fields, where);
  return fields as Scenario;
}

function builtInNames(): string[] {
  return readdirSync(BUILT_IN)
    .map((file) => basename(file, ".yaml"))
    .sort();
}

function fieldsAt(nameOrPath: string, baseFolder: string, depth: number): Fields {
  const names = builtInNames();
  const isBuiltIn = names.includes(plainName(nameOrPath));
  const path = isBuiltIn ? join(BUILT_IN, `${plainName(nameOrPath)}.yaml`) : resolve(baseFolder, nameOrPath);
  if (!existsSync(path)) {
    throw new AlibiError("usage", `${brief(nameOrPath)} is no file, and no built-in scenario: ${names.join(", ")}`);
  }
  const data = readSettingsFile(path);
  const name =
    basename(path, extname(path))
      .replace(/[^\w.-]+/g, "-")
      .replace(/^\W+/, "")
      .slice(0, 64) || "scenario";
  return completed(isFields(data) ? { name, ...data } : data, dirname(path), depth);
}

function completed(data: unknown, folder: string, depth: number): Fields {
  if (!isFields(data)) throw new AlibiError("usage", "a scenario is a map, with a subject and a workload");
  const { extends: parent, ...own } = data;
  if (isFields(own.subject)) own.subject = withAbsolutePaths(own.subject, folder);
  if (isFields(own.faults)) own.faults = withAbsolutePrograms(own.faults, folder);
  if (Array.isArray(own.outsideWorkloads)) {
    own.outsideWorkloads = own.outsideWorkloads.map((one) =>
      isFields(one) ? { ...one, command: withAbsoluteWords(one.command, folder) } : one,
    );
  }
  if (parent === undefined) return merged({}, own);
  if (typeof parent !== "string") throw new AlibiError("usage", "extends must be a scenario's name or path");
  if (depth === MAX_ANCESTORS) throw new AlibiError("usage", `scenarios extend each other over ${depth} deep`);
  const { description: _description, ...inherited } = fieldsAt(parent, folder, depth + 1);
  return merged(inherited, own);
}

function withAbsolutePaths(fields: Fields, folder: string): Fields {
  const absolute = ([name, value]: [string, unknown]): [string, unknown] => {
    if (/^(module|program|upgrade)$/.test(name) && typeof value === "string") return [name, resolve(folder, value)];
    if (name === "start") return [name, withAbsoluteWords(value, folder)];
    if (name === "commands" && isFields(value)) {
      return [
        name,
        Object.fromEntries(Object.entries(value).map(([field, words]) => [field, withAbsoluteWords(words, folder)])),
      ];
    }
    if (name !== "nodes" || !Array.isArray(value)) return [name, value];
    return [name, value.map((node) => (isFields(node) ? withAbsolutePaths(node, folder) : node))];
  };
  return Object.fromEntries(Object.entries(fields).map(absolute));
}

/** These commands run in the cluster's folder, so a word that is plainly a path from the scenario's is made absolute. */
function withAbsoluteWords(words: unknown, folder: string): unknown {
  const isPath = (word: string, place: number): boolean =>
    /^\.\.?\//.test(word) ||
    (place === 0 && /^[^{]*\//.test(word)) ||
    (/[./]/.test(word) && isFile(resolve(folder, word)));
  if (!Array.isArray(words)) return words;
  return words.map((word, place) => (typeof word === "string" && isPath(word, place) ? resolve(folder, word) : word));
}

/** The first word of a command is a path if it has a slash, as in a shell. */
function withAbsolutePrograms(fields: Fields, folder: string): Fields {
  const absolute = ([name, value]: [string, unknown]): [string, unknown] => {
    if (isFields(value)) return [name, withAbsolutePrograms(value, folder)];
    const [program, ...args] = (name === "inject" || name === "heal") && Array.isArray(value) ? value : [];
    return [name, typeof program === "string" && program.includes("/") ? [resolve(folder, program), ...args] : value];
  };
  return Object.fromEntries(Object.entries(fields).map(absolute));
}

/** Maps merge, and anything else replaces. A null, which is also YAML's blank, takes the field away. */
function merged(base: Fields, changes: Fields): Fields {
  const fields = new Map(Object.entries(base));
  for (const [name, value] of Object.entries(changes)) {
    const old = fields.get(name);
    if (value === null) fields.delete(name);
    else if (value !== undefined) fields.set(name, isFields(value) ? merged(isFields(old) ? old : {}, value) : value);
  }
  return Object.fromEntries(fields);
}

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
