/** Waiting on a run's clock, in ways that a signal can cut short. */

import type { Clock } from "./clock.ts";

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

/** Calls `giveUp` if the signal aborts during the work. A listener that stayed would live as long as the signal. */
export async function heeding<Result>(
  signal: AbortSignal | undefined,
  giveUp: () => void,
  work: () => Promise<Result>,
): Promise<Result> {
  signal?.addEventListener("abort", giveUp);
  try {
    if (signal?.aborted) giveUp();
    return await work();
  } finally {
    signal?.removeEventListener("abort", giveUp);
  }
}
