/** Seeded randomness. It uses only arithmetic that IEEE 754 fixes, so a seed replays on every machine. */

import type { Dice } from "../../checkers/simulation/workload.ts";

export class Random implements Dice {
  private a: number;
  private b: number;
  private c = 0x6a09e667;
  private counter = 1;

  /** `seed` is any safe integer. */
  constructor(seed: number) {
    this.a = seed | 0;
    this.b = Math.floor(seed / 2 ** 32) | 0;
    // Neighbouring seeds start out alike, and need a few rounds to part.
    for (let round = 0; round < 16; round++) this.fraction();
  }

  /** The generator is Doty-Humphrey's SFC32. */
  fraction(): number {
    const { a, b, c } = this;
    const result = (a + b + this.counter) | 0;
    this.counter = (this.counter + 1) | 0;
    this.a = b ^ (b >>> 9);
    this.b = (c + (c << 3)) | 0;
    this.c = (((c << 21) | (c >>> 11)) + result) | 0;
    return (result >>> 0) / 2 ** 32;
  }

  /** A generator of its own, whose draws do not disturb this one's. */
  fork(): Random {
    return new Random(this.below(2 ** 32));
  }

  below(bound: number): number {
    return Math.floor(this.fraction() * bound);
  }

  between(least: number, most: number): number {
    return least + this.below(most - least + 1);
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)]!;
  }
}
