/** One client of one etcd member, for the model `etcd`: each call is one request, and its answer has the revision. */

import type { EtcdCall, Range, Txn, Write } from "../../../../checkers/models/etcd/simulation/workload.ts";
import type { Call } from "../../../../checkers/simulation/workload.ts";
import type { Attempt } from "../../../recorder/client.ts";
import { beforeEffect, DefiniteFailure } from "../../../recorder/outcome.ts";
import type { Connection } from "../../subject/subject.ts";
import { decode, encode, isUnproposed, type Listing, type Pair } from "./gateway.ts";
import { MemberConnection } from "./member-connection.ts";

/** etcd's longest, so that no lease expires. */
const LEASE_SECONDS = 9e9;
/** A member sends the past to its new watchers every 100 ms. */
const WATCH_MILLIS = 250;
const NO_SUCH_REVISION = /required revision (has been compacted|is a future revision)/;
/** etcd checks this before it applies any step. */
const NO_SUCH_LEASE = /requested lease not found/;

/** What the clients of a run share. */
export interface Shared {
  readonly prefix: string;
  readonly serializable: boolean;
  /** The latest that any of them has been told. */
  revision: number;
}

export class StoreConnection extends MemberConnection<Shared> implements Connection {
  perform(given: Call, { signal }: Attempt): Promise<unknown> {
    const call = given as EtcdCall;
    const back = call.f === "range" ? call.value.Range.Revision : call.f === "watch" ? call.value.Watch.Revision : 0;
    const At = back ? Math.max(1, this.shared.revision + back) : undefined;
    const answer = (): Promise<object> =>
      this.send(call, At, signal).then(
        (output) => ({ ...output, ...(At && { At }) }),
        (cause: Error) => {
          if (NO_SUCH_REVISION.test(cause.message)) return { ClientError: cause.message, ...(At && { At }) };
          if (NO_SUCH_LEASE.test(cause.message)) throw new DefiniteFailure(cause.message, { cause });
          this.broken = true;
          throw isUnproposed(cause) ? new DefiniteFailure(cause.message, { cause }) : cause;
        },
      );
    return call.f === "range" || call.f === "watch" ? beforeEffect(answer) : answer();
  }

  private async send(call: EtcdCall, at: number | undefined, signal: AbortSignal): Promise<object> {
    const { gateway, agent, shared } = this;
    switch (call.f) {
      case "range": {
        const request = { ...this.range(call.value.Range), revision: at, serializable: shared.serializable };
        const reply = await gateway.post("kv/range", request, signal, agent);
        return { Range: this.listing(reply), ...this.revisionOf(reply) };
      }
      case "txn": {
        const reply = await gateway.post("kv/txn", this.txn(call.value.Txn), signal, agent);
        const Results = reply.responses?.map(({ response_range: range, response_delete_range: deletion }) =>
          range ? this.listing(range) : deletion ? { Deleted: Number(deletion.deleted ?? 0) } : {},
        );
        return { Txn: { Failure: !reply.succeeded, Results: Results ?? [] }, ...this.revisionOf(reply) };
      }
      case "leaseGrant": {
        const request = { ID: call.value.LeaseGrant.LeaseID, TTL: LEASE_SECONDS };
        return this.revisionOf(await gateway.post("lease/grant", request, signal, agent));
      }
      case "leaseRevoke":
        return this.revisionOf(
          await gateway.post("lease/revoke", { ID: call.value.LeaseRevoke.LeaseID }, signal, agent),
        );
      case "compact":
        await gateway.post("kv/compaction", { revision: call.value.Compact.Revision }, signal, agent);
        return { Revision: -1 };
      case "watch": {
        const { Key, WithPrefix } = call.value.Watch;
        // The workload's keys are ASCII.
        const keys = this.range({ Start: Key, End: WithPrefix ? `${Key}\x7f` : undefined });
        const events = await gateway.watch({ ...keys, start_revision: at, prev_kv: true }, WATCH_MILLIS, signal);
        const Events = events.map(({ type, kv, prev_kv: previous }) => {
          const { Key, Value, ModRevision: Revision, Version } = this.found(kv);
          const change =
            type === "DELETE"
              ? { Type: "delete-operation" }
              : { Type: "put-operation", Value, IsCreate: Version === 1 };
          return { ...change, Key, Revision, PrevValue: previous ? this.found(previous) : null };
        });
        return { Events };
      }
    }
  }

  private txn({ Conditions = [], OperationsOnSuccess, OperationsOnFailure = [] }: Txn): object {
    const write = (step: Write): object =>
      step.Type === "put-operation"
        ? { request_put: { key: this.stored(step.Put.Key), value: encode(step.Put.Value), lease: step.Put.LeaseID } }
        : { request_delete_range: { key: this.stored(step.Delete.Key) } };
    return {
      compare: Conditions.map(({ Key, ExpectedVersion = 0 }) => ({
        key: this.stored(Key),
        target: "VERSION",
        version: ExpectedVersion,
      })),
      success: OperationsOnSuccess.map(write),
      failure: OperationsOnFailure.map((step) => ({ request_range: this.range(step.Range) })),
    };
  }

  private range({ Start, End, Limit }: Range): object {
    return { key: this.stored(Start), range_end: End && this.stored(End), limit: Limit };
  }

  private listing({ kvs = [], count = "0" }: Listing): object {
    return { KVs: kvs.map((pair) => this.found(pair)), Count: Number(count) };
  }

  private found({ key, value, mod_revision, version = "0" }: Pair) {
    const Key = decode(key).slice(this.shared.prefix.length);
    return { Key, Value: decode(value), ModRevision: Number(mod_revision), Version: Number(version) };
  }

  private revisionOf({ header }: Pick<Listing, "header">): { Revision: number } {
    this.shared.revision = Math.max(this.shared.revision, Number(header.revision));
    return { Revision: Number(header.revision) };
  }

  private stored(key: string): string {
    return encode(this.shared.prefix + key);
  }
}
