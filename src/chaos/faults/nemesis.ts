/** Injects the schedule's faults, cycle by cycle, and keeps count of what they did. */

import { AlibiError, messageOf } from "../../../histories/errors.ts";
import type { FaultTally } from "../../contracts/account.ts";
import type { Fault } from "../../recorder/recorder.ts";
import type { Random } from "../../simulator/random.ts";
import { Tripped } from "../alarms.ts";
import { sleep, within } from "../clock.ts";
import { TrackingError } from "../disk/tracker.ts";
import { type Health, orTrip } from "../health.ts";
import type { Rig } from "../rig.ts";
import type { OwnFault, Stage } from "../subject.ts";
import { Acts, allOrFirstError, type Heal } from "./acts.ts";
import { type Cycle, cycles, targetsOf } from "./schedule.ts";
import type { CommonFault } from "./types.ts";

/** A fault of the cycle under way. */
interface Injected {
  readonly name: string;
  readonly heals: readonly Heal[];
}

const LEADER_MILLIS = 5000;
/** An operation stalled if it took this long, and twice as long as any in the quiet before. */
const MIN_STALL_MILLIS = 50;

export class Nemesis {
  readonly acts: Acts;
  readonly tallies: Record<string, { -readonly [Count in keyof FaultTally]: number }> = {};
  private readonly rig: Rig;
  private readonly health: Health;
  private readonly stageRandom: Random;
  private readonly record: (fault: Fault) => Promise<void>;

  constructor(
    rig: Rig,
    health: Health,
    random: { stage: Random; machine: Random },
    record: (fault: Fault) => Promise<void>,
  ) {
    this.rig = rig;
    this.health = health;
    this.stageRandom = random.stage;
    this.record = record;
    this.acts = new Acts(rig, random.machine, record);
    for (const { name } of rig.prepared.faults) this.tallies[name] = { injected: 0, failed: 0, felt: 0 };
  }

  /**
   * At `timeUp` it ends with every fault healed. At `trouble` it rejects, and leaves them in force, as healing them
   * could heal the evidence.
   */
  async run(random: Random, timeUp: AbortSignal, trouble: AbortSignal): Promise<void> {
    const { prepared, clock } = this.rig;
    const { faults: plan } = prepared.plan;
    const over = AbortSignal.any([timeUp, trouble]);
    const names = prepared.nodes.map(({ name }) => name);
    const wait = async (millis: number): Promise<void> => {
      await sleep(clock, millis, over);
      trouble.throwIfAborted();
    };
    let count = 0;
    for (const cycle of cycles(random, plan, prepared.faults, names)) {
      await wait(cycle.quietMs);
      if (timeUp.aborted) return;
      await this.runCycle(cycle, () => wait(cycle.holdMs), trouble);
      if (timeUp.aborted) return;
      if (++count % plan.auditEvery === 0) await this.health.audit("recent", trouble);
    }
  }

  private async runCycle(cycle: Cycle, hold: () => Promise<void>, trouble: AbortSignal): Promise<void> {
    const { clients } = this.rig;
    const [first] = cycle.types;
    if (!first) return hold();
    const calm = clients.takeExperience();
    const injected: Injected[] = [];
    try {
      if ("own" in first) {
        const stage = this.stage(first.name, cycle, trouble);
        const heals = await this.attempt(first.name, () => this.runOwn(first.own, stage), trouble);
        if (heals) injected.push({ name: first.name, heals });
      } else {
        await this.injectCommon(cycle, injected, trouble);
        await hold();
      }
      trouble.throwIfAborted();
      await orTrip(this.heal(injected), "", trouble);
      const rest = this.acts.healAll();
      await ("own" in first ? orTrip(rest, "", trouble) : rest.catch(blameCommands));
      await this.health.recover(trouble);
    } finally {
      const { mishaps, slowestMs } = clients.takeExperience();
      const wasFelt = mishaps > 0 || slowestMs > Math.max(MIN_STALL_MILLIS, 2 * calm.slowestMs);
      for (const { name } of injected) {
        this.tallies[name]!.injected++;
        if (wasFelt) this.tallies[name]!.felt++;
      }
    }
  }

  private async injectCommon({ types, nodes }: Cycle, injected: Injected[], trouble: AbortSignal): Promise<void> {
    const taken = { all: [] as string[], down: [] as string[] };
    for (const fault of types as readonly CommonFault[]) {
      const inject = async (): Promise<Heal[] | undefined> => {
        const candidates = fault.targets === "leader" ? [await this.leader(trouble)] : nodes;
        const targets = targetsOf(fault, candidates, taken, this.rig.prepared.budget);
        // Beside other faults there may be no room for it, which is the budget at work and no failure.
        if (!targets && taken.all.length > 0) return undefined;
        if (!targets) throw new Error(`the budget does not let ${candidates.join(", ")} be down`);
        taken.all.push(...targets);
        if (fault.down) taken.down.push(...targets);
        return this.acts.inject(fault.act, targets, fault.name);
      };
      const heals = await this.attempt(fault.name, inject, trouble);
      if (heals) injected.push({ name: fault.name, heals });
    }
  }

  private async runOwn(fault: OwnFault, stage: Stage): Promise<Heal[]> {
    try {
      await fault.run(this.rig.cluster, stage);
    } catch (error) {
      // One that is cut short has had its effect, which may be the very trouble.
      if (!stage.signal.aborted) throw error;
    }
    return [];
  }

  private async attempt(
    name: string,
    inject: () => Promise<Heal[] | undefined>,
    trouble: AbortSignal,
  ): Promise<Heal[] | undefined> {
    try {
      return await inject();
    } catch (error) {
      trouble.throwIfAborted();
      if (error instanceof Tripped || error instanceof TrackingError) throw error;
      await this.failed(name, messageOf(error));
      return undefined;
    }
  }

  private async heal(injected: Injected[]): Promise<void> {
    for (const fault of [...injected]) {
      const futility = (await allOrFirstError(fault.heals.map((heal) => heal()))).find(Boolean);
      if (futility === undefined) continue;
      injected.splice(injected.indexOf(fault), 1);
      await this.failed(fault.name, futility);
    }
  }

  private async failed(name: string, error: string): Promise<void> {
    this.tallies[name]!.failed++;
    await this.record({ type: "fail", f: name, error });
  }

  private async leader(trouble: AbortSignal): Promise<string> {
    const { cluster, clock } = this.rig;
    const leader = await within(clock, LEADER_MILLIS, (signal) => cluster.leader!(signal), trouble);
    if (leader === undefined) throw new Error("there is no leader");
    return leader;
  }

  private stage(name: string, cycle: Cycle, trouble: AbortSignal): Stage {
    const { clients, clock } = this.rig;
    return {
      random: this.stageRandom,
      signal: trouble,
      async hold() {
        await sleep(clock, cycle.holdMs, trouble);
        trouble.throwIfAborted();
      },
      inject: async (act, node) => {
        trouble.throwIfAborted();
        const [heal] = await this.acts.inject(act, [node], name);
        return async () => void (await heal!());
      },
      record: (f, value) => this.record({ f, value }),
      call: (call) => clients.callAside(call),
      withoutClients: (work) => clients.without(work),
      recover: () => this.health.recover(trouble),
    };
  }
}

/** What could be neither injected nor healed says nothing of the subject. */
function blameCommands(error: unknown): never {
  throw new AlibiError("cluster", `a fault could be neither injected nor healed: ${messageOf(error)}`);
}
