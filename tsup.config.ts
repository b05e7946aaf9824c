import { defineConfig } from "tsup";

// One flat folder, so that every chunk finds worker.js beside itself.
export default defineConfig({
  entry: {
    cli: "src/cli/main.ts",
    index: "src/index.ts",
    recorder: "src/recorder/index.ts",
    worker: "workers/worker.ts",
    "store-thread": "src/store/store-thread.ts",
    "intake-thread": "src/server/work/intake-thread.ts",
    "check-process": "src/server/work/check-process.ts",
  },
  format: "esm",
  target: "node20",
  clean: true,
  plugins: [{ name: "restore-constants", renderChunk: (code) => ({ code: restoreConstants(code) }) }],
});

/** Bundling turns top-level constants into variables, which V8 cannot fold. That slows the scanners by a fifth. */
function restoreConstants(code: string): string {
  return code.replace(/^var (\w+) = /gm, (declaration, name: string) => {
    const assignments = code.match(
      new RegExp(`\\b${name}\\s*([-+*|&?]*=(?![=>])|\\+\\+|--)|(\\+\\+|--)${name}\\b`, "g"),
    );
    return assignments?.length === 1 ? `const ${name} = ` : declaration;
  });
}
