/** The writes whose outcome is unknown. Any of them may have made a revision that no answer claims. */

import { addTo } from "../../../graph/groups.ts";
import { countWhile } from "../../../graph/sorted.ts";
import { type EtcdOp, writesOf } from "../spec/operation.ts";
import type { Call } from "./call.ts";

export class Uncertain {
  readonly call: Call;
  /** The revision that it has been given, or 0. */
  usedAt = 0;
  /** Its outcome has become known, or it is part of the base. */
  isGone = false;
  private spelt: string | undefined;

  constructor(call: Call) {
    this.call = call;
  }

  /** Equal for writes that differ only in the values that they put. */
  get shape(): string {
    this.spelt ??= JSON.stringify(this.call.op, (name, value) => (name === "value" ? undefined : value));
    return this.spelt;
  }
}

export class Pool {
  /** The transactions and revocations, by `start`. */
  writers: Uncertain[] = [];
  /** Every key whose presence may depend on a choice, and those among them whose lease may. */
  readonly keys = new Set<string>();
  readonly leasedKeys = new Set<string>();
  /** The leases whose existence may. */
  readonly leases = new Set<string>();
  private grants = new Map<string, Uncertain[]>();
  private byValue = new Map<string, Uncertain[]>();
  private all: Uncertain[] = [];
  private gone = 0;

  get calls(): Call[] {
    return this.all.flatMap(({ call, isGone }) => (isGone ? [] : [call]));
  }

  /** Calls come in the order of their starts. */
  add(call: Call): Uncertain {
    const entry = new Uncertain(call);
    this.index(entry);
    return entry;
  }

  /** An acknowledged put gives a revocation something to delete. */
  noteLeases(op: EtcdOp): void {
    if (op.f !== "txn") return;
    for (const step of op.succeeded ? op.success : op.failure) {
      if (step.f === "put" && step.lease !== "0") this.keys.add(step.key);
    }
  }

  remove(entry: Uncertain): void {
    entry.isGone = true;
    if (2 * ++this.gone <= this.all.length) return;
    const left = this.all.filter(({ isGone }) => !isGone);
    [this.writers, this.all, this.grants, this.byValue, this.gone] = [[], [], new Map(), new Map(), 0];
    for (const each of left) this.index(each);
  }

  /** A pool of the calls that had begun by the event, with some more. */
  until(limit: number, more: readonly Call[]): Pool {
    const pool = new Pool();
    const own = this.calls.filter(({ start }) => start <= limit);
    for (const call of [...own, ...more].sort((a, b) => a.start - b.start)) pool.add(call);
    for (const part of ["keys", "leasedKeys", "leases"] as const) for (const name of this[part]) pool[part].add(name);
    return pool;
  }

  /** How many of `writers` began before the event. */
  countBefore(event: number): number {
    return countWhile(this.writers, ({ call }) => call.start < event);
  }

  writersOf(key: string, value: string): Uncertain[] {
    return this.byValue.get(`${key}\0${value}`)?.filter(({ isGone }) => !isGone) ?? [];
  }

  freeGrant(lease: string, before: number): Uncertain | undefined {
    return this.grants.get(lease)?.find(({ call, usedAt, isGone }) => !isGone && usedAt === 0 && call.start < before);
  }

  private index(entry: Uncertain): void {
    const { op } = entry.call;
    this.all.push(entry);
    if (op.f === "grant" || op.f === "revoke") this.leases.add(op.lease);
    if (op.f === "grant") addTo(this.grants, op.lease, entry);
    else this.writers.push(entry);
    for (const step of writesOf(op)) {
      this.keys.add(step.key);
      if (step.f !== "put") continue;
      if (step.lease !== "0") this.leasedKeys.add(step.key);
      const name = `${step.key}\0${step.value}`;
      if (this.byValue.get(name)?.at(-1) !== entry) addTo(this.byValue, name, entry);
    }
  }
}
