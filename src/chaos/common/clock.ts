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

/** Resolves early if the signal aborts. */
export function sleep(clock: Clock, millis: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      cancel();
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const cancel = clock.after(millis, wake);
    signal?.addEventListener("abort", wake);
  });
}

/** Rejects once the time is up or `outer` aborts, even if the work pays its signal no heed. */
export function within<Result>(
  clock: Clock,
  millis: number,
  work: (signal: AbortSignal) => Promise<Result>,
  outer?: AbortSignal,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    outer?.throwIfAborted();
    const limit = new AbortController();
    const release = (): void => {
      cancel();
      outer?.removeEventListener("abort", follow);
    };
    const giveUp = (reason: unknown): void => {
      release();
      reject(reason);
      limit.abort(reason);
    };
    const follow = (): void => giveUp(outer!.reason);
    const cancel = clock.after(millis, () => giveUp(new Error(`no answer within ${millis / 1000} s`)));
    outer?.addEventListener("abort", follow);
    Promise.resolve(limit.signal).then(work).then(resolve, reject).finally(release);
  });
}

/** Ends the other wait once one is over, and lets it finish. It gives what the first of the two gave. */
export async function race<Result>(
  outer: AbortSignal,
  wanted: (signal: AbortSignal) => Promise<Result>,
  other: (signal: AbortSignal) => Promise<unknown>,
): Promise<Result> {
  const done = new AbortController();
  const signal = AbortSignal.any([outer, done.signal]);
  const waits = [wanted(signal).finally(() => done.abort()), other(signal).finally(() => done.abort())] as const;
  await Promise.allSettled(waits);
  return (await Promise.all(waits))[0];
}

/** It asks often at first, so that the end of a short wait is known closely. */
const [MIN_RETRY_MILLIS, MAX_RETRY_MILLIS] = [10, 100];
const ATTEMPT_MILLIS = 10_000;

/** Repeats the step until it succeeds. When the time is up, it rejects with the step's last error. */
export async function until<Result>(
  clock: Clock,
  millis: number,
  step: (signal: AbortSignal) => Promise<Result>,
  signal: AbortSignal,
): Promise<Result> {
  const began = clock.now();
  const deadline = began + millis;
  for (;;) {
    try {
      return await within(clock, Math.min(millis, ATTEMPT_MILLIS), step, signal);
    } catch (error) {
      signal.throwIfAborted();
      if (clock.now() >= deadline) throw error;
    }
    await sleep(clock, Math.min(MAX_RETRY_MILLIS, MIN_RETRY_MILLIS + (clock.now() - began) / 10), signal);
  }
}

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
