/** The workload's clients: each has one connection, keeps to the rate, and backs off while its node is away. */

import { setMaxListeners } from "node:events";
import { FINAL } from "../../../checkers/engine/marks.ts";
import type { Simulation } from "../../../checkers/simulation/simulation.ts";
import type { Call } from "../../../checkers/simulation/workload.ts";
import { messageOf } from "../../../histories/errors.ts";
import { brief } from "../../../histories/json.ts";
import { backOff } from "../../back-off.ts";
import type { WorkloadPlan } from "../../contracts/scenario.ts";
import type { Attempt, Client } from "../../recorder/client.ts";
import { beforeEffect, type Outcome } from "../../recorder/outcome.ts";
import { simulationNamed } from "../../simulator/models.ts";
import type { Random } from "../../simulator/random.ts";
import type { Clock } from "../common/clock.ts";
import { Impact } from "../common/impact.ts";
import { sleep } from "../common/waits.ts";
import { isAnswer, stepsOf, type Traffic, trafficOf } from "../common/workloads.ts";
import { concealAddress } from "../secrets/conceal.ts";
import type { Cluster, Connection } from "../subject/subject.ts";

interface Seat {
  readonly ordinal: number;
  readonly client: Client;
  connection?: Connection;
  /** They make the calls that go at once with its own. */
  readonly partners: Seat[];
  mishapsInARow: number;
  /** The node that served its latest operation, if the subject says. */
  node?: string;
  /** When its open operation began. */
  since?: number;
}

/** Keeps each audit short however long the run. */
const MAX_RECENT_KEYS = 1000;
const FIRST_BACK_OFF_MILLIS = 20;
const MAX_BACK_OFF_MILLIS = 500;
/** A node that the workload does not use is taken to serve no reads once it has failed this many. */
const TRIES_OF_A_SPARE = 4;
/** A sound system refuses about half of some kinds of call, such as a `cas`, but not so many in a row. */
const MIN_TRIES_OF_A_KIND = 30;

export class Clients {
  readonly work = { reads: { ok: 0, fail: 0, info: 0 }, writes: { ok: 0, fail: 0, info: 0 } };
  readonly impact = new Impact(() =>
    Math.max(...this.seats.map(({ since }) => (since === undefined ? 0 : this.clock.now() - since))),
  );
  private readonly cluster: Cluster;
  private readonly plan: WorkloadPlan;
  private readonly clock: Clock;
  private readonly random: Random;
  private readonly simulation: Simulation;
  private readonly traffic: Traffic;
  private readonly seats: readonly Seat[];
  /** With fewer clients than nodes, these read back through the rest. */
  private readonly spares: readonly Seat[];
  /** For a fault's own operations. */
  private readonly aside: Seat;
  private readonly newSeat: (ordinal: number) => Seat;
  private readonly onError: (error: unknown) => void;
  /** By kind of call: how often it has been tried, or null once it has been acknowledged. */
  private readonly vainTries = new Map<string, number | null>();
  private asideIsFree: Promise<unknown> = Promise.resolve();
  /** How many pieces of work are keeping the workload at rest. */
  private rests = 0;
  private shift: { readonly end: AbortController; readonly loops: Promise<unknown> } | undefined;
  private wanted = false;

  constructor(
    cluster: Cluster,
    plan: WorkloadPlan,
    world: { clock: Clock; random: Random; newClient(): Client; onError(error: unknown): void },
  ) {
    this.cluster = cluster;
    this.plan = plan;
    this.clock = world.clock;
    this.random = world.random;
    this.onError = world.onError;
    this.simulation = simulationNamed(plan.model);
    this.traffic = trafficOf(world.random.fork(), { ...plan, parts: cluster.parts });
    const seat = (ordinal: number): Seat => ({ ordinal, client: world.newClient(), partners: [], mishapsInARow: 0 });
    this.newSeat = seat;
    this.seats = Array.from({ length: plan.clients }, (_, ordinal) => seat(ordinal));
    this.aside = seat(0);
    this.spares = cluster.nodes.slice(plan.clients).map((_, i) => seat(plan.clients + i));
  }

  /** Says so if the workload's reads, its writes or one kind of call were tried and never acknowledged. */
  get unserved(): string | undefined {
    const idle = (["reads", "writes"] as const).find((kind) => this.isIdle(kind));
    if (idle) return `none of the workload's ${idle} was acknowledged`;
    const [kind, tries] = [...this.vainTries].find(([, count]) => (count ?? 0) >= MIN_TRIES_OF_A_KIND) ?? [];
    return kind && `no ${kind} was acknowledged, in ${tries} tries`;
  }

  /** Operations have begun, and none has ended yet. */
  get areStarting(): boolean {
    const hasEnded = Object.values(this.work).some(({ ok, fail, info }) => ok + fail + info > 0);
    return !hasEnded && this.seats.some(({ since }) => since !== undefined);
  }

  isIdle(kind: keyof Clients["work"]): boolean {
    const { ok, fail, info } = this.work[kind];
    return ok === 0 && fail + info > 0;
  }

  start(): void {
    this.wanted = true;
    if (this.shift) return;
    const end = new AbortController();
    setMaxListeners(0, end.signal);
    this.shift = { end, loops: Promise.all(this.seats.map((seat) => this.loop(seat, end.signal).catch(this.onError))) };
  }

  /** Resolves once the open operations have ended. */
  async stop(): Promise<void> {
    this.wanted = false;
    await this.rest();
  }

  async without<Result>(work: () => Promise<Result>): Promise<Result> {
    this.rests++;
    try {
      await this.rest();
      return await work();
    } finally {
      if (--this.rests === 0 && this.wanted) this.start();
    }
  }

  /** One at a time, since faults may overlap. */
  callAside(call: Call): Promise<Outcome<unknown>> {
    const calling = this.asideIsFree.then(() => this.perform(this.aside, call));
    this.asideIsFree = calling.catch(() => {});
    return calling;
  }

  /**
   * Reads the keys, newest first, through each node that serves reads, each until it is answered or `patienceMs` is up.
   * The workload must be at rest. Reading them all ends the run.
   */
  async readBack(keys: "recent" | "all", patienceMs: number, signal: AbortSignal): Promise<void> {
    const [newest] = this.traffic.readBack();
    if (!newest) return;
    let failure: Error | undefined;
    const read = async (seat: Seat, call: Call): Promise<void> => {
      const deadline = this.clock.now() + patienceMs;
      while (!signal.aborted && !failure) {
        const outcome = await this.perform(seat, call);
        if (outcome.type === "ok" || isAnswer(this.simulation, outcome)) return;
        if (this.clock.now() >= deadline) {
          const through = seat.node === undefined ? "" : ` through ${seat.node}`;
          failure = new Error(
            `${brief(call.key ?? call.value)} cannot be read back${through}: ${messageOf(outcome.error)}`,
          );
        }
        await sleep(this.clock, Math.max(FIRST_BACK_OFF_MILLIS, this.backOff(seat)), signal);
      }
    };
    const servesReads = async (seat: Seat): Promise<boolean> => {
      for (let tries = 1; !isAnswer(this.simulation, await this.perform(seat, newest)); tries++) {
        if (tries === TRIES_OF_A_SPARE || signal.aborted) return false;
        await sleep(this.clock, backOff(tries, FIRST_BACK_OFF_MILLIS, MAX_BACK_OFF_MILLIS, 1), signal);
      }
      return true;
    };
    // A first read shows which node each client reaches. One that the workload does not use may serve no reads at all.
    const byNode = new Map<string | number, Seat[]>();
    const enrol = async (seat: Seat): Promise<void> => {
      if (!this.spares.includes(seat)) await read(seat, newest);
      else if (!(await servesReads(seat))) return;
      const node = seat.node ?? seat.ordinal % this.cluster.nodes.length;
      byNode.set(node, [...(byNode.get(node) ?? []), seat]);
    };
    await Promise.all([...this.seats, ...this.spares].map((seat) => enrol(seat).catch(this.onError)));
    const readThrough = (seats: readonly Seat[]): Promise<void>[] => {
      const calls = this.traffic.readBack()[Symbol.iterator]();
      const mark = keys === "all" && this.simulation.marksFinalReads && { [FINAL]: true };
      let left = keys === "all" ? Number.POSITIVE_INFINITY : MAX_RECENT_KEYS;
      return seats.map(async (seat) => {
        for (let step = calls.next(); !step.done && left-- > 0; step = calls.next()) {
          await read(seat, { ...step.value, ...mark });
        }
      });
    };
    await Promise.all([...byNode.values()].flatMap(readThrough).map((reading) => reading.catch(this.onError)));
    for (const seat of this.spares) drop(seat);
    signal.throwIfAborted();
    if (failure) throw failure;
  }

  close(): void {
    for (const seat of [...this.seats, ...this.spares, this.aside]) [seat, ...seat.partners].forEach(drop);
  }

  private async rest(): Promise<void> {
    const { shift } = this;
    shift?.end.abort();
    await shift?.loops;
    if (this.shift === shift) this.shift = undefined;
  }

  private async loop(seat: Seat, end: AbortSignal): Promise<void> {
    const { clock, random, plan } = this;
    const gap = (): number => (random.fraction() * 2000 * plan.clients) / plan.rate;
    for (await sleep(clock, gap() / 2, end); !end.aborted; ) {
      const made = this.traffic.next();
      const calls = [this.cluster.adapt?.(made) ?? made].flat();
      while (seat.partners.length < calls.length - 1) seat.partners.push(this.newSeat(seat.ordinal));
      const began = clock.now();
      seat.since = began;
      await Promise.all(calls.map((call, at) => this.performCounted(seat.partners[at - 1] ?? seat, call)));
      const took = clock.now() - began;
      seat.since = undefined;
      const wait = Math.max(gap() - took, this.backOff(seat));
      // An operation that takes no time must still let the clock move.
      if (wait > 0 || took === 0) await sleep(clock, wait, end);
    }
  }

  private async performCounted(seat: Seat, call: Call): Promise<void> {
    const began = this.clock.now();
    const wasConnected = seat.connection !== undefined;
    const outcome = await this.perform(seat, call);
    const { type } = outcome;
    const { names, writes } = stepsOf(this.simulation, call);
    this.work[writes ? "writes" : "reads"][type]++;
    for (const kind of new Set(names)) {
      const tries = this.vainTries.get(kind);
      if (tries !== null) this.vainTries.set(kind, type === "ok" ? null : (tries ?? 0) + 1);
    }
    const millis = wasConnected ? this.clock.now() - began : 0;
    this.impact.add({ f: call.f, outcome, millis, isMishap: seat.mishapsInARow > 0 });
  }

  private async perform(seat: Seat, call: Call): Promise<Outcome<unknown>> {
    const outcome = await seat.client.call({ ...call }, async (attempt) => {
      const connection = seat.connection ?? (await beforeEffect(() => this.connect(seat, attempt.signal)));
      const note: Attempt["note"] = (fields) => {
        if (typeof fields.node === "string") seat.node = fields.node;
        attempt.note(fields);
      };
      if (connection.node !== undefined) note({ node: concealAddress(connection.node) });
      return connection.perform(call, {
        note,
        get signal() {
          return attempt.signal;
        },
      });
    });
    // A late reply on that connection could be taken for the next operation's.
    if (outcome.type === "info" || seat.connection?.broken) drop(seat);
    seat.mishapsInARow = seat.connection ? 0 : seat.mishapsInARow + 1;
    return outcome;
  }

  private async connect(seat: Seat, signal: AbortSignal): Promise<Connection> {
    const connection = await this.cluster.client(seat.ordinal, signal);
    if (signal.aborted) connection.close();
    signal.throwIfAborted();
    seat.connection = connection;
    return connection;
  }

  private backOff({ mishapsInARow }: Seat): number {
    if (mishapsInARow === 0) return 0;
    return backOff(mishapsInARow, FIRST_BACK_OFF_MILLIS, MAX_BACK_OFF_MILLIS, this.random.fraction());
  }
}

function drop(seat: Seat): void {
  seat.connection?.close();
  seat.connection = undefined;
}
