import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { defineConfig, type Options } from "tsup";
import manifest from "./package.json" with { type: "json" };

/** What nearly every check loads, with all that it imports. */
const CORE = [
  "src/cli/check.ts",
  "src/server/settings.ts",
  "src/simulator/options.ts",
  "histories/formats/json.ts",
  "checkers/engine/report.ts",
  "checkers/graph/groups.ts",
  "checkers/graph/int-list.ts",
];

// One flat folder, so that every chunk finds worker.js beside itself.
export default defineConfig({
  entry: {
    cli: "src/cli/main.ts",
    index: "src/index.ts",
    recorder: "src/recorder/index.ts",
    chaos: "src/chaos/index.ts",
    relay: "src/chaos/cluster/relay.ts",
    worker: "workers/worker.ts",
    "work-thread": "src/cli/work-thread.ts",
    "job-process": "src/agent/jobs/job-process.ts",
    "store-thread": "src/store/store-thread.ts",
    "intake-thread": "src/server/work/intake-thread.ts",
    "check-process": "src/server/work/check-process.ts",
    "rados-process": "src/chaos/subjects/ceph/client/rados-process.ts",
  },
  format: "esm",
  target: "node20",
  clean: true,
  external: Object.keys(manifest.optionalDependencies),
  esbuildPlugins: [coreInOneChunk()],
  plugins: [{ name: "restore-constants", renderChunk: (code) => ({ code: localBindings(restoreConstants(code)) }) }],
});

/**
 * Modules share a chunk if the same entry points reach them, and each `import()` is an entry point. That would cut the
 * core into some forty chunks, which cost a millisecond or two each to load. So every entry point is made to reach it all.
 */
function coreInOneChunk(): NonNullable<Options["esbuildPlugins"]>[number] {
  const resolveDir = process.cwd();
  const importOf = (path: string): string => `import ${JSON.stringify(join(resolveDir, path))};\n`;
  const core = CORE.map(importOf).join("");
  return {
    name: "core-in-one-chunk",
    setup(build) {
      // The recorder runs in its users' programs, which check nothing.
      const { recorder: _, ...entries } = build.initialOptions.entryPoints as Record<string, string>;
      const paths = Object.values(entries).map((entry) => join(resolveDir, entry));
      build.onLoad({ filter: /\.ts$/, namespace: "file" }, ({ path }) =>
        paths.includes(path) ? { contents: readFileSync(path, "utf8") + core, loader: "ts" } : undefined,
      );
      build.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir: from }) =>
        kind === "dynamic-import" ? { path: relative(resolveDir, join(from, path)), namespace: "lazy" } : undefined,
      );
      build.onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
        contents: `${core}export * from ${JSON.stringify(join(resolveDir, path))};`,
        resolveDir,
      }));
    },
  };
}

/** Bundling turns top-level constants into variables, which V8 cannot fold. That slows the scanners by a fifth. */
function restoreConstants(code: string): string {
  return code.replace(/^var (\w+) = /gm, (declaration, name: string) => {
    const assignments = code.match(
      new RegExp(`\\b${name}\\s*([-+*|&?]*=(?![=>])|\\+\\+|--)|(\\+\\+|--)${name}\\b`, "g"),
    );
    return assignments?.length === 1 ? `const ${name} = ` : declaration;
  });
}

/**
 * V8 cannot fold a name that a module imports or exports either, so each chunk works with constant copies of them.
 * That is safe because chunks have no import cycles, and no module exports a variable.
 */
function localBindings(code: string): string {
  const namesIn = (list: string): string[] => list.split(",").map((item) => item.trim());
  const plain = (names: string[]): string[] => names.filter((name) => /^\w+$/.test(name) && name !== "default");
  const copies = (names: string[], copy: (name: string) => string): string =>
    plain(names).length > 0 ? `const ${plain(names).map(copy).join(", ")};\n` : "";
  const renamed = (names: string[], rename: (name: string) => string): string =>
    names.map((name) => (plain([name]).length > 0 ? rename(name) : name)).join(", ");
  return code
    .replace(/^import \{([^}]+)\} from ("\.\/chunk-\w+\.js");\n/gm, (_, list: string, from: string) => {
      const names = namesIn(list);
      const imported = renamed(names, (name) => `${name} as ${name}$in`);
      return `import { ${imported} } from ${from};\n${copies(names, (name) => `${name} = ${name}$in`)}`;
    })
    .replace(/^export \{([^}]+)\};\n/m, (_, list: string) => {
      const names = namesIn(list);
      const exported = renamed(names, (name) => `${name}$out as ${name}`);
      return `${copies(names, (name) => `${name}$out = ${name}`)}export { ${exported} };\n`;
    });
}
