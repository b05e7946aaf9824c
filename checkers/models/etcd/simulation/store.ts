/** An etcd on which each request takes effect at one instant. It keeps every version of every key. */

import type { Value } from "../../../../histories/history.ts";
import type { Reply, Simulation, Store, Task, World } from "../../../simulation/simulation.ts";
import { type EtcdCall, etcdWorkload, type Range, type Txn } from "./workload.ts";

/** A deletion has no `Value`. */
type Version = {
  readonly Key: string;
  readonly Value?: string;
  readonly ModRevision: number;
  readonly Version: number;
  readonly lease?: number;
};

const COMPACTED = "mvcc: required revision has been compacted";
const FUTURE = "mvcc: required revision is a future revision";

export const ETCD: Simulation<"etcd"> = {
  name: "etcd",
  isolations: ["linearizable"],
  bugs: {
    "lost-write": "a write is acknowledged with a revision, and dropped",
    "stale-read": "a read is answered from an earlier revision",
    "wrong-value": "a read has a key's previous value, under the right revision",
    "lost-event": "a watch leaves out an event",
    "early-progress": "a watch tells of progress past events that it has not sent",
  },
  options: ["keys", "distribution", "reads"],
  workload: etcdWorkload,
  store: (world) => new EtcdStore(world),
  endsWithReads: true,
  keying: "own",
  writesPerKey: 0,
  stepsOf: ({ f }) => ({ names: [f], writes: f !== "range" && f !== "watch" }),
};

class EtcdStore implements Store<EtcdCall> {
  private readonly world: World;
  private readonly versions = new Map<string, Version[]>();
  /** By revision, what it changed. */
  private readonly changes: Version[][] = [[], []];
  private readonly leases = new Set<number>();
  private compacted = -1;

  constructor(world: World) {
    this.world = world;
  }

  private get revision(): number {
    return this.changes.length - 1;
  }

  *perform(call: EtcdCall): Task<Reply> {
    yield this.world.latency();
    const answer = (body: object = {}, Revision = this.revision): Reply => ({
      type: "ok",
      value: { ...body, Revision } as Value,
    });
    const back = (asked = 0): number => (asked < 0 ? Math.max(1, this.revision + asked) : asked);
    if (call.f === "txn") return this.transact(call.value.Txn);
    if (call.f === "range") {
      const At = back(call.value.Range.Revision);
      if (At > 0 && At < this.compacted) return answer({ ClientError: COMPACTED, At });
      const now = this.revision - Number(At === 0 && this.revision > 1 && this.world.strikes("stale-read"));
      return answer({ Range: this.range(call.value.Range, At || now), ...(At > 0 && { At }) }, now);
    }
    if (call.f === "watch") {
      const { Key, WithPrefix, Revision } = call.value.Watch;
      const At = back(Revision);
      const all = this.changes.slice(At).flat();
      const due = all.filter((each) => (WithPrefix ? each.Key.startsWith(Key) : each.Key === Key));
      const sent = this.world.strikes("early-progress") ? [] : due.slice(Number(this.world.strikes("lost-event")));
      return answer(
        sent.length > 0 ? { Events: sent.map((each) => this.eventOf(each)), At } : { IsProgressNotify: true, At },
      );
    }
    if (call.f === "compact") {
      const { Revision } = call.value.Compact;
      if (Revision <= this.compacted || Revision > this.revision)
        return answer({ ClientError: Revision > this.revision ? FUTURE : COMPACTED }, -1);
      this.compacted = Revision;
      return answer({}, -1);
    }
    if (call.f === "leaseGrant") this.leases.add(call.value.LeaseGrant.LeaseID);
    else if (!this.leases.delete(call.value.LeaseRevoke.LeaseID))
      return { type: "fail", error: "requested lease not found" };
    else {
      const leased = [...this.versions.keys()].filter((key) => this.at(key)?.lease === call.value.LeaseRevoke.LeaseID);
      this.commit(leased.map((Key) => ({ Key, ModRevision: this.revision + 1, Version: 0 })));
    }
    return answer();
  }

  private transact({ Conditions = [], OperationsOnSuccess, OperationsOnFailure = [] }: Txn): Reply {
    if (Conditions.some(({ Key, ExpectedVersion = 0 }) => (this.at(Key)?.Version ?? 0) !== ExpectedVersion)) {
      const Results = OperationsOnFailure.map((step) => this.range(step.Range, this.revision));
      return { type: "ok", value: { Txn: { Failure: true, Results }, Revision: this.revision } };
    }
    const ModRevision = this.revision + 1;
    const changes: Version[] = [];
    const Results: Value[] = [];
    for (const step of OperationsOnSuccess) {
      if (step.Type === "put-operation") {
        const { Key, Value, LeaseID: lease } = step.Put;
        if (lease && !this.leases.has(lease)) return { type: "fail", error: "requested lease not found" };
        changes.push({ Key, Value, ModRevision, Version: (this.at(Key)?.Version ?? 0) + 1, lease });
      } else if (this.at(step.Delete.Key)) changes.push({ Key: step.Delete.Key, ModRevision, Version: 0 });
      Results.push(step.Type === "put-operation" ? {} : { Deleted: Number(Boolean(this.at(step.Delete.Key))) });
    }
    const Revision = changes.length > 0 ? ModRevision : this.revision;
    if (!this.world.strikes("lost-write")) this.commit(changes);
    return { type: "ok", value: { Txn: { Results }, Revision } };
  }

  private commit(changes: Version[]): void {
    if (changes.length > 0) this.changes.push(changes);
    for (const change of changes) {
      if (!this.versions.get(change.Key)?.push(change)) this.versions.set(change.Key, [change]);
    }
  }

  private at(key: string, revision = this.revision): Version | undefined {
    const version = this.versions.get(key)?.findLast(({ ModRevision }) => ModRevision <= revision);
    return version?.Value === undefined ? undefined : version;
  }

  private range({ Start, End, Limit }: Range, revision: number): Value {
    const keys = End ? [...this.versions.keys()].filter((key) => key >= Start && key < End).sort() : [Start];
    const found = keys.flatMap((key) => this.at(key, revision) ?? []);
    const shown = (version: Version): Version =>
      (this.world.strikes("wrong-value") && this.at(version.Key, version.ModRevision - 1)) || version;
    const KVs = found
      .slice(0, Limit)
      .map(shown)
      .map(({ Key, Value = "", ModRevision, Version }) => ({ Key, Value, ModRevision, Version }));
    return { KVs, Count: found.length };
  }

  private eventOf({ Key, Value, ModRevision: Revision }: Version): Value {
    const was = this.at(Key, Revision - 1);
    const PrevValue = was ? { Value: was.Value!, ModRevision: was.ModRevision, Version: was.Version } : null;
    return {
      ...(Value === undefined ? { Type: "delete-operation" } : { Type: "put-operation", Value, IsCreate: !was }),
      Key,
      Revision,
      PrevValue,
    };
  }
}
