/** The time of a run: the machine's, or a virtual one in which a seed replays exactly. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { MAX_TIMER_MS } from "../../recorder/client.ts";
import { Agenda } from "../../simulator/agenda.ts";

export interface Clock {
  /** Milliseconds, from no particular start. */
  now(): number;
  /** Gives the way to cancel. */
  after(millis: number, action: () => void): () => void;
}

export const REAL_CLOCK: Clock = {
  now: () => performance.now(),
  after(millis, action) {
    const timer = setTimeout(action, Math.min(millis, MAX_TIMER_MS));
    return () => clearTimeout(timer);
  },
};

/** Jumps from one timer to the next. That is exact as long as the work waits for nothing but this clock. */
export class VirtualClock implements Clock {
  private readonly agenda = new Agenda<{ action: (() => void) | undefined }>();
  private pending = 0;

  now(): number {
    return this.agenda.now;
  }

  after(millis: number, action: () => void): () => void {
    const timer: { action: (() => void) | undefined } = { action };
    this.agenda.add(millis, timer);
    this.pending++;
    return () => {
      timer.action = undefined;
    };
  }

  /** Time stands still while `between` runs, so that may wait for the real world. */
  async drive<Result>(work: Promise<Result>, between: () => Promise<void> | undefined): Promise<Result> {
    let settled = false;
    const settle = (): void => {
      settled = true;
    };
    work.then(settle, settle);
    for (await nextTurn(); !settled; await nextTurn()) {
      const waiting = between();
      if (waiting) await waiting;
      else this.fireNext();
    }
    return work;
  }

  private fireNext(): void {
    while (this.pending > 0) {
      this.pending--;
      const { action } = this.agenda.take();
      if (action) {
        action();
        return;
      }
    }
  }
}
