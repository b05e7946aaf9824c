/**
 * Two-way choices, with what follows from them and what was learnt from dead ends: the trail, first-UIP learning and
 * watched literals of a CDCL solver (Marques-Silva and Sakallah 1999; Moskewicz and others 2001).
 * Choice `c` has the literals `2c` and `2c + 1`, of which one must hold.
 */

/** Why a literal holds, or why some literals cannot all hold. */
export interface Reason {
  /** Literals that hold. */
  readonly premises: readonly number[];
  /** The vertices that the argument passes through. */
  readonly vertices: readonly number[];
  /** The arguments that this one was made of. */
  readonly sources?: readonly Reason[];
}

/** At least one of the literals holds. The first two are watched. */
interface Clause {
  readonly literals: number[];
  readonly sources: readonly Reason[];
}

const UNSET = -1;

export class Choices {
  /** The literals that hold, oldest first. */
  readonly trail: number[] = [];
  steps = 0;
  private readonly chosen: number[] = [];
  /** How many guesses a choice may depend on. It is 0 for one that needs none, wherever it is on the trail. */
  private readonly levels: number[] = [];
  private readonly reasons: (Reason | undefined)[] = [];
  /** Where on the trail each guess is. */
  private readonly guesses: number[] = [];
  private readonly watchers = new Map<number, Clause[]>();

  add(): number {
    this.levels.push(0);
    this.reasons.push(undefined);
    return this.chosen.push(UNSET) - 1;
  }

  readonly isCertain = (literal: number): boolean => this.levels[literal >> 1] === 0;

  guess(literal: number): void {
    this.guesses.push(this.trail.length);
    this.set(literal, this.guesses.length, undefined);
  }

  infer(literal: number, reason: Reason): void {
    this.set(literal, reason.premises.every(this.isCertain) ? 0 : this.guesses.length, reason);
  }

  /** Infers what the learnt clauses demand now that `literal` holds. Returns a conflict if one cannot be met. */
  propagate(literal: number): Reason | undefined {
    const denied = literal ^ 1;
    const clauses = this.watchers.get(denied);
    for (let i = 0; clauses && i < clauses.length; i++) {
      const clause = clauses[i]!;
      const { literals, sources } = clause;
      const other = literals[0] === denied ? literals[1]! : literals[0]!;
      this.steps++;
      if (this.holds(other)) continue;
      let spare = 2;
      while (spare < literals.length && this.holds(literals[spare]! ^ 1)) spare++;
      this.steps += spare;
      literals[0] = other;
      literals[1] = literals[spare] ?? denied;
      if (spare < literals.length) {
        literals[spare] = denied;
        this.watch(literals[1], clause);
        clauses[i--] = clauses.at(-1)!;
        clauses.pop();
      } else if (this.holds(other ^ 1)) return { premises: literals.map(opposite), vertices: [], sources };
      else this.infer(other, { premises: literals.slice(1).map(opposite), vertices: [], sources });
    }
    return undefined;
  }

  /**
   * Learns from a conflict that depends on a guess, and takes back enough guesses for the lesson to apply.
   * Returns how much of the trail is unchanged.
   */
  learn(conflict: Reason): number {
    const { levels, trail } = this;
    const level = conflict.premises.reduce((most, premise) => Math.max(most, levels[premise >> 1]!), 0);
    const seen = new Set<number>();
    const earlier: number[] = [];
    const sources: Reason[] = [];
    let open = 0;
    let at = this.guesses[level] ?? trail.length;
    // Replace the latest premise by its own premises, until just one is left from the latest level.
    for (let reason = conflict; ; reason = this.reasons[trail[at]! >> 1]!) {
      sources.push(reason);
      this.steps += reason.premises.length;
      for (const premise of reason.premises) {
        if (seen.has(premise) || this.isCertain(premise)) continue;
        seen.add(premise);
        if (levels[premise >> 1] === level) open++;
        else earlier.push(premise);
      }
      do at--;
      while (!seen.has(trail[at]!));
      if (--open === 0) break;
    }

    const lesson = trail[at]! ^ 1;
    earlier.sort((a, b) => levels[b >> 1]! - levels[a >> 1]! || a - b);
    const unchanged = this.backtrack(earlier.length > 0 ? levels[earlier[0]! >> 1]! : 0);
    if (earlier.length > 0) {
      const clause = { literals: [lesson, ...earlier.map(opposite)], sources };
      this.watch(lesson, clause);
      this.watch(clause.literals[1]!, clause);
    }
    this.infer(lesson, { premises: earlier, vertices: [], sources });
    return unchanged;
  }

  /** Every choice and vertex that a conflict with no guess behind it rests on. */
  supportOf(conflict: Reason): { choices: Set<number>; vertices: Set<number> } {
    const choices = new Set<number>();
    const vertices = new Set<number>();
    // A set's loop also visits what is added during it.
    const reasons = new Set([conflict]);
    for (const reason of reasons) {
      for (const vertex of reason.vertices) vertices.add(vertex);
      for (const source of reason.sources ?? []) reasons.add(source);
      for (const premise of reason.premises) {
        choices.add(premise >> 1);
        if (this.holds(premise) && this.isCertain(premise)) reasons.add(this.reasons[premise >> 1]!);
      }
    }
    return { choices, vertices };
  }

  private backtrack(level: number): number {
    const unchanged = this.guesses[level]!;
    this.guesses.length = level;
    const undone = this.trail.splice(unchanged);
    this.steps += undone.length;
    for (const literal of undone) {
      if (this.isCertain(literal)) this.trail.push(literal);
      else {
        this.chosen[literal >> 1] = UNSET;
        this.reasons[literal >> 1] = undefined;
      }
    }
    return unchanged;
  }

  holds(literal: number): boolean {
    return this.chosen[literal >> 1] === literal;
  }

  private set(literal: number, level: number, reason: Reason | undefined): void {
    this.chosen[literal >> 1] = literal;
    this.levels[literal >> 1] = level;
    this.reasons[literal >> 1] = reason;
    this.trail.push(literal);
  }

  private watch(literal: number, clause: Clause): void {
    const clauses = this.watchers.get(literal);
    if (clauses) clauses.push(clause);
    else this.watchers.set(literal, [clause]);
  }
}

function opposite(literal: number): number {
  return literal ^ 1;
}
