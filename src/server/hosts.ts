/**
 * Which process holds which job's state. Jobs that cost little to build again share a process, one call at a time, and
 * leave it when another's call holds it up. A job that costs much gets a process to itself.
 */

import type { Methods } from "../../workers/calls.ts";
import type { Child } from "../../workers/child.ts";

/** What a process must offer. `close` drops a job's state, if it has any. */
export type Hosting<Api> = Methods<Api> & { close(id: number): void };

export interface Host<Api extends Hosting<Api>> {
  readonly child: Child<Api>;
  readonly ready: Promise<unknown>;
  /** Infinity while the process is starting. */
  readyAt: number;
  readonly tenants: Set<Tenant<Api>>;
  /** It is kept for its one tenant. */
  isOwned: boolean;
  /** The call that it is working on. */
  call?: { readonly elapsed: number };
  usedAt: number;
}

export interface Tenant<Api extends Hosting<Api>> {
  readonly id: number;
  /** It keeps nothing after its one call. */
  readonly isPassing: boolean;
  events: number;
  /** The milliseconds of its slow calls. */
  spent: number;
  /** A process has died in its call. Its neighbours may have filled the heap, so it gets one more try, alone. */
  hasCrashed?: boolean;
  host?: Host<Api>;
}

/** About what a process takes to start, and so the least that is worth waiting for a busy one. */
export const PATIENCE_MILLIS = 250;
const COSTLY_MILLIS = 1000;
const MILLIS_AN_EVENT = COSTLY_MILLIS / 200_000;
const IDLE_MILLIS = 10_000;

export class Hosts<Api extends Hosting<Api>> {
  private readonly startChild: () => Child<Api>;
  private readonly maxOwned: number;
  private readonly onDeath: (host: Host<Api>, cause: Error) => void;
  private hosts: Host<Api>[] = [];

  /** `onDeath` hears of a process that ends unasked. */
  constructor(startChild: () => Child<Api>, maxOwned: number, onDeath: Hosts<Api>["onDeath"]) {
    this.startChild = startChild;
    this.maxOwned = maxOwned;
    this.onDeath = onDeath;
  }

  get count(): number {
    return this.hosts.length;
  }

  get shared(): Host<Api>[] {
    return this.hosts.filter(({ isOwned }) => !isOwned);
  }

  /** Where the tenant's call can start now. */
  choose(tenant: Tenant<Api>, askedAt: number, now: number): Host<Api> | "new" | "wait" {
    const { host: home } = tenant;
    if (home && !home.call) return home;
    // To wait for as long as moving would cost is at worst twice as slow as the better choice.
    if (home?.call && home.call.elapsed < PATIENCE_MILLIS + costOf(tenant)) return "wait";
    const { shared } = this;
    // A passing call that proves hard drives the tenants out, so it keeps away where much is at stake.
    const keepsAway = ({ tenants }: Host<Api>): boolean =>
      tenant.isPassing && shared.length < this.maxOwned && costOf(tenant, ...tenants) >= COSTLY_MILLIS;
    const fit = shared.filter((host) => host.tenants.size === 0 || !(tenant.hasCrashed || keepsAway(host)));
    const isSoonFree = fit.some(
      ({ call, readyAt }) => call && Math.max(call.elapsed, now - Math.max(askedAt, readyAt)) < PATIENCE_MILLIS,
    );
    return fit.find(({ call }) => !call) ?? (isSoonFree ? "wait" : "new");
  }

  start(): Host<Api> {
    const child = this.startChild();
    // No job has this id. The answer shows that the process has started, which is no part of a call's time.
    const ready = child.call("close", 0 as never).then(
      () => {
        host.readyAt = performance.now();
      },
      () => {},
    );
    const host: Host<Api> = {
      child,
      ready,
      readyAt: Infinity,
      tenants: new Set(),
      isOwned: false,
      usedAt: performance.now(),
    };
    void child.gone.then((cause) => this.hosts.includes(host) && this.onDeath(host, cause));
    this.hosts.push(host);
    return host;
  }

  move(tenant: Tenant<Api>, to: Host<Api> | undefined): void {
    const { host: from } = tenant;
    if (from === to) return;
    from?.tenants.delete(tenant);
    if (!tenant.isPassing) from?.child.call("close", tenant.id as never).catch(() => {});
    tenant.host = to;
    to?.tenants.add(tenant);
  }

  /** After a call. A tenant that has grown costly keeps its process, unless the neighbours have more to lose. */
  settle(tenant: Tenant<Api>): void {
    const home = tenant.host!;
    if (home.isOwned || costOf(tenant) < COSTLY_MILLIS || this.count - this.shared.length >= this.maxOwned) return;
    const neighbours = [...home.tenants].filter((other) => other !== tenant);
    if (costOf(...neighbours) > tenant.spent) this.move(tenant, this.start());
    else for (const other of neighbours) this.move(other, undefined);
    tenant.host!.isOwned = true;
  }

  /** Ending a process is the one sure way to get back the memory of a costly tenant. */
  vacate(tenant: Tenant<Api>): void {
    const { host } = tenant;
    this.move(tenant, undefined);
    if (!host || host.call) return;
    if (host.isOwned || costOf(tenant) >= COSTLY_MILLIS + costOf(...host.tenants)) void this.end(host);
  }

  /** One stays while it has tenants. Those of the others go there at their next call. */
  endIdle(now: number): void {
    const { shared } = this;
    const first = shared.find(({ tenants }) => tenants.size > 0);
    for (const host of shared) {
      const isIdle = !host.call && now - host.usedAt > IDLE_MILLIS;
      if (isIdle && host !== first && costOf(...host.tenants) < COSTLY_MILLIS) void this.end(host);
    }
  }

  end(host: Host<Api>): Promise<void> {
    this.hosts = this.hosts.filter((other) => other !== host);
    for (const tenant of host.tenants) tenant.host = undefined;
    host.call = undefined;
    return host.child.kill();
  }

  async endAll(): Promise<void> {
    await Promise.all(this.hosts.map((host) => this.end(host)));
  }
}

/** About how many milliseconds it would take to build their state again. */
function costOf(...tenants: { readonly spent: number; readonly events: number }[]): number {
  return tenants.reduce((sum, { spent, events }) => sum + spent + events * MILLIS_AN_EVENT, 0);
}
