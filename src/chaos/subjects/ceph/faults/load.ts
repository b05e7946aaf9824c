/** Faults that make the OSDs' work harder, and move nothing. */

import { REAL_CLOCK } from "../../../common/clock.ts";
import { Tripped } from "../../../common/tripped.ts";
import { within } from "../../../common/waits.ts";
import type { Stage } from "../../../subject/subject.ts";
import { pgsOf, scrubPg } from "../admin/health.ts";
import type { CephCluster } from "../cluster/cluster.ts";
import { eventually, holdChange, mapFor, using } from "./changes.ts";

type Options = { readonly [name: string]: string };

/** Ceph's own suites inject far less, but for a whole run. */
const DELAYS = {
  ms_inject_delay_probability: "0.1",
  ms_inject_delay_max: "0.25",
  osd_debug_inject_dispatch_delay_probability: "0.1",
  osd_debug_inject_dispatch_delay_duration: "0.02",
};
const SOCKET_FAILURES = { ms_inject_socket_failures: "200" };
const SCRUB_MILLIS = 60_000;

export async function delayMessages(cluster: CephCluster, stage: Stage): Promise<void> {
  const { ms_inject_delay_type: peers } = await eventually(stage, () =>
    cluster.link.ask<Options>({ prefix: "config get", var: "ms_inject_delay_type" }, stage.random.pick(cluster.osdIds)),
  );
  if (!peers) throw new Error("the OSDs must have been started with ms_inject_delay_type = client");
  await inject(cluster, stage, "message-delays", DELAYS);
}

export function breakSockets(cluster: CephCluster, stage: Stage): Promise<void> {
  return inject(cluster, stage, "socket-failures", SOCKET_FAILURES);
}

/** The monitors hold the options, so they also reach an OSD that starts meanwhile. */
async function inject(cluster: CephCluster, stage: Stage, fault: string, options: Options): Promise<void> {
  const { link } = cluster;
  const set = async (values: { readonly [name: string]: string | undefined }, signal?: AbortSignal): Promise<void> => {
    const commands = Object.keys(options).map((name) => {
      const value = values[name];
      return link.insist({ prefix: value === undefined ? "config rm" : "config set", who: "osd", name, value }, signal);
    });
    await Promise.all(commands);
  };
  let before: Options | undefined;
  await holdChange(cluster, stage, {
    name: fault,
    thing: fault,
    fields: options,
    async make() {
      const dump = () =>
        link.ask<{ section: string; mask: string; name: string; value: string }[]>({ prefix: "config dump" });
      const held = (await link.patiently(dump, stage.signal)).filter(({ section, mask }) => section === "osd" && !mask);
      before = Object.fromEntries(held.map(({ name, value }) => [name, value]));
      await set(options, stage.signal);
    },
    undo: async () => before && set(before),
  });
}

/** What it finds could be overwritten before the next audit, so it is reported at once. */
export function scrubUnderLoad(cluster: CephCluster, stage: Stage): Promise<void> {
  const place = stage.random.below(cluster.access.pools.length);
  return using(cluster, stage, `the PGs of ${cluster.access.pools[place]}`, async () => {
    const pgid = stage.random.pick(pgsOf((await mapFor(cluster, stage)).pools[place]!));
    await stage.record("start-deep-scrub", { pg: pgid });
    const errors = await within(
      REAL_CLOCK,
      SCRUB_MILLIS,
      (signal) => scrubPg(cluster.link, pgid, REAL_CLOCK, signal),
      stage.signal,
    );
    await stage.record("stop-deep-scrub", { pg: pgid });
    if (errors > 0)
      throw new Tripped("integrity", (await cluster.scrubProblems(pgid, errors, stage.signal)).join("; "));
  });
}
