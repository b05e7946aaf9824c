/**
 * Shares processes among checks, any of which may block its process for minutes in one call.
 *
 * A job is state that a process keeps between calls. The store has all that the state is made from, so every call must
 * also work in a process that has never seen its job. A job can then be moved or stopped at any moment, at the cost of
 * building its state again. hosts.ts says where a call runs, and lanes.ts says when. A job that has a process to itself
 * needs no lane, so nothing holds it up or stops it.
 */

import type { ArgumentOf, ResultOf } from "../../workers/calls.ts";
import type { Child } from "../../workers/child.ts";
import { type Host, type Hosting, Hosts, PATIENCE_MILLIS, type Tenant } from "./hosts.ts";
import { type Lane, lanesFor, nextIn, type Runner } from "./lanes.ts";

export interface Terms {
  /** About how many events the job holds after the call. */
  readonly events: number;
  /** Aborted when nobody wants the result. The call then rejects, and its work is stopped. */
  readonly signal?: AbortSignal;
  /** The time that it waits does not count. */
  readonly maxMillis?: number;
}

type Ask<Api extends Hosting<Api>> = <Name extends keyof Api>(
  name: Name,
  argument: ArgumentOf<Api, Name>,
  terms: Terms,
) => Promise<ResultOf<Api, Name>>;

export interface Job<Api extends Hosting<Api>> {
  /** The process keeps its state under this. */
  readonly id: number;
  /** One call at a time. */
  readonly call: Ask<Api>;
  /** Frees its state, and gives up any call in hand. */
  close(): void;
}

interface Call<Api extends Hosting<Api>> extends Runner {
  readonly tenant: Tenant<Api>;
  readonly maxMillis: number;
  readonly work: (child: Child<Api>) => Promise<unknown>;
  readonly resolve: (result: never) => void;
  readonly reject: (error: unknown) => void;
  isWanted: boolean;
  /** While it runs. It has not started until the process has. */
  host?: Host<Api>;
  startedAt?: number;
}

/** A quicker call is mostly overhead, which building the state again would not repeat. */
const SLOW_MILLIS = 50;
const OWNED_A_WORKER = 8;
const TICK_MILLIS = 50;

export class Scheduler<Api extends Hosting<Api>> {
  private readonly hosts: Hosts<Api>;
  private readonly lanes: readonly Lane[];
  /** Waiting or running. */
  private readonly calls = new Map<Tenant<Api>, Call<Api>>();
  private readonly timer = setInterval(() => this.dispatch(), TICK_MILLIS).unref();
  private lastId = 0;
  private closed = false;

  constructor(startChild: () => Child<Api>, workers: number) {
    this.hosts = new Hosts(startChild, OWNED_A_WORKER * workers, (host, cause) => this.mourn(host, cause));
    this.lanes = lanesFor(workers);
  }

  /** `running` and `waiting` count the calls of `once`. */
  get load(): { running: number; waiting: number; processes: number } {
    const passing = [...this.calls.values()].filter(({ tenant }) => tenant.isPassing);
    const running = passing.filter(({ host }) => host).length;
    return { running, waiting: passing.length - running, processes: this.hosts.count };
  }

  open(isPassing = false): Job<Api> {
    const tenant: Tenant<Api> = { id: ++this.lastId, isPassing, events: 0, spent: 0 };
    const close = (): void => this.dismiss(tenant);
    const call: Ask<Api> = (name, argument, { events, signal, maxMillis = Infinity }) =>
      new Promise<never>((resolve, reject) => {
        if (this.closed) throw new Error("the service is stopping");
        signal?.throwIfAborted();
        signal?.addEventListener("abort", close);
        tenant.events = events;
        const work = (child: Child<Api>): Promise<unknown> => child.call(name, argument);
        const timing = { askedAt: performance.now(), had: 0, elapsed: 0, maxMillis };
        this.calls.set(tenant, { tenant, events, work, resolve, reject, isWanted: true, ...timing });
        this.dispatch();
      }).finally(() => signal?.removeEventListener("abort", close));
    return { id: tenant.id, call, close };
  }

  /** A job of one call. */
  readonly once: Ask<Api> = (name, argument, terms) => this.open(true).call(name, argument, terms);

  /** Starts a process now if there is none to share, so that the next call does not wait for that. */
  warm(): void {
    if (!this.closed && this.hosts.shared.length === 0) this.hosts.start();
  }

  async close(): Promise<void> {
    this.closed = true;
    clearInterval(this.timer);
    for (const call of this.calls.values()) call.reject(new Error("the service is stopping"));
    this.calls.clear();
    await this.hosts.endAll();
  }

  /** A call that is running gets a moment to end by itself, which spares its process and its neighbours. */
  private dismiss(tenant: Tenant<Api>): void {
    const call = this.calls.get(tenant);
    call?.reject(new Error("it is no longer wanted"));
    if (call?.host) call.isWanted = false;
    else {
      this.calls.delete(tenant);
      this.hosts.vacate(tenant);
    }
  }

  private dispatch(): void {
    const { hosts } = this;
    const now = performance.now();
    for (const call of this.calls.values()) {
      call.elapsed = now - (call.startedAt ?? now);
      call.had = Math.max(call.had, call.elapsed);
      if (call.elapsed > call.maxMillis) this.stop(call, new Error(`it took over ${call.maxMillis} ms`));
      else if (!call.isWanted && call.elapsed > PATIENCE_MILLIS) this.stop(call);
      else if (!call.host && call.tenant.host?.isOwned) void this.run(call, call.tenant.host);
    }
    const hostFor = ({ tenant, askedAt }: Call<Api>) => hosts.choose(tenant, askedAt, now);
    for (const lane of this.lanes) {
      const calls = [...this.calls.values()].filter(({ host }) => !host?.isOwned);
      const next = nextIn(lane, calls, (call) => hostFor(call) !== "wait", now);
      if (!next) continue;
      const overdue = calls.find((call) => call.lane === lane);
      if (overdue) this.stop(overdue);
      next.lane = lane;
      if (next.host) continue;
      const host = hostFor(next);
      void this.run(next, typeof host === "object" ? host : hosts.start());
    }
    hosts.endIdle(now);
  }

  private async run(call: Call<Api>, host: Host<Api>): Promise<void> {
    const { tenant } = call;
    this.hosts.move(tenant, host);
    [host.call, call.host] = [call, host];
    await host.ready;
    if (host.call !== call) return;
    const startedAt = performance.now();
    call.startedAt = startedAt;
    const [ending] = await Promise.allSettled([call.work(host.child)]);
    // The call of a process that is gone is left to `stop`.
    if (host.call !== call || !host.child.alive) return;
    [host.call, host.usedAt] = [undefined, performance.now()];
    this.calls.delete(tenant);
    if (host.usedAt - startedAt > SLOW_MILLIS) tenant.spent += host.usedAt - startedAt;
    if (tenant.isPassing || !call.isWanted) this.hosts.vacate(tenant);
    else this.hosts.settle(tenant);
    if (ending.status === "fulfilled") call.resolve(ending.value as never);
    else call.reject(ending.reason);
    this.dispatch();
  }

  /** Ends the call's process. The call fails with `failure`, or else waits to start again. */
  private stop(call: Call<Api>, failure?: Error): void {
    void this.hosts.end(call.host!);
    call.tenant.spent += call.elapsed;
    call.host = call.lane = call.startedAt = undefined;
    if (failure) call.reject(failure);
    if (failure || !call.isWanted) this.calls.delete(call.tenant);
  }

  private mourn(host: Host<Api>, cause: Error): void {
    const call = [...this.calls.values()].find((other) => other.host === host);
    if (!call) return void this.hosts.end(host);
    const isToBlame = host.tenants.size === 1 || call.tenant.hasCrashed;
    call.tenant.hasCrashed = true;
    this.stop(call, isToBlame ? cause : undefined);
    this.dispatch();
  }
}
