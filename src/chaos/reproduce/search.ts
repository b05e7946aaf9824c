/**
 * Looks for the shortest schedule that still shows a bug, by delta debugging (Zeller and Hildebrandt, 2002). A schedule
 * shows a bug only now and then, so a short one is played many times over, and only a hit ever drops a fault.
 */

import { isInRecovery, type WrittenStep } from "../../contracts/scenario.ts";
import { parseMillis } from "../../units.ts";

/** With no steps, a round is as long a time without faults as one fault took in the failed run. */
export interface Candidate {
  readonly steps: readonly WrittenStep[];
  readonly rounds: number;
}

/** Makes one run, with a new seed, and says whether it showed the bug. */
export type Shows = (candidate: Candidate) => Promise<boolean>;

/** How many faults a candidate gets to show the bug in, at first. */
const FIRST_EFFORT = 8;
const EFFORT_GROWTH = 4;
/** One that is this short is not worth a greater effort. */
const SHORT = 4;
const MAX_HALVINGS = 3;
const MIN_MILLIS = 20;
const HITS_IN_A_ROW = 3;

export class Search {
  /** The best that has shown the bug. It stands when the search is cut short. */
  best: Candidate | undefined;
  private readonly recorded: readonly WrittenStep[];
  private readonly shows: Shows;
  private readonly maxEffort: number;

  constructor(recorded: readonly WrittenStep[], shows: Shows) {
    this.recorded = recorded;
    this.shows = shows;
    this.maxEffort = EFFORT_GROWTH * Math.max(FIRST_EFFORT, recorded.length);
  }

  async run(): Promise<void> {
    for (let effort = FIRST_EFFORT; effort <= this.maxEffort; effort *= EFFORT_GROWTH) {
      if (!this.best) await this.replay(effort);
      if (this.best?.steps.length !== 0) await this.attempt([], effort);
      if (this.best) await this.drop(effort);
      if (this.best && this.best.steps.length <= SHORT) break;
    }
    if (!this.best) return;
    await this.chooseRounds();
    await this.tighten("delay");
    await this.tighten("hold");
  }

  /** The same with twice the rounds, unless that is more than is of use. */
  longer({ steps, rounds }: Candidate): Candidate | undefined {
    return 2 * rounds * Math.max(1, steps.length) <= this.maxEffort ? { steps, rounds: 2 * rounds } : undefined;
  }

  /** A run ends soon after its bug shows, so it tries the last cycle, then the last two, the last four, and on. */
  private async replay(effort: number): Promise<void> {
    const { recorded } = this;
    const starts = recorded.flatMap(({ when }, i) => (when === "ready" || i === 0 ? [i] : []));
    for (let cycles = 1; !this.best && cycles < 2 * starts.length; cycles *= 2) {
      await this.attempt(recorded.slice(starts[Math.max(0, starts.length - cycles)]), effort);
    }
  }

  private async drop(effort: number): Promise<void> {
    const length = (): number => this.best!.steps.length;
    for (let size = length(); size > 1; ) {
      size = Math.ceil(Math.min(size, length()) / 2);
      for (let from = 0; from < length() && size < length(); ) {
        const rest = without(this.best!.steps, from, from + size);
        const isHit = (await this.attempt(rest, effort)) || (size === 1 && (await this.attempt(rest, effort)));
        if (!isHit) from += size;
      }
    }
  }

  /**
   * The fewest with which it shows several times running. The bug may go with a node's name and not with its role, and
   * the recorded fault may have only just been in time.
   */
  private async chooseRounds(): Promise<void> {
    const { steps } = this.best!;
    const named = steps.map((step) =>
      step.role === "leader" || step.role === "follower" ? { ...step, role: undefined } : step,
    );
    const sooner = steps.map((step) => (step.when === "ready" ? step : halved(step, "delay")));
    const variants = [steps, ...[named, sooner].filter((variant) => variant.some((step, i) => step !== steps[i]))];
    for (let next: Candidate | undefined = { steps, rounds: 1 }; next; next = this.longer(next)) {
      for (const variant of variants) {
        if (!(await this.isSure({ ...next, steps: variant }))) continue;
        this.best = { ...next, steps: variant };
        return;
      }
    }
  }

  /** A delay after a cue is what aims the fault, so only the quiet times and the holds are cut. */
  private async tighten(field: "delay" | "hold"): Promise<void> {
    for (let halvings = 0; halvings < MAX_HALVINGS; halvings++) {
      const { steps, rounds } = this.best!;
      const tighter = steps.map((step) => (field === "delay" && step.when !== "ready" ? step : halved(step, field)));
      if (tighter.every((step, i) => step === steps[i]) || !(await this.isSure({ steps: tighter, rounds }))) return;
      this.best = { steps: tighter, rounds };
    }
  }

  private async attempt(steps: readonly WrittenStep[], effort: number): Promise<boolean> {
    const candidate = { steps, rounds: Math.max(1, Math.floor(effort / Math.max(1, steps.length))) };
    if (!(await this.shows(candidate))) return false;
    this.best = candidate;
    return true;
  }

  private async isSure(candidate: Candidate): Promise<boolean> {
    for (let hits = 0; hits < HITS_IN_A_ROW; hits++) if (!(await this.shows(candidate))) return false;
    return true;
  }
}

function halved(step: WrittenStep, field: "delay" | "hold"): WrittenStep {
  const half = Math.round(parseMillis(step[field]) / 2);
  return half < MIN_MILLIS ? step : { ...step, [field]: `${half}ms` };
}

/** A fault that followed the one that opened its cycle opens it in its place. */
export function without(steps: readonly WrittenStep[], from: number, to: number): WrittenStep[] {
  const opener = steps.slice(from, to).findLast(({ when }) => when === "ready");
  const [next, ...rest] = steps.slice(to);
  if (!next) return steps.slice(0, from);
  const takesOver = opener && (next.when === "fault" || isInRecovery(next.when));
  const role =
    next.role === "same" || next.role === "other"
      ? next.target === opener?.target
        ? opener?.role
        : undefined
      : next.role;
  return [...steps.slice(0, from), takesOver ? { ...next, when: "ready", delay: opener.delay, role } : next, ...rest];
}
