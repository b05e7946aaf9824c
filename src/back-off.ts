/** Exponential back-off with jitter, which keeps many clients from returning at once. */

/** How long to wait after this many failures in a row. `fraction` is random, from 0 to 1. */
export function backOff(failures: number, firstMillis: number, maxMillis: number, fraction: number): number {
  return Math.min(firstMillis * 2 ** (failures - 1), maxMillis) * (0.5 + fraction / 2);
}
