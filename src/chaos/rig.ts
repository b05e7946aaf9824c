/** The parts of a run that is under way. */

import type { Clients } from "./clients.ts";
import type { Clock } from "./clock.ts";
import type { Host } from "./cluster/host.ts";
import type { LogFile } from "./cluster/logs.ts";
import type { Prepared } from "./prepare.ts";
import type { Cluster } from "./subject.ts";

export interface Rig {
  readonly prepared: Prepared;
  readonly clock: Clock;
  readonly host: Host;
  readonly cluster: Cluster;
  readonly clients: Clients;
  /** The daemons' output, and any files that the subject names. */
  logs(): readonly LogFile[];
  log(line: string): void;
}
