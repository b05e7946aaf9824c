/** The thread pool. It starts on first use, so that small histories never pay for it. */

import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { pathToFileURL } from "node:url";
import type { Piscina } from "piscina";
import type { ResultOf, TaskKind, TaskOf } from "./tasks.ts";

/** More threads than this only wait for the one that joins their results. */
const MAX_DEFAULT_THREADS = 8;

export class Pool {
  /** With 0, callers do all the work on their own thread. */
  readonly threads: number;
  private piscina: Promise<Piscina> | undefined;

  constructor(threads = defaultThreads()) {
    this.threads = threads;
  }

  /** An error thrown in a thread loses its class, so tasks return the failures that they expect as data. */
  async run<Kind extends TaskKind>(kind: Kind, task: TaskOf<Kind>): Promise<ResultOf<Kind>> {
    this.piscina ??= start(this.threads);
    return (await this.piscina).run({ kind, task });
  }

  async close(): Promise<void> {
    await (await this.piscina)?.destroy();
    this.piscina = undefined;
  }
}

function defaultThreads(): number {
  const cores = availableParallelism();
  return cores > 1 ? Math.min(cores, MAX_DEFAULT_THREADS) : 0;
}

async function start(threads: number): Promise<Piscina> {
  const { Piscina } = await import("piscina");
  return new Piscina({
    ...threadEntry("workers/worker"),
    // With no minimum, a worker that cannot load would leave its task pending for ever.
    minThreads: threads,
    maxThreads: threads,
    // A thread has its next task at hand while the main thread is busy.
    concurrentTasksPerWorker: 2,
  });
}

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
