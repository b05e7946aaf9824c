/** The parts of a service that its runs share. */

import type { Pool } from "../../workers/pool.ts";
import type { Store } from "../store/store.ts";
import type { Checks } from "./checks.ts";
import type { Followers } from "./followers.ts";
import type { Metrics } from "./metrics.ts";
import type { Rechecks } from "./rechecks.ts";
import type { Settings } from "./settings.ts";
import type { IntakeApi } from "./work/intake-thread.ts";

export interface Context {
  readonly settings: Settings;
  readonly store: Store;
  /** Reads batches. It is apart from the checks, so that a long one never delays an acknowledgement. */
  readonly intake: Pool<IntakeApi>;
  readonly checks: Checks;
  readonly rechecks: Rechecks;
  /** For live checks. */
  readonly checkers: Followers;
  /** For downloads and hashes, which a check's crash must not take with it. */
  readonly readers: Followers;
  readonly metrics: Metrics;
  /** Aborted when the service stops taking requests. */
  readonly draining: AbortSignal;
  /** Aborted when the service gives up its unfinished work. */
  readonly stopped: AbortSignal;
  log(line: string): void;
}
