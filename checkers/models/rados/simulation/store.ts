/**
 * A pool with three copies of each object, on OSDs that are killed and restarted one at a time.
 *
 * A write is logged on every running OSD at one instant. The primary applies it at once, and the others later, in
 * batches. Reads go to the primary. A restarted OSD copies what it missed from a replica before it serves again.
 */

import type { Value } from "../../../../histories/history.ts";
import type { Replicas, Reply, Simulation, Store, Task, World } from "../../../simulation/simulation.ts";
import { absentCopy, answer, apply, type Copy, duplicate, refusal } from "./object.ts";
import { type RadosCall, type ReadStep, radosWorkload, type WriteStep } from "./workload.ts";

export const RADOS: Simulation<"rados"> = {
  name: "rados",
  isolations: ["linearizable"],
  bugs: {
    "stale-omap": "recovery copies a replica's omap before a logged removal is applied",
    "resumed-recovery": "a recovery that a kill cut short is resumed with an omap that lacks the deferred removals",
  },
  options: ["keys", "distribution", "reads", "maxLength"],
  // A short run has only a few recoveries, so the bug takes them all.
  defaults: { keys: 4, maxLength: 3, bugRate: 1 },
  workload: radosWorkload,
  store: (world) => new Pool(world),
  endsWithReads: true,
  keying: "each",
  // Each object has to be scrubbed, so there should be few.
  writesPerKey: 1024,
  stepsOf: ({ value }: RadosCall) => ({
    names: value.map(([name]) => name),
    writes: value.some((step) => step.length < 3),
  }),
  absence: "ENOENT",
};

const OSDS = 3;
const BATCH_ENTRIES = 8;
const PEERING_NANOS = 1_000_000;
/** A restarted OSD has not yet made its copies safe for this long. */
export const RECOVERY_NANOS = 10_000_000;
const OMAP_REMOVALS = new Set(["omap-rm", "omap-rm-range"]);

interface LogEntry {
  readonly steps: readonly WriteStep[];
  readonly version: number;
}

/** What one OSD has of one object. */
interface Replica {
  copy: Copy;
  /** Logged and not yet applied, oldest first. */
  backlog: LogEntry[];
  /** It missed a write while its OSD was down. */
  behind: boolean;
}

interface Placement {
  /** The OSD that is the primary whenever it is running. */
  readonly home: number;
  /** By OSD. */
  readonly replicas: readonly Replica[];
}

class Pool implements Store<RadosCall>, Replicas {
  readonly replicas: Replicas = this;
  readonly names = Array.from({ length: OSDS }, (_, osd) => `osd.${osd}`);
  private readonly world: World;
  private readonly objects = new Map<string, Placement>();
  /** The OSD that is down, or -1. */
  private down = -1;
  private peeringUntil = 0;
  /** The OSD that was started last, when its recovery ends, and whether a kill came before that. */
  private recovery = { osd: -1, until: 0, wasCutShort: false };
  /** Shared by all objects, so that the versions of each have gaps. */
  private lastVersion = 0;

  constructor(world: World) {
    this.world = world;
  }

  *perform({ key, value }: RadosCall): Task<Reply> {
    const { world } = this;
    yield world.latency();
    // librados sends a request again when the map changes, so a fault delays it but leaves no doubt.
    while (world.now() < this.peeringUntil) yield this.peeringUntil - world.now() + world.latency();
    const object = this.placementOf(key);
    const primary = object.home === this.down ? (object.home + 1) % OSDS : object.home;
    const copy = catchUp(object.replicas[primary]!);
    const reply = isRead(value) ? read(copy, value) : this.write(object, copy, value);
    return { ...reply, node: this.names[primary]! };
  }

  private write({ replicas }: Placement, copy: Copy, steps: readonly WriteStep[]): Reply {
    const trial = duplicate(copy);
    let changed = false;
    for (const step of steps) {
      const error = refusal(trial, step);
      if (error) return { type: "fail", error };
      changed = apply(trial, step) || changed;
    }
    if (!copy.exists && !trial.exists) return { type: "ok", version: 0 };
    if (!changed) return { type: "ok", version: copy.version };
    const entry = { steps, version: ++this.lastVersion };
    for (const [osd, replica] of replicas.entries()) {
      if (osd === this.down) replica.behind = true;
      else if (replica.backlog.push(entry) >= BATCH_ENTRIES || replica.copy === copy) catchUp(replica);
    }
    return { type: "ok", version: entry.version };
  }

  kill(osd: number): void {
    if (this.down >= 0) throw new Error("the simulated pool can lose only one OSD at a time");
    this.recovery.wasCutShort = osd === this.recovery.osd && this.world.now() < this.recovery.until;
    this.changeMap(osd);
  }

  start(osd: number): void {
    for (const object of this.objects.values()) this.recover(object, osd);
    this.recovery = { osd, until: this.world.now() + RECOVERY_NANOS, wasCutShort: false };
    this.changeMap(-1);
  }

  copiesOf(key: string): Value {
    return this.placementOf(key).replicas.map(({ copy, backlog, behind }, osd) => {
      const parts = Object.entries(catchUp({ copy: duplicate(copy), backlog: [...backlog], behind }));
      const plain = parts.map(([name, part]) => [name, part instanceof Map ? Object.fromEntries(part) : part]);
      return { node: this.names[osd]!, behind, ...Object.fromEntries(plain) };
    });
  }

  private changeMap(down: number): void {
    this.down = down;
    this.peeringUntil = this.world.now() + PEERING_NANOS;
  }

  private recover({ replicas }: Placement, osd: number): void {
    const replica = replicas[osd]!;
    if (!replica.behind) return;
    const donor = replicas[(osd + OSDS - 1) % OSDS]!;
    const removals = donor.backlog.filter(({ steps }) => steps.some(([name]) => OMAP_REMOVALS.has(name)));
    const strikes = (bug: string): boolean => removals.length > 0 && this.world.strikes(bug);
    const isResumedWrongly = this.recovery.wasCutShort && strikes("resumed-recovery");
    const overlooked = isResumedWrongly ? removals : strikes("stale-omap") ? removals.slice(-1) : [];
    // With a bug, the keys are copied while a removal still waits in the donor's log, and it is taken as done.
    replica.copy = duplicate(donor.copy);
    replica.backlog = donor.backlog.map((entry) =>
      overlooked.includes(entry)
        ? { ...entry, steps: entry.steps.filter(([name]) => !OMAP_REMOVALS.has(name)) }
        : entry,
    );
    replica.behind = false;
  }

  private placementOf(key: string): Placement {
    if (!this.objects.has(key)) {
      const replicas = Array.from({ length: OSDS }, () => ({ copy: absentCopy(), backlog: [], behind: false }));
      this.objects.set(key, { home: this.objects.size % OSDS, replicas });
    }
    return this.objects.get(key)!;
  }
}

function catchUp({ copy, backlog }: Replica): Copy {
  for (const { steps, version } of backlog.splice(0)) {
    for (const step of steps) apply(copy, step);
    copy.version = version;
  }
  return copy;
}

function isRead(steps: RadosCall["value"]): steps is readonly ReadStep[] {
  return steps[0]?.length === 3;
}

function read(copy: Copy, steps: readonly ReadStep[]): Reply {
  if (!copy.exists) return { type: "fail", error: "ENOENT" };
  const value: Value[] = [];
  for (const step of steps) {
    const result = answer(copy, step);
    if (result === undefined) return { type: "fail", error: "ENODATA" };
    value.push([step[0], step[1], result]);
  }
  return { type: "ok", value, version: copy.version };
}
