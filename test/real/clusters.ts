/** Starts a subject's cluster in the test's own process, to drive by hand or to attach a run to. */

import { readFileSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, vi } from "vitest";
import type { Call } from "../../checkers/simulation/workload.ts";
import { Booking, privateFolder } from "../../src/chaos/cluster/booking.ts";
import { familyOf } from "../../src/chaos/cluster/processes.ts";
import { REAL_CLOCK } from "../../src/chaos/common/clock.ts";
import { Host } from "../../src/chaos/context/host.ts";
import { prepare } from "../../src/chaos/plan/prepare.ts";
import type { Cluster, Connection, Site } from "../../src/chaos/subject/subject.ts";
import { DefiniteFailure } from "../../src/recorder/outcome.ts";
import { Random } from "../../src/simulator/random.ts";
import { expectValid, run, scratch } from "./harness.ts";

export const NEVER = new AbortController().signal;

export interface Started {
  host: Host;
  site: Site;
  cluster: Cluster;
}

/** One cluster, behind proxies, for all the tests of a `describe`. */
export function sharedCluster(subject: object, model: string): Started {
  const started = {} as Started;
  beforeAll(async () => {
    const prepared = await prepare({ name: "test", subject, workload: { model }, faults: { types: ["partition"] } });
    started.host = new Host(await Booking.take(privateFolder(), "a test"), new Random(1), () => {});
    started.site = started.host.site(prepared, REAL_CLOCK, new Random(1), NEVER);
    started.cluster = await prepared.subject.start(started.site);
  }, 120_000);
  afterAll(async () => {
    await started.cluster?.stop?.(true);
    await started.host?.close();
  });
  return started;
}

export const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 10 });

export const recovered = ({ site, cluster }: Started) => site.until((signal) => cluster.ready(signal));

/** How the recorder would record the call. */
export function outcomeOf(connection: Connection, call: Call, signal = NEVER) {
  return connection.perform(call, { signal, note() {} }).then(
    (value) => ({ type: "ok", value }),
    (error) => ({ type: error instanceof DefiniteFailure ? "fail" : "info", error: error.message }),
  );
}

/** Makes the call on a connection of its own. */
export async function ask({ cluster }: Pick<Started, "cluster">, call: Call, ordinal = 0) {
  const connection = await cluster.client(ordinal, NEVER);
  return outcomeOf(connection, call).finally(() => connection.close());
}

export const txn = (...steps: [string, number, number | null][]): Call => ({ f: "txn", value: steps });

/** Runs a workload briefly on the cluster, as on one that the user runs. */
export async function expectValidAttached({ cluster }: Started, type: string, model: string) {
  const nodes = cluster.nodes.map(({ address, direct = address }) => ({ address: direct }));
  const workload = { model, rate: 100, clients: 4, timeout: "5s" };
  expectValid(await run({ subject: { type, attach: true, nodes }, workload }, "1s"));
}

/** A session's process may have ended meanwhile. */
const commandLineOf = ({ pid }) => readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "");

/** The cluster's password is where its owner can find it, and in no address, command line, log or saved state. */
export async function expectPasswordHidden({ cluster, site }: Started, variable: string) {
  const file = join(site.folder, "client.env");
  const password = new URL(cluster.nodes[0]!.direct).password;
  expect([readFileSync(file, "utf8"), statSync(file).mode & 0o777]).toEqual([`${variable}=${password}\n`, 0o600]);
  const state = scratch();
  await cluster.state!(state, [], NEVER);
  const { processes } = JSON.parse(readFileSync(join(site.folder, "../holder.json"), "utf8"));
  const texts = [
    ...(await Promise.all(familyOf(processes).map(commandLineOf))),
    ...cluster.nodes.flatMap(({ name, address, process }) => [
      address,
      readFileSync(process.log, "utf8"),
      readFileSync(join(state, `${name}.json`), "utf8"),
    ]),
  ];
  expect(texts.filter((text) => text.includes(password))).toEqual([]);
}

/** Runs short cycles of faults. The duration must leave time for one of each. */
export async function expectSurvived(scenario: object, faults: object & { types: string[] }, duration: string) {
  const result = await run({ ...scenario, faults: { quiet: "100ms", hold: "300ms", ...faults } }, duration);
  expectValid(result);
  for (const type of faults.types) expect(result.faults[type]!.injected, type).toBeGreaterThan(0);
  return result;
}
