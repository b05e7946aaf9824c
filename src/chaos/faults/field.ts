/** The faults of one cycle while they act: which nodes they hold, which are recovering, and when all is well again. */

import { AlibiError, messageOf } from "../../../histories/errors.ts";
import type { Fault } from "../../recorder/recorder.ts";
import { Random } from "../../simulator/random.ts";
import { Tripped } from "../common/tripped.ts";
import { heeding, sleep } from "../common/waits.ts";
import type { RunContext } from "../context/context.ts";
import { type Health, orTrip } from "../context/health.ts";
import { TrackingError } from "../disk/tracker.ts";
import { actNamed, type FaultType, isLone } from "../plan/fault-types.ts";
import type { OwnFault, Stage } from "../subject/subject.ts";
import { type Acts, allOrFirstError, type Heal } from "./acts.ts";
import type { Step } from "./schedule.ts";
import type { Strike } from "./strike.ts";
import { type Taken, targetsOf } from "./targets.ts";

/** A fault's hold on some nodes. */
interface Claim {
  readonly strike: Strike;
  readonly nodes: readonly string[];
  readonly down: boolean;
}

export interface Crew {
  readonly context: RunContext;
  readonly acts: Acts;
  readonly health: Health;
  record(fault: Fault): Promise<void>;
}

export class Field {
  /** Aborts at trouble, and with the error of a fault that went wrong while it was held. */
  readonly signal: AbortSignal;
  /** From the last heal until the cluster was ready. */
  recoveryMs = 0;
  private healedAt = 0;
  private readonly crew: Crew;
  private readonly broken = new AbortController();
  /** Cuts the holds short. */
  private readonly over: AbortSignal;
  private readonly claims = new Set<Claim>();
  private readonly recovering = new Set<string>();
  /** Each promise resolves once its fault is healed. */
  private readonly inForce = new Map<Promise<void>, FaultType>();
  /** The latest fault since the cluster was last ready. */
  private unsettled: FaultType | undefined;

  constructor(crew: Crew, timeUp: AbortSignal, trouble: AbortSignal) {
    this.crew = crew;
    this.signal = AbortSignal.any([trouble, this.broken.signal]);
    this.over = AbortSignal.any([timeUp, this.signal]);
  }

  get isSettled(): boolean {
    return this.unsettled === undefined;
  }

  /** Whether that fault has to wait until the cluster is ready. */
  excludes(type: FaultType): boolean {
    const { unsettled } = this;
    return unsettled !== undefined && (isLone(unsettled) || isLone(type));
  }

  /** Nothing if there is no room for it. */
  targetsFor(type: FaultType, candidates: readonly string[]): readonly string[] | undefined {
    const { cluster, prepared } = this.crew.context;
    if (type.own && ([...this.inForce.values()].includes(type) || type.own.applies?.(cluster) === false))
      return undefined;
    if (type.targets === "all" && this.inForce.size > 0) return undefined;
    const accepted = candidates.filter((node) => type.own?.accepts?.(node) ?? true);
    return targetsOf(type, accepted, this.taken(), prepared.budget);
  }

  /** Resolves once the fault is injected, or a subject's own has been set going. It is healed in its own time. */
  async launch(strike: Strike, type: FaultType, targets: readonly string[], step: Step): Promise<void> {
    const { acts, context } = this.crew;
    const claim = { strike, nodes: targets, down: type.down };
    this.claims.add(claim);
    this.unsettled = type;
    const hold = async (heals: readonly Heal[]): Promise<void> => {
      await sleep(context.clock, step.holdMs, this.over);
      this.signal.throwIfAborted();
      const futility = (await orTrip(allOrFirstError(heals.map((heal) => heal())), "", this.signal)).find(Boolean);
      if (futility !== undefined) await strike.fail(futility);
    };
    const heals = type.own ? undefined : await this.attempt(strike, () => acts.inject(type.act, targets, strike));
    const life: Promise<void> = Promise.resolve(type.own ? this.runOwn(type.own, claim, step) : heals && hold(heals))
      .then(() => this.release(claim))
      .catch((error: unknown) => this.broken.abort(error))
      .finally(() => {
        this.inForce.delete(life);
        this.healedAt = context.clock.now();
      });
    this.inForce.set(life, type);
  }

  /** Waits until no fault is in force. Cutting it short leaves no healing half done. */
  async healed(signal: AbortSignal): Promise<void> {
    const healing = () => Promise.all(this.inForce.keys());
    if (this.inForce.size > 0) await new Promise<void>((end) => heeding(signal, end, healing).then(() => end()));
    this.signal.throwIfAborted();
    if (signal.aborted) return;
    const rest = this.crew.acts.healAll();
    await (this.unsettled?.own ? orTrip(rest, "", this.signal) : rest.catch(blameCommands));
  }

  /** Waits until the cluster is ready again, and says whether it got there before the signal aborted. */
  async settle(signal: AbortSignal): Promise<boolean> {
    if (!this.unsettled) return true;
    await this.healed(signal);
    try {
      await this.recover(signal);
    } catch (error) {
      this.signal.throwIfAborted();
      if (signal.aborted) return false;
      throw error;
    }
    this.unsettled = undefined;
    this.recoveryMs = this.crew.context.clock.now() - this.healedAt;
    return true;
  }

  /** Ends every wait, and leaves the faults as they are. */
  async abandon(reason: unknown): Promise<void> {
    this.broken.abort(reason);
    await Promise.all(this.inForce.keys());
  }

  private async recover(signal: AbortSignal): Promise<void> {
    await this.crew.health.recover(signal);
    const { all } = this.taken();
    for (const target of [...this.recovering].filter((node) => !all.includes(node))) {
      this.recovering.delete(target);
      await this.crew.record({ f: "stop-recovery", value: { target } });
    }
  }

  /** What `owner` holds is still down, but free for it to strike. */
  private taken(owner?: Strike): Taken {
    const claims = [...this.claims];
    return {
      all: claims.flatMap(({ strike, nodes }) => (strike === owner ? [] : nodes)),
      down: [...new Set([...this.recovering, ...claims.flatMap(({ down, nodes }) => (down ? nodes : []))])],
    };
  }

  private async release(claim: Claim): Promise<void> {
    if (this.signal.aborted || !this.claims.delete(claim) || !claim.down) return;
    for (const node of claim.nodes) this.recovering.add(node);
    for (const target of claim.nodes) await this.crew.record({ f: "start-recovery", value: { target } });
  }

  private async attempt<Result>(strike: Strike, work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      // One that is cut short has had its effect, which may be the very trouble.
      this.signal.throwIfAborted();
      if (error instanceof Tripped || error instanceof TrackingError) throw error;
      await strike.fail(messageOf(error));
      return undefined;
    }
  }

  private async runOwn(fault: OwnFault, claim: Claim, step: Step): Promise<void> {
    const heals: (() => Promise<void>)[] = [];
    await this.attempt(claim.strike, async () => {
      await fault.run(this.crew.context.cluster, this.stage(fault, claim, step, heals));
      await claim.strike.succeed();
    });
    this.signal.throwIfAborted();
    await orTrip(allOrFirstError(heals.map((heal) => heal())), "", this.signal);
  }

  private stage(fault: OwnFault, { strike, nodes }: Claim, step: Step, heals: (() => Promise<void>)[]): Stage {
    const { signal } = this;
    const { context, acts } = this.crew;
    const { clients, clock, prepared } = context;
    return {
      random: new Random(step.seed),
      signal,
      targets: nodes,
      async hold() {
        await sleep(clock, step.holdMs, signal);
        signal.throwIfAborted();
      },
      inject: async (name, node) => {
        signal.throwIfAborted();
        const { act, down } = actNamed(name, fault, prepared.plan.faults);
        if (fault.targets && !targetsOf({ targets: "node", down }, [node], this.taken(strike), prepared.budget)) {
          throw new Error(`${node} is under another fault, or the budget does not let it be down`);
        }
        const claim = { strike, nodes: [node], down };
        let undo: Heal | undefined;
        const heal = async (): Promise<void> => {
          await undo?.();
          await this.release(claim);
        };
        this.claims.add(claim);
        heals.push(heal);
        [undo] = await acts.inject(act, [node], strike);
        return heal;
      },
      record: (f, value) => strike.record(f, value),
      call: (call) => clients.callAside(call),
      withoutClients: (work) => clients.without(work),
      recover: () => this.recover(signal),
    };
  }
}

/** What could be neither injected nor healed says nothing of the subject. */
function blameCommands(error: unknown): never {
  throw new AlibiError("cluster", `a fault could be neither injected nor healed: ${messageOf(error)}`);
}
