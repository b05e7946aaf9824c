/** What a check answers. A report holds no timings or dates: one history and one set of options give one report. */

import type { Value } from "../histories/history.ts";

export type Verdict = "valid" | "invalid" | "unknown";

export interface Anomaly<Witness extends object = object> {
  readonly type: string;
  readonly key?: Value;
  /** For linearizability: the completion that ends the shortest prefix that cannot be explained. */
  readonly at?: number;
  /** The events involved, by `index`, or by position where they have none. */
  readonly ops: readonly number[];
  /** Lines of plain text, for a developer who is new to the field. */
  readonly explanation: string;
  /** The same argument as data. Its `kind` tells its shape. */
  readonly witness: Witness;
}

/** How much the history tested. Models add counts of their own. */
export interface Coverage {
  readonly events: number;
  readonly operations: number;
  readonly ok: number;
  readonly fail: number;
  readonly info: number;
  /** Events of the nemesis. */
  readonly faults: number;
  readonly [measure: string]: Value;
}

export interface Report {
  readonly model: string;
  readonly consistencyModels: readonly string[];
  readonly verdict: Verdict;
  /** Why the verdict is `unknown`. */
  readonly reason?: string;
  /** Every other option that was given and bears on the result. */
  readonly options: { readonly [name: string]: Value };
  /** Every forbidden kind that was found. */
  readonly anomalyTypes: readonly string[];
  /** A few examples of each kind. */
  readonly anomalies: readonly Anomaly[];
  /** How many of each kind were found, with the examples. */
  readonly anomalyCounts: { readonly [type: string]: number };
  /** The levels that were asked for, and all that follow from the same work. */
  readonly levels: { readonly [level: string]: Verdict };
  readonly warnings: readonly string[];
  readonly coverage: Coverage;
}

export const EXAMPLES_PER_TYPE = 3;

/** Counts anomalies, and builds only the few that a report shows. */
export class Anomalies {
  private readonly byType = new Map<string, { count: number; examples: Anomaly[] }>();

  add(type: string, describe: () => Omit<Anomaly, "type">): void {
    let entry = this.byType.get(type);
    if (!entry) {
      entry = { count: 0, examples: [] };
      this.byType.set(type, entry);
    }
    if (entry.count++ < EXAMPLES_PER_TYPE) entry.examples.push({ type, ...describe() });
  }

  count(type: string): number {
    return this.byType.get(type)?.count ?? 0;
  }

  /** In the order first found. */
  get types(): string[] {
    return [...this.byType.keys()];
  }

  /** The fields of a report, for the given types. */
  summary(types: readonly string[] = this.types): Pick<Report, "anomalyTypes" | "anomalies" | "anomalyCounts"> {
    return {
      anomalyTypes: types,
      anomalies: types.flatMap((type) => this.byType.get(type)?.examples ?? []),
      anomalyCounts: Object.fromEntries(types.map((type) => [type, this.count(type)])),
    };
  }
}
