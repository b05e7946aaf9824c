/** Registers with a replica for each client. All writes go into one log, and a level is a rule for applying it. */

import type { Reply, Simulation, Store, Task, World } from "../../../simulation/simulation.ts";
import { type Dice, keyChooser, type Workload, type WorkloadSettings } from "../../../simulation/workload.ts";

type Access = { readonly f: "read" | "write"; readonly key: number; readonly value: number | null };

interface Write {
  /** Its place in the log. */
  readonly number: number;
  readonly origin: number;
  readonly key: number;
  readonly value: number;
  readonly time: number;
  /** By origin, how many writes its replica had applied. */
  readonly after: readonly number[];
}

interface Replica {
  /** By origin, how many writes it has applied, and how many that makes. */
  readonly applied: number[];
  total: number;
  /** By key, its value and the one that this replaced. */
  readonly held: Map<number, readonly [now: Write, before: Write | undefined]>;
  /** An origin that it has stopped hearing from, or -1. */
  deafTo: number;
}

/** How far a replica of the `bounded-staleness` store lags, at most. */
const MAX_LAG_NANOS = 1_000_000;
/** The chance that a replica of a weak store hears from another before an operation. */
const GOSSIP_SHARE = 0.3;

export const REGISTER: Simulation<"register"> = {
  name: "register",
  isolations: ["linearizable", "sequential", "causal-convergence", "causal-memory", "pram", "bounded-staleness"],
  bugs: {
    "forgotten-write": "a client's own write is missing from its read",
    "rewound-replica": "a read has the value before the one that its replica holds",
    "skipped-write": "a replica leaves out one of another's writes, and applies the later ones",
    "ignored-dependency": "a replica stops hearing from one writer, and applies writes that depend on those it lacks",
  },
  options: ["keys", "distribution", "reads"],
  workload: registerWorkload,
  store: (world) => new ReplicatedStore(world),
  keying: "own",
  writesPerKey: 0,
};

function registerWorkload(random: Dice, settings: WorkloadSettings): Workload<Access> {
  const chooseKey = keyChooser(random, settings);
  let value = 0;
  return {
    next: () =>
      random.chance(settings.reads)
        ? { f: "read", key: chooseKey(), value: null }
        : { f: "write", key: chooseKey(), value: ++value },
    readBack: () => Array.from({ length: settings.keys }, (_, key) => ({ f: "read", key, value: null })),
  };
}

class ReplicatedStore implements Store<Access> {
  private readonly world: World;
  private readonly log: Write[] = [];
  private readonly byOrigin: Write[][];
  private readonly copies: Replica[];

  constructor(world: World) {
    const { clients } = world.settings;
    this.world = world;
    this.byOrigin = Array.from({ length: clients }, () => []);
    this.copies = this.byOrigin.map(() => ({
      applied: new Array(clients).fill(0),
      total: 0,
      held: new Map(),
      deafTo: -1,
    }));
  }

  *perform({ f, key, value }: Access, client: number): Task<Reply> {
    const { world, log } = this;
    yield world.latency();
    const origin = client % this.copies.length;
    const replica = this.copies[origin]!;
    if (world.strikes("ignored-dependency")) replica.deafTo = world.random.below(this.copies.length);
    this.catchUp(replica, f === "write");
    if (f === "read") {
      const [now, before] = replica.held.get(key) ?? [];
      const isStale = now && world.strikes(now.origin === origin ? "forgotten-write" : "rewound-replica");
      return { type: "ok", value: (isStale ? before : now)?.value ?? null };
    }
    const after = world.settings.isolation.startsWith("causal") ? [...replica.applied] : [];
    const write = { number: log.length, origin, key, value: value!, time: world.now(), after };
    log.push(write);
    this.byOrigin[origin]!.push(write);
    if (world.settings.isolation !== "bounded-staleness") this.apply(replica, write);
    return { type: "ok" };
  }

  private catchUp(replica: Replica, isWriting: boolean): void {
    const { world, log } = this;
    const { isolation } = world.settings;
    if (isolation === "pram" || isolation.startsWith("causal")) {
      for (const [origin, writes] of this.byOrigin.entries()) {
        if (world.random.chance(GOSSIP_SHARE)) this.deliver(replica, origin, writes.length);
      }
      return;
    }
    const lags = isolation === "bounded-staleness" || (isolation === "sequential" && !isWriting);
    const until = lags ? world.now() - world.random.below(MAX_LAG_NANOS) : Infinity;
    for (; replica.total < log.length && log[replica.total]!.time <= until; replica.total++) {
      const { origin } = log[replica.total]!;
      const next = this.byOrigin[origin]![replica.applied[origin]!];
      if (next && next.number <= replica.total) this.deliver(replica, origin, replica.applied[origin]! + 1);
    }
  }

  /** Applies an origin's writes up to so many, each after those that it depends on. */
  private deliver(replica: Replica, first: number, count: number): void {
    const due: [origin: number, count: number][] = [[first, count]];
    const lacks = (origin: number, needed: number): boolean =>
      origin !== replica.deafTo && replica.applied[origin]! < needed;
    while (due.length > 0) {
      const [origin, needed] = due.at(-1)!;
      const write = lacks(origin, needed) ? this.byOrigin[origin]![replica.applied[origin]!]! : undefined;
      const missing = write?.after.findIndex((seen, other) => lacks(other, seen)) ?? -1;
      if (!write) due.pop();
      else if (missing >= 0) due.push([missing, write.after[missing]!]);
      else if (this.world.strikes("skipped-write")) replica.applied[origin]!++;
      else this.apply(replica, write);
    }
  }

  private apply(replica: Replica, write: Write): void {
    const [now] = replica.held.get(write.key) ?? [];
    replica.applied[write.origin]!++;
    const loses = this.world.settings.isolation === "causal-convergence" && now && now.number > write.number;
    if (!loses) replica.held.set(write.key, [write, now]);
  }
}
