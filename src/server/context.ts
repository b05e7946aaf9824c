/** The parts of a service that its runs share. */

import type { Store } from "../store/store.ts";
import type { Intakes } from "./intakes.ts";
import type { Metrics } from "./metrics.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Settings } from "./settings.ts";
import type { CheckApi } from "./work/check-process.ts";

export interface Context {
  readonly settings: Settings;
  readonly store: Store;
  /** Reads batches. It is apart from the checks, so that a long one never delays an acknowledgement. */
  readonly intakes: Intakes;
  /** Runs everything that reads a stored history, and every check. */
  readonly scheduler: Scheduler<CheckApi>;
  readonly metrics: Metrics;
  /** Aborted when the service stops taking requests. */
  readonly draining: AbortSignal;
  /** Aborted when the service gives up its unfinished work. */
  readonly stopped: AbortSignal;
  log(line: string): void;
}
