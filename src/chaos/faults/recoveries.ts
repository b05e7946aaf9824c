/**
 * Times a fault within a recovery. A node starts up before it catches up, and starting can take most of the time, so most
 * faults are timed from when its daemons have opened a socket again.
 */

import type { When } from "../../contracts/scenario.ts";
import type { OwnedDaemon } from "../cluster/daemon.ts";
import { race, sleep } from "../common/waits.ts";
import type { RunContext } from "../context/context.ts";
import type { FaultType } from "../plan/fault-types.ts";
import type { Field } from "./field.ts";
import { daemonsOf } from "./means.ts";
import type { Step } from "./schedule.ts";

/** The fault that the cluster is recovering from. */
export interface Cause {
  readonly type: FaultType;
  readonly targets: readonly string[];
}

const POLL_MILLIS = 10;
/** Asking whether the cluster is ready can start programs, which would spoil the aim of a fault that is due soon. */
const UNASKED_MILLIS = 2000;
/** A subject may call itself ready a little before it has caught up. */
const LATEST_SHARE = 1.1;
/** Asking whether the cluster is ready takes time too, so catching up seems to last longer than it does. */
const CATCH_UP_SHARE = 0.8;

export class Recoveries {
  private readonly context: RunContext;
  /** The daemons that have a socket when all is well. */
  private readonly listeners: ReadonlySet<OwnedDaemon>;
  /** By the type of fault, how long the latest whole recovery took. */
  private readonly recoveryMs = new Map<string, number>();
  /** The same from when the nodes had started up, by type and nodes: a leader may have nothing to catch up on. */
  private readonly catchUpMs = new Map<string, number>();

  constructor(context: RunContext) {
    this.context = context;
    this.listeners = new Set(context.host.daemons.filter((daemon) => daemon.hasSocket()));
  }

  /** Waits for the step's moment, or for the recovery's end if that comes sooner. It gives the cue and the delay. */
  async aim(step: Step, cause: Cause, field: Field, over: AbortSignal): Promise<{ when: When; delayMs: number }> {
    const { clock } = this.context;
    await field.healed(over);
    const daemons = this.listenersOf(cause);
    const awaitsStart = step.when === "catch-up" && daemons.length > 0;
    const delayMs = this.delayOf(step, cause, awaitsStart, daemons.length > 0);
    let began = clock.now();
    const wait = async (signal: AbortSignal): Promise<void> => {
      if (awaitsStart) began = await this.started(daemons, signal);
      await sleep(clock, delayMs, signal);
    };
    const settle = async (signal: AbortSignal): Promise<void> => {
      if (awaitsStart) await sleep(clock, UNASKED_MILLIS, signal);
      if (!signal.aborted) await field.settle(signal);
    };
    await race(over, wait, settle);
    return { when: awaitsStart ? "catch-up" : "recovery", delayMs: clock.now() - began };
  }

  /** Lets the recovery run its course, and learns how long that takes. */
  async finish(cause: Cause, field: Field): Promise<void> {
    const daemons = this.listenersOf(cause);
    if (daemons.length > 0 && !field.isSettled) {
      await field.healed(field.signal);
      const ready = new AbortController();
      const starting = this.started(daemons, ready.signal);
      await field.settle(field.signal).finally(() => ready.abort());
      this.catchUpMs.set(`${cause.type.name} ${cause.targets}`, this.context.clock.now() - (await starting));
    } else await field.settle(field.signal);
    this.recoveryMs.set(cause.type.name, field.recoveryMs);
  }

  private delayOf({ delay, holdMs }: Step, { type, targets }: Cause, awaitsStart: boolean, canTell: boolean): number {
    if (typeof delay === "number") return delay;
    if (awaitsStart) {
      const others = [...this.catchUpMs].filter(([key]) => key.startsWith(`${type.name} `)).map(([, millis]) => millis);
      const usual =
        this.catchUpMs.get(`${type.name} ${targets}`) ?? (others.length > 0 ? Math.max(...others) : holdMs / 2);
      return CATCH_UP_SHARE * delay.share * usual;
    }
    const usual = this.recoveryMs.get(type.name) ?? [...this.recoveryMs.values()].at(-1) ?? holdMs;
    // Where the end of starting up cannot be told, the later part of a recovery gets more of the faults.
    return LATEST_SHARE * (canTell ? delay.share : Math.sqrt(delay.share)) * usual;
  }

  private listenersOf({ targets }: Cause): OwnedDaemon[] {
    return targets.flatMap((node) => daemonsOf(this.context, node)).filter((daemon) => this.listeners.has(daemon));
  }

  /** Gives the time at which each had a socket, or at which the signal aborted. */
  private async started(daemons: readonly OwnedDaemon[], signal: AbortSignal): Promise<number> {
    const { clock } = this.context;
    while (!signal.aborted && !daemons.every((daemon) => daemon.hasSocket())) await sleep(clock, POLL_MILLIS, signal);
    return clock.now();
  }
}
