/** Fits the RADOS workload to a cluster's pools, adds the scenario's `operations` to it, and sends each call. */

import {
  type ObjectPart,
  type RadosCall,
  radosWorkload,
} from "../../../../../checkers/models/rados/simulation/workload.ts";
import type { Workload } from "../../../../../checkers/simulation/workload.ts";
import { messageOf } from "../../../../../histories/errors.ts";
import type { Attempt } from "../../../../recorder/client.ts";
import { DefiniteFailure } from "../../../../recorder/outcome.ts";
import type { Random } from "../../../../simulator/random.ts";
import type { Site } from "../../../subject/subject.ts";
import type { PoolMap } from "../admin/health.ts";
import { usage } from "../admin/layout.ts";
import type { Link } from "../admin/link.ts";
import type { Settings } from "../admin/settings.ts";
import { type CephCall, type CephWriteStep, isRead, type Pool, poolOf, type Source } from "../client/calls.ts";
import type { RadosAnswer } from "../client/operate.ts";
import { rereading, withLoneTruncates } from "./erasure.ts";
import { Snapshots } from "./snapshots.ts";

/** An OSD gives these before it changes anything. Every other error, such as ETIMEDOUT or EIO, leaves it open. */
const REFUSALS = ["ENOENT", "EEXIST", "ENODATA", "ECANCELED", "ERANGE", "EOVERFLOW", "EINVAL", "ENOTSUP"];
/** Of the reads, or of the writes. */
const SHARES = { snapshotRead: 0.2, sourceRead: 0.04, rollback: 0.03, pipeline: 0.05 };
const MAX_PIPELINE_DEPTH = 4;

export class CephWorkload {
  readonly pools: readonly Pool[];
  /** All that any pool supports. To read a part that a pool lacks finds it empty. */
  readonly parts: readonly ObjectPart[];
  private readonly link: Link;
  private readonly settings: Settings;
  private readonly random: Random;
  /** By pool. They give writes to the pools that lack some part. */
  private readonly writers: readonly Workload<RadosCall>[];
  private readonly wholeRead: RadosCall["value"];
  /** By pool, and none unless the scenario asks for them. */
  private readonly snapshots: readonly Snapshots[];
  /** The reads that are to find a source, and the latest that did. */
  private readonly scouts = new WeakSet<CephCall>();
  private source: Source | undefined;
  private unique = 0;

  constructor({ settings, random, workload }: Site<Settings>, link: Link, maps: readonly PoolMap[]) {
    this.link = link;
    this.settings = settings;
    this.random = random;
    this.pools = maps.map((map, place) => poolFrom(map, place, settings));
    this.parts = [...new Set(this.pools.flatMap(({ parts }) => parts))];
    const shape = { ...workload, minLength: 1, values: 0, writesPerKey: 0, reads: 0 };
    this.writers = this.pools.map(({ parts }) => radosWorkload(random.fork(), { ...shape, parts }));
    const [whole] = radosWorkload(random, { ...shape, parts: this.parts }).readBack();
    this.wholeRead = whole!.value;
    this.snapshots = this.has("snapshots") ? maps.map((_, place) => new Snapshots(link, place)) : [];
  }

  /** Takes each pool's first snapshot, so that a pool which refuses them does not pass for one that was tested. */
  async open(signal: AbortSignal): Promise<void> {
    const first = (snapshots: Snapshots, place: number): Promise<void> =>
      this.link
        .patiently(() => snapshots.turn(), signal)
        .catch((error) => {
          throw usage(
            `the pool ${this.pools[place]!.name} must take self-managed snapshots, which pool snapshots rule out: ${messageOf(error)}`,
          );
        });
    await Promise.all(this.snapshots.map(first));
  }

  /** Several calls are sent at once. */
  adapt(call: RadosCall): CephCall[] {
    const pool = poolOf(call.key, this.pools);
    if (isRead(call)) return [this.read(call, pool)];
    const snapc = this.snapshots[pool.place]?.contextFor(call.key) ?? [];
    return this.writes(call, pool).map((write) => (snapc.length > 0 ? { ...write, snapc } : write));
  }

  async perform(client: number, call: CephCall, attempt: Attempt): Promise<unknown> {
    const pool = poolOf(call.key, this.pools);
    const [step] = call.value;
    const source = step?.[0] === "copy-from" ? poolOf(step[1].from, this.pools) : pool;
    const snap = step?.[0] === "rollback" ? step[1] : call.snap;
    if (this.pools.length > 1) attempt.note({ pool: pool.name });
    let answer: RadosAnswer | undefined;
    try {
      const send = (sent: CephCall): Promise<RadosAnswer> =>
        this.link.request("perform", { client, call: sent, pool: pool.place, source: source.place });
      answer = await (pool.isErasure && this.settings.rereads ? rereading(call, send) : send(call));
    } finally {
      const isInDoubt = !answer || ("error" in answer && !REFUSALS.includes(answer.error));
      if (step?.[0] === "rollback" && isInDoubt) this.snapshots[pool.place]!.pin(step[1], call.key);
      if (snap !== undefined) this.snapshots[pool.place]!.release(snap);
    }
    if ("error" in answer) {
      const cause = Object.assign(new Error(answer.error), { code: answer.error });
      throw REFUSALS.includes(answer.error) ? new DefiniteFailure(answer.error, { cause }) : cause;
    }
    const { value, version, pipeline } = answer;
    if (version !== undefined) attempt.note({ version });
    if (pipeline !== undefined) attempt.note({ pipeline });
    if (version && this.scouts.has(call)) this.offer(sourceOf(call.key, version, value as Answered[]));
    return value;
  }

  async removeSnapshots(): Promise<void> {
    await Promise.all(this.snapshots.map((snapshots) => snapshots.removeAll()));
  }

  private has(operation: Settings["operations"][number]): boolean {
    return this.settings.operations.includes(operation);
  }

  /**
   * After a copy with no omap, Ceph 16 leaves the old omap on a replica that was away. Recovery sends only the parts that
   * the log marks as changed, and `PrimaryLogPG::finish_copyfrom` marks the omap only if the source had one.
   */
  private offer(source: Source): void {
    const hasOmap = Object.keys(source.omap).length > 0 || source.header !== "";
    if (hasOmap || this.has("copy-without-omap")) this.source = source;
  }

  private read(call: RadosCall, pool: Pool): CephCall {
    if (this.has("copy-from") && this.random.chance(SHARES.sourceRead)) {
      const scout = { ...call, value: this.wholeRead };
      this.scouts.add(scout);
      return scout;
    }
    const snap = this.someSnapshot(pool, SHARES.snapshotRead);
    return snap === undefined ? call : { ...call, snap };
  }

  private writes(call: RadosCall, pool: Pool): CephCall[] {
    const { random, source } = this;
    if (source && this.mayCopy(source.from, call.key)) {
      this.source = undefined;
      // Alone, a copy would give the object its source's version, and a version would no longer tell the content.
      return [
        {
          ...call,
          value: [
            ["copy-from", source],
            ["create", { exclusive: false }],
          ],
        },
      ];
    }
    const snap = this.someSnapshot(pool, SHARES.rollback);
    if (snap !== undefined) return [{ ...call, value: [["rollback", snap]] }];
    if (this.has("pipelines") && random.chance(SHARES.pipeline)) {
      const length = random.between(2, MAX_PIPELINE_DEPTH);
      return Array.from({ length }, () => ({ ...call, value: [this.blindStep(pool)], pipelined: true }));
    }
    const lacksSome = pool.parts.length < this.parts.length;
    const fitting = lacksSome ? { ...this.writers[pool.place]!.next(), key: call.key } : call;
    return [pool.isErasure && this.settings.loneTruncates ? withLoneTruncates(fitting) : fitting];
  }

  private someSnapshot({ place }: Pool, share: number): number | undefined {
    const usable = this.snapshots[place]?.usable ?? [];
    if (usable.length === 0 || !this.random.chance(share)) return undefined;
    const id = this.random.pick(usable);
    this.snapshots[place]!.use(id);
    return id;
  }

  /**
   * A copy blocks its target while it waits for its source, so copies in a circle would wait for ever. They therefore
   * go one way: by name, and out of erasure-coded pools. In one of those, Ceph 16 can give a copy the version of a
   * write that is still in flight.
   */
  private mayCopy(from: string, to: string): boolean {
    const [source, target] = [from, to].map((key) => poolOf(key, this.pools).isErasure);
    return !target && (source || from < to);
  }

  private blindStep({ parts }: Pool): CephWriteStep {
    const text = `<p${++this.unique}>`;
    const steps: [ObjectPart, CephWriteStep][] = [
      ["data", ["append", text]],
      ["data", ["write", { off: 0, data: text }]],
      ["xattrs", ["setxattr", { x0: text }]],
      ["omap", ["omap-set", { key00: text }]],
    ];
    return this.random.pick(steps.filter(([part]) => parts.includes(part)))[1];
  }
}

/** An erasure-coded pool has no omap, and unless it allows overwrites, it only appends. */
function poolFrom(map: PoolMap, place: number, { operations }: Settings): Pool {
  const isErasure = map.erasure_code_profile !== "";
  const parts: ObjectPart[] = isErasure ? ["xattrs"] : ["omap", "xattrs"];
  if (!isErasure || map.flags_names.includes("ec_overwrites")) parts.push("data");
  if (!isErasure && operations.includes("header")) parts.push("header");
  return { place, name: map.pool_name, pgs: map.pg_num, isErasure, parts };
}

type Answered = readonly [name: string, argument: unknown, result: unknown];

function sourceOf(from: string, version: number, steps: readonly Answered[]): Source {
  const result = <Result>(name: string, otherwise: Result): Result =>
    (steps.find(([step]) => step === name)?.[2] as Result | undefined) ?? otherwise;
  const omap = Object.fromEntries(result("omap-get", { entries: [] as [string, string][] }).entries);
  return {
    from,
    version,
    data: result("read", ""),
    xattrs: result("getxattrs", {}),
    omap,
    header: result("omap-get-header", ""),
  };
}
