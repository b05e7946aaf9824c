// Bundles the scripts of the pages. Each page holds its script whole, so that a report is one file.

import { build } from "esbuild";

export const browserScripts = {
  name: "browser",
  async generateBundle() {
    for (const name of ["report", "service"]) {
      const settings = { bundle: true, minify: true, write: false, target: "es2022" };
      const { outputFiles } = await build({ entryPoints: [`src/browser/${name}.ts`], ...settings });
      this.emitFile({ type: "asset", fileName: `browser-${name}.js`, source: outputFiles[0].text });
    }
  },
};
