/** Finds the entry of a thread or a process, in the build or in the source. */

import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

/** How to start a thread on a source file, given from the project's root. The build has it under its last name. */
export function threadEntry(path: string): { filename: string; execArgv: string[] } {
  const fromSource = import.meta.url.endsWith(".ts");
  return {
    filename: new URL(fromSource ? `../${path}.ts` : `./${path.split("/").at(-1)}.js`, import.meta.url).href,
    execArgv: fromSource ? ["--import", typeScriptLoader()] : [],
  };
}

/** `--import tsx` takes effect on the main thread only, so a thread that runs from source registers it by hand. */
function typeScriptLoader(): string {
  const api = new URL(
    "dist/esm/api/index.mjs",
    pathToFileURL(createRequire(import.meta.url).resolve("tsx/package.json")),
  );
  return `data:text/javascript,${encodeURIComponent(`import { register } from ${JSON.stringify(api)}; register();`)}`;
}
