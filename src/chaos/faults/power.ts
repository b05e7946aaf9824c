/** `power-loss` and `blackout`: kills nodes, and takes back what they had not synced. */

import { messageOf } from "../../../histories/errors.ts";
import type { Random } from "../../simulator/random.ts";
import { sleep } from "../common/waits.ts";
import type { RunContext } from "../context/context.ts";
import { type Dropped, droppedText, recordOf } from "../disk/losses.ts";
import type { Tracked } from "../disk/tracked.ts";
import type { NodeProcess } from "../subject/subject.ts";
import { daemonsOf, type Means, processOf } from "./means.ts";

interface Victim {
  readonly name: string;
  readonly process: NodeProcess;
}

interface Loss {
  readonly dropped: readonly Dropped[];
  /** Why it was only a kill. */
  readonly obstacle?: string;
}

const MAX_SYNCS_BEFORE = 3;
const STALL_MILLIS = 100;
const STALL_POLL_MILLIS = 2;
const MAX_CUTS = 10_000;
const MAX_TOLD = 3;

export class Power {
  private readonly context: RunContext;
  private readonly random: Random;
  private readonly began: number;
  /** The latest that took something back. */
  private readonly cuts: { readonly millis: number; readonly text: string }[] = [];
  private readonly struck = new Set<Tracked>();

  constructor(context: RunContext, random: Random) {
    this.context = context;
    this.random = random;
    this.began = context.clock.now();
  }

  /** Says so if the losses of power may have missed a node's data. */
  get doubt(): string | undefined {
    const struck = [...this.struck];
    const blind = struck.find(({ blindness }) => blindness);
    if (blind) return `${blind.blindness}, so its losses of power were only kills`;
    const astray = struck.find(({ keptOutside }) => keptOutside);
    if (astray)
      return `${astray.name} keeps ${astray.keptOutside} outside the cluster's folder, where nothing is taken back`;
    const refused = struck.find(({ refusal }) => refusal);
    if (refused) return `${refused.refusal}, and it wrote no file by other means`;
    if (struck.length === 0 || struck.some(({ hasWritten }) => hasWritten)) return undefined;
    return "no daemon that lost power had written a file in the cluster's folder";
  }

  /** What the last few cuts before that time took back, the latest first. */
  lossesBefore(millis: number): string[] {
    const earlier = this.cuts.filter((cut) => cut.millis <= millis).map(({ text }) => text);
    return earlier.slice(-MAX_TOLD).reverse();
  }

  /** The nodes lose power together, as soon as the first of these is injected. */
  means(nodes: readonly string[], fault: string): Means[] {
    const victims = nodes.map((name) => ({ name, process: processOf(this.context, name, "kill") }));
    let cutting: Promise<Loss[]> | undefined;
    return victims.map(({ process }, i) => {
      let loss: Loss | undefined;
      return {
        inject: async () => {
          cutting ??= this.cut(victims, fault);
          loss = (await cutting)[i]!;
          return recordOf(loss.dropped);
        },
        heal: () => Promise.resolve(process.start()).then(() => loss?.obstacle),
      };
    });
  }

  private async cut(victims: readonly Victim[], fault: string): Promise<Loss[]> {
    const { prepared, clock } = this.context;
    const millis = clock.now();
    const losses = await (prepared.subject.cutPower ? this.cutBySubject(victims) : this.cutTracked(victims));
    const dropped = losses.flatMap((loss) => loss.dropped);
    if (dropped.length > 0) {
      const when = `The ${fault} at ${((millis - this.began) / 1000).toFixed(1)} s`;
      const text = `${when} took back ${droppedText(dropped)}. Any acknowledged write that relied on that went with it.`;
      if (this.cuts.push({ millis, text }) > MAX_CUTS) this.cuts.shift();
    }
    return losses;
  }

  private async cutBySubject(victims: readonly Victim[]): Promise<Loss[]> {
    const { prepared, cluster } = this.context;
    const cutOne = async ({ name, process }: Victim): Promise<Loss> => {
      for (const daemon of daemonsOf(this.context, name)) daemon.excuse = { holds: () => true };
      try {
        return { dropped: await prepared.subject.cutPower!(cluster, name) };
      } catch (error) {
        return { dropped: [], obstacle: messageOf(error) };
      } finally {
        await process.kill();
      }
    };
    return Promise.all(victims.map(cutOne));
  }

  private async cutTracked(victims: readonly Victim[]): Promise<Loss[]> {
    const { host, prepared } = this.context;
    const tracker = host.tracker!;
    const random = this.random.fork();
    const trackedOf = (daemons: readonly { name: string }[]): Tracked[] => [
      ...new Set(daemons.map(({ name }) => tracker.daemon(name))),
    ];
    const named = victims.map(({ name }) => trackedOf(daemonsOf(this.context, name)));
    const wereUp = trackedOf(host.daemons.filter(({ running }) => running));
    try {
      await this.stall(named.flat(), random.fork());
      await Promise.all(victims.map(({ process }) => process.kill()));
      const areUp = trackedOf(host.daemons.filter(({ running }) => running));
      // A node's `kill` may end daemons that are not named after it.
      named[0]!.push(...wereUp.filter((daemon) => !named.flat().includes(daemon)));
      const dead = named.map((daemons) => daemons.filter((daemon) => !areUp.includes(daemon)));
      await Promise.all(dead.flat().map(({ gone }) => gone));
      tracker.catchUp();

      const obstacles = dead.map((daemons) => daemons.find(({ blindness }) => blindness)?.blindness);
      for (const daemon of dead.flat()) this.struck.add(daemon);
      const followed = dead.filter((_, i) => obstacles[i] === undefined).flat();
      const dropped = tracker.takeBack(followed, { tearing: prepared.plan.faults.tearing, random });
      return dead.map((daemons, i) => ({
        dropped: daemons.flatMap(({ number }) => dropped.get(number) ?? []),
        obstacle: dead.flat().length === 0 ? "its kill ended no daemon of this run" : obstacles[i],
      }));
    } finally {
      for (const { control } of named.flat()) control.set("stall", 0);
    }
  }

  /** The moment at which most is at stake is in a sync, so the power goes in one of the next few, if they come soon. */
  private async stall(daemons: readonly Tracked[], random: Random): Promise<void> {
    const { clock } = this.context;
    for (const { control } of daemons) {
      control.set("stalled", 0);
      control.set("stall", 1 + random.between(0, MAX_SYNCS_BEFORE));
    }
    const deadline = clock.now() + STALL_MILLIS;
    while (clock.now() < deadline && daemons.some(({ control }) => !control.get("stalled"))) {
      await sleep(clock, STALL_POLL_MILLIS);
    }
  }
}
