/**
 * JSON spells some different values alike: NaN and "NaN", or maps with the keys 1 and "1". Where a history has both, a
 * witness can be read in several ways. Each reading is tested on the history's own values, so any one proves it.
 */

export class Readings {
  /** The choices of the reading in hand, in the order that they come up. */
  private readonly choices: { taken: number; readonly count: number }[] = [];
  private made = 0;

  /** The candidate that this reading takes. */
  oneOf<Candidate>(candidates: readonly Candidate[]): Candidate | undefined {
    if (candidates.length < 2) return candidates[0];
    if (this.made === this.choices.length) this.choices.push({ taken: 0, count: candidates.length });
    return candidates[this.choices[this.made++]!.taken];
  }

  /** Yields once for each reading. The caller goes through the whole witness each time, until it is refused. */
  *each(): Generator<void> {
    const { choices } = this;
    choices.length = 0;
    do {
      this.made = 0;
      yield;
      while (choices.length > 0 && ++choices.at(-1)!.taken === choices.at(-1)!.count) choices.pop();
    } while (choices.length > 0);
  }
}
