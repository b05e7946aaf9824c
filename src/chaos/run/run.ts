/** A chaos run: books a folder, starts the cluster, holds the trial, keeps the evidence and cleans up. */

import { join } from "node:path";
import { AlibiError, messageOf } from "../../../histories/errors.ts";
import { reportOf } from "../../client/runs.ts";
import { cuesOf, type Scenario } from "../../contracts/scenario.ts";
import { Random } from "../../simulator/random.ts";
import { Booking, clusterFolderFor, privateFolder } from "../cluster/booking.ts";
import type { OwnedDaemon } from "../cluster/daemon.ts";
import type { LogFile } from "../cluster/logs.ts";
import { type Clock, REAL_CLOCK, VirtualClock } from "../common/clock.ts";
import { within } from "../common/waits.ts";
import { Alarms } from "../context/alarms.ts";
import { Clients } from "../context/clients.ts";
import type { RunContext } from "../context/context.ts";
import { Health } from "../context/health.ts";
import { Host } from "../context/host.ts";
import { Nemesis } from "../faults/nemesis.ts";
import { type Prepared, prepare, requirePrograms } from "../plan/prepare.ts";
import { Evidence, HISTORY_FILE } from "../record/evidence.ts";
import { expectedIn, openRecording, type Recording } from "../record/recording.ts";
import { RunFolder } from "../record/run-folder.ts";
import { mustLookFurther, NOT_JUDGED } from "../review/further.ts";
import { Reviewer } from "../review/reviewer.ts";
import type { Cluster } from "../subject/subject.ts";
import { Chronicle } from "./chronicle.ts";
import { outsideLogs, withOutsideWorkloads } from "./outside.ts";
import { withService } from "./own-service.ts";
import { DEFAULT_OUT, type RunOptions, type RunResult } from "./result.ts";
import { Trial } from "./trial.ts";
import { Watch } from "./watch.ts";

const STOP_MILLIS = 30_000;

/** A wrong scenario, or a cluster or service that cannot be had, rejects with an `AlibiError`. */
export async function runScenario(scenario: Scenario, options: RunOptions = {}): Promise<RunResult> {
  const { seed = 1, durationMs, out = DEFAULT_OUT } = options;
  if (!Number.isSafeInteger(seed) || seed < 0) throw new AlibiError("usage", "a seed is a whole number");
  const prepared = await prepare(durationMs === undefined ? scenario : { ...scenario, duration: `${durationMs}ms` });
  await Booking.sweep();
  const folder = options.cluster ?? (prepared.subject.virtual ? privateFolder() : clusterFolderFor(out));
  const booking = await Booking.take(folder, `${scenario.name} seed ${seed}`);
  let run: Run | undefined;
  try {
    run = new Run(prepared, { ...options, seed, out }, booking);
    return await withService(options.server, (server) => run!.conduct(server));
  } finally {
    await (run ? run.cleanUp() : booking.release());
  }
}

class Run {
  private readonly prepared: Prepared;
  private readonly options: RunOptions & { readonly seed: number };
  private readonly clock: Clock;
  /** Each part has a stream of its own, so that the schedule does not hang on what the others draw. */
  private readonly random: Record<"schedule" | "clients" | "subject" | "network" | "machine", Random>;
  private readonly alarms: Alarms;
  private readonly host: Host;
  private readonly folder: RunFolder;
  private readonly watch: Watch;
  private readonly interrupt = (): void => this.alarms.end("interrupted");
  private cluster: Cluster | undefined;
  private recording: Recording | undefined;
  private nemesis: Nemesis | undefined;
  private result: RunResult | undefined;

  constructor(prepared: Prepared, options: RunOptions & { seed: number; out: string }, booking: Booking) {
    const { subject, plan } = prepared;
    const root = new Random(options.seed);
    this.prepared = prepared;
    this.options = options;
    this.random = {
      schedule: root.fork(),
      clients: root.fork(),
      subject: root.fork(),
      network: root.fork(),
      machine: root.fork(),
    };
    this.clock = subject.virtual ? new VirtualClock() : REAL_CLOCK;
    this.alarms = new Alarms(prepared, () => this.clock.now(), Boolean(options.repair) && !subject.virtual);
    this.host = new Host(booking, this.random.network, (daemon, how) =>
      this.watch.exited(daemon, how, this.host.tracker?.refusal(daemon.name)),
    );
    this.folder = new RunFolder(options.out, `${plan.name}-seed-${options.seed}`);
    this.watch = new Watch(this.alarms, [this.folder.draft, booking.files], () => this.logs());
    if (options.signal?.aborted) this.interrupt();
    options.signal?.addEventListener("abort", this.interrupt);
  }

  async conduct(server: string): Promise<RunResult> {
    const { prepared, options, clock, alarms, host, folder } = this;
    const { token = process.env.ALIBI_TOKEN } = options;
    if (options.server !== undefined) alarms.expected = await expectedIn(prepared.subject.name, server, token);
    alarms.stopsOnlyAt = options.stopsOnlyAt;
    this.watch.start();
    const cluster = await this.startCluster();
    const labels = {
      ...options.labels,
      scenario: prepared.plan.name,
      seed: String(options.seed),
      subject: prepared.subject.name,
    };
    const file = join(folder.draft, HISTORY_FILE);
    const recording = await openRecording({ prepared, clock, alarms, file, server, token, labels });
    this.recording = recording;
    this.log(`recording as run ${recording.run}`);
    const world = {
      clock,
      random: this.random.clients,
      newClient: recording.client,
      onError: (error: unknown) => alarms.fail(error),
    };
    const clients = new Clients(cluster, prepared.plan.workload, world);
    const context: RunContext = {
      prepared,
      clock,
      host,
      cluster,
      clients,
      logs: () => this.logs(),
      log: (line) => this.log(line),
    };
    const evidence = new Evidence(context, folder);
    try {
      this.result = await this.hold(context, recording, evidence);
      return this.result;
    } catch (error) {
      await evidence.saveLogs(alarms, clock.now()).catch(() => {});
      if (!(error instanceof AlibiError)) throw error;
      throw new AlibiError(error.code, `${error.message}; what was recorded is in ${folder.draft}`);
    } finally {
      clients.close();
      // Its error, if it has one, has been thrown by the seal.
      await recording.close().catch(() => {});
    }
  }

  async cleanUp(): Promise<void> {
    const { host, cluster, result } = this;
    const warn = (error: unknown): void => this.log(`while cleaning up: ${messageOf(error)}`);
    this.watch.stop();
    this.options.signal?.removeEventListener("abort", this.interrupt);
    if (!this.recording) this.folder.discard();
    // A user's command may have changed what outlives the run.
    await this.nemesis?.acts.healQuietly(result?.kept ? "all" : "commands").catch(warn);
    const wipe = !result?.kept && result?.verdict !== "invalid";
    await within(REAL_CLOCK, STOP_MILLIS, () => this.paced(async () => cluster?.stop?.(wipe))).catch(warn);
    await (result?.kept ? host.keep() : host.close());
  }

  private async startCluster(): Promise<Cluster> {
    const { prepared, alarms, clock } = this;
    const { subject, plan, faults, nodes } = prepared;
    requirePrograms(plan);
    if (prepared.tracking) {
      const tracker = await this.host.track(prepared.tracking, (error) => alarms.fail(error));
      tracker.logs = () => this.logs().map(({ path }) => path);
    }
    const site = this.host.site(prepared, clock, this.random.subject, alarms.trouble, (error) => alarms.fail(error));
    this.log(
      `${plan.subject.attach ? "attaching to" : "starting"} ${subject.name}: ${nodes.map(({ name }) => name).join(", ")}`,
    );
    try {
      const cluster = await this.paced(() => (plan.subject.attach ? subject.attach!(site) : subject.start(site)));
      this.cluster = cluster;
      if (!cluster.leader && faults.some(({ targets }) => targets === "leader")) {
        throw new AlibiError("usage", `${subject.name} has no leader to kill`);
      }
      if (!cluster.leader && cuesOf(plan.faults).includes("leader-change")) {
        throw new AlibiError("usage", `${subject.name} has no leader whose change a fault could wait for`);
      }
      await this.paced(() => site.until((signal) => cluster.ready(signal)));
      return cluster;
    } catch (error) {
      if (alarms.failure) throw alarms.failure.error;
      if (error instanceof AlibiError) throw error;
      const refusal = this.host.tracker?.refusal();
      const cause =
        alarms.tripwires[0]?.text ?? (alarms.first ? `the run was ended (${alarms.first.ending})` : messageOf(error));
      throw new AlibiError("cluster", `${subject.name} did not start: ${cause}${refusal ? `; ${refusal}` : ""}`);
    }
  }

  private async hold(context: RunContext, recording: Recording, evidence: Evidence): Promise<RunResult> {
    const { prepared, options, alarms, folder, host } = this;
    const { plan, subject } = prepared;
    const { seed, repair, keep } = options;
    const reviewer = await Reviewer.open(context, folder, alarms);
    const health = new Health(context);
    const nemesis = new Nemesis(context, health, this.random.machine, {
      record: (fault) => chronicle.fault(fault, context.clock.now() - trial.beganAt),
      played: (step) => chronicle.played(step),
    });
    this.nemesis = nemesis;
    const trial: Trial = new Trial(context, alarms, nemesis, health);
    let losses: readonly string[] = [];
    let unchecked: string | undefined;
    const chronicle: Chronicle = new Chronicle(context, folder, recording, seed, reviewer, () => ({
      durationMs: trial.durationMs,
      tripwires: alarms.tripwires,
      faults: nemesis.tallies,
      work: context.clients.work,
      doubt: nemesis.acts.power.doubt ?? health.doubt ?? context.clients.unserved ?? nemesis.doubt ?? unchecked,
      ...(losses.length > 0 && { losses }),
    }));
    await chronicle.begin();

    alarms.halt.addEventListener("abort", () => {
      if (/^(violation|tripwire)$/.test(alarms.first!.ending)) void evidence.freeze();
    });
    const { minFaults = 0 } = options;
    await withOutsideWorkloads(context, alarms, () =>
      this.paced(() => trial.run(plan.duration, minFaults, this.random.schedule)),
    );
    let recoveryMs: number | null | undefined;
    if (repair && alarms.trouble.aborted && !alarms.halt.aborted) {
      const nodes = context.cluster.nodes.map(({ name, address }) => ({ name, address }));
      const trouble = {
        run: recording.run,
        tripwire: alarms.tripwires[0]!,
        folder: host.booking.files,
        nodes,
        signal: alarms.halt,
      };
      recoveryMs = await trial.repair(() =>
        chronicle.tell().then(() => repair({ ...trouble, saveState: (path) => evidence.saveState(path, []) })),
      );
    }
    await this.paced(() => trial.stopClients());
    this.watch.look();
    this.watch.stop();
    if (alarms.failure) throw alarms.failure.error;

    const ending = alarms.first?.ending ?? "time-limit";
    host.tracker?.catchUp();
    await chronicle.tell({ ending });
    const answer = await recording.seal();
    await evidence.keepJudgedHistory(recording);
    const report = reportOf(answer);
    unchecked = report.doubt;
    if (mustLookFurther(report, ending)) {
      // If this process dies before its review, the service must not pass the run on its report alone.
      unchecked ??= NOT_JUDGED;
      await chronicle.tell({ ending }).catch((error) => this.log(`the service has gone: ${messageOf(error)}`));
    }
    const hasFailed = report.verdict === "invalid" || alarms.tripwires.length > 0;
    if (hasFailed && options.evidence !== false)
      losses = nemesis.acts.power.lossesBefore(await evidence.gather(report, alarms, trial.beganAt));
    else if (options.stateOf) await evidence.keepState(options.stateOf);
    const isKept = !subject.virtual && (keep === "always" || (keep === "on-failure" && hasFailed));
    const { hiddenAnomalies, doubt } = await reviewer.review(report, {
      beganAt: trial.beganAt,
      nemesis,
      isLeftAlone: isKept || options.evidence === false,
      signal: options.signal,
    });
    unchecked = report.doubt ?? doubt;
    const kept = isKept ? host.booking.folder : undefined;
    return chronicle.finish(report, {
      ending,
      recoveryMs,
      kept,
      ...(hiddenAnomalies.length > 0 && { hiddenAnomalies }),
    });
  }

  private logs(): LogFile[] {
    const isExcused = (daemons: readonly OwnedDaemon[]) => () => daemons.some(({ excuse }) => excuse?.holds());
    const { daemons } = this.host;
    return [
      ...daemons.map((daemon) => ({ name: daemon.name, path: daemon.log, isExcused: isExcused([daemon]) })),
      ...outsideLogs(this.prepared.plan, this.host.booking.files),
      ...(this.cluster?.logs?.() ?? []).map((log) => ({ ...log, isExcused: isExcused(daemons) })),
    ];
  }

  private paced<Result>(work: () => Promise<Result>): Promise<Result> {
    const { clock } = this;
    return clock instanceof VirtualClock ? clock.drive(work(), () => this.recording?.due()) : work();
  }

  private log(line: string): void {
    this.options.log?.(line);
  }
}
