/** Tells whether the clients felt a fault, by setting what they went through against the calm before the first. */

import type { Outcome } from "../../recorder/outcome.ts";
import { failureFields } from "../../recorder/outcome.ts";

/** An operation stalled if it took this long, and twice as long as any in the calm. */
const MIN_STALL_MILLIS = 100;
/** How many standard deviations above its calm rate a kind of failure must be, to be more than chance. */
const DEVIATIONS = 3;
const MIN_FAILURES = 3;
const MAX_KINDS = 256;

export interface Ending {
  readonly f: string;
  readonly outcome: Outcome<unknown>;
  /** It is 0 for one that had to connect first. */
  readonly millis: number;
  /** Its outcome is unknown, or its connection was refused or broke. */
  readonly isMishap: boolean;
}

class Period {
  operations = 0;
  mishaps = 0;
  slowestMs = 0;
  /** By the call's `f` and its error, without the numbers in that. */
  readonly failures = new Map<string, number>();

  add({ f, outcome, millis, isMishap }: Ending): void {
    this.operations++;
    this.mishaps += Number(isMishap);
    this.slowestMs = Math.max(this.slowestMs, millis);
    if (outcome.type !== "fail" || this.failures.size >= MAX_KINDS) return;
    const kind = `${f} ${failureFields(outcome.error).error.replace(/\d+/g, "")}`;
    this.failures.set(kind, (this.failures.get(kind) ?? 0) + 1);
  }
}

export class Impact {
  private readonly calm = new Period();
  private readonly open = new Set<Period>();
  private readonly longestWait: () => number;
  private isCalm = true;

  /** `longestWait` is that of the operations that are still open. */
  constructor(longestWait: () => number) {
    this.longestWait = longestWait;
  }

  add(ending: Ending): void {
    for (const period of this.isCalm ? [this.calm] : this.open) period.add(ending);
  }

  /** Gives the way to end the watch, which says whether the clients felt anything since now. */
  watch(): () => boolean {
    const { calm } = this;
    const period = new Period();
    this.isCalm = false;
    this.open.add(period);
    return () => {
      this.open.delete(period);
      const scale = period.operations / Math.max(1, calm.operations);
      const isRaised = ([kind, count]: [string, number]): boolean => {
        const expected = scale * (calm.failures.get(kind) ?? 0);
        return count >= MIN_FAILURES && count > expected + DEVIATIONS * Math.sqrt(expected * (1 + scale));
      };
      const stalled = Math.max(period.slowestMs, this.longestWait()) > Math.max(MIN_STALL_MILLIS, 2 * calm.slowestMs);
      return period.mishaps > 0 || stalled || [...period.failures].some(isRaised);
    };
  }
}
