/** Which trial comes next. It follows from the campaign's file and its ledger alone, so a resume chooses the same. */

import { planOf } from "../../contracts/scenario.ts";
import { Random } from "../../simulator/random.ts";
import type { Campaign, Entry } from "./file.ts";
import type { Trial } from "./ledger.ts";

export interface Slot {
  readonly entry: Entry;
  readonly seed: number;
  readonly control: boolean;
}

type Schedule = Pick<Campaign, "entries" | "seed" | "seeds" | "controlEvery">;

/**
 * A round runs each scenario on one seed. The first round, and every `controlEvery`th from it, is run again with no
 * faults, so that a control differs from a trial in nothing else.
 */
export function* slots({ entries, seed: first = 1, seeds, controlEvery }: Schedule): Generator<Slot> {
  const faulty = entries.filter(({ scenario }) => planOf(scenario).faults.types.length > 0);
  for (let round = 0; round < (seeds?.length ?? Number.POSITIVE_INFINITY); round++) {
    const seed = seeds?.[round] ?? first + round;
    for (const entry of entries) yield { entry, seed, control: false };
    if (controlEvery > 0 && round % controlEvery === 0)
      for (const entry of faulty) yield { entry, seed, control: true };
  }
}

/**
 * From among all the types together, each alone and each pair. All together go first, as the scenario was written.
 * Ties go to the types that have been in the fewest trials, and then by the seed.
 */
export function leastTried(
  types: readonly string[],
  earlier: readonly Pick<Trial, "faultTypes">[],
  seed: number,
): string[] {
  const all = [...new Set(types)];
  const nameOf = (combination: readonly string[]): string => combination.toSorted().join(" ");
  const [asWhole, asPart] = [new Map<string, number>(), new Map<string, number>()];
  const count = (counts: Map<string, number>, name: string): void => void counts.set(name, (counts.get(name) ?? 0) + 1);
  for (const { faultTypes } of earlier) {
    count(asWhole, nameOf(faultTypes));
    for (const type of faultTypes) count(asPart, type);
  }
  const random = new Random(seed);
  const few = all.flatMap((type, place) => [[type], ...all.slice(place + 1).map((other) => [type, other])]);
  const ranked = [all, ...few].map((combination) => ({
    combination,
    tries: asWhole.get(nameOf(combination)) ?? 0,
    use: combination === all ? -1 : Math.min(...combination.map((type) => asPart.get(type) ?? 0)),
    lot: random.fraction(),
  }));
  return ranked.sort((a, b) => a.tries - b.tries || a.use - b.use || a.lot - b.lot)[0]!.combination;
}
