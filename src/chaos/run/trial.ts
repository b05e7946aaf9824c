/** A run from its first operation to its last: faults until the time is up or an alarm comes, and any repair. */

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { attempted } from "../../gate/work.ts";
import type { Random } from "../../simulator/random.ts";
import { Tripped } from "../common/tripped.ts";
import { sleep, until } from "../common/waits.ts";
import type { Alarms } from "../context/alarms.ts";
import type { RunContext } from "../context/context.ts";
import type { Health } from "../context/health.ts";
import type { Nemesis } from "../faults/nemesis.ts";

const START_POLL_MILLIS = 100;
const FAULT_POLL_MILLIS = 10;

export class Trial {
  readonly beganAt: number;
  private readonly context: RunContext;
  private readonly alarms: Alarms;
  private readonly nemesis: Nemesis;
  private readonly health: Health;
  private endedAt: number | undefined;

  constructor(context: RunContext, alarms: Alarms, nemesis: Nemesis, health: Health) {
    this.context = context;
    this.alarms = alarms;
    this.nemesis = nemesis;
    this.health = health;
    this.beganAt = context.clock.now();
  }

  /** How long the workload has run. */
  get durationMs(): number {
    return Math.round((this.endedAt ?? this.context.clock.now()) - this.beganAt);
  }

  /** It goes on past `limitMs` until it has met `minFaults`. It never rejects: whatever goes wrong is told to the alarms. */
  async run(limitMs: number, minFaults: number, random: Random): Promise<void> {
    const { alarms, context, nemesis, health } = this;
    const timeUp = new AbortController();
    const timing = this.time(limitMs, minFaults, timeUp);
    alarms.hasBegun = true;
    alarms.halt.addEventListener("abort", () => void this.stopClients());
    if (!alarms.halt.aborted) context.clients.start();
    let isWell = true;
    // A step that fails with no trouble has set off a tripwire that the run goes past.
    while (isWell && !(await this.guarded(alarms.trouble, () => nemesis.run(random, timeUp.signal, alarms.trouble)))) {
      isWell = !alarms.trouble.aborted && (await this.outwait(timeUp.signal));
      if (timeUp.signal.aborted) break;
    }
    timeUp.abort();
    await timing;
    if (alarms.trouble.aborted) return;
    await this.stopClients();
    const unwell = (): number =>
      alarms.firings.find(({ tripwire }) => tripwire.name === "no-recovery")?.tripwire.count ?? 0;
    const before = unwell();
    if (isWell) await this.guarded(alarms.trouble, () => health.audit("all", alarms.trouble));
    if (!isWell || unwell() > before) health.doubt ??= "the cluster did not recover, so it was not read back";
  }

  /** Gives how long the cluster took to be well again, or null if it did not get there. */
  async repair(attempt: () => Promise<void>): Promise<number | null> {
    const { alarms, context, health } = this;
    const began = context.clock.now();
    const polling = setInterval(() => this.startRequested(), START_POLL_MILLIS);
    const isWell = await this.guarded(alarms.halt, async () => {
      // The run's own faults are not for the repairer to undo.
      await this.nemesis.acts.healAll().catch(() => {});
      await attempt();
      await health.recover(alarms.halt);
      await this.stopClients();
      await health.audit("all", alarms.halt);
    });
    clearInterval(polling);
    return isWell && health.doubt === undefined ? Math.round(context.clock.now() - began) : null;
  }

  stopClients(): Promise<void> {
    this.endedAt ??= this.context.clock.now();
    return this.context.clients.stop();
  }

  /** Faults that have stopped coming are not waited for. */
  private async time(limitMs: number, minFaults: number, timeUp: AbortController): Promise<void> {
    const { clock, prepared } = this.context;
    const patienceMs = limitMs + 2 * prepared.plan.faults.recovery;
    const met = (): number => attempted({ faults: this.nemesis.tallies });
    await sleep(clock, limitMs, timeUp.signal);
    for (let [count, since] = [met(), clock.now()]; count < minFaults && clock.now() - since < patienceMs; ) {
      await sleep(clock, FAULT_POLL_MILLIS, timeUp.signal);
      if (timeUp.signal.aborted) return;
      if (met() > count) [count, since] = [met(), clock.now()];
      // The last one gets to act, and no other begins.
      if (count >= minFaults) await sleep(clock, prepared.plan.faults.hold[0] - FAULT_POLL_MILLIS, timeUp.signal);
    }
    timeUp.abort();
  }

  /** No fault may strike a cluster that is not ready, as that would break the budget. Says whether it got ready. */
  private async outwait(timeUp: AbortSignal): Promise<boolean> {
    const { alarms, nemesis, context } = this;
    const { clock, cluster, prepared } = context;
    const ready = (millis: number, signal: AbortSignal): Promise<void> =>
      until(clock, millis, (attempt) => cluster.ready(attempt), signal);
    await nemesis.acts.healAll().catch(() => {});
    return ready(Number.POSITIVE_INFINITY, AbortSignal.any([timeUp, alarms.trouble]))
      .catch(() => ready(prepared.plan.faults.recovery, alarms.trouble))
      .then(
        () => true,
        () => false,
      );
  }

  private startRequested(): void {
    const { daemons, booking } = this.context.host;
    for (const daemon of daemons) {
      const request = join(booking.files, `${daemon.name}.start`);
      if (!existsSync(request)) continue;
      rmSync(request, { force: true, recursive: true });
      daemon.start().catch((error: Error) => this.context.log(`${daemon.name} does not start: ${error.message}`));
    }
  }

  private async guarded(signal: AbortSignal, work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      if (error instanceof Tripped) this.alarms.trip(error.wire, error.message);
      else if (!signal.aborted) this.alarms.fail(error);
      return false;
    }
  }
}
