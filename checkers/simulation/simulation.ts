/** What the simulator knows of a model, and what a simulated store is given and gives back. */

import type { Value } from "../../histories/history.ts";
import type { Call, Dice, Workload, WorkloadSettings } from "./workload.ts";

/** Work in virtual time. It yields the nanoseconds to wait, and others run only while it waits. */
export type Task<Result = void> = Generator<number, Result, void>;

/** A client gives up, and records `info`, when its request waits longer than this at once. The request goes on. */
export const PATIENCE_NANOS = 10_000_000;

const MIN_LATENCY_NANOS = 20_000;
const MAX_LATENCY_NANOS = 500_000;

export function messageLatency(random: Dice): number {
  // Cubed, so that most messages are quick and a few are overtaken by many.
  const draw = random.fraction();
  return MIN_LATENCY_NANOS + Math.floor(draw * draw * draw * (MAX_LATENCY_NANOS - MIN_LATENCY_NANOS));
}

/** The fields of a completion, such as `value`, `error` and `node`. What it lacks is taken from the call. */
export interface Reply {
  readonly type: "ok" | "fail" | "info";
  readonly [field: string]: Value;
}

export interface Store<C extends Call = Call> {
  /** Called as the client sends. The task starts when the request arrives, which may be late, or never. */
  perform(call: C, client: number): Task<Reply>;
  /** Hears of a key that no call after the one being made will name. */
  retire?(key: number): void;
  readonly replicas?: Replicas;
}

/** The options of a simulation, with every default filled in. With no bug, `bug` is "". */
export interface Settings extends WorkloadSettings {
  readonly model: string;
  readonly ops: number;
  readonly clients: number;
  readonly seed: number;
  /** The level that the store keeps, and no stronger one. */
  readonly isolation: string;
  /** The share of operations whose outcome the client never learns. */
  readonly timeouts: number;
  readonly bug: string;
  /** The share of its opportunities that the bug takes. */
  readonly bugRate: number;
  /** How many operations start before the bug may strike. */
  readonly bugAfter: number;
  /** Give completions only, one session after another, with no times. */
  readonly bySession: boolean;
}

export interface World {
  readonly settings: Settings;
  readonly random: Dice;
  /** Nanoseconds since the start. */
  now(): number;
  /** A short random wait, as for one message. */
  latency(): number;
  /** Whether `bug` is the chosen one and takes this opportunity. */
  strikes(bug: string): boolean;
}

/** The nodes of a store that keeps copies. One at a time may be down. */
export interface Replicas {
  readonly names: readonly string[];
  kill(node: number): void;
  start(node: number): void;
  /** What each node has of a key, as evidence. */
  copiesOf(key: string): Value;
}

export interface Simulation<Name extends string = string> {
  /** That of its model. Other models may share it. */
  readonly name: Name;
  /** The first is the default. */
  readonly isolations: readonly string[];
  /** By name, one line on what each does. */
  readonly bugs: { readonly [name: string]: string };
  /** The options that shape its workload. Others of that sort are refused. */
  readonly options: readonly (keyof Settings)[];
  readonly defaults?: Partial<Settings>;
  /** By bug, the defaults that it needs to have a chance. */
  readonly defaultsWith?: { readonly [bug: string]: Partial<Settings> };
  /** Why the workload cannot run on so many keys, if it cannot. */
  refusesKeys?(keys: number): string | undefined;
  workload(random: Dice, settings: WorkloadSettings, onRetire?: (key: number) => void): Workload;
  store(world: World): Store;
  /** A simulated run ends by reading everything back. A chaos run always does. */
  readonly endsWithReads?: boolean;

  // The rest is for chaos runs, which are long, and may be of a real store.

  /**
   * - `none`: calls name no key, and a store is one object. A long run has an object for each key.
   * - `each`: each call names its key. For this and `none`, a long run replaces each key after so many writes.
   * - `own`: calls span keys, which the workload sees to itself.
   */
  readonly keying: "none" | "each" | "own";
  /** The default. It is low where an object is read whole, and 0 where keys stay. */
  readonly writesPerKey: number;
  /** The model lets an unmarked read lag unless it is the last, so those that end a run, through each node, are marked `final?`. */
  readonly marksFinalReads?: boolean;
  /** What the check must be told of the workload. */
  checkOptions?(settings: Pick<WorkloadSettings, "keys">): object;
  /** Where a call has steps: their names, and whether it writes. Otherwise all but a `read` do. */
  stepsOf?(call: Call): { readonly names: readonly string[]; readonly writes: boolean };
  /** The error by which a read says that its object is missing. */
  readonly absence?: string;
}
