/** The simulator's stores as a subject. It runs in virtual time, so a seed replays exactly. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { RECOVERY_NANOS } from "../../../checkers/models/rados/simulation/store.ts";
import {
  messageLatency,
  type Reply,
  type Store,
  type Task,
  type World,
} from "../../../checkers/simulation/simulation.ts";
import type { Call } from "../../../checkers/simulation/workload.ts";
import { AlibiError } from "../../../histories/errors.ts";
import { toJson } from "../../../histories/json.ts";
import { DefiniteFailure } from "../../recorder/outcome.ts";
import { SIMULATED_NAMES, simulationNamed } from "../../simulator/models.ts";
import { simulationOf } from "../../simulator/simulate.ts";
import { sleep } from "../common/waits.ts";
import { stepsOf } from "../common/workloads.ts";
import type { Disturbance, NetworkFault } from "../network/network.ts";
import type { Cluster, ClusterNode, Connection, Site, Subject } from "../subject/subject.ts";

const SETTINGS = z.strictObject({
  isolation: z.string().optional(),
  bug: z.string().optional(),
  bugRate: z.number().min(0).max(1).optional(),
  refuseWrites: z.boolean().default(false),
});
type Settings = z.output<typeof SETTINGS>;

/** The stores' own times are for a fast network. This slows them to milliseconds, beside faults that last seconds. */
const MILLIS_PER_NANO = 20 / 1e6;
const LOSSY_SHARE = 0.2;
const FAILOVER_MILLIS = 150;
const PAUSE_POLL_MILLIS = 10;

export const simulator: Subject<Settings> = {
  name: "simulator",
  models: SIMULATED_NAMES,
  hasScans: true,
  settings: SETTINGS,
  routed: true,
  virtual: true,
  start: async (site) => new SimulatedCluster(site),
};

interface NodeState {
  readonly name: string;
  down: boolean;
  paused: boolean;
  /** Counts its kills, which break its connections. */
  life: number;
  readonly disturbances: Map<NetworkFault, { readonly latencyMs: number; touched: boolean }>;
}

/**
 * Each client has a node as its way in, and loses its connection when that is killed. Only the RADOS store keeps
 * copies on the nodes, and there a kill just holds requests up, as librados sends them again.
 */
class SimulatedCluster implements Cluster {
  readonly nodes: readonly ClusterNode[];
  private readonly site: Site<Settings>;
  private readonly states: readonly NodeState[];
  private readonly create: () => Store;
  private readonly system: Store;
  /** By key. The simulator has one set or counter to a store. */
  private readonly singles = new Map<unknown, Store>();
  private stalledUntil = 0;
  private recoveringUntil = 0;

  constructor(site: Site<Settings>) {
    const { clock, random, workload, nodes } = site;
    const { isolation, bug, bugRate } = site.settings;
    const keys = simulationNamed(workload.model).options.includes("keys") ? workload.keys : undefined;
    const { model, settings } = simulationOf({
      model: workload.model,
      clients: workload.clients,
      keys,
      isolation,
      bug,
      bugRate: bug === undefined ? undefined : bugRate,
    });
    const world: World = {
      settings,
      random,
      now: () => Math.round(clock.now() / MILLIS_PER_NANO),
      latency: () => messageLatency(random),
      strikes: (name) => name === settings.bug && random.chance(settings.bugRate),
    };
    this.site = site;
    this.create = () => model.store(world);
    this.system = this.create();
    const { replicas } = this.system;
    if (replicas && nodes.length !== replicas.names.length) {
      throw new AlibiError("usage", `the simulated ${model.name} store has ${replicas.names.length} nodes`);
    }
    this.states = nodes.map(({ name }) => ({ name, down: false, paused: false, life: 0, disturbances: new Map() }));
    const catchUp = (): void => {
      this.recoveringUntil = clock.now() + RECOVERY_NANOS * MILLIS_PER_NANO;
    };
    this.nodes = this.states.map((state, ordinal) => ({
      name: state.name,
      process: {
        kill: async () => {
          if (state.down) return;
          replicas?.kill(ordinal);
          if (replicas) this.stalledUntil = clock.now() + FAILOVER_MILLIS;
          else state.life++;
          Object.assign(state, { down: true, paused: false });
        },
        async start() {
          if (!state.down) return;
          replicas?.start(ordinal);
          catchUp();
          state.down = false;
        },
        pause: async () => void Object.assign(state, { paused: true }),
        resume: async () => void Object.assign(state, { paused: false }),
      },
    }));
  }

  async ready(): Promise<void> {
    const away = this.states.find(({ down, paused }) => down || paused);
    if (away) throw new Error(`${away.name} is not serving`);
    if (this.site.clock.now() < this.recoveringUntil) throw new Error("a node is catching up");
  }

  async leader(): Promise<string | undefined> {
    return this.states.find(({ down }) => !down)?.name;
  }

  disturb(fault: NetworkFault, node: string, latencyMs: number): Disturbance {
    const { disturbances } = this.states.find(({ name }) => name === node)!;
    const disturbance = { latencyMs, touched: false };
    disturbances.set(fault, disturbance);
    return { touched: () => disturbance.touched, heal: () => disturbances.delete(fault) };
  }

  async state(folder: string, keys: readonly unknown[]): Promise<void> {
    const { replicas } = this.system;
    if (!replicas) return;
    const copies = keys.map((key) => ({ key, copies: replicas.copiesOf(String(key)) }));
    writeFileSync(join(folder, "replicas.json"), `${toJson(copies)}\n`);
  }

  async client(ordinal: number): Promise<Connection> {
    const state = this.states[ordinal % this.states.length]!;
    const { life } = state;
    if (state.down && !this.system.replicas) throw new Error("connection refused");
    return {
      get broken() {
        return state.life !== life;
      },
      perform: async (call, attempt) => {
        if (state.life !== life) throw new DefiniteFailure("connection closed");
        await this.travel(state, life, "request");
        const { type, value, error, node, ...notes } = await this.serve(call, ordinal);
        await this.travel(state, life, "reply");
        const copy = this.states[this.system.replicas?.names.indexOf(node as string) ?? -1];
        // A store repeats a call's marks, which are recorded already.
        const news = Object.entries(notes).filter(([name]) => !(name in call));
        attempt.note({ ...Object.fromEntries(news), node: (copy ?? state).name });
        if (type === "ok") return value;
        throw new (type === "fail" ? DefiniteFailure : Error)(String(error ?? "refused"));
      },
      close() {},
    };
  }

  /** A message that is lost never settles, so its client times out. */
  private async travel(state: NodeState, life: number, message: "request" | "reply"): Promise<void> {
    const { clock, random } = this.site;
    await sleep(clock, messageLatency(random) * MILLIS_PER_NANO);
    for (const [fault, disturbance] of [...state.disturbances]) {
      if (fault === "one-way-partition" && message === "request") continue;
      if (fault === "lossy" && !random.chance(LOSSY_SHARE)) continue;
      disturbance.touched = true;
      if (fault === "lossy") throw new Error("connection reset");
      await (fault === "latency" ? sleep(clock, disturbance.latencyMs) : new Promise(() => {}));
    }
    while (state.paused || clock.now() < this.stalledUntil) await sleep(clock, PAUSE_POLL_MILLIS);
    if (state.life !== life) throw new Error("connection reset");
  }

  private async serve(call: Call, client: number): Promise<Reply> {
    const { settings, workload, clock } = this.site;
    const simulation = simulationNamed(workload.model);
    if (settings.refuseWrites && stepsOf(simulation, call).writes) return { type: "fail", error: "read only" };
    const isSingle = simulation.keying === "none";
    if (isSingle && !this.singles.has(call.key)) this.singles.set(call.key, this.create());
    const task: Task<Reply> = (isSingle ? this.singles.get(call.key)! : this.system).perform(call, client);
    for (let step = task.next(); ; step = task.next()) {
      if (step.done) return step.value;
      await sleep(clock, step.value * MILLIS_PER_NANO);
    }
  }
}
