/** What the tracker of disk and clock faults costs a subject. docs/disk-faults.md has the figures. */

import { AlibiError } from "../histories/errors.ts";
import { Booking, privateFolder } from "../src/chaos/cluster/booking.ts";
import { REAL_CLOCK } from "../src/chaos/common/clock.ts";
import { trafficOf } from "../src/chaos/common/workloads.ts";
import { Host } from "../src/chaos/context/host.ts";
import { prepare } from "../src/chaos/plan/prepare.ts";
import { loadScenario } from "../src/chaos/plan/scenarios.ts";
import type { Cluster } from "../src/chaos/subject/subject.ts";
import { DefiniteFailure } from "../src/recorder/outcome.ts";
import { Random } from "../src/simulator/random.ts";
import { median } from "./measure.ts";
import type { ServicePlan } from "./service.ts";

/** Gives the operations that were answered a second. */
type Load = () => Promise<number>;

const FAULTS = ["blackout", "clock-skew"];
const ROUNDS = 15;
const ROUND_MILLIS = 500;
/** So many that clients seldom wait for each other's locks. */
const KEYS = 1000;
const NEVER = new AbortController().signal;

export const TRACKING_SHAPES = Object.fromEntries(
  ["postgres", "redis", "etcd"].map((subject) => [
    `tracking-${subject}`,
    (plan: ServicePlan) => compare(subject, plan),
  ]),
);

/** The clusters are up side by side and take turns, so that a change in the machine's load falls on all. */
async function compare(subject: string, { scale, seed }: ServicePlan): Promise<boolean> {
  const cleanUps: (() => unknown)[] = [];
  try {
    const loads: Load[] = [];
    for (const fault of ["kill", ...FAULTS]) loads.push(await startLoad(subject, fault, seed, cleanUps));
    for (const load of loads) await load();
    const rounds: number[][] = [];
    while (rounds.length < ROUNDS * scale) {
      const rates: number[] = [];
      for (const load of loads) rates.push(await load());
      rounds.push(rates);
    }

    const shares = FAULTS.map(
      (fault, i) => `${median(rounds.map((rates) => rates[i + 1]! / rates[0]!)).toFixed(2)} of that for ${fault}`,
    );
    const untracked = median(rounds.map(([plain]) => plain!));
    console.log(`tracking-${subject}: ${untracked.toFixed(0)} ops/s untracked; ${shares.join(", ")}`);
  } catch (error) {
    if (!(error instanceof AlibiError && error.code === "not-installed")) throw error;
    console.log(`tracking-${subject}: not measured: ${error.message}`);
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
  return true;
}

/** The cluster is ready for the fault, which never comes. Its clients go as fast as they can, and record nothing. */
async function startLoad(name: string, fault: string, seed: number, cleanUps: (() => unknown)[]): Promise<Load> {
  const prepared = await prepare({ ...loadScenario(`${name}-blackout`), faults: { types: [fault] } });
  const { subject, plan, tracking } = prepared;
  const random = new Random(seed);
  let failure: unknown;
  const host = new Host(await Booking.take(privateFolder(), "the benchmark"), random, (daemon, how) => {
    failure = new Error(`${daemon.name} ${how}`);
  });
  cleanUps.push(() => host.close());
  if (tracking) await host.track(tracking, (error) => (failure = error));
  const cluster: Cluster = await subject.start(host.site(prepared, REAL_CLOCK, random, NEVER));
  cleanUps.push(() => cluster.stop?.(true));
  const clients = await Promise.all(Array.from({ length: plan.workload.clients }, (_, i) => cluster.client(i, NEVER)));
  cleanUps.push(() => clients.map((client) => client.close()));
  const traffic = trafficOf(random, { ...plan.workload, keys: KEYS });
  const refused = (error: unknown): void => {
    if (!(error instanceof DefiniteFailure)) failure = error;
  };
  return async () => {
    const began = performance.now();
    let answered = 0;
    await Promise.all(
      clients.map(async (client) => {
        for (; !failure && performance.now() < began + ROUND_MILLIS; answered++) {
          await client.perform(traffic.next(), { signal: new AbortController().signal, note() {} }).catch(refused);
        }
      }),
    );
    if (failure) throw failure;
    return (1000 * answered) / (performance.now() - began);
  };
}
