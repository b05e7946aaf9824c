import { defineConfig } from "tsup";

// One flat folder, so that every chunk finds worker.js beside itself.
export default defineConfig({
  entry: { cli: "src/cli/main.ts", index: "src/index.ts", worker: "workers/worker.ts" },
  format: "esm",
  target: "node20",
  clean: true,
  // Bundling turns top-level constants into variables, which V8 cannot fold. This inlines the numeric ones.
  minifySyntax: true,
});
