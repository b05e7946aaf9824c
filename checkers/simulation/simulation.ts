/** What the simulator knows of a model, and what a simulated store is given and gives back. */

import type { Value } from "../../histories/history.ts";
import type { Settings } from "../../src/simulator/options.ts";
import type { Random } from "../../src/simulator/random.ts";
import type { Call, Workload } from "./workload.ts";

/** Work in virtual time. It yields the nanoseconds to wait, and others run only while it waits. */
export type Task<Result = void> = Generator<number, Result, void>;

/** A client gives up, and records `info`, when its request waits longer than this at once. The request goes on. */
export const PATIENCE_NANOS = 10_000_000;

const MIN_LATENCY_NANOS = 20_000;
const MAX_LATENCY_NANOS = 500_000;

export function messageLatency(random: Random): number {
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
}

export interface World {
  readonly settings: Settings;
  readonly random: Random;
  /** Nanoseconds since the start. */
  now(): number;
  /** A short random wait, as for one message. */
  latency(): number;
  /** Whether `bug` is the chosen one and takes this opportunity. */
  strikes(bug: string): boolean;
}

export interface System<C extends Call = Call> {
  readonly workload: Workload<C>;
  readonly store: Store<C>;
  readonly replicas?: Replicas;
}

/** The nodes of a store that keeps copies. One at a time may be down. */
export interface Replicas {
  readonly names: readonly string[];
  kill(node: number): void;
  start(node: number): void;
  /** What each node has of a key, as evidence. */
  copiesOf(key: string): Value;
}

export interface SimulatedModel {
  /** The name that `alibi check` knows it by. */
  readonly name: string;
  readonly aliases?: readonly string[];
  /** The first is the default. */
  readonly isolations: readonly string[];
  /** By name, one line on what each does. */
  readonly bugs: { readonly [name: string]: string };
  /** The options that shape its workload. Others of that sort are refused. */
  readonly options: readonly (keyof Settings)[];
  readonly defaults?: Partial<Settings>;
  /** Throws a usage error for settings that make no sense. */
  validate?(settings: Settings): void;
  create(world: World): System;
}
