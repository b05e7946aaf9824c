/**
 * The service's clock as seen from here, with a bound on the error (Cristian, 1989). The service reads its clock
 * between our sending and our receiving, which bounds the offset from both sides whatever the delays were.
 */

import { max, min } from "../bigints.ts";

/** `remote` was read on the service between the two local times. All are nanoseconds. */
export interface Sample {
  readonly sent: bigint;
  readonly remote: bigint;
  readonly received: bigint;
}

export interface Reading {
  readonly time: bigint;
  /** The service's clock was within this many nanoseconds of `time`. */
  readonly error: bigint;
}

/** NTP may slew each of the two clocks by 500 parts in a million, so they part by at most 1 in this many. */
const DRIFT_DIVISOR = 1000n;

export class ServiceClock {
  /** Both sides read one clock, so there is no error and nothing more to measure. */
  readonly shared: boolean;
  /** The offset was from `low` to `high` at the local time `at`. */
  private low: bigint;
  private high: bigint;
  private at: bigint;
  /** Added to the service's clock once that has gone back, since a stream's times cannot. */
  private shift = 0n;
  private latest: bigint | undefined;

  /** A tunnel also ends on loopback, so the samples too must say that the clock is ours. */
  constructor(samples: readonly [Sample, ...Sample[]], isLoopback: boolean) {
    this.shared = isLoopback && samples.every(({ sent, remote, received }) => sent <= remote && remote <= received);
    [this.low, this.high] = boundsOf(samples[0]);
    this.at = samples[0].received;
    for (const sample of samples.slice(1)) this.adjust(sample);
  }

  /** Returns false if the sample contradicts the earlier ones: a clock has jumped, and recent readings may be wrong. */
  adjust(sample: Sample): boolean {
    const [low, high] = boundsOf({ ...sample, remote: sample.remote + this.shift });
    const [oldLow, oldHigh] = this.boundsAt(sample.received);
    const agrees = low <= oldHigh && oldLow <= high;
    const back = high < oldLow ? oldLow - low : 0n;
    this.shift += back;
    this.low = agrees ? max(low, oldLow) : low + back;
    this.high = agrees ? min(high, oldHigh) : high + back;
    this.at = sample.received;
    return agrees;
  }

  /** Times never run backwards, even where a new sample has moved the offset back. */
  read(local: bigint): Reading {
    if (this.shared) return { time: local, error: 0n };
    const [low, high] = this.boundsAt(local);
    const guess = local + (low + high) / 2n;
    const time = max(guess, this.latest ?? guess);
    this.latest = time;
    return { time, error: max(time - (local + low), local + high - time) };
  }

  private boundsAt(local: bigint): [bigint, bigint] {
    const drift = (local - this.at) / DRIFT_DIVISOR + 1n;
    return [this.low - drift, this.high + drift];
  }
}

function boundsOf({ sent, remote, received }: Sample): [bigint, bigint] {
  return [remote - received - (received - sent) / DRIFT_DIVISOR, remote - sent + (received - sent) / DRIFT_DIVISOR];
}
