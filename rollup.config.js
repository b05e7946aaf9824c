// Rollup leaves a top-level `const` as it is, so V8 can fold it. A bundler that makes it `var` slows the scanners.

import { chmodSync, readFileSync, rmSync } from "node:fs";
import { extname, relative } from "node:path";
import { transform } from "esbuild";
import { defineConfig } from "rollup";
import { assembly } from "./rollup.assembly.js";
import { browserScripts } from "./rollup.browser.js";

const STRIPPING = { format: "esm", target: "node20", tsconfigRaw: readFileSync("tsconfig.json", "utf8") };

const typescript = {
  name: "typescript",
  transform: async (source, id) =>
    (await transform(source, { ...STRIPPING, loader: extname(id).slice(1), sourcefile: id })).code,
};

/** A model's `simulation` is then undefined. A check never asks for one, and they are a sixth of the core that it would load. */
const withoutSimulations = {
  name: "without-simulations",
  load: (id) =>
    id.endsWith("/simulation/store.ts") ? { code: "export default {};", syntheticNamedExports: true } : null,
};

/** V8 then has a third less to scan. Functions, classes and methods keep their names, for stack traces and profiles. */
const compact = {
  name: "compact",
  // In any earlier hook, the names of chunks are placeholders, which a line break could cut in two.
  async generateBundle(_, bundle) {
    const settings = { minifyWhitespace: true, minifyIdentifiers: true, lineLimit: 120 };
    for (const chunk of Object.values(bundle)) chunk.code = (await transform(chunk.code, settings)).code;
  },
};

const common = {
  external: (id, importer) => importer !== undefined && /^[@\w]/.test(id),
  // A chunk takes what it imports from any that does not name it, which can close a circle.
  onLog: (level, log, report) => report(log.code === "CIRCULAR_CHUNK" ? "error" : level, log),
};

const output = {
  // One flat folder, so that every chunk finds the entries of threads and processes beside itself.
  dir: "dist",
  hoistTransitiveImports: false,
  minifyInternalExports: false,
  intro: ({ moduleIds }) => moduleIds.map((id) => `// ${relative(".", id)}`).join("\n"),
};

/** What nearly every check loads. Each chunk costs a millisecond or two, so these come in one, with all that they import. */
const CORE = [
  "src/cli/program.ts",
  "src/cli/check.ts",
  "src/cli/check-command.ts",
  "histories/formats/json.ts",
  "checkers/engine/report.ts",
  "checkers/graph/groups.ts",
  "checkers/graph/hash.ts",
  "checkers/graph/int-list.ts",
  "checkers/graph/numbering.ts",
  "checkers/graph/sorted.ts",
  "checkers/graph/workspace.ts",
  "histories/fingerprints.ts",
  "checkers/models/linearizable/spec/misfit.ts",
  "checkers/models/transactions/spec/predicates.ts",
  "checkers/models/transactions/spec/rows.ts",
  "histories/objects.ts",
  "checkers/engine/activity.ts",
  "checkers/engine/shards.ts",
];
const CHUNKS = {
  core: CORE,
  graph: ["checkers/graph/components.ts", "checkers/graph/part.ts", "checkers/graph/polygraph.ts"],
  linearizable: ["checkers/models/linearizable/check/checkers.ts"],
  transactions: ["checkers/models/transactions/check/checker.ts"],
};
const THREADS_OF_A_CHECK = { worker: "workers/worker.ts", "work-thread": "src/cli/work-thread.ts" };

export default defineConfig([
  {
    ...common,
    input: {
      cli: "src/cli/main.ts",
      index: "src/index.ts",
      recorder: "src/recorder/index.ts",
      chaos: "src/chaos/index.ts",
      relay: "src/chaos/cluster/relay.ts",
      ...THREADS_OF_A_CHECK,
      "job-process": "src/agent/jobs/job-process.ts",
      "store-thread": "src/store/store-thread.ts",
      "intake-thread": "src/server/work/intake-thread.ts",
      "check-process": "src/server/work/check-process.ts",
      "rados-process": "src/chaos/subjects/ceph/client/rados-process.ts",
    },
    plugins: [
      assembly,
      browserScripts,
      typescript,
      {
        name: "dist",
        renderStart: () => rmSync("dist", { recursive: true, force: true }),
        writeBundle: () => chmodSync("dist/cli.js", 0o755),
      },
    ],
    output: {
      ...output,
      // `base` is what the recorder shares with the core. It runs in its users' programs, which check nothing.
      manualChunks: { base: ["histories/errors.ts", "histories/json.ts", "histories/exact-json.ts"], ...CHUNKS },
    },
  },
  // `alibi check` again, as CommonJS, which Node loads sooner on each thread. That is a tenth of a small check.
  {
    ...common,
    input: { "check-main": "src/cli/check-main.ts", ...THREADS_OF_A_CHECK },
    plugins: [withoutSimulations, typescript, compact],
    output: {
      ...output,
      format: "cjs",
      entryFileNames: "[name].cjs",
      chunkFileNames: "[name]-[hash].cjs",
      generatedCode: { preset: "es2015", symbols: false },
      manualChunks: { start: ["src/cli/heap-plan.ts"], ...CHUNKS },
    },
  },
]);
