/** Stands between a run and a subject that may be given secrets, so that nothing which it says repeats them. */

import { isUtf8 } from "node:buffer";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { conceal, concealBytes, concealError, hasSecrets } from "../secrets/conceal.ts";
import type { Cluster, Subject } from "./subject.ts";

export function discreet(subject: Subject): Subject {
  const faults = Object.entries(subject.faults ?? {}).map(([name, fault]) => [name, guarded(fault)]);
  return guarded(subject, {
    faults: Object.fromEntries(faults),
    start: async (site) => discreetCluster(await subject.start(site)),
    attach: subject.attach && (async (site) => discreetCluster(await subject.attach!(site))),
  });
}

function discreetCluster(cluster: Cluster): Cluster {
  return guarded(cluster, {
    async client(ordinal, signal) {
      return guarded(await cluster.client(ordinal, signal));
    },
    audit: cluster.audit && (async (signal) => (await cluster.audit!(signal)).map(conceal)),
    state: cluster.state && ((folder, ...rest) => cluster.state!(folder, ...rest).finally(() => concealIn(folder))),
  });
}

/** The target with those members replaced. Whatever any of its methods throws is concealed. */
function guarded<Target extends object>(target: Target, replaced: Partial<Target> = {}): Target {
  const rethrow = (error: unknown): never => {
    throw concealError(error);
  };
  const memberOf = (name: keyof Target): unknown => {
    const member = replaced[name] ?? target[name];
    if (typeof member !== "function") return member;
    return (...args: unknown[]): unknown => {
      try {
        const result: unknown = member.apply(target, args);
        return result instanceof Promise ? result.catch(rethrow) : result;
      } catch (error) {
        return rethrow(error);
      }
    };
  };
  // A proxy of the target itself could not replace the members of a frozen one.
  return new Proxy({} as Target, {
    get: (_, name) => memberOf(name as keyof Target),
    set: (_, name, value) => Reflect.set(target, name, value),
  });
}

/** Other files than text are a store's own, and would be damaged by a change of length. */
async function concealIn(folder: string): Promise<void> {
  if (!hasSecrets()) return;
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const path = join(entry.parentPath, entry.name);
    const bytes = await readFile(path);
    if (isUtf8(bytes)) await writeFile(path, concealBytes(bytes));
  }
}
