/**
 * One client of one etcd member. A value is JSON. Whatever must read before it writes is an optimistic transaction:
 * its writes are applied only if no key that it read has a newer revision.
 */

import type { Call } from "../../../../checkers/simulation/workload.ts";
import type { Value } from "../../../../histories/history.ts";
import type { WorkloadPlan } from "../../../contracts/scenario.ts";
import type { Attempt } from "../../../recorder/client.ts";
import { beforeEffect, DefiniteFailure, Mismatch } from "../../../recorder/outcome.ts";
import { type Request, requestOf, unwritten } from "../../subject/requests.ts";
import type { Connection } from "../../subject/subject.ts";
import { decode, encode, isUnproposed, type Txn } from "./gateway.ts";
import { MemberConnection } from "./member-connection.ts";

/** A try whose guard failed had no effect, so another is safe. */
const MAX_TRIES = 3;

export interface Layout {
  readonly workload: WorkloadPlan;
  /** Of every key. */
  readonly prefix: string;
  /** A member answers reads from its own copy, without asking a quorum. */
  readonly serializable: boolean;
}

export class EtcdConnection extends MemberConnection<Layout> implements Connection {
  async perform(call: Call, { signal }: Attempt): Promise<unknown> {
    const request = requestOf(this.shared.workload, call);
    if (request.kind !== "write" && request.kind !== "cas") return this.transact(request, signal);
    const key = this.stored(request.key);
    const compare = request.kind === "cas" ? [holds(key, request.expected)] : [];
    const { succeeded } = await this.write({ compare, success: [put(key, request.value)] }, signal);
    if (!succeeded) throw new Mismatch();
    return undefined;
  }

  private async transact(request: Computed, signal: AbortSignal): Promise<unknown> {
    const { workload, serializable } = this.shared;
    const keys = keysOf(request);
    const ranges = keys.map((key) => ({ request_range: { key: this.stored(key), serializable } }));
    let reply = await beforeEffect(() => this.send({ success: ranges }, signal));
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const pairs = keys.map((_, place) => reply.responses![place]!.response_range!.kvs?.[0]);
      const values = pairs.map((pair): Value => (pair ? JSON.parse(decode(pair.value)) : unwritten(workload.model)));
      const written = new Map<string, Value>();
      const result = compute(request, (key) => written.get(key) ?? values[keys.indexOf(key)]!, written);
      if (written.size === 0) return result;
      const compare = keys.map((key, place) => unchanged(this.stored(key), pairs[place]?.mod_revision));
      const success = [...written].map(([key, value]) => put(this.stored(key), value));
      reply = await this.write({ compare, success, failure: ranges }, signal);
      if (reply.succeeded) return result;
    }
    throw new DefiniteFailure("conflict");
  }

  private write(txn: object, signal: AbortSignal): Promise<Txn> {
    return this.send(txn, signal).catch((cause: Error) => {
      throw isUnproposed(cause) ? new DefiniteFailure(cause.message, { cause }) : cause;
    });
  }

  private send(txn: object, signal: AbortSignal): Promise<Txn> {
    return this.gateway.post("kv/txn", txn, signal, this.agent).catch((error) => {
      this.broken = true;
      throw error;
    });
  }

  private stored(key: string): string {
    return encode(this.shared.prefix + key);
  }
}

const put = (key: string, value: Value): object => ({ request_put: { key, value: encode(JSON.stringify(value)) } });

/** An absent key has revision 0. */
const unchanged = (key: string, revision = "0"): object => ({ key, target: "MOD", mod_revision: revision });

const holds = (key: string, value: number | null): object =>
  value === null ? unchanged(key) : { key, target: "VALUE", value: encode(JSON.stringify(value)) };

type Computed = Exclude<Request, { kind: "cas" }>;

function keysOf(request: Computed): readonly string[] {
  if (request.kind === "txn") return [...new Set(request.steps.map(([, key]) => `${key}`))];
  if (request.kind === "balances") return request.accounts;
  return request.kind === "transfer" ? [request.from, request.to] : [request.key];
}

/** Gives the request's answer, and leaves its writes in `written`, which `read` sees. */
function compute(request: Computed, read: (key: string) => Value, written: Map<string, Value>): unknown {
  const append = (key: string, value: Value): unknown => written.set(key, [...(read(key) as Value[]), value]);
  const add = (key: string, amount: number): unknown => written.set(key, (read(key) as number) + amount);
  switch (request.kind) {
    case "txn":
      return request.steps.map(([f, key, value]) => {
        if (f === "append") append(`${key}`, value);
        else if (f === "w") written.set(`${key}`, value);
        return [f, key, f === "r" ? read(`${key}`) : value];
      });
    case "read":
      return read(request.key);
    case "balances":
      return Object.fromEntries(request.accounts.map((account) => [account, read(account)]));
    case "transfer":
      if ((read(request.from) as number) < request.amount) throw new DefiniteFailure("overdraft");
      add(request.from, -request.amount);
      add(request.to, request.amount);
      return undefined;
    default:
      (request.kind === "insert" ? append : add)(request.key, request.value);
      return undefined;
  }
}
