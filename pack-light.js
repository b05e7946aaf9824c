// Packs two lighter tarballs from the build, into the folder given or else this one. Both keep the package's name, so a
// project imports the same paths whichever it has installed.

import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const { scripts, dependencies, devDependencies, optionalDependencies, bin, exports, files, ...common } = JSON.parse(
  readFileSync("package.json", "utf8"),
);
const pick = (all, ...names) => Object.fromEntries(names.map((name) => [name, all[name]]));

/** These files, and all that they import by path. A declaration names the source of another. */
function withImports(...entries) {
  const found = new Set(entries.map((path) => join(path)));
  for (const path of found) {
    for (const [, name] of readFileSync(path, "utf8").matchAll(/(?:from |import ?\(?)["'](\.[^"']+)["']/g)) {
      found.add(join(dirname(path), path.endsWith(".d.ts") ? name.replace(/\.[jt]s$/, ".d.ts") : name));
    }
  }
  return [...found];
}

const KINDS = {
  recorder: {
    exports: pick(exports, "./recorder", "./package.json"),
    files: [...withImports(...Object.values(exports["./recorder"])), "recorders/python/alibi_recorder.py"],
  },
  check: {
    bin,
    exports: pick(exports, ".", "./recorder", "./package.json"),
    files,
    dependencies: pick(dependencies, "commander", "msgpackr", "piscina"),
  },
};

for (const [kind, fields] of Object.entries(KINDS)) {
  const folder = mkdtempSync(join(tmpdir(), "alibi-pack-"));
  for (const path of [...fields.files, "LICENSE", "README.md"]) cpSync(path, join(folder, path), { recursive: true });
  writeFileSync(join(folder, "package.json"), `${JSON.stringify({ ...common, ...fields }, null, 2)}\n`);
  const packed = execFileSync("npm", ["pack", "--silent"], { cwd: folder, encoding: "utf8" }).trim();
  const tarball = join(process.argv[2] ?? ".", `alibi-${kind}-${common.version}.tgz`);
  copyFileSync(join(folder, packed), tarball);
  rmSync(folder, { recursive: true });
  console.log(tarball);
}
