// Rollup leaves a top-level `const` as it is, so V8 can fold it. A bundler that makes it `var` slows the scanners.

import { chmodSync, readFileSync, rmSync } from "node:fs";
import { extname, relative } from "node:path";
import { transform } from "esbuild";
import { defineConfig } from "rollup";
import { browserScripts } from "./rollup.browser.js";
import { scanners } from "./rollup.scanners.js";

const STRIPPING = { format: "esm", target: "node20", tsconfigRaw: readFileSync("tsconfig.json", "utf8") };

export default defineConfig({
  input: {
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
  external: (id, importer) => importer !== undefined && /^[@\w]/.test(id),
  plugins: [
    scanners,
    browserScripts,
    {
      name: "typescript",
      transform: async (source, id) =>
        (await transform(source, { ...STRIPPING, loader: extname(id).slice(1), sourcefile: id })).code,
    },
    {
      name: "dist",
      renderStart: () => rmSync("dist", { recursive: true, force: true }),
      writeBundle: () => chmodSync("dist/cli.js", 0o755),
    },
  ],
  // A chunk takes what it imports from any that does not name it, which can close a circle.
  onLog: (level, log, report) => report(log.code === "CIRCULAR_CHUNK" ? "error" : level, log),
  output: {
    // One flat folder, so that every chunk finds the entries of threads and processes beside itself.
    dir: "dist",
    hoistTransitiveImports: false,
    minifyInternalExports: false,
    intro: ({ moduleIds }) => moduleIds.map((id) => `// ${relative(".", id)}`).join("\n"),
    // Each chunk costs a millisecond or two to load. These hold the named files with all that they import.
    manualChunks: {
      // What the recorder shares with the core. It runs in its users' programs, which check nothing.
      base: ["histories/errors.ts", "histories/json.ts", "histories/exact-json.ts"],
      // What nearly every check loads.
      core: [
        "src/cli/check.ts",
        "src/cli/check-command.ts",
        "histories/formats/json.ts",
        "checkers/engine/report.ts",
        "checkers/graph/groups.ts",
        "checkers/graph/int-list.ts",
        "checkers/graph/numbering.ts",
        "histories/fingerprints.ts",
        "checkers/models/linearizable/spec/misfit.ts",
        "checkers/models/transactions/spec/predicates.ts",
        "checkers/models/transactions/spec/rows.ts",
        "histories/objects.ts",
        "checkers/engine/activity.ts",
        "checkers/engine/shards.ts",
      ],
      linearizable: ["checkers/models/linearizable/check/checkers.ts"],
    },
  },
});
