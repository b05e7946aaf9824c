/** Waits, in the background, for the service to find a run invalid. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Report } from "../../checkers/engine/report.ts";
import { runStatus } from "../client/run-status.ts";
import { pauseAfter, type Service, Unavailable } from "../client/service.ts";

const WAIT_SECONDS = 20;
/** The service answers at once for a run that is stalled or judged, so asking again at once would spin. */
const PAUSE_MS = 250;

export async function invalidReport(service: Service, run: string, signal: AbortSignal): Promise<Report> {
  for (let failures = 0; ; ) {
    let pause = PAUSE_MS;
    try {
      const { historyVerdict, report } = await runStatus(service, run, {
        wait: WAIT_SECONDS,
        whole: true,
        signal,
        background: true,
      });
      if (historyVerdict === "invalid" && report) return report as Report;
      failures = 0;
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      pause = pauseAfter(++failures, error);
    }
    await sleep(pause, undefined, { signal, ref: false });
  }
}
