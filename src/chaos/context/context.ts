/** The parts of a run that is under way. */

import type { LogFile } from "../cluster/logs.ts";
import type { Clock } from "../common/clock.ts";
import type { Prepared } from "../plan/prepare.ts";
import type { Cluster } from "../subject/subject.ts";
import type { Clients } from "./clients.ts";
import type { Host } from "./host.ts";

export interface RunContext {
  readonly prepared: Prepared;
  readonly clock: Clock;
  readonly host: Host;
  readonly cluster: Cluster;
  readonly clients: Clients;
  /** The daemons' output, and any files that the subject names. */
  logs(): readonly LogFile[];
  log(line: string): void;
}
