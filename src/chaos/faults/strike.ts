/** One fault, as it is counted: all its events carry its number, so the history counts it as the run does. */

import { FELT } from "../../../checkers/engine/faults.ts";
import type { FaultTally } from "../../contracts/account.ts";
import type { Fault } from "../../recorder/recorder.ts";
import type { Impact } from "../common/impact.ts";
import type { Details } from "./means.ts";

export type Tally = { -readonly [Count in keyof FaultTally]: number };

export class Strike {
  readonly name: string;
  private readonly number: number;
  private readonly tally: Tally;
  private readonly impact: Impact;
  private readonly write: (fault: Fault) => Promise<void>;
  /** Set from its first event until it has failed or been closed. */
  private endWatch: (() => boolean) | undefined;
  private hasBegun = false;

  constructor(name: string, number: number, tally: Tally, impact: Impact, write: (fault: Fault) => Promise<void>) {
    this.name = name;
    this.number = number;
    this.tally = tally;
    this.impact = impact;
    this.write = write;
  }

  record(f: string, value: Details): Promise<void> {
    if (!this.hasBegun) {
      this.hasBegun = true;
      this.tally.injected++;
      this.endWatch = this.impact.watch();
    }
    return this.write({ f, value: { ...value, strike: this.number } });
  }

  /** A subject's own fault may have recorded nothing. */
  async succeed(): Promise<void> {
    if (!this.hasBegun) await this.record(this.name, {});
  }

  async fail(error: string): Promise<void> {
    if (this.endWatch) this.tally.injected--;
    this.endWatch?.();
    [this.endWatch, this.hasBegun] = [undefined, true];
    this.tally.failed++;
    await this.write({ type: "fail", f: this.name, value: { strike: this.number }, error });
  }

  /** What the clients meet from here on is not its doing. */
  async close(): Promise<void> {
    const wasFelt = this.endWatch?.();
    this.endWatch = undefined;
    if (!wasFelt) return;
    this.tally.felt++;
    await this.write({ f: FELT, value: { strike: this.number } });
  }
}
