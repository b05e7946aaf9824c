/**
 * A power loss by BlueStore's own crash injection, since its asynchronous direct writes cannot be followed. With
 * `bdev_inject_crash` set, an OSD drops some of its writes, and exits at its next flush.
 */

import { linesSince, sizeOf } from "../../../cluster/logs.ts";
import { REAL_CLOCK } from "../../../common/clock.ts";
import { until } from "../../../common/waits.ts";
import { type Dropped, droppedRanges, type Range } from "../../../disk/losses.ts";
import { idOf, isOsd } from "../admin/layout.ts";
import type { CephCluster } from "../cluster/cluster.ts";

const SETTINGS = {
  // A buffered write that is dropped does not make the next flush a real one, so the OSD could acknowledge it.
  bluefs_buffered_io: "false",
  // While it waits to die, an OSD would serve reads of the blocks that it has dropped.
  bdev_inject_crash_flush_delay: "0",
};
/** One write in so many is dropped. An OSD that has nothing to flush exits after as many seconds. */
const ONE_IN = 2;
const EXIT_MILLIS = 30_000;
const BOOT_MILLIS = 60_000;

export async function cutPower({ reach, link }: CephCluster, node: string): Promise<Dropped[]> {
  // A monitor has no such injection, so it is only killed.
  if (!isOsd(node)) return [];
  const id = Number(idOf(node));
  const { daemon, log } = reach.osds[id]!;
  const set = (name: string, value: string) => link.tell({ prefix: "config set", var: name, val: [value] }, id);
  const never = new AbortController().signal;
  // An OSD that is still starting, as in a recovery, takes no commands.
  for (const [name, value] of Object.entries(SETTINGS))
    await until(REAL_CLOCK, BOOT_MILLIS, () => set(name, value), never);
  const logged = sizeOf(log);
  const arm = () => set("bdev_inject_crash", String(ONE_IN)).then(() => true);
  let isArmed = false;
  const hasExited = async (): Promise<void> => {
    // It may die before it answers. The command must have ended before it is started again, or it would be sent anew.
    if (daemon.running && !isArmed) isArmed = await arm().catch(() => false);
    if (daemon.running) throw new Error(`${node} did not crash at bdev_inject_crash`);
  };
  await until(REAL_CLOCK, EXIT_MILLIS, hasExited, never);
  const ranges = linesSince(log, logged).flatMap((line): Range[] => {
    const [, offset, length] = /bdev_inject_crash: dropping io 0x(\w+)~(\w+)/.exec(line) ?? [];
    return offset ? [[Number(`0x${offset}`), Number(`0x${offset}`) + Number(`0x${length}`)]] : [];
  });
  return ranges.length > 0 ? [droppedRanges(`${node}/block`, "write", ranges)] : [];
}
