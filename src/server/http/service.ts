/** Starts and stops a service. It installs no signal handlers and prints nothing, so it can run inside another command. */

import type { AddressInfo } from "node:net";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AlibiError, messageOf } from "../../../histories/errors.ts";
import { Store } from "../../store/store.ts";
import { startChecker } from "../checker.ts";
import type { Context } from "../context.ts";
import { Findings } from "../findings.ts";
import { Intakes } from "../intakes.ts";
import { Metrics } from "../metrics.ts";
import { Runs } from "../runs.ts";
import { Scheduler } from "../scheduler.ts";
import { DEFAULTS, type Settings } from "../settings.ts";
import { Tokens } from "../tokens.ts";
import type { App } from "./api.ts";
import { buildApp } from "./app.ts";
import { isLoopback } from "./guards.ts";
import { Waiters } from "./waiters.ts";

export interface Service {
  /** With the real port, where 0 was asked for. */
  readonly url: string;
  /** Resolves with the cause if the store is lost, after which the service is of no use. */
  readonly broken: Promise<Error>;
  /** Finishes the requests in hand and stops. What is left unjudged is taken up at the next start. */
  close(): Promise<void>;
}

const MAX_CORES = 8;
const DRAIN_MILLIS = 10_000;
const LAST_WORD_MILLIS = 500;

export async function startService(given: Partial<Settings> = {}): Promise<Service> {
  const settings: Settings = {
    ...DEFAULTS,
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  };
  const { host, port, checkHeapBytes } = settings;
  if (!isLoopback(host) && !settings.grants?.length) {
    throw new AlibiError("usage", `${host} is not a loopback address, so it needs --tokens`);
  }
  const store = await Store.open(settings);
  const cores = Math.min(availableParallelism(), MAX_CORES);
  const [draining, stopped] = [new AbortController(), new AbortController()];
  const folder = resolve(settings.folder);
  const context: Context = {
    settings,
    store,
    intakes: new Intakes(cores),
    scheduler: new Scheduler(() => startChecker(folder, checkHeapBytes), settings.workers ?? Math.max(2, cores)),
    metrics: new Metrics(),
    draining: draining.signal,
    stopped: stopped.signal,
    log(line) {
      if (!stopped.signal.aborted) settings.log?.(line);
    },
  };
  const runs = new Runs(context);
  const waiters = new Waiters();
  addGauges(context, runs, waiters);
  let app: App | undefined;

  const stop = async (): Promise<void> => {
    draining.abort();
    waiters.wake();
    runs.stop();
    const closed = Promise.resolve(app?.close());
    // A connection whose answer began before the drain was not told to close.
    const sweeping = setInterval(() => app?.server.closeIdleConnections(), 50);
    await Promise.race([closed, sleep(DRAIN_MILLIS, undefined, { ref: false })]);
    stopped.abort();
    waiters.wake();
    await Promise.all([context.intakes, context.scheduler, settings.executor].map((part) => part?.close()));
    await Promise.race([closed, sleep(LAST_WORD_MILLIS, undefined, { ref: false })]);
    app?.server.closeAllConnections();
    clearInterval(sweeping);
    await store.close();
  };

  try {
    const tokens = new Tokens(settings.grants ?? [], folder);
    app = await buildApp({ context, runs, findings: new Findings(store), tokens, waiters });
    await runs.start();
    await app.listen({ host, port }).catch((error: unknown) => {
      throw new AlibiError("usage", `cannot listen on ${host} port ${port}: ${messageOf(error)}`);
    });
    tokens.listeningAt(urlOf(app));
  } catch (error) {
    await stop();
    throw error;
  }
  let closing: Promise<void> | undefined;
  return {
    url: urlOf(app, host),
    broken: store.gone.then((cause) => (closing ? new Promise(() => {}) : cause)),
    close() {
      closing ??= stop();
      return closing;
    },
  };
}

/** By the address that it is bound to, unless another name is given. */
function urlOf({ server }: App, name?: string): string {
  const { address, port } = server.address() as AddressInfo;
  const host = name ?? address;
  return `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
}

function addGauges({ metrics, scheduler, store }: Context, runs: Runs, waiters: Waiters): void {
  for (const state of ["open", "stalled", "judging"] as const) {
    metrics.gauge(`alibi_${state}_runs`, `Runs that are ${state}`, () => runs.count(state));
  }
  metrics.gauge(
    "alibi_checks",
    "Whole checks that are running or queued here",
    () => scheduler.load.running + scheduler.load.waiting,
  );
  metrics.gauge("alibi_check_processes", "Processes that check", () => scheduler.load.processes);
  metrics.gauge("alibi_waiters", "Requests that wait for a run", () => waiters.count);
  metrics.gauge("alibi_disk_free_bytes", "Free space on the store's disk", () => store.call("freeBytes", undefined));
}
