/** Which faults come when: the scenario's own schedule, or one that is dealt from the seed. */

import { type FaultPlan, isInRecovery, type Role, type Trigger, type When } from "../../contracts/scenario.ts";
import type { Random } from "../../simulator/random.ts";
import { type FaultType, isLone } from "../plan/fault-types.ts";

/** One fault to be: what it waits for, and what it may strike. */
export interface Step {
  readonly when: When;
  /** How long a log line or a change of leader is waited for once the cluster is ready. */
  readonly withinMs: number;
  /** From its cue on. In a recovery it may be a share of the time that the last such recovery took. */
  readonly delay: number | { readonly share: number };
  readonly holdMs: number;
  /** The first that there is room for is taken. */
  readonly types: readonly FaultType[];
  /** In the order in which they are tried. Null is any node. */
  readonly roles: readonly (Role | null)[];
  readonly target?: string;
  /** All the nodes, in the order in which they are to be chosen. */
  readonly nodes: readonly string[];
  /** For what a subject's own fault draws. */
  readonly seed: number;
}

type Span = readonly [least: number, most: number];
/** What a stretch of a long run varies. */
type Mix = Pick<FaultPlan, "quiet" | "hold" | "duringRecovery"> & { readonly types: readonly FaultType[] };

const MAX_STRIKES_IN_RECOVERY = 4;
const MIN_CYCLES_A_MIX = 12;
/** Its multiples, modulo 1, cover the range evenly from the first few on. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;
/** One in so many of the faults in a recovery may strike while the node is still starting up. */
const EARLY_ONE_IN = 5;
const ANY = [null];

/** Each cycle starts from a cluster that is ready, and ends with one. */
export function cyclesOf(
  random: Random,
  plan: FaultPlan,
  known: readonly FaultType[],
  nodes: readonly string[],
): Iterable<Step[]> {
  const dealer = new Dealer(random, plan, known, nodes);
  return plan.schedule ? dealer.scripted(plan.schedule) : dealer.dealt();
}

class Dealer {
  private readonly random: Random;
  private readonly plan: FaultPlan;
  private readonly known: readonly FaultType[];
  private readonly nodes: Deck<string>;
  /** How many more faults should have struck during a recovery by now. */
  private owed = 0;
  private phase: number;
  private inRecoveries = 0;

  constructor(random: Random, plan: FaultPlan, known: readonly FaultType[], nodes: readonly string[]) {
    this.random = random;
    this.plan = plan;
    this.known = known;
    this.nodes = new Deck(random, nodes);
    this.phase = random.fraction();
  }

  *scripted(schedule: NonNullable<FaultPlan["schedule"]>): Generator<Step[]> {
    const { plan } = this;
    for (let round = 0; round < (plan.rounds ?? Number.POSITIVE_INFINITY); round++) {
      let cycle: Step[] = [];
      for (const { type, when, within, delay, hold, role, target, seed } of schedule) {
        if (when === "ready" && cycle.length > 0) {
          yield cycle;
          cycle = [];
        }
        const step = this.step(
          when,
          this.named([type]),
          hold ?? plan.hold,
          delay ?? (when === "ready" ? plan.quiet : undefined),
        );
        const roles = role ? [role] : target ? ANY : step.roles;
        cycle.push({ ...step, withinMs: within, roles, target, seed: seed ?? step.seed });
      }
      yield cycle;
    }
  }

  /** The first stretch has the scenario's own mix, so that even a short run meets each type. */
  *dealt(): Generator<Step[]> {
    const { random, plan } = this;
    const whole: Mix = { ...plan, types: this.named(plan.types) };
    const triggers = new Deck(random, plan.triggers);
    for (let mix = whole; ; mix = plan.vary ? varied(random, whole) : whole) {
      const types = new Deck(random, mix.types);
      const repeatable = new Deck(
        random,
        mix.types.filter((type) => !isLone(type)),
      );
      for (let left = Math.max(MIN_CYCLES_A_MIX, 2 * whole.types.length); left > 0; left--) {
        const cycle = this.opening(types, mix);
        const isAlone = cycle.some(({ types: [type] }) => isLone(type!));
        const again = cycle.length === 0 || isAlone ? [] : this.inRecovery(cycle.length, repeatable, mix);
        const triggered = triggers
          .deal()
          .slice(0, 1)
          .map((trigger) => this.triggered(trigger, mix));
        // A trigger that does not come lets the recovery pass, so it is not always the first.
        yield [...cycle, ...shuffled(random, [triggered, again]).flat()];
      }
    }
  }

  private opening(deck: Deck<FaultType>, { quiet, hold }: Mix): Step[] {
    const types = deck.deal().slice(0, 1);
    if (types.length === 0) return [];
    while (types.length < this.plan.together && !isLone(types[0]!) && !isLone(deck.top!)) types.push(deck.deal()[0]!);
    // Faults of the leader, of a zone or of all go first, as they have less choice.
    types.sort((a, b) => Number(a.targets === "node") - Number(b.targets === "node"));
    const holdMs = this.random.between(...hold);
    return types.map((type, i) =>
      this.step(i === 0 ? "ready" : "fault", [type], [holdMs, holdMs], i === 0 ? quiet : undefined),
    );
  }

  private inRecovery(struck: number, deck: Deck<FaultType>, { hold, duringRecovery: share }: Mix): Step[] {
    const { random } = this;
    if (share === 0) return [];
    this.owed = Math.min(MAX_STRIKES_IN_RECOVERY, this.owed + (struck * share) / (1 - share));
    const count = Math.max(0, Math.min(MAX_STRIKES_IN_RECOVERY, Math.floor(this.owed + 2 * random.fraction() - 0.5)));
    this.owed -= count;
    return Array.from({ length: count }, () => ({
      // The node is behind already, so a short hold does as well, and leaves time for more faults.
      ...this.step(++this.inRecoveries % EARLY_ONE_IN === 0 ? "recovery" : "catch-up", deck.deal(), part(hold, 0)),
      roles: random.pick<Role[]>([
        ["same", "other"],
        ["other", "same"],
      ]),
    }));
  }

  private triggered({ when, types, role, delay, within }: Trigger, mix: Mix): Step {
    const step = this.step(when, shuffled(this.random, this.named(types ?? this.plan.types)), mix.hold, delay);
    return { ...step, withinMs: within, roles: role ? [role] : step.roles };
  }

  private step(when: When, types: readonly FaultType[], hold: Span, delay?: Span): Step {
    const { random } = this;
    return {
      when,
      withinMs: 0,
      delay: delay ? random.between(...delay) : isInRecovery(when) ? { share: this.nextShare() } : 0,
      holdMs: random.between(...hold),
      types,
      roles: when === "ready" || when === "fault" ? ANY : ["same", null],
      nodes: when === "ready" ? this.nodes.deal() : shuffled(random, this.nodes.cards),
      seed: random.below(2 ** 32),
    };
  }

  private nextShare(): number {
    this.phase = (this.phase + GOLDEN_RATIO) % 1;
    return this.phase;
  }

  private named(names: readonly string[]): FaultType[] {
    return names.map((name) => this.known.find((type) => type.name === name)!);
  }
}

/**
 * Some of the types, and a part of each range, as in Groce and others, "Swarm Testing" (2012): a bug that needs one fault
 * many times over is hidden by an even mix.
 */
function varied(random: Random, whole: Mix): Mix {
  const some = whole.types.filter(() => random.chance(0.5));
  const narrowed = (span: Span): [number, number] => random.pick([[...span], part(span, 0), part(span, 2)]);
  // The odds of a fault in recovery are halved, kept or doubled.
  const weight = whole.duringRecovery * random.pick([0.5, 1, 2]);
  return {
    types: some.length > 0 ? some : whole.types,
    quiet: narrowed(whole.quiet),
    hold: narrowed(whole.hold),
    duringRecovery: weight / (weight + 1 - whole.duringRecovery),
  };
}

/** One of its three thirds. */
function part([least, most]: Span, third: number): [number, number] {
  const at = (thirds: number): number => Math.round(least + ((most - least) * thirds) / 3);
  return [at(third), at(third + 1)];
}

/** Each card comes up once before any comes up again. */
class Deck<Card> {
  readonly cards: readonly Card[];
  private readonly random: Random;
  private left: Card[] = [];

  constructor(random: Random, cards: readonly Card[]) {
    this.random = random;
    this.cards = cards;
  }

  get top(): Card | undefined {
    if (this.left.length === 0) this.left = shuffled(this.random, this.cards);
    return this.left[0];
  }

  /** The top card, and after it the others, in case it will not do. */
  deal(): Card[] {
    const { top } = this;
    this.left.shift();
    return top === undefined ? [] : [...new Set([top, ...shuffled(this.random, this.cards)])];
  }
}

function shuffled<Item>(random: Random, items: readonly Item[]): Item[] {
  const left = [...items];
  return items.map(() => left.splice(random.below(left.length), 1)[0]!);
}
