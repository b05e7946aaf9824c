/** Decides the levels of a trace, each at most once, and each from the weaker ones where those tell. */

import { firstFractionalTime, WHOLE_NANOSECONDS } from "../../../../histories/fractional-times.ts";
import { eventName } from "../../../../histories/history.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { Verdict } from "../../../engine/report.ts";
import {
  implies,
  LEVELS,
  type Level,
  type LINEARIZABLE,
  NAMED_LEVELS,
  type NamedLevel,
  STALENESS,
} from "../spec/levels.ts";
import { boundOf } from "../spec/options.ts";
import type { Trace } from "../spec/trace.ts";
import { causalConvergence, writesFollowReads } from "./causal.ts";
import { coreOf } from "./core.ts";
import { monotonicReads, monotonicWrites, readYourWrites } from "./guarantees.ts";
import { Budget, Spent, SWEPT_PER_STEP, type Test } from "./order.ts";
import { sequential } from "./sequential.ts";
import { Staleness } from "./staleness.ts";
import { causalMemory, pram } from "./views.ts";

/** Without `--max-steps`, each level may take this many steps, and `STEPS_PER_ACCESS` more for each read and write. */
const BASE_STEPS = 100_000_000;
const STEPS_PER_ACCESS = 200;
/** Where the sweeps would cost more than this for each access, a brief search for one order of everything goes first. */
const TRIAL_STEPS_PER_ACCESS = 10;

const LINEAR: readonly Level[] = ["read-your-writes", "monotonic-reads", "monotonic-writes", STALENESS];

export class Analysis {
  /** Of the trace, which may lack some reads. A level that is absent was not looked at. */
  readonly verdicts = new Map<Level, Verdict>();
  /** Why a level is `unknown`. */
  readonly doubts = new Map<Level, string>();
  readonly staleness: Staleness;
  /** The levels that failed their own tests, and not for a weaker one. */
  private readonly failures = new Map<NamedLevel, readonly number[]>();
  private readonly input: CheckInput;
  private readonly trace: Trace;
  private readonly tests: { readonly [Each in NamedLevel]: Test };
  private readonly maxSteps: number;
  private hasTried = false;

  constructor(input: CheckInput, trace: Trace) {
    this.input = input;
    this.trace = trace;
    this.maxSteps = input.options.maxSteps ?? BASE_STEPS + STEPS_PER_ACCESS * trace.count;
    this.staleness = new Staleness(input.history, input.operations);
    this.tests = {
      "read-your-writes": readYourWrites,
      "monotonic-reads": monotonicReads,
      "monotonic-writes": monotonicWrites,
      "writes-follow-reads": writesFollowReads,
      PRAM: pram,
      "causal-memory": causalMemory,
      "causal-convergence": causalConvergence,
      sequential,
      [STALENESS]: this.staleness.test(boundOf(input.options)),
    };
  }

  /** Each level that is broken though no weaker one is known to be, with a few accesses that break it. */
  *violations(): Generator<[NamedLevel, () => Trace]> {
    for (const level of NAMED_LEVELS) {
      const near = this.failures.get(level);
      if (near) yield [level, () => coreOf(this.trace, this.tests[level], near)];
    }
  }

  /** The level holds, and so does every weaker one. */
  grant(level: Level): void {
    for (const other of LEVELS) if (implies(level, other)) this.verdicts.set(other, "valid");
  }

  decide(level: Exclude<Level, typeof LINEARIZABLE>): Verdict {
    if (!this.verdicts.has(level) && !LINEAR.includes(level)) this.trySequential();
    const known = this.verdicts.get(level);
    if (known) return known;
    const below = NAMED_LEVELS.filter((other) => other !== level && implies(level, other));
    const weaker = below.map((other) => this.decide(other));
    const undecided = below[weaker.indexOf("unknown")];
    let verdict: Verdict;
    if (weaker.includes("invalid")) verdict = "invalid";
    else if (undecided && level !== "sequential") verdict = this.doubt(level, this.doubts.get(undecided)!);
    else verdict = level === "causal" ? "valid" : this.run(level, this.maxSteps);
    this.verdicts.set(level, verdict);
    if (verdict === "valid") this.grant(level);
    return verdict;
  }

  private trySequential(): void {
    const { count, sessionCount } = this.trace;
    if (this.hasTried || sessionCount < SWEPT_PER_STEP * TRIAL_STEPS_PER_ACCESS) return;
    this.hasTried = true;
    if (this.run("sequential", Math.min(this.maxSteps, TRIAL_STEPS_PER_ACCESS * count)) === "valid")
      this.grant("sequential");
    // A weaker level may yet give the violation a better name.
    this.failures.delete("sequential");
  }

  private run(level: NamedLevel, maxSteps: number): Verdict {
    const { history, operations, progress } = this.input;
    if (level === STALENESS) {
      if (!operations.hasRealTime)
        return this.doubt(level, "the history has no invocations, and staleness needs their times");
      const untimed = this.staleness.untimedEvent(this.trace);
      if (untimed !== undefined)
        return this.doubt(level, `event ${eventName(history, untimed)} has no time, which staleness needs`);
      const inexact = firstFractionalTime(this.input.values);
      if (inexact >= 0)
        return this.doubt(
          level,
          `the time of event ${eventName(history, inexact)} has a fraction; ${WHOLE_NANOSECONDS}`,
        );
    }
    progress(`deciding ${level}`);
    try {
      const near = this.tests[level](this.trace, new Budget(maxSteps));
      if (near) this.failures.set(level, near);
      return near ? "invalid" : "valid";
    } catch (error) {
      if (!(error instanceof Spent)) throw error;
      return this.doubt(
        level,
        `the check of ${level} spent its ${maxSteps} steps; raise --max-steps, or use fewer processes`,
      );
    }
  }

  private doubt(level: Level, why: string): Verdict {
    this.doubts.set(level, why);
    return "unknown";
  }
}
