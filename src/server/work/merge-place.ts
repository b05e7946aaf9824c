/** A time by which events are merged. Each event has one, so it is two exact numbers and not a `bigint`. */

/** The unit of `high`. The sum of two `low` is still exact, and so is the `high` of any time up to 9e30. */
const SPAN_SECONDS = 2 ** 20;
const SPAN_NANOS = SPAN_SECONDS * 1e9;
const SPAN = BigInt(SPAN_NANOS);

export class Place {
  high = 0;
  /** Nanoseconds, from 0 up to `SPAN_NANOS`. */
  low = 0;

  static of(nanos: bigint): Place {
    const low = ((nanos % SPAN) + SPAN) % SPAN;
    return new Place().set(Number((nanos - low) / SPAN), Number(low));
  }

  set(high: number, low: number): this {
    this.high = high;
    this.low = low;
    return this;
  }

  setTo({ high, low }: Place): this {
    return this.set(high, low);
  }

  /** To the sum of `shift` and a time as a History holds it. */
  setTime(seconds: number, nanos: number, shift: Place): this {
    const spans = Math.floor(seconds / SPAN_SECONDS);
    const low = (seconds - spans * SPAN_SECONDS) * 1e9 + nanos + shift.low;
    return low < SPAN_NANOS ? this.set(spans + shift.high, low) : this.set(spans + shift.high + 1, low - SPAN_NANOS);
  }

  raiseTo(other: Place): this {
    return this.compare(other) < 0 ? this.setTo(other) : this;
  }

  compare(other: Place): number {
    return this.high === other.high ? this.low - other.low : this.high - other.high;
  }
}
