/** Does one thing to one node, and records it: by the user's command, a signal or the proxy. */

import { messageOf } from "../../../histories/errors.ts";
import type { Fault } from "../../recorder/recorder.ts";
import { within } from "../clock.ts";
import { passwordVariables } from "../cluster/password.ts";
import type { Disturbance, NetworkFault } from "../network/network.ts";
import type { Rig } from "../rig.ts";
import { commandFor } from "./types.ts";

/** Says whether the act turned out to have had an effect. Calling it again does nothing more. */
export type Heal = () => Promise<boolean>;

interface Means {
  inject(): Promise<unknown>;
  readonly heal?: () => Promise<unknown>;
  readonly isCommand?: boolean;
}

/** The names by which a checker pairs an act with its heal. */
const EVENT_NAMES = new Map([
  ["kill", ["kill", "start"]],
  ["pause", ["pause", "resume"]],
  ["partition", ["partition", "stop-partition"]],
]);

export class Acts {
  private readonly rig: Rig;
  private readonly record: (fault: Fault) => Promise<void>;
  private readonly inForce = new Map<Heal, Means>();

  constructor(rig: Rig, record: (fault: Fault) => Promise<void>) {
    this.rig = rig;
    this.record = record;
  }

  /** `fault` is the type that the act is part of. It rejects if the act failed, and what it began is still to heal. */
  async inject(act: string, target: string, fault = act): Promise<Heal> {
    const means = this.meansOf(act, target);
    const [begins, ends] = EVENT_NAMES.get(act) ?? (means.heal ? [`start-${act}`, `stop-${act}`] : [act]);
    const value = { target, ...(fault !== act && { fault }) };
    let healing: Promise<boolean> | undefined;
    const undo = async (): Promise<boolean> => {
      this.inForce.delete(heal);
      if (!means.heal) return true;
      await this.record({ f: ends!, value });
      return (
        (await means
          .heal()
          .catch((error: unknown) =>
            Promise.reject(new Error(`cannot heal the ${act} of ${target}: ${messageOf(error)}`)),
          )) !== false
      );
    };
    const heal: Heal = () => (healing ??= undo());
    // Recorded first, so that no effect comes before its cause.
    await this.record({ f: begins!, value });
    this.inForce.set(heal, means);
    await means.inject();
    return heal;
  }

  async healAll(): Promise<void> {
    await allOrFirstError([...this.inForce.keys()].map((heal) => heal()));
  }

  /** For when the history is closed, so nothing is recorded. */
  async healQuietly(which: "all" | "commands"): Promise<void> {
    const chosen = [...this.inForce.values()].filter(({ isCommand }) => isCommand || which === "all");
    this.inForce.clear();
    await allOrFirstError(chosen.map(async ({ heal }) => heal?.()));
  }

  private meansOf(act: string, target: string): Means {
    const { cluster, host, prepared, clock } = this.rig;
    const { faults } = prepared.plan;
    const command = commandFor(faults, act);
    if (command) {
      const node = prepared.nodes.find(({ name }) => name === target)!;
      const fields = {
        node: target,
        zone: node.zone,
        address: node.address ?? cluster.nodes.find(({ name }) => name === target)?.address ?? "",
      };
      const run = (words: readonly string[]) => (): Promise<string> => {
        const [program, ...args] = words.map((word) =>
          word.replace(/\{(node|zone|address)\}/g, (_, name: keyof typeof fields) => fields[name]),
        );
        const options = { cwd: process.cwd(), env: passwordVariables(host.booking.files) };
        return within(clock, faults.recovery, (signal) => host.exec(program!, args, { ...options, signal }));
      };
      return { inject: run(command.inject), heal: command.heal && run(command.heal), isCommand: true };
    }
    if (act === "kill" || act === "pause") {
      const daemon = cluster.nodes.find(({ name }) => name === target)?.process;
      if (!daemon) throw new Error(`${target} has no process to ${act}`);
      return { inject: () => daemon[act](), heal: () => (act === "kill" ? daemon.start() : daemon.resume()) };
    }
    let disturbance: Disturbance | undefined;
    return {
      async inject() {
        const terms = [act as NetworkFault, target, faults.latency] as const;
        disturbance = cluster.disturb ? cluster.disturb(...terms) : host.network.inject(...terms);
      },
      async heal() {
        disturbance?.heal();
        return disturbance?.touched();
      },
    };
  }
}

/** Unlike `Promise.all`, it leaves nothing half done when it rejects. */
export async function allOrFirstError<Result>(steps: readonly Promise<Result>[]): Promise<Result[]> {
  await Promise.allSettled(steps);
  return Promise.all(steps);
}
