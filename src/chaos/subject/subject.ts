/** What a system must offer to be put through a chaos run, and what it is given. docs/subjects.md is the guide. */

import type { ObjectPart } from "../../../checkers/models/rados/simulation/workload.ts";
import type { Call } from "../../../checkers/simulation/workload.ts";
import type { Value } from "../../../histories/history.ts";
import type { Plan, WorkloadModel, WorkloadPlan } from "../../contracts/scenario.ts";
import type { Attempt } from "../../recorder/client.ts";
import type { Outcome } from "../../recorder/outcome.ts";
import type { Random } from "../../simulator/random.ts";
import type {
  Daemon,
  DaemonCommand,
  ExecOptions,
  NodeProcess,
  ProcessOptions,
  ProgramSearch,
} from "../cluster/commands.ts";
import type { Helper, HelperOptions } from "../cluster/helpers.ts";
import type { Clock } from "../common/clock.ts";
import type { Dropped } from "../disk/losses.ts";
import type { Route } from "../network/link.ts";
import type { Disturbance, NetworkFault } from "../network/network.ts";

export type { Daemon, DaemonCommand, ExecOptions, NodeProcess, ProcessOptions, ProgramSearch, Route };

export interface Subject<Settings = unknown, C extends Cluster = Cluster> {
  readonly name: string;
  /** The workloads that its clients can perform. */
  readonly models: readonly WorkloadModel[];
  /** Checks a scenario's `subject.settings` and fills in the defaults. A zod schema fits. */
  readonly settings?: { parse(data: unknown): Settings };
  /** Its nodes' names where a scenario gives only their number. The default is n1, n2 and so on. */
  nodeName?(ordinal: number): string;
  /** Network faults can reach it, since its connections go through `site.route`. */
  readonly routed?: boolean;
  /** Its `rw-register` takes the steps `rp`, `insert` and `delete`, so a workload may have `scans` and `deletes`. */
  readonly hasScans?: boolean;
  /** @internal It waits only on `site.clock`, which then runs in virtual time. */
  readonly virtual?: boolean;
  /** @internal */
  readonly attachesWithoutLogs?: boolean;
  /** @internal Gives the reason if it cannot serve the scenario. It is asked before anything is started. */
  obstacle?(plan: Plan, settings: Settings): string | undefined;
  /** @internal Whether an attached cluster's nodes have a `process` to kill and pause. */
  signalsAttached?(settings: Settings): boolean;
  readonly faults?: { readonly [name: string]: OwnFault<C> };
  /** Log lines that end any run. A scenario may add more. */
  readonly tripwires?: readonly { readonly name: string; readonly pattern: RegExp }[];
  /** Files that hold nothing durable, by their paths from `site.folder`. A power loss leaves them alone. */
  readonly volatile?: readonly RegExp[];
  /** @internal Cuts a node's power by the system's own means, in place of the tracker. The node may exit meanwhile. */
  cutPower?(cluster: C, node: string): Promise<readonly Dropped[]>;
  /** Starts a fresh cluster, with the tables or pools that the workload needs. */
  start(site: Site<Settings>): Promise<C>;
  /** Joins the cluster at the nodes' addresses. It keeps to tables, keys or objects named after `site.namespace`. */
  attach?(site: Site<Settings>): Promise<C>;
}

export interface Cluster {
  readonly nodes: readonly ClusterNode[];
  /** The parts of a RADOS object that it supports. */
  readonly parts?: readonly ObjectPart[];
  /**
   * Cuts each of the workload's calls down to what it can take, before the call is recorded. Several calls are made at
   * once, each on its own connection of that client's number.
   */
  adapt?(call: Call): Call | Call[];
  /** Rejects, with the cause, unless every node is serving and has caught up. It is asked again and again. */
  ready(signal: AbortSignal): Promise<void>;
  /**
   * Connects the client of that number. A rejection is recorded as a `fail`. An audit reads through as many numbers as
   * there are clients or nodes, so a node that serves reads should be reached by one of them.
   */
  client(ordinal: number, signal: AbortSignal): Promise<Connection>;
  leader?(signal: AbortSignal): Promise<string | undefined>;
  /** @internal Makes the network faults itself, in place of the proxy. */
  disturb?(fault: NetworkFault, node: string, latencyMs: number): Disturbance;
  /** Files to watch and to keep as evidence, besides the output of its daemons. */
  logs?(): readonly { readonly name: string; readonly path: string }[];
  /** Its own integrity check, run with no faults and no clients. It gives one line for each problem. */
  audit?(signal: AbortSignal): Promise<readonly string[]>;
  /** Stops repair, so that the evidence cannot heal. Nodes may be down. */
  freeze?(signal: AbortSignal): Promise<void>;
  /** Writes what it can into `folder`, above all of the `keys` in doubt. Nodes may be down, and it may stop them. */
  state?(folder: string, keys: readonly Value[], signal: AbortSignal): Promise<void>;
  /** Closes what it holds open; the run ends the daemons. With `wipe`, it also drops its data from an attached cluster. */
  stop?(wipe: boolean): Promise<void>;
}

export interface ClusterNode {
  readonly name: string;
  /** Where a person or an agent can reach it. */
  readonly address?: string;
  /** What the faults that kill, pause or cut the power act on. */
  readonly process?: NodeProcess;
}

export interface Connection {
  /** The node that it talks to. */
  readonly node?: string;
  /** Set it when the connection is of no more use. One that gave an `info` is dropped in any case. */
  readonly broken?: boolean;
  /**
   * Sends the call once, and gives the `ok`'s value, or nothing if that is the call's. It throws `DefiniteFailure` if
   * the call certainly had no effect. Any other error is an `info`.
   */
  perform(call: Call, attempt: Attempt): Promise<unknown>;
  /** It must not wait for the server, nor throw. */
  close(): void;
}

export interface SiteNode {
  readonly name: string;
  readonly zone: string;
  /** The scenario's choice of its server program, for `site.program`. */
  readonly program?: string;
  /** Only when attaching. */
  readonly address?: string;
}

export interface Site<Settings = unknown> {
  readonly settings: Settings;
  readonly nodes: readonly SiteNode[];
  readonly workload: WorkloadPlan;
  /** @internal */
  readonly faultTypes: readonly string[];
  /** In the daemons' own terms. */
  readonly logLevel: string | undefined;
  /** An empty folder for the cluster's files. */
  readonly folder: string;
  /** Lower-case letters, digits and underscores, new in each run. */
  readonly namespace: string;
  /** @internal */
  readonly clock: Clock;
  /** @internal Seeded by the run's seed. */
  readonly random: Random;
  /** Aborts when the run gives up on starting. */
  readonly signal: AbortSignal;
  /** A free loopback port. */
  port(): Promise<number>;
  /** Finds a program, or throws an error that says what to install. */
  program(name: string, search: ProgramSearch): string;
  /** Runs a program to its end, and gives its standard output. It rejects unless the status is 0. */
  exec(program: string, args: readonly string[], options?: ExecOptions): Promise<string>;
  /** @internal */
  helper(program: string, args: readonly string[], options: HelperOptions): Promise<Helper>;
  /** @internal Ends the run with that error, and no verdict. */
  fail(error: unknown): void;
  /** Declares a long-running process, which must stay in the foreground. Nothing runs until its `start`. */
  daemon(name: string, command: DaemonCommand): Daemon;
  /** Makes all that the daemons have written so far safe from a power loss, as `sync` would. */
  sync(): void;
  /** Gives the port at which to reach `route.port`: a proxy's, if the scenario has network faults. */
  route(route: Route): Promise<number>;
  /** Repeats the step until it no longer rejects, or the run gives up on starting. */
  until<Result>(step: (signal: AbortSignal) => Promise<Result>): Promise<Result>;
}

/** A fault that only this subject has. Whatever it has injected and leaves in force is healed. */
export interface OwnFault<C extends Cluster = Cluster> {
  readonly summary: string;
  /**
   * What the schedule chooses for it, as `stage.targets`. It then overlaps other faults, and strikes and is followed
   * during recovery, as a built-in one does. Without this it has the cluster to itself, and does not ask the budget.
   */
  readonly targets?: "node" | "leader" | "zone" | "none";
  /** Whether that node may be its target. By default any may. */
  accepts?(node: string): boolean;
  /** Whether its targets count against the budget, from its start until the cluster is ready. They do by default. */
  readonly down?: boolean;
  /** The built-in faults that it injects besides `kill` and `pause`, so that the run has a proxy or tracker for them. */
  readonly uses?: readonly string[];
  /** While it says no, the fault is left out, which is no failure. */
  applies?(cluster: C): boolean;
  /** It rejects if it did not take effect. */
  run(cluster: C, stage: Stage): Promise<void>;
}

export interface Stage {
  /** Seeded by the run's seed. */
  readonly random: Pick<Random, "below" | "pick">;
  /** Aborts when the run is ending. */
  readonly signal: AbortSignal;
  /** The nodes that were chosen for the fault. No other fault strikes them until it ends. */
  readonly targets: readonly string[];
  /** Waits as long as the scenario holds a fault. */
  hold(): Promise<void>;
  /**
   * Injects and records a built-in fault of one node, and gives the way to heal it. For a fault with `targets`, it
   * rejects if another fault has that node, or the budget has no room for it.
   */
  inject(fault: string, node: string): Promise<() => Promise<void>>;
  /** Records an act of the nemesis that is over at once, such as a promotion. */
  record(f: string, value: { readonly target?: string; readonly [field: string]: Value | undefined }): Promise<void>;
  /** Performs and records an operation, on a client of its own. */
  call(call: Call): Promise<Outcome<unknown>>;
  /** Lets the workload's open operations end, and starts no more until the work is done. */
  withoutClients<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Waits until the cluster is ready. */
  recover(): Promise<void>;
}
