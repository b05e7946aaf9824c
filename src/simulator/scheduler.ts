/** Runs concurrent clients against a store in virtual time, and records what they see. */

import {
  messageLatency,
  PATIENCE_NANOS,
  type Replicas,
  type Reply,
  type Settings,
  type Simulation,
  type Store,
  type Task,
  type World,
} from "../../checkers/simulation/simulation.ts";
import type { Call, Workload } from "../../checkers/simulation/workload.ts";
import type { Event } from "../../histories/history.ts";
import { Agenda } from "./agenda.ts";
import { Random } from "./random.ts";

const MIN_PHASE_NANOS = 4_000_000;
const MAX_PHASE_NANOS = 12_000_000;
const TIMED_OUT: Reply = { type: "info", error: "timeout" };
/** The ways in which the network makes a client give up. */
const MISHAPS = ["lost request", "late request", "lost reply"] as const;

export class Scheduler implements World {
  readonly settings: Settings;
  readonly random: Random;
  private readonly store: Store;
  private readonly workload: Workload;
  private readonly endsWithReads: boolean;
  private readonly agenda = new Agenda<Task<unknown>>();
  /** By client. A process with an operation still in doubt must not start another, so a timeout renumbers it. */
  private readonly processes: number[];
  private readonly recorded: Event[] = [];
  private index = 0;
  private started = 0;
  private activeClients: number;
  private finished = false;

  constructor(model: Simulation, settings: Settings) {
    this.settings = settings;
    this.random = new Random(settings.seed);
    this.processes = Array.from({ length: settings.clients }, (_, client) => client);
    this.activeClients = settings.clients;
    this.store = model.store(this);
    this.workload = model.workload(this.random, settings, (key) => this.store.retire?.(key));
    this.endsWithReads = model.endsWithReads ?? false;
    if (this.store.replicas) this.agenda.add(0, this.runNemesis(this.store.replicas));
    for (let client = 0; client < settings.clients; client++) this.agenda.add(0, this.runClient(client));
  }

  *events(): Generator<Event> {
    const { agenda, recorded } = this;
    while (!this.finished) {
      const task = agenda.take();
      const step = task.next();
      if (!step.done) agenda.add(step.value, task);
      while (recorded.length > 0) yield recorded.shift()!;
    }
  }

  now(): number {
    return this.agenda.now;
  }

  latency(): number {
    return messageLatency(this.random);
  }

  strikes(bug: string): boolean {
    const { settings } = this;
    return bug === settings.bug && this.started > settings.bugAfter && this.random.chance(settings.bugRate);
  }

  /** It loops for ever, as the run ends with the last client. */
  private *runNemesis(replicas: Replicas): Task {
    const { random } = this;
    for (;;) {
      yield random.between(MIN_PHASE_NANOS, MAX_PHASE_NANOS);
      const node = random.below(replicas.names.length);
      const value = { target: replicas.names[node]! };
      replicas.kill(node);
      this.record("nemesis", "info", { f: "kill", value });
      yield random.between(MIN_PHASE_NANOS, MAX_PHASE_NANOS);
      replicas.start(node);
      this.record("nemesis", "info", { f: "start", value: { ...value } });
    }
  }

  private *runClient(client: number): Task {
    const { ops, clients, bySession } = this.settings;
    const { workload } = this;
    // The research benchmarks give each session the same number of transactions, and do not count aborted ones.
    let quota = Math.floor((ops + clients - 1 - client) / clients);
    for (yield this.latency(); bySession ? quota > 0 : this.started < ops; yield this.latency()) {
      const reply = yield* this.operate(client, workload.next(), this.settings.timeouts);
      if (reply.type !== "fail") quota--;
    }
    if (--this.activeClients > 0) return;
    for (const call of this.endsWithReads ? workload.readBack() : []) yield* this.operate(client, call, 0);
    this.finished = true;
  }

  private *operate(client: number, call: Call, timeouts: number): Task<Reply> {
    const { random, processes } = this;
    this.started++;
    this.record(processes[client]!, "invoke", call);
    const request = this.store.perform(call, client);
    const mishap = random.chance(timeouts) ? random.pick(MISHAPS) : undefined;
    let reply = TIMED_OUT;
    if (mishap === undefined) reply = yield* this.await(request);
    else {
      if (mishap === "lost reply") this.agenda.add(this.latency(), request);
      if (mishap === "late request") this.agenda.add(random.below(2 * PATIENCE_NANOS), request);
      yield PATIENCE_NANOS;
    }
    this.record(processes[client]!, reply.type, call, reply);
    if (reply.type === "info") processes[client]! += this.settings.clients;
    return reply;
  }

  private *await(request: Task<Reply>): Task<Reply> {
    yield this.latency();
    let step = request.next();
    for (; !step.done; step = request.next()) {
      if (step.value > PATIENCE_NANOS) {
        this.agenda.add(step.value, request);
        yield PATIENCE_NANOS;
        return TIMED_OUT;
      }
      yield step.value;
    }
    yield this.latency();
    return step.value;
  }

  private record(process: number | string, type: Event["type"], { f, key, value }: Call, reply?: Reply): void {
    const index = this.index++;
    const time = this.agenda.now;
    const event =
      key === undefined ? { index, time, process, type, f, value } : { index, time, process, type, f, key, value };
    this.recorded.push(Object.assign(event, reply));
  }
}
