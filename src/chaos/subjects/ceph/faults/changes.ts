/** What Ceph's own faults share. */

import { REAL_CLOCK } from "../../../common/clock.ts";
import { until } from "../../../common/waits.ts";
import type { Stage } from "../../../subject/subject.ts";
import { mapOf } from "../admin/health.ts";
import type { CephCluster } from "../cluster/cluster.ts";

type Fields = Parameters<Stage["record"]>[1];

export interface Change {
  readonly name: string;
  /** What it changes. No other fault changes that meanwhile. */
  readonly thing: string;
  readonly fields: Fields;
  make(): Promise<void>;
  undo(): Promise<void>;
}

/** Other faults may be in the way, and have to be healed first. */
const PATIENCE_MILLIS = 90_000;

/** Records the change, holds it and undoes it. At trouble it stays in force, as undoing it could heal the evidence. */
export function holdChange(cluster: CephCluster, stage: Stage, change: Change): Promise<void> {
  const { name, thing, fields, make, undo } = change;
  return using(cluster, stage, thing, async () => {
    await stage.record(`start-${name}`, fields);
    try {
      await make();
      await stage.hold();
    } finally {
      if (stage.signal.aborted) cluster.abandoned.push(undo);
      else await stage.record(`stop-${name}`, fields).then(undo);
    }
  });
}

/** Waits until no other fault has the thing. */
export async function using(
  cluster: CephCluster,
  stage: Stage,
  thing: string,
  work: () => Promise<void>,
): Promise<void> {
  await eventually(stage, async () => {
    if (cluster.inUse.has(thing)) throw new Error(`another fault is changing ${thing}`);
    cluster.inUse.add(thing);
  });
  try {
    await work();
  } finally {
    cluster.inUse.delete(thing);
  }
}

export function eventually<Result>(
  stage: Stage,
  step: () => Promise<Result>,
  millis = PATIENCE_MILLIS,
): Promise<Result> {
  return until(REAL_CLOCK, millis, step, stage.signal);
}

export function mapFor({ link }: CephCluster, stage: Stage): ReturnType<typeof mapOf> {
  return link.patiently(() => mapOf(link), stage.signal);
}
