/** The faults of a node's disk and clock that leave it running. The tracker makes them. */

import { messageOf } from "../../../histories/errors.ts";
import type { Random } from "../../simulator/random.ts";
import { until } from "../common/waits.ts";
import type { RunContext } from "../context/context.ts";
import { CALL_KINDS, type Control } from "../disk/control.ts";
import type { Tracked } from "../disk/tracked.ts";
import { type Details, daemonsOf, type Means, processOf } from "./means.ts";

const MACHINE_FAULTS = ["disk-error", "disk-full", "slow-disk", "clock-skew"] as const;
type MachineFault = (typeof MACHINE_FAULTS)[number];

/** How long after the heal a daemon may still exit over the error. */
const GRACE_MILLIS = 5000;
/** How long a daemon that has stayed up gets to go on by itself. */
const PATIENCE_MILLIS = 2000;

export function isMachineFault(act: string): act is MachineFault {
  return MACHINE_FAULTS.some((name) => name === act);
}

export function machineMeans(
  context: RunContext,
  random: Random,
  fault: MachineFault,
  node: string,
  restart: () => Promise<void>,
): Means {
  const names = new Set(daemonsOf(context, node).map(({ name }) => name));
  const daemons = [...names].map((name) => context.host.tracker!.daemon(name));
  if (daemons.length === 0) throw new Error(`no daemon is the process of ${node}, or is named after it`);
  const { latency, skew } = context.prepared.plan.faults;
  switch (fault) {
    case "clock-skew":
      return skewMeans(daemons, random.between(...skew) * random.pick([-1, 1]));
    case "slow-disk":
      return { ...diskMeans(context, daemons, "delayMs", Math.ceil(latency)), terms: { delayMs: latency } };
    case "disk-full":
      return withExitAllowed(context, node, daemons, diskMeans(context, daemons, "full", 1), restart);
    case "disk-error": {
      const failsSync = random.chance(0.5) && daemons.some(({ control }) => control.get("syncs") !== 0);
      const kinds = failsSync ? CALL_KINDS.sync : CALL_KINDS.write | CALL_KINDS.sync;
      return withExitAllowed(context, node, daemons, diskMeans(context, daemons, "failing", kinds), restart);
    }
  }
}

function order(daemons: readonly Tracked[], ...setting: Parameters<Control["set"]>): undefined {
  for (const { control } of daemons) control.set(...setting);
}

function skewMeans(daemons: readonly Tracked[], skewMs: number): Means {
  return {
    terms: { skewMs },
    async inject() {
      order(daemons, "skewedReads", 0);
      return order(daemons, "skewMs", skewMs);
    },
    lift: () => order(daemons, "skewMs", 0),
    heal: async () =>
      daemons.some(({ control }) => control.get("skewedReads"))
        ? undefined
        : "it did not ask the kernel for the wall clock",
  };
}

function diskMeans(
  { host }: RunContext,
  daemons: readonly Tracked[],
  field: "failing" | "full" | "delayMs",
  value: number,
): Means {
  const tracker = host.tracker!;
  let met: Details | undefined;
  return {
    async inject() {
      tracker.catchUp();
      for (const daemon of daemons) daemon.strikes = undefined;
      return order(daemons, field, value);
    },
    lift() {
      order(daemons, field, 0);
      tracker.catchUp();
      const strikes = daemons.flatMap((daemon) => daemon.strikes ?? []);
      const { effect, call, path } = strikes[0]?.first ?? {};
      const calls = strikes.reduce((sum, { count }) => sum + count, 0);
      if (path) met = { file: tracker.shown(path), call, ...(effect !== "delay" && { error: effect }), calls };
      return met;
    },
    heal: async () => (met ? undefined : "it wrote and synced no file in the cluster's folder"),
  };
}

/** To exit, or to stop serving, is a right answer to an error of the disk. Either way the node is started anew. */
function withExitAllowed(
  context: RunContext,
  node: string,
  tracked: readonly Tracked[],
  means: Means,
  restart: () => Promise<void>,
): Means {
  const { host, cluster, clock, log } = context;
  const process = processOf(context, node, "start again");
  const wasStruck = (): boolean => tracked.some(({ strikes }) => strikes && strikes.first.effect !== "delay");
  const writes = (): number => tracked.reduce((sum, { control }) => sum + control.get("writes"), 0);
  let hasExited = false;
  let starting: Promise<void> | undefined;
  /** Known from the heal on. */
  let end: { readonly millis: number; readonly wasStruck: boolean; readonly writes: number } | undefined;
  // The node may have other daemons, and its `start` may count on its `kill`.
  const startAnew = (): Promise<void> => (starting ??= Promise.resolve(process.kill()).then(() => process.start()));
  return {
    ...means,
    inject() {
      for (const daemon of daemonsOf(context, node).filter(({ running }) => running)) {
        // It may still be winding down after the last such fault.
        const excusedUntil = daemon.excuse?.holds() ? clock.now() + GRACE_MILLIS : 0;
        const isFresh = (): boolean => {
          host.tracker!.catchUp();
          return end ? end.wasStruck && clock.now() < end.millis + GRACE_MILLIS : wasStruck();
        };
        daemon.excuse = {
          holds: () => isFresh() || clock.now() < excusedUntil,
          onExit(how) {
            log(`${daemon.name} ${how} after an error of its disk`);
            hasExited = true;
            if (end) startAnew().catch((error) => log(`${node} does not start: ${messageOf(error)}`));
          },
        };
      }
      return means.inject();
    },
    lift() {
      const met = means.lift!();
      end = { millis: clock.now(), wasStruck: wasStruck(), writes: writes() };
      return met && { ...met, exited: hasExited };
    },
    async heal() {
      if (hasExited) await startAnew();
      return means.heal!();
    },
    async afterwards() {
      const isWell = async (signal: AbortSignal): Promise<void> => {
        if (hasExited) return;
        if (writes() === end!.writes) throw new Error("it writes no more");
        await cluster.ready(signal);
      };
      if (!end?.wasStruck) return;
      await until(clock, PATIENCE_MILLIS, isWell, new AbortController().signal).catch(() =>
        hasExited ? undefined : restart(),
      );
    },
  };
}
