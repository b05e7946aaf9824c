/** Where a sealed run is judged: on this machine, unless the service is given another executor. */

import type { Report } from "../../checkers/engine/report.ts";
import type { CheckOptions } from "../../checkers/options.ts";

interface RunCheck {
  /** The run is sealed, so `GET /v1/runs/ID/history` gives exactly what is to be checked. */
  readonly run: string;
  /** They name a model of the registry. */
  readonly options: CheckOptions;
  readonly events: number;
  /** Aborted when the run is deleted or the service stops. After a restart the same run is asked for again. */
  readonly signal: AbortSignal;
}

export interface Executor {
  /**
   * Resolves with the report that `alibi check` gives on the download, or rejects with its `AlibiError`.
   * Any other rejection is taken for a crash, and makes the verdict `unknown`.
   */
  check(check: RunCheck): Promise<Report>;
  close(): Promise<void>;
}
