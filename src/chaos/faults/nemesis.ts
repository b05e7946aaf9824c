/** Plays the schedule, cycle by cycle: waits for each fault's cue, chooses its target, and keeps count. */

import { brief } from "../../../histories/json.ts";
import { isInRecovery, type When, type WrittenStep } from "../../contracts/scenario.ts";
import type { Fault } from "../../recorder/recorder.ts";
import type { Random } from "../../simulator/random.ts";
import { race, sleep } from "../common/waits.ts";
import type { RunContext } from "../context/context.ts";
import type { Health } from "../context/health.ts";
import type { FaultType } from "../plan/fault-types.ts";
import { Acts } from "./acts.ts";
import { type Crew, Field } from "./field.ts";
import { type Cause, Recoveries } from "./recoveries.ts";
import { cyclesOf, type Step } from "./schedule.ts";
import { Strike, type Tally } from "./strike.ts";
import { type Cast, candidatesOf, roleOf } from "./targets.ts";
import { type Cues, leaderCues, leaderOf, logCues } from "./triggers.ts";

export interface Journal {
  record(fault: Fault): Promise<void>;
  /** Told of each fault as a scenario would give it, so that the run can be played again. */
  played(step: WrittenStep): void;
}

/** One cycle under way. */
interface Play {
  readonly field: Field;
  /** Aborts when the time is up, or at any trouble. */
  readonly over: AbortSignal;
  /** As the cycle began. */
  leader?: string;
  latest?: Cause;
}

/** A run with no faults still has cycles, for its audits. */
const IDLE_CYCLE_SPANS = ["quiet", "hold"] as const;
const START_POLL_MILLIS = 10;

export class Nemesis {
  readonly acts: Acts;
  readonly tallies: Record<string, Tally> = {};
  private readonly context: RunContext;
  private readonly crew: Crew;
  private readonly journal: Journal;
  private readonly recoveries: Recoveries;
  /** Those whose effect on the clients is still being watched. */
  private readonly watched: Strike[] = [];
  /** For each trigger that was waited out or has struck: why it never struck, or null if it did. */
  private readonly misses = new Map<string, string | null>();
  private count = 0;

  constructor(context: RunContext, health: Health, random: Random, journal: Journal) {
    const { record } = journal;
    this.context = context;
    this.journal = journal;
    this.recoveries = new Recoveries(context);
    this.acts = new Acts(context, random);
    this.crew = { context, health, acts: this.acts, record };
    for (const { name } of context.prepared.faults) this.tallies[name] = { injected: 0, failed: 0, felt: 0 };
  }

  /** Says so if a trigger was waited for and never led to a fault. */
  get doubt(): string | undefined {
    const [trigger, why] = [...this.misses].find(([, miss]) => miss !== null) ?? [];
    return trigger && `no fault struck at ${trigger}: ${why}`;
  }

  /**
   * At `timeUp` it ends with every fault healed. At `trouble` it rejects, and leaves them in force, as healing them
   * could heal the evidence.
   */
  async run(random: Random, timeUp: AbortSignal, trouble: AbortSignal): Promise<void> {
    const { prepared, clock } = this.context;
    const { faults: plan } = prepared.plan;
    const names = prepared.nodes.map(({ name }) => name);
    const ending = AbortSignal.any([timeUp, trouble]);
    let cycles = 0;
    try {
      for (const steps of cyclesOf(random, plan, prepared.faults, names)) {
        const before = this.count;
        if (steps.length > 0) await this.runCycle(steps, timeUp, trouble);
        else for (const span of IDLE_CYCLE_SPANS) await sleep(clock, random.between(...plan[span]), ending);
        trouble.throwIfAborted();
        if (timeUp.aborted) return;
        const counts = steps.length === 0 || this.count > before;
        if (counts && ++cycles % plan.auditEvery === 0) await this.crew.health.audit("recent", trouble);
      }
      // A schedule has ended, and the workload gets to meet what it left.
      await sleep(clock, plan.quiet[1], ending);
      trouble.throwIfAborted();
    } finally {
      await this.closeWatched();
    }
  }

  private async runCycle(steps: readonly Step[], timeUp: AbortSignal, trouble: AbortSignal): Promise<void> {
    const field = new Field(this.crew, timeUp, trouble);
    const play: Play = { field, over: AbortSignal.any([timeUp, field.signal]) };
    try {
      let cues = this.cuesOf(steps[0], play);
      for (const [i, step] of steps.entries()) {
        // The next step's cue may come as soon as this one strikes.
        let next: Cues | undefined;
        const arm = (): void => {
          next = this.cuesOf(steps[i + 1], play);
        };
        if (cues) await this.strikeAtCue(step, cues, play, arm);
        else await this.strikeInTurn(step, play, arm);
        if (play.over.aborted) break;
        cues = next ?? this.cuesOf(steps[i + 1], play);
      }
      if (play.latest) await this.recoveries.finish(play.latest, field);
    } catch (error) {
      await field.abandon(error);
      throw error;
    }
  }

  private cuesOf(step: Step | undefined, { leader, latest }: Play): Cues | undefined {
    if (step?.when === "leader-change") return leaderCues(this.context, latest ? undefined : leader);
    return typeof step?.when === "object" ? logCues(this.context, step.when.log) : undefined;
  }

  private async strikeInTurn(step: Step, play: Play, arm: () => void): Promise<void> {
    const { clock, cluster } = this.context;
    const { field, over, latest } = play;
    if (isInRecovery(step.when) && latest) {
      if (field.isSettled) return;
      const { when, delayMs } = await this.recoveries.aim(step, latest, field, over);
      await this.strike({ ...step, when }, delayMs, { same: latest.targets, leader: undefined }, play, arm);
      return;
    }
    const delayMs = typeof step.delay === "number" ? step.delay : step.holdMs;
    const asking = step.when === "ready" && cluster.nodes.length > 1 && leaderOf(this.context, over);
    if (delayMs > 0 || !latest) await sleep(clock, delayMs, over);
    if (this.count === 0 && (await this.awaitClients(over))) await sleep(clock, delayMs, over);
    if (asking) play.leader = await asking;
    await this.strike(step, delayMs, { same: [], leader: play.leader }, play, arm);
  }

  /** Clients that are slow to start must still have their quiet before the first fault. Says whether they were. */
  private async awaitClients(signal: AbortSignal): Promise<boolean> {
    const { clients, clock } = this.context;
    const wereStarting = clients.areStarting;
    while (clients.areStarting && !signal.aborted) await sleep(clock, START_POLL_MILLIS, signal);
    return wereStarting;
  }

  private async strikeAtCue(step: Step, cues: Cues, play: Play, arm: () => void): Promise<void> {
    const { clock } = this.context;
    const { field, over } = play;
    const trigger = triggerText(step.when);
    let deadline: number | undefined;
    const giveUp = async (signal: AbortSignal): Promise<undefined> => {
      if (!(await field.settle(signal))) return;
      deadline ??= clock.now() + step.withinMs;
      await sleep(clock, deadline - clock.now(), signal);
    };
    let miss = "it never came";
    for (let same = await race(over, cues, giveUp); same; same = await race(over, cues, giveUp)) {
      const delayMs = step.delay as number;
      if (delayMs > 0) await sleep(clock, delayMs, over);
      if (await this.strike(step, delayMs, { same, leader: undefined }, play, arm)) {
        this.misses.set(trigger, null);
        return;
      }
      miss = "whenever it came, the budget had no room";
      if (clock.now() > (deadline ?? Number.POSITIVE_INFINITY)) break;
      await sleep(clock, 1, over);
    }
    if (!over.aborted && !this.misses.has(trigger)) this.misses.set(trigger, miss);
  }

  /** Says whether there was room for it. Beside other faults there may be none, which is the budget at work. */
  private async strike(step: Step, delayMs: number, cast: Cast, play: Play, arm: () => void): Promise<boolean> {
    const { field, over } = play;
    for (const type of step.types) {
      if (field.excludes(type)) await field.settle(over);
      const leader = type.targets === "leader" ? await leaderOf(this.context, over) : undefined;
      field.signal.throwIfAborted();
      if (over.aborted) return false;
      const candidates = type.targets !== "leader" ? candidatesOf(step, cast) : leader === undefined ? [] : [leader];
      const targets = field.targetsFor(type, candidates);
      if (!targets && (step.when !== "ready" || type.own)) continue;
      if (!play.latest) await this.closeWatched();
      const strike = new Strike(
        type.name,
        ++this.count,
        this.tallies[type.name]!,
        this.context.clients.impact,
        this.crew.record,
      );
      if (!targets) {
        await strike.fail(
          candidates.length > 0 ? `the budget does not let ${candidates.join(", ")} be down` : "there is no leader",
        );
        return false;
      }
      const target =
        type.targets === "node" || type.targets === "zone"
          ? candidates.find((node) => targets.includes(node))
          : undefined;
      const isFirst = !play.latest && (step.when === "fault" || isInRecovery(step.when));
      this.journal.played(writtenStep(isFirst ? { ...step, when: "ready" } : step, type, delayMs, target, cast));
      this.watched.push(strike);
      arm();
      play.latest = { type, targets };
      await field.launch(strike, type, targets, step);
      return true;
    }
    return false;
  }

  private async closeWatched(): Promise<void> {
    for (const strike of this.watched.splice(0)) await strike.close();
  }
}

function triggerText(when: When): string {
  return typeof when === "object" ? `the log line ${brief(when.log.source)}` : "a change of leader";
}

function writtenStep(
  step: Step,
  type: FaultType,
  delayMs: number,
  target: string | undefined,
  cast: Cast,
): WrittenStep {
  const { when } = step;
  const waits = typeof when === "object" || when === "leader-change";
  return {
    type: type.name,
    when: typeof when === "object" ? { log: when.log.source } : when,
    ...(waits && { within: `${step.withinMs}ms` }),
    delay: `${Math.round(delayMs)}ms`,
    hold: `${step.holdMs}ms`,
    ...(target !== undefined && { target, role: roleOf(target, cast) }),
    ...(type.own && { seed: step.seed }),
  };
}
