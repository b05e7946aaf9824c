/**
 * A model is one object that owns its behaviour, so nothing outside its folder needs to know which one it has.
 * Start-up loads every model's object, so the checker, the re-checker and the shrinker load only when asked for.
 */

import type { CheckInput } from "../engine/input.ts";
import type { Checker, ModelCore } from "../engine/model.ts";
import type { OptionSpecs, OptionTable } from "../engine/option-types.ts";
import type { CommonOptions } from "../engine/options.ts";
import type { Anomaly, Report } from "../engine/report.ts";
import type { Watch } from "../engine/stream.ts";
import type { Op } from "../shrink/op.ts";
import type { Shrinker } from "../shrink/shrinker.ts";
import type { Simulation } from "../simulation/simulation.ts";
import type { Source, Verifier } from "../verify/claims.ts";

/** `Simulated` is the name of its simulation, or `never`. `Options` adds any options of its own. */
export interface Model<Simulated extends string = string, Options extends CommonOptions = CommonOptions>
  extends ModelCore {
  readonly aliases?: readonly string[];
  /** One line for `--help`. */
  readonly summary: string;
  readonly options: OptionTable & OptionSpecs<Omit<Options, keyof CommonOptions>>;
  readonly levels: Levels;

  /** Whether an anomaly of a run's events so far, checked with a gap after them, stands whatever follows. By default it does. */
  isMonotone?(type: string, report: Report): boolean;
  /** Some anomalies rest on what never happens, so a run in real-time order may be invalid only until it goes on. */
  readonly restsOnEnding?: boolean;
  /** Whether one bug is apt to show as both types in one report, so that the second need not be filed. */
  mayExplain?(cause: string, symptom: string): boolean;
  /** For pages: one step of an operation, where the plain form will not do. `operands` are places on the tape. */
  showStep?(name: string, operands: readonly number[], tape: Int32Array, glimpse: (at: number) => string): string;

  checker(options: Options): Promise<Checker>;
  /** Its streaming check. Without one, a history is held whole, and a live run is checked again from time to time. */
  watcher?(options: Options): Promise<Watch | undefined>;
  verifier(source: Source): Promise<Verifier>;
  shrinker(input: CheckInput): Promise<Shrinker>;
  /** Only where one anomaly can keep its checker from finding another. */
  unmasker?(input: CheckInput): Promise<Unmasker | undefined>;
  /** Its workload and its store, for `alibi simulate` and chaos runs. */
  readonly simulation?: Simulation<Simulated>;
}

/** How to judge one history past its anomalies. */
export interface Unmasker {
  /** They take the place of those given, in each further check. */
  readonly options?: CommonOptions;
  /** The operations, ascending, of each part that can be judged alone. By default there is one. */
  parts?(): Iterable<Int32Array>;
  /**
   * Takes the anomalies of a part out of the way, and perhaps further ones that are known. It changes nothing once none
   * hides anything, and is undefined if it cannot tell what to blame.
   */
  weaken(part: CheckInput, anomalies: readonly Anomaly[], isKnown: Recognition): Weakenings | undefined;
  /** If an anomaly whose signature is not known may be just one more sign of one that is, it takes that out. */
  explainAway?(part: CheckInput, anomaly: Anomaly, isKnown: Recognition): Weakenings | undefined;
}

/** Whether an anomaly with the same signature has been found. */
export type Recognition = (anomaly: Anomaly) => boolean;

/** By operation, what is left of it, if anything. A history that meets the level must still meet it afterwards. */
export type Weakenings = ReadonlyMap<number, Op | undefined>;

/** The names are ones that the checker has accepted. Undefined stands for the default. */
export interface Levels {
  /** Those that no other of them implies, each spelt one way. */
  strongest(names: readonly string[]): readonly string[];
  /** Whether a history that meets `names` also meets `others`. */
  implies(names: readonly string[] | undefined, others: readonly string[] | undefined): boolean;
  /** Of a report's levels, the weakest that are broken and the strongest that hold, where that says more than its verdict. */
  border(levels: Report["levels"]): { readonly breaks: readonly string[]; readonly holds: readonly string[] };
  needsRealTime(options: CommonOptions): boolean;
}

/** For a model that is checked for one thing, in real time. */
export const ONE_LEVEL: Levels = {
  strongest: (names) => names,
  implies: () => true,
  border: () => ({ breaks: [], holds: [] }),
  needsRealTime: () => true,
};

/** Recognises the operations with one of these `fs`. */
export function named(...fs: string[]): Model["recognises"] {
  return ({ f }) => fs.includes(f);
}
