/** Does one thing to some nodes, and records it: by the user's command, a signal, the tracker or the proxy. */

import { messageOf } from "../../../histories/errors.ts";
import type { Random } from "../../simulator/random.ts";
import { passwordVariables } from "../cluster/password.ts";
import { within } from "../common/waits.ts";
import type { RunContext } from "../context/context.ts";
import type { Disturbance, NetworkFault } from "../network/network.ts";
import { commandFor } from "../plan/fault-types.ts";
import { isVersionChange } from "../plan/rolling.ts";
import { isMachineFault, machineMeans } from "./machine.ts";
import { type Details, done, type Means, processOf } from "./means.ts";
import { Power } from "./power.ts";
import type { Strike } from "./strike.ts";
import { versionMeans } from "./upgrade.ts";

/** Gives the reason if the act turned out to have had no effect. Calling it again does nothing more. */
export type Heal = () => Promise<string | undefined>;

/** The names by which a checker pairs an act with its heal. */
const EVENT_NAMES = new Map([
  ["kill", ["kill", "start"]],
  ["pause", ["pause", "resume"]],
  ["partition", ["partition", "stop-partition"]],
]);

export class Acts {
  readonly power: Power;
  private readonly context: RunContext;
  private readonly random: Random;
  private readonly inForce = new Map<Heal, Means>();
  private readonly afterwards: (() => Promise<void>)[] = [];

  constructor(context: RunContext, random: Random) {
    this.context = context;
    this.power = new Power(context, random.fork());
    this.random = random;
  }

  /** `strike` is the fault that the act is part of. It rejects if the act failed, and what it began is still to heal. */
  async inject(act: string, targets: readonly string[], strike: Strike): Promise<Heal[]> {
    const fault = strike.name;
    const isJoint = act === "power-loss" && !commandFor(this.context.prepared.plan.faults, act);
    const all = isJoint ? this.power.means(targets, fault) : targets.map((target) => this.meansOf(act, target, strike));
    const steps = all.map((means, i) => {
      const [begins, ends] = EVENT_NAMES.get(act) ?? (means.heal ? [`start-${act}`, `stop-${act}`] : [act]);
      const value = { target: targets[i]!, ...(fault !== act && { fault }) };
      const tell = (f: string, details: Details | undefined) => strike.record(f, { ...value, ...details });
      const heal = this.healOf(means, `the ${act} of ${value.target}`, (details) => tell(ends!, details));
      return { means, heal, begin: (details: Details | undefined) => tell(begins!, details) };
    });
    // Recorded first, so that no effect comes before its cause.
    await allOrFirstError(steps.map(({ means, begin }) => begin(means.terms)));
    return allOrFirstError(
      steps.map(async ({ means, heal, begin }) => {
        this.inForce.set(heal, means);
        const result = await means.inject();
        // As in Jepsen, a second record of the same act gives its result.
        if (result) await begin(result);
        return heal;
      }),
    );
  }

  async healAll(): Promise<void> {
    await allOrFirstError([...this.inForce.keys()].map((heal) => heal()));
    await allOrFirstError(this.afterwards.splice(0).map((step) => step()));
  }

  /** For when the history is closed, so nothing is recorded. */
  async healQuietly(which: "all" | "commands"): Promise<void> {
    const chosen = [...this.inForce.values()].filter(({ isCommand }) => isCommand || which === "all");
    this.inForce.clear();
    for (const { lift } of chosen) lift?.();
    await allOrFirstError(chosen.map(async ({ heal }) => heal?.()));
  }

  private healOf(means: Means, name: string, record: (details: Details | undefined) => Promise<void>): Heal {
    let healing: ReturnType<Heal> | undefined;
    const undo = async (): ReturnType<Heal> => {
      this.inForce.delete(heal);
      if (!means.heal) return undefined;
      await record(means.lift?.());
      if (means.afterwards) this.afterwards.push(means.afterwards);
      return means
        .heal()
        .catch((error: unknown) => Promise.reject(new Error(`cannot heal ${name}: ${messageOf(error)}`)));
    };
    const heal: Heal = () => (healing ??= undo());
    return heal;
  }

  private meansOf(act: string, target: string, strike: Strike): Means {
    const { cluster, host, prepared, clock } = this.context;
    const { faults } = prepared.plan;
    const command = commandFor(faults, act);
    if (command) {
      const node = prepared.nodes.find(({ name }) => name === target)!;
      const fields = {
        node: target,
        zone: node.zone,
        address: node.address ?? cluster.nodes.find(({ name }) => name === target)?.address ?? "",
      };
      const run = (words: readonly string[]) => (): Promise<undefined> => {
        const [program, ...args] = words.map((word) =>
          word.replace(/\{(node|zone|address)\}/g, (_, name: keyof typeof fields) => fields[name]),
        );
        const options = { cwd: process.cwd(), env: passwordVariables(host.booking.files) };
        return done(within(clock, faults.recovery, (signal) => host.exec(program!, args, { ...options, signal })));
      };
      return { inject: run(command.inject), heal: command.heal && run(command.heal), isCommand: true };
    }
    if (act === "kill" || act === "pause") {
      const daemon = processOf(this.context, target, act);
      return { inject: () => done(daemon[act]()), heal: () => done(act === "kill" ? daemon.start() : daemon.resume()) };
    }
    if (isVersionChange(act)) return versionMeans(this.context, act, target);
    if (isMachineFault(act)) {
      const restart = async (): Promise<void> => void (await (await this.inject("kill", [target], strike))[0]!());
      return machineMeans(this.context, this.random.fork(), act, target, restart);
    }
    let disturbance: Disturbance | undefined;
    return {
      async inject() {
        const terms = [act as NetworkFault, target, faults.latency] as const;
        disturbance = cluster.disturb ? cluster.disturb(...terms) : host.network.inject(...terms);
        return undefined;
      },
      async heal() {
        disturbance?.heal();
        return disturbance?.touched() === false ? "it touched no traffic" : undefined;
      },
    };
  }
}

/** Unlike `Promise.all`, it leaves nothing half done when it rejects. */
export async function allOrFirstError<Result>(steps: readonly Promise<Result>[]): Promise<Result[]> {
  await Promise.allSettled(steps);
  return Promise.all(steps);
}
