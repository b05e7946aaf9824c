/** What a check answers. A report holds no timings or dates: one history and one set of options give one report. */

import type { Value } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";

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
  /** How many symptoms this anomaly stands for. It describes the first that was found. */
  readonly count?: number;
  /** Names the kind of bug. It is the same in every run, whatever the indexes, values and keys. */
  readonly signature?: string;
  /** A live report lacks this and the hints. */
  readonly context?: AnomalyContext;
  /** Signs that the recording is at fault, and not the system. They never change a verdict. */
  readonly hints?: readonly Hint[];
}

/** What was going on around an anomaly. It does not say what caused it. */
export interface AnomalyContext {
  /** The events from the last good observation to the first bad one. */
  readonly window: { readonly from: number; readonly to: number };
  /** The `node` of each operation involved, sorted. */
  readonly nodes: readonly string[];
  /** The faults and recoveries in the window, counted from its first invocation: the latest few, by their starts. */
  readonly faults: readonly Fault[];
  /** How many more there were, if any. */
  readonly moreFaults?: number;
}

export interface Hint {
  readonly kind: "fail-was-info" | "retry";
  /** The operations whose recording is in doubt. */
  readonly ops: readonly number[];
  readonly text: string;
}

/** An act of the nemesis, from its event to that of its heal. `to` is null if it was never healed. */
export type Fault = {
  readonly f: string;
  readonly target?: string;
  readonly from: number;
  readonly to: number | null;
};

export type Outcomes = { readonly ok: number; readonly fail: number; readonly info: number };

/** The operations that ended while a fault was in force, and from its heal until the next fault. */
export type FaultEffect = Fault & {
  readonly during: Outcomes;
  readonly after: Outcomes;
  /** Whether clients could tell: their operations failed more often, timed out or stalled. */
  readonly visible: boolean;
};

/** How much the history tested. Models add counts of their own. */
export interface Coverage {
  readonly events: number;
  readonly operations: number;
  readonly ok: number;
  readonly fail: number;
  readonly info: number;
  /** Events of the nemesis. */
  readonly faults: number;
  /** The commonest operations, by `f`; the rest are summed under "(other)". A live report lacks the optional fields. */
  readonly byOperation?: { readonly [f: string]: Outcomes };
  /** How many operations were open as one began, itself included. A history of completions only has none. */
  readonly concurrency?: { readonly max: number; readonly mean: number };
  /** The first few faults. */
  readonly byFault?: readonly FaultEffect[];
  /** All the faults, each counted once with its heal, and those of them that had no visible effect. */
  readonly faultsInjected?: number;
  readonly faultsUnnoticed?: number;
  readonly [measure: string]: Value | undefined;
}

export interface Report {
  readonly model: string;
  readonly consistencyModels: readonly string[];
  readonly verdict: Verdict;
  /** Why the verdict is `unknown`. */
  readonly reason?: string;
  /** Of an `invalid`: why it would be no pass even if its anomalies were allowed. A live report lacks it. */
  readonly doubt?: string;
  /** Every other option that was given and bears on the result. */
  readonly options: { readonly [name: string]: Value };
  /** Every forbidden kind that was found. */
  readonly anomalyTypes: readonly string[];
  /** One for each signature, so at least one of each kind. */
  readonly anomalies: readonly Anomaly[];
  /** How many symptoms of each kind were found. */
  readonly anomalyCounts: { readonly [type: string]: number };
  /** The levels that were asked for, and all that follow from the same work. */
  readonly levels: { readonly [level: string]: Verdict };
  /** With `--expect`: whether each anomaly that it names was found. */
  readonly expected?: { readonly [name: string]: boolean };
  readonly warnings: readonly string[];
  readonly coverage: Coverage;
}

/** That a level holds in a part of a run says nothing of the run. */
export function brokenLevels(levels: Report["levels"]): Report["levels"] {
  return Object.fromEntries(Object.entries(levels).filter(([, verdict]) => verdict === "invalid"));
}

export interface Evidence<Witness extends object> {
  readonly ops: readonly number[];
  readonly lines: readonly string[];
  readonly witness: Witness;
}

/** Groups symptoms, and builds an anomaly only for the first of each group. */
export class Anomalies {
  /** By type, and then by variant. */
  private readonly byType = new Map<string, Map<string, { count: number; readonly first: Anomaly }>>();

  /** `variant` is what its kind of witness gives for the anomaly. */
  add(type: string, describe: () => Omit<Anomaly, "type">, variant = ""): void {
    let groups = this.byType.get(type);
    if (!groups) {
      groups = new Map();
      this.byType.set(type, groups);
    }
    const group = groups.get(variant);
    if (group) group.count++;
    else groups.set(variant, { count: 1, first: { type, ...describe() } });
  }

  /** Counts one more of a type that has an example, and no variants. */
  addAnother(type: string): void {
    this.byType.get(type)!.get("")!.count++;
  }

  /** As `add`, for one object of several, whose key then leads the explanation. */
  addOnKey<Witness extends object>(type: string, key: Value | undefined, describe: () => Evidence<Witness>): void {
    this.add(type, () => {
      const { ops, lines, witness } = describe();
      if (key === undefined) return { ops, explanation: lines.join("\n"), witness };
      return { key, ops, explanation: [`On key ${brief(key)}:`, ...lines].join("\n"), witness };
    });
  }

  count(type: string): number {
    return [...(this.byType.get(type)?.values() ?? [])].reduce((sum, { count }) => sum + count, 0);
  }

  get total(): number {
    return this.types.reduce((sum, type) => sum + this.count(type), 0);
  }

  /** In the order first found. */
  get types(): string[] {
    return [...this.byType.keys()];
  }

  /** The fields of a report, for the given types. */
  summary(types: readonly string[] = this.types): Pick<Report, "anomalyTypes" | "anomalies" | "anomalyCounts"> {
    const groups = types.flatMap((type) => [...(this.byType.get(type)?.values() ?? [])]);
    return {
      anomalyTypes: types,
      anomalies: groups.map(({ first, count }) => ({ ...first, count })),
      anomalyCounts: Object.fromEntries(types.map((type) => [type, this.count(type)])),
    };
  }
}
