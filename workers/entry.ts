/** Finds the entry of a thread or a process, in the build or in the source. */

import { createRequire } from "node:module";
import { basename, extname } from "node:path";
import { pathToFileURL } from "node:url";

/** How to start a thread on a source file, given from the project's root. Each build has it under its last name. */
export function threadEntry(path: string): { filename: string; execArgv: string[] } {
  const extension = extname(import.meta.url);
  const fromSource = extension === ".ts";
  return {
    filename: new URL(`${fromSource ? `../${path}` : basename(path)}${extension}`, import.meta.url).href,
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
