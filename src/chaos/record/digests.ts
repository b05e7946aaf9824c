/** Hashes what a run is made of: the code of its test, which a gate freezes, and the programs that it starts. */

import { createHash } from "node:crypto";
import { createReadStream, existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { isAbsolute, join, sep } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import type { Digests } from "../../contracts/account.ts";
import { planOf, type Scenario } from "../../contracts/scenario.ts";
import { isFile } from "../../files.ts";
import { TEST_COMMANDS } from "../../gate/terms.ts";
import { withoutSecrets } from "../secrets/variables.ts";

type Part = [name: string, words: readonly string[]];

const SCRIPT = /\.[cm]?[jt]s$/;
/** It also matches in comments and strings, which can only add a file. */
const IMPORT = /\b(?:from|import|require)\s*\(?\s*(["'`])([^"'`\n]+)\1/g;
const PACKAGE = /^(@[\w.-]+\/)?[\w.-]+/;
const OWN_PACKAGE = "alibi-checker";
const MAX_PROGRAMS = 64;

/** Where the files lie makes no difference. Nor does a secret, which could be guessed from a digest. */
export async function testDigests(scenario: Scenario): Promise<Digests> {
  const { subject, faults, outsideWorkloads } = planOf(withoutSecrets(scenario));
  const parts: Part[] = [
    ["the subject's module", subject.module === undefined ? [] : [subject.module]],
    ...TEST_COMMANDS.map((name): Part => [`the subject's ${name} command`, subject.commands?.[name] ?? []]),
    ...outsideWorkloads.map(({ name, command }): Part => [`the outside workload ${name}`, command]),
    // Its arguments may name files that it writes.
    ...Object.entries(faults.commands).map(
      ([name, { inject, heal = [] }]): Part => [`the program of the fault ${name}`, [inject[0]!, ...heal.slice(0, 1)]],
    ),
  ];
  const digests: Record<string, string> = {};
  for (const [name, words] of parts) {
    const hash = createHash("sha256").update(JSON.stringify(words.map((word) => (namesFile(word) ? null : word))));
    for (const file of withImports(words.filter(namesFile), "all")) hash.update(await digestOf(file));
    if (words.length > 0) digests[name] = hash.digest("hex");
  }
  return digests;
}

/** Adds each file that the words name, and each that such a script imports by its path, unless it is known already. */
export async function withPrograms(known: Digests, words: readonly string[], clusterFolder: string): Promise<Digests> {
  const named = words.filter(
    (word) => word !== process.execPath && !word.startsWith(clusterFolder + sep) && namesFile(word),
  );
  const digests = { ...known };
  for (const file of withImports(named, "paths").slice(0, MAX_PROGRAMS)) digests[file] ??= await digestOf(file);
  return digests;
}

/** In an order that follows from their content alone. */
function withImports(entries: readonly string[], follow: "all" | "paths"): string[] {
  const files = new Set(entries.map((entry) => realpathSync(entry)));
  for (const file of files) {
    if (file.endsWith(".py")) for (const found of pythonImports(file)) files.add(realpathSync(found));
    if (!SCRIPT.test(file)) continue;
    for (const [, , name] of readFileSync(file, "utf8").matchAll(IMPORT)) {
      if (follow === "all" || /^[./]/.test(name!))
        for (const found of resolved(name!, file)) files.add(realpathSync(found));
    }
  }
  return [...files];
}

/** Both builds of a package count, as `require` does not find the one that `import` takes. */
function resolved(name: string, parent: string): string[] {
  const owner = /^(\.|file:)/.test(name) ? undefined : PACKAGE.exec(name)?.[0];
  if (isBuiltin(name) || owner === OWN_PACKAGE) return [];
  const { resolve } = createRequire(parent);
  const manifest =
    owner && (resolve.paths(name) ?? []).map((folder) => join(folder, owner, "package.json")).find(existsSync);
  const exported = manifest ? [...readFileSync(manifest, "utf8").matchAll(/"(\.\/[^"*]+\.m?js)"/g)] : [];
  const found = exported.map(([, path]) => join(manifest!, "..", path!));
  try {
    found.push(resolve(name.startsWith("file:") ? fileURLToPath(name) : name.replace(/(?<=.)[?#].*/, "")));
  } catch {
    // It is no import, or one that the module can do without.
  }
  return found.filter(namesFile);
}

/** Those that lie beside it. */
function pythonImports(file: string): string[] {
  const statements = [...readFileSync(file, "utf8").matchAll(/^\s*(?:from\s+([\w.]+)\s+)?import\s+\(?([\w., ]*)/gm)];
  const names = statements.flatMap(([, from = "", list]) => [
    from,
    ...list!.split(/[, ]+/).map((name) => `${from}.${name}`),
  ]);
  const paths = names.map((name) => join(file, "..", ...name.split(".")));
  return paths.flatMap((path) => [`${path}.py`, join(path, "__init__.py")]).filter(namesFile);
}

function namesFile(word: string): boolean {
  return isAbsolute(word) && isFile(word);
}

async function digestOf(file: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(file), hash);
  return hash.digest("hex");
}
