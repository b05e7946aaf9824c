/** Takes turns among the runs that are checked whole again and again, within a fixed share of one core. */

import { setTimeout as sleep } from "node:timers/promises";

const CORE_SHARE = 0.25;
const MIN_REST_MILLIS = 50;

export class Rechecks {
  private readonly due = new Set<() => Promise<void>>();
  private working = false;

  /** Asking again before its turn adds nothing. `recheck` must not reject. */
  request(recheck: () => Promise<void>): void {
    this.due.add(recheck);
    if (!this.working) void this.work();
  }

  private async work(): Promise<void> {
    this.working = true;
    // A set's iterator reaches what is added meanwhile.
    for (const recheck of this.due) {
      this.due.delete(recheck);
      const started = performance.now();
      await recheck();
      const rest = (performance.now() - started) * (1 / CORE_SHARE - 1);
      await sleep(Math.max(MIN_REST_MILLIS, rest), undefined, { ref: false });
    }
    this.working = false;
  }
}
