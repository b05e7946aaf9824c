/** The daemons that a run can signal: those that it started, or those of a vstart cluster. */

import type { NodeProcess } from "../../../subject/subject.ts";

/** Ceph's programs would add the user's CEPH_ARGS to ours. */
export const ENV = { env: { CEPH_ARGS: "" } };

export interface Member {
  readonly name: string;
  readonly daemon: NodeProcess & { readonly running: boolean };
  readonly log: string;
}

export interface Osd extends Member {
  /** Runs ceph-objectstore-tool on its store. It must be down. */
  tool(args: readonly string[], signal: AbortSignal): Promise<string>;
  /** Gives it an empty store. It must be down, and the run's own. */
  format?(): Promise<void>;
}

export interface Daemons {
  readonly osds: readonly Osd[];
  readonly monitors: readonly Member[];
}

/** Brings a daemon back from a pause or a kill. */
export async function revive({ daemon }: Member): Promise<void> {
  await daemon.resume();
  await daemon.start();
}
