/** From a failed run to the smallest scenario that still shows its bug. docs/reproduce.md is the guide. */

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { extname, join, resolve } from "node:path";
import { Document, isSeq, type YAMLMap } from "yaml";
import { AlibiError } from "../../../histories/errors.ts";
import { planOf, type Scenario, type WrittenStep } from "../../contracts/scenario.ts";
import { orUnwritable } from "../../files.ts";
import { MAX_TIMER_MS } from "../../recorder/client.ts";
import { counted } from "../../report/words.ts";
import { parseMillis } from "../../units.ts";
import { withService } from "../run/own-service.ts";
import type { RunOptions } from "../run/result.ts";
import { runScenario } from "../run/run.ts";
import { withoutSecrets } from "../secrets/variables.ts";
import { type Failure, type FailureOptions, readFailure, readSchedule, signaturesOf } from "./failure.ts";
import { type Candidate, Search } from "./search.ts";

export interface ReproduceOptions extends FailureOptions, Pick<RunOptions, "server" | "token" | "signal" | "log"> {
  /** The scenario's file. The default is `smallest.yaml` in the run's folder. */
  readonly out?: string;
  /** How long it may search. Measuring the rate comes on top. The default is 10 minutes. */
  readonly timeMs?: number;
  /** How many runs measure the rate. The default is 5. */
  readonly runs?: number;
}

export interface Reproduction {
  readonly reproduced: boolean;
  readonly signatures: readonly string[];
  /** How many faults the failed run had. */
  readonly recorded: number;
  /** How many runs it made in all. */
  readonly trials: number;
  /** The search ended by itself, and not at its time limit or an interrupt. */
  readonly complete: boolean;
  readonly summary: string;
  readonly smallest?: {
    readonly file: string;
    readonly scenario: Scenario;
    /** The faults of its schedule, and how often that is played. */
    readonly faults: number;
    readonly rounds: number;
    /** Its rate, on seeds that the search did not use. */
    readonly shown: number;
    readonly runs: number;
  };
}

const DEFAULT_TIME_MILLIS = 600_000;
const DEFAULT_RUNS = 5;
/** Below this rate, the schedule gets more rounds. */
const GOOD_RATE = 0.8;
const MAX_RERUNS = 5;
const SPARE_MILLIS = 10_000;
const MAX_DURATION_MILLIS = parseMillis("7d");

export async function reproduce(folder: string, options: ReproduceOptions = {}): Promise<Reproduction> {
  const file = resolve(options.out ?? join(folder, "smallest.yaml"));
  if (!/^\.ya?ml$/i.test(extname(file)))
    throw new AlibiError("usage", `the scenario's file must end in .yaml: ${file}`);
  const failure = readFailure(resolve(folder), options);
  const scratch = mkdtempSync(join(tmpdir(), "alibi-reproduce-"));
  try {
    return await withService(options.server, (server) =>
      new Reproducer(failure, { ...options, server }, scratch).run(file),
    );
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

class Reproducer {
  private readonly options: ReproduceOptions;
  private readonly scratch: string;
  private failure: Failure;
  private trials = 0;

  constructor(failure: Failure, options: ReproduceOptions, scratch: string) {
    this.failure = failure;
    this.options = options;
    this.scratch = scratch;
  }

  async run(file: string): Promise<Reproduction> {
    const { signal = new AbortController().signal, timeMs = DEFAULT_TIME_MILLIS } = this.options;
    const timeUp = AbortSignal.timeout(Math.min(Math.ceil(timeMs), MAX_TIMER_MS));
    const limit = AbortSignal.any([signal, timeUp]);
    const finishes = (work: Promise<void>): Promise<boolean> =>
      work.then(
        () => true,
        (error: unknown) => (limit.aborted && error === limit.reason ? false : Promise.reject(error)),
      );
    let complete = await finishes(this.record(limit));
    const { signatures, schedule } = this.failure;
    const search = new Search(schedule ?? [], (candidate) => this.shows(candidate, limit));
    if (schedule) complete = await finishes(search.run());
    const facts = { signatures, recorded: schedule?.length ?? 0, complete };
    const cutShort = complete ? "" : timeUp.aborted ? "; the search ran out of time" : "; it was interrupted";
    let { best } = search;
    if (!best) {
      const summary = `NOT REPRODUCED: ${signatures.join(", ")} did not show in ${counted(this.trials, "run")}${cutShort}`;
      return { reproduced: false, ...facts, trials: this.trials, summary };
    }
    let rate = await this.rateOf(best, signal);
    for (
      let next = search.longer(best);
      next && !limit.aborted && rate.shown < GOOD_RATE * rate.runs;
      next = search.longer(best)
    ) {
      [best, rate] = [next, await this.rateOf(next, signal)];
    }
    const [faults, rounds] = [best.steps.length, best.steps.length > 0 ? best.rounds : 0];
    const size = `${counted(faults, "fault")} of ${facts.recorded}${rounds > 1 ? `, played ${rounds} times` : ""}`;
    const shown =
      rate.runs > 0 ? `shown in ${rate.shown} of ${counted(rate.runs, "run")}` : "its rate was not measured";
    const outcome = `${size}; ${shown}`;
    const scenario = {
      ...this.scenarioFor(best),
      description: `Shows ${signatures.join(", ").slice(0, 300)}: ${outcome}.`,
    };
    save(file, withoutSecrets(scenario));
    return {
      reproduced: true,
      ...facts,
      trials: this.trials,
      summary: `REPRODUCED with ${outcome}${cutShort}; scenario in ${file}`,
      smallest: { file, scenario, faults, rounds, ...rate },
    };
  }

  /** A run that recorded no schedule is made again, until one shows the bug. */
  private async record(signal: AbortSignal): Promise<void> {
    for (let reruns = 0; !this.failure.schedule && reruns < MAX_RERUNS; reruns++) {
      await this.trial(this.failure.scenario, "the whole scenario", signal, (folder) => {
        this.failure = { ...this.failure, schedule: readSchedule(folder) };
      });
    }
  }

  private async rateOf(candidate: Candidate, signal: AbortSignal): Promise<{ shown: number; runs: number }> {
    const rate = { shown: 0, runs: 0 };
    try {
      for (; rate.runs < (this.options.runs ?? DEFAULT_RUNS); rate.runs++) {
        if (await this.shows(candidate, signal)) rate.shown++;
      }
    } catch (error) {
      if (error !== signal.reason) throw error;
    }
    return rate;
  }

  private shows(candidate: Candidate, signal: AbortSignal): Promise<boolean> {
    const { steps, rounds } = candidate;
    const what = steps.length === 0 ? "no faults" : `${counted(steps.length, "fault")}, ${counted(rounds, "round")}`;
    return this.trial(this.scenarioFor(candidate), what, signal);
  }

  private async trial(
    scenario: Scenario,
    what: string,
    signal: AbortSignal,
    onHit?: (folder: string) => void,
  ): Promise<boolean> {
    const { server, token, log } = this.options;
    const { seed, signatures } = this.failure;
    signal.throwIfAborted();
    const terms = { server, token, signal, seed: seed + this.trials, out: this.scratch, evidence: false };
    const result = await runScenario(scenario, {
      ...terms,
      stopsOnlyAt: signatures,
      labels: { purpose: "reproduce" },
    }).finally(() => signal.throwIfAborted());
    if (result.ending === "disk-floor") throw new AlibiError("unwritable", "a run stopped at the free-disk floor");
    const isHit = signaturesOf(result).some((signature) => signatures.includes(signature));
    this.trials++;
    log?.(`run ${this.trials}: ${what}: ${isHit ? "shown" : "not shown"}`);
    if (isHit) onHit?.(result.folder);
    rmSync(result.folder, { recursive: true, force: true });
    return isHit;
  }

  private scenarioFor({ steps, rounds }: Candidate): Scenario {
    const { scenario, durationMs, schedule = [] } = this.failure;
    const {
      types: _types,
      triggers: _triggers,
      schedule: _schedule,
      rounds: _rounds,
      ...faults
    } = Object(scenario.faults);
    // These were set for a long run, and a short one could only be `unknown` under them.
    const { require: _require, maxRecovery, ...check } = Object(scenario.check);
    const millisAFault = durationMs / Math.max(1, schedule.length);
    const plainMs = (step: WrittenStep): number => parseMillis(step.delay) + parseMillis(step.hold) + millisAFault;
    // With faults it is only a limit, as the run ends with its last round.
    const limitMs =
      steps.length === 0
        ? Math.min(rounds * millisAFault, Math.max(2 * durationMs, planOf(scenario).duration))
        : SPARE_MILLIS + 2 * rounds * steps.reduce((sum, step) => sum + plainMs(step), 0);
    return {
      ...scenario,
      name: `${scenario.name.replace(/-smallest$/, "").slice(0, 55)}-smallest`,
      check: { ...check, ...(steps.length > 0 && maxRecovery !== undefined && { maxRecovery }) },
      faults: { ...faults, ...(steps.length > 0 && { rounds, schedule: steps }) },
      duration: `${Math.max(1, Math.ceil(Math.min(limitMs, MAX_DURATION_MILLIS) / 1000))}s`,
    };
  }
}

/** A line for each fault. */
function save(file: string, scenario: Scenario): void {
  const document = new Document(scenario, { aliasDuplicateObjects: false });
  const schedule = document.getIn(["faults", "schedule"]);
  if (isSeq<YAMLMap>(schedule)) for (const step of schedule.items) step.flow = true;
  orUnwritable(`write ${file}`, () => writeFileSync(file, document.toString({ lineWidth: 0 })));
}
