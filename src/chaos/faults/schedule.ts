/** Which faults come when. It depends on the seed alone, but for which node is the leader. */

import type { FaultPlan } from "../../contracts/scenario.ts";
import type { Random } from "../../simulator/random.ts";
import type { Budget } from "./budget.ts";
import type { CommonFault, FaultType } from "./types.ts";

export interface Cycle {
  readonly quietMs: number;
  readonly holdMs: number;
  /** A subject's own fault is alone. Faults of the leader, of a zone or of all go first, as they have less choice. */
  readonly types: readonly FaultType[];
  /** All the nodes, in the order in which they are to be chosen. */
  readonly nodes: readonly string[];
}

/** Types are dealt like cards, so that even a short run meets each of them. */
export function* cycles(
  random: Random,
  plan: FaultPlan,
  types: readonly FaultType[],
  nodes: readonly string[],
): Generator<Cycle, never> {
  const deck: FaultType[] = [];
  const peek = (): FaultType => {
    if (deck.length === 0) deck.push(...shuffled(random, types));
    return deck[0]!;
  };
  const span = ([least, most]: readonly [number, number]): number => random.between(least, most);
  for (;;) {
    const dealt: FaultType[] = [];
    while (types.length > 0 && dealt.length < plan.together) {
      if (dealt.length > 0 && ("own" in peek() || "own" in dealt[0]!)) break;
      dealt.push(peek());
      deck.shift();
    }
    dealt.sort((a, b) => Number(takesAnyNode(a)) - Number(takesAnyNode(b)));
    yield { quietMs: span(plan.quiet), holdMs: span(plan.hold), types: dealt, nodes: shuffled(random, nodes) };
  }
}

/** The first of the candidates, or the first zone, that no fault has yet and the budget allows. */
export function targetsOf(
  fault: CommonFault,
  candidates: readonly string[],
  taken: { readonly all: readonly string[]; readonly down: readonly string[] },
  budget: Budget,
): readonly string[] | undefined {
  if (fault.targets === "all") return taken.all.length === 0 ? candidates : undefined;
  const zoneOf = (node: string): string[] => [...budget.zones.values()].find((members) => members.includes(node))!;
  return candidates
    .map((node) => (fault.targets === "zone" ? zoneOf(node) : [node]))
    .filter((targets) => !targets.some((node) => taken.all.includes(node)))
    .find((targets) => !fault.down || budget.allows([...taken.down, ...targets]));
}

function takesAnyNode(type: FaultType): boolean {
  return "targets" in type && type.targets === "node";
}

function shuffled<Item>(random: Random, items: readonly Item[]): Item[] {
  const left = [...items];
  return items.map(() => left.splice(random.below(left.length), 1)[0]!);
}
