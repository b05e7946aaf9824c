/** The part of a run's account that says what it was made of and, at its end, what it showed. */

import type { Anomaly, Report } from "../../../checkers/engine/report.ts";
import type { Unmasked } from "../../../checkers/unmask.ts";
import type { Account, Digests } from "../../contracts/account.ts";
import { effective } from "../../gate/work.ts";
import type { Alarms } from "../context/alarms.ts";
import type { RunContext } from "../context/context.ts";
import type { Nemesis } from "../faults/nemesis.ts";
import { testDigests, withPrograms } from "../record/digests.ts";
import type { RunFolder } from "../record/run-folder.ts";
import { lookFurther, mustLookFurther } from "./further.ts";
import { type Review, review } from "./review.ts";

export interface End {
  readonly beganAt: number;
  readonly nemesis: Nemesis;
  /** The cluster is to be left up, or no evidence is wanted. */
  readonly isLeftAlone: boolean;
  readonly signal: AbortSignal | undefined;
}

/** What the history holds behind the anomalies of its report, and why it may hold more. */
export interface Further {
  readonly hiddenAnomalies: readonly Anomaly[];
  readonly doubt: string | undefined;
}

export class Reviewer {
  private readonly context: RunContext;
  private readonly folder: RunFolder;
  private readonly alarms: Alarms;
  private readonly test: Digests;
  private programs: Digests = {};
  private reviewed: Review | undefined;

  private constructor(context: RunContext, folder: RunFolder, alarms: Alarms, test: Digests) {
    this.context = context;
    this.folder = folder;
    this.alarms = alarms;
    this.test = test;
  }

  /** For when the cluster has started, as a program may be rebuilt while the run goes on. */
  static async open(context: RunContext, folder: RunFolder, alarms: Alarms): Promise<Reviewer> {
    const reviewer = new Reviewer(context, folder, alarms, await testDigests(context.prepared.scenario));
    await reviewer.hashPrograms();
    return reviewer;
  }

  get account(): Review & Pick<Account, "tripwires" | "test" | "programs" | "diagnosing"> {
    const { test, programs, reviewed, alarms } = this;
    return {
      test,
      programs,
      tripwires: alarms.firings.map(({ tripwire }) => tripwire),
      ...(reviewed ?? { diagnosing: true }),
    };
  }

  async review(report: Report, { beganAt, nemesis, isLeftAlone, signal }: End): Promise<Further> {
    const { context, folder, alarms } = this;
    const ending = alarms.first?.ending;
    // A subject that can stop its repair has done so, and one that is left up must stay as the failure found it.
    const mayHeal = !context.cluster.freeze && (ending === undefined || (ending === "violation" && !isLeftAlone));
    const heal = mayHeal ? () => nemesis.acts.healQuietly("all") : undefined;
    const faults = effective({ faults: nemesis.tallies });
    await this.hashPrograms();
    const aftermath = { context, folder, alarms, beganAt, faults, heal, signal };
    const { hidden, doubt }: Unmasked = mustLookFurther(report, ending ?? "time-limit")
      ? await lookFurther(report, aftermath)
      : { hidden: [] };
    this.reviewed = await review(report, hidden, aftermath);
    const { diagnoses = [] } = this.reviewed;
    const hiddenAnomalies = hidden.map(({ anomaly }) => anomaly);
    // The service learns of these only by their diagnoses.
    const untold = hiddenAnomalies.find(({ signature }) => !diagnoses.some((one) => one.signature === signature));
    return { hiddenAnomalies, doubt: untold ? `the history also has ${untold.signature}, which was not filed` : doubt };
  }

  private async hashPrograms(): Promise<void> {
    const { host, prepared } = this.context;
    const words = [
      ...prepared.nodes.flatMap(({ program }) => program ?? []),
      ...host.daemons.flatMap((daemon) => [...daemon.words]),
    ];
    this.programs = await withPrograms(this.programs, words, host.booking.folder);
  }
}
