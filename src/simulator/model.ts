/** What the simulator knows of a model, and what a simulated store is given and gives back. */

import type { Value } from "../../histories/history.ts";
import type { Settings } from "./options.ts";
import type { Random } from "./random.ts";
import type { Call, Workload } from "./workloads/workload.ts";

/** Work in virtual time. It yields the nanoseconds to wait, and others run only while it waits. */
export type Task<Result = void> = Generator<number, Result, void>;

/** A client gives up, and records `info`, when its request waits longer than this at once. The request goes on. */
export const PATIENCE_NANOS = 10_000_000;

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
  /** Starts work in the background. It may loop for ever, as the run ends with the last client. */
  spawn(task: Task): void;
  /** Records an event of the nemesis. */
  fault(f: string, value?: Value): void;
}

export interface System<C extends Call = Call> {
  readonly workload: Workload<C>;
  readonly store: Store<C>;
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
