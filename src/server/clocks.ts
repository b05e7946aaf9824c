/**
 * Tells when two streams cannot be on one clock, so that merging them would put all of one before all of the other.
 * Streams that agree may be on any clock, as those of a simulation or of a saved history are.
 */

/** One moment: `date` in milliseconds since 1970, and `monotonic` in nanoseconds on the clock of `GET /v1/time`. */
export interface Now {
  readonly date: number;
  readonly monotonic: bigint;
}

const DAY_MILLIS = 86_400_000;
/** Beyond the run's age. A saved history may be long, but what is sent beside a live stream was recorded lately. */
const MAX_DAYS_APART = 365;
const MAX_DAYS_FROM_SERVER = 1;
/** For the time that a batch takes to arrive, and for the wall clock's steps, by which a run's age is measured. */
const SLACK_NANOS = 1e9;
/** How far each goes in a millisecond. */
const WALL_UNITS = { seconds: 1e-3, milliseconds: 1, microseconds: 1e3, nanoseconds: 1e6 };

export class Clocks {
  private readonly now: Now;
  private readonly ageMillis: number;
  private readonly errorNanos: number;

  /** `createdAt` is the run's, and `clockError` the most that any of its batches has owned to. */
  constructor(now: Now, createdAt: number, clockError: bigint) {
    this.now = now;
    this.ageMillis = Math.max(0, now.date - createdAt);
    this.errorNanos = 2 * Number(clockError);
  }

  disagree(a: bigint, b: bigint): boolean {
    const daysApart = (Math.abs(Number(a - b)) - this.errorNanos - 1e6 * this.ageMillis) / (1e6 * DAY_MILLIS);
    if (this.isServers(a) === this.isServers(b)) return daysApart > MAX_DAYS_APART;
    // A wall clock in a coarse unit gives numbers as small as a monotonic one does, so distance alone cannot tell.
    return daysApart > MAX_DAYS_FROM_SERVER || this.wallUnitOf(this.isServers(a) ? b : a) !== undefined;
  }

  describe(time: bigint): string {
    if (this.isServers(time)) return `${time}, on the server's clock`;
    const unit = this.wallUnitOf(time);
    return unit ? `${time}, which is the wall clock in ${unit}` : `${time}`;
  }

  /** Whether the server's clock has shown it since the run began. */
  private isServers(time: bigint): boolean {
    const ago = Number(this.now.monotonic - time);
    const slack = SLACK_NANOS + this.errorNanos;
    return ago >= -slack && ago <= 1e6 * this.ageMillis + slack;
  }

  /** A day either way allows for a local time that was taken for UTC. */
  private wallUnitOf(time: bigint): string | undefined {
    return Object.entries(WALL_UNITS).find(([, perMilli]) => {
      const ago = this.now.date - Number(time) / perMilli;
      return ago >= -DAY_MILLIS && ago <= this.ageMillis + DAY_MILLIS;
    })?.[0];
  }
}
