/** What a chaos run is asked, and what it answers. */

import type { Anomaly, Report, Verdict } from "../../../checkers/engine/report.ts";
import type { Value } from "../../../histories/history.ts";
import type { Account, Ending, Tripwire } from "../../contracts/account.ts";
import type { RunFinding } from "../../contracts/findings.ts";

export const DEFAULT_OUT = "alibi-runs";

export interface RunOptions {
  /** The default is 1. */
  readonly seed?: number;
  /** In place of the scenario's. */
  readonly durationMs?: number;
  /** The run makes a folder of its own in there. The default is `alibi-runs`. */
  readonly out?: string;
  /** Where the cluster's files go. The default is a folder that goes with `out`, under the temporary one. */
  readonly cluster?: string;
  /** The service to report to. Without it, the run starts one. */
  readonly server?: string;
  /** The default is the environment's `ALIBI_TOKEN`. */
  readonly token?: string;
  /** More labels for the run on the service. */
  readonly labels?: { readonly [name: string]: string };
  /** @internal With false, a run that fails saves no logs, state or shrunk case. */
  readonly evidence?: boolean;
  /** When to leave the cluster up. */
  readonly keep?: "always" | "on-failure";
  /** @internal Saves the subject's state, above all of these keys, even if the run does not fail. */
  readonly stateOf?: readonly Value[];
  /** @internal The run goes on past every anomaly and tripwire but those with these signatures. */
  readonly stopsOnlyAt?: readonly string[];
  /** @internal The run goes on past its time limit until it has met so many faults. */
  readonly minFaults?: number;
  /** Ends the run early, and tidily. */
  readonly signal?: AbortSignal;
  /** Told of each step, a line at a time. */
  readonly log?: (line: string) => void;
  /** @internal Called at the first tripwire, while the cluster is still up. The run then sees whether it recovers. */
  readonly repair?: (trouble: Trouble) => Promise<void>;
}

export interface Trouble {
  readonly run: string;
  readonly tripwire: Tripwire;
  /** The cluster's folder. Creating the file `NAME.start` in it has the run start that daemon. */
  readonly folder: string;
  readonly nodes: readonly { readonly name: string; readonly address?: string }[];
  readonly signal: AbortSignal;
  /** Writes the subject's state into a new folder, and leaves its daemons as they were. */
  saveState(folder: string): Promise<void>;
}

/** The report on the history, with what the run adds. */
export interface RunResult
  extends Report,
    Pick<Account, "seed" | "durationMs" | "tripwires" | "faults" | "work" | "losses"> {
  /** Of the run: a tripwire makes it `invalid`, what is ruled `expected` does not, and a run that was cut short or had no fault take effect is not `valid`. */
  readonly verdict: Verdict;
  readonly historyVerdict: Verdict;
  /** Those that only a check past the report's anomalies found: one for each further signature. */
  readonly hiddenAnomalies?: readonly Anomaly[];
  /** The saved history, as it was judged. */
  readonly file: string;
  readonly scenario: string;
  /** Its id on the service. */
  readonly run: string;
  readonly ending: Ending;
  /** How the run ended, in one line. */
  readonly summary: string;
  /** Where its history, report and any evidence are. */
  readonly folder: string;
  /** The cluster's folder, if it was left up. */
  readonly kept?: string;
  /** What the service filed for it, each with any ruling. */
  readonly findings: readonly RunFinding[];
  /** @internal With `repair`: how long after that call the cluster was ready and read back, or null if it never was. */
  readonly recoveryMs?: number | null;
}
