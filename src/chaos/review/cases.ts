/**
 * Tells apart the bugs of one key, with nothing but the model's own checker. It checks the key's writes with a choice of
 * its reads: those of one node, those in one state of that node, or the one that was made after recovery.
 */

import { checkHistory } from "../../../checkers/check.ts";
import type { Anomaly } from "../../../checkers/engine/report.ts";
import type { CheckOptions } from "../../../checkers/options.ts";
import type { Hidden } from "../../../checkers/unmask.ts";
import { AlibiError } from "../../../histories/errors.ts";
import { parseExactJson } from "../../../histories/exact-json.ts";
import type { Event, History } from "../../../histories/history.ts";
import { historyOf } from "../../../histories/objects.ts";
import { isResidue, NODE_STATES, type Traits } from "../../contracts/account.ts";
import { areKin } from "../../contracts/symptoms.ts";
import type { Line, Op, Spell } from "./survey.ts";

export interface Case {
  readonly anomaly: Anomaly;
  /** The operation that gave the bad answer. */
  readonly bad: Op | undefined;
  /** Operations that show it, where it was found among those of one key. */
  readonly ops?: readonly Op[];
  /** Where the report lacks it, as another anomaly was in its way. */
  readonly hidden?: Hidden;
  readonly shownAs: readonly string[];
  readonly traits: Traits;
  readonly hasGlimpses?: boolean;
}

type NodeState = NonNullable<Traits["state"]>;

/** How many of a key's writes are tried, to see whether later ones cover earlier ones. */
const SAMPLED_WRITES = 6;

export class KeyInquiry {
  private readonly ops: readonly Op[];
  private readonly writes: readonly Op[];
  private readonly options: CheckOptions;
  private readonly spells: readonly Spell[];
  private whole: readonly Anomaly[] = [];
  /** By each node whose reads go wrong by themselves: those reads, and the one to ask again. */
  private readonly suspects = new Map<string | undefined, { readonly reads: readonly Op[]; readonly again: Op }>();

  constructor(ops: readonly Op[], options: CheckOptions, spells: readonly Spell[]) {
    this.ops = ops;
    this.writes = ops.filter(({ writes }) => writes);
    this.options = options;
    this.spells = spells;
  }

  /** Gives the reads to ask again, or nothing if the key is sound. */
  async open(): Promise<Op[] | undefined> {
    this.whole = await this.anomaliesOf(this.ops);
    if (this.whole.length === 0) return undefined;
    // Where the writes contradict each other, any read would seem to be at fault.
    if ((await this.anomaliesOf(this.writes)).length > 0) return [];
    const all = this.ops.filter(({ writes }) => !writes);
    for (const node of new Set(all.map((read) => read.node))) {
      const reads = all.filter((read) => read.node === node);
      const [first] = await this.anomaliesOf([...this.writes, ...reads]);
      if (first) this.suspects.set(node, { reads, again: badOp(first, reads) ?? reads.at(-1)! });
    }
    return [...this.suspects.values()].map(({ again }) => again);
  }

  async cases(answers: ReadonlyMap<Op, Op>): Promise<Case[]> {
    const shownAs = this.whole.map(({ signature }) => signature!);
    const cases: Case[] = [];
    for (const [node, { reads, again }] of this.suspects) {
      const last = answers.has(again) ? [answers.get(again)!] : [];
      // Where only a key's last read must be right, that of one node need not be, until the cluster is at rest.
      if (last.length === 0 && !this.whole.some((anomaly) => badOp(anomaly, this.ops)?.node === node)) continue;
      const ops = [...this.writes, ...reads];
      const [recorded, lasting] = [await this.anomaliesOf(ops), await this.anomaliesOf([...this.writes, ...last])];
      for (const found of await this.anomaliesOf([...ops, ...last])) {
        const same = recorded.find(({ signature }) => signature === found.signature);
        // The second read is in no history, so it is named only where nothing else shows the anomaly.
        const anomaly = same ?? found;
        const bad = badOp(anomaly, ops) ?? again;
        const traits: Traits = lasting.some(({ type }) => this.areKin(type, found))
          ? { damage: "lasting", state: "healthy" }
          : {
              ...(last[0] && lasting.length === 0 && (await this.hasMended(bad, last[0])) && { damage: "passing" }),
              ...(node !== undefined && { state: await this.bestState(found, reads, last, bad) }),
            };
        const hasGlimpses =
          isResidue(traits) && reads.some((read) => read.type === "ok" && stateOf(read, this.spells) !== "healthy");
        // One node's reads alone make another type of it than the report has.
        const named = this.whole.find(
          ({ type }) => traits.damage === "lasting" && type !== found.type && this.areKin(type, found),
        );
        if (named && !this.whole.some(({ type }) => type === found.type)) {
          cases.push({ anomaly: named, bad, ops: this.ops, shownAs, traits, hasGlimpses });
        } else cases.push({ anomaly, bad, ops: same ? ops : [...ops, ...last], shownAs, traits, hasGlimpses });
      }
    }
    if (cases.length > 0) return cases;
    return this.whole.map((anomaly) => {
      const bad = badOp(anomaly, this.ops);
      const traits = bad && !bad.writes && bad.node !== undefined ? { state: stateOf(bad, this.spells) } : {};
      return { anomaly, bad, ops: this.ops, shownAs: [anomaly.signature!], traits };
    });
  }

  /** Whether an anomaly of the whole history may be just what is wrong with this key, seen from a transaction. */
  explains(anomaly: Anomaly): boolean {
    const isInvolved = this.ops.some(
      ({ call, end }) => anomaly.ops.includes(call.index) || anomaly.ops.includes(end.index),
    );
    return isInvolved && this.whole.some(({ type }) => type !== anomaly.type && this.areKin(type, anomaly));
  }

  private areKin(type: string, anomaly: Anomaly): boolean {
    return areKin(this.options.model!, type, anomaly.type);
  }

  /** A right answer proves nothing if a later write has covered the damage. It has not if the answer needs every write. */
  private async hasMended(bad: Op, last: Op): Promise<boolean> {
    const done = this.writes.filter(({ type }) => type === "ok");
    if (this.writes.every(({ type, end }) => type === "fail" || (type === "ok" && end.index < bad.call.index)))
      return true;
    const stride = Math.ceil(done.length / SAMPLED_WRITES);
    for (const write of done.filter((_, at) => at % stride === 0)) {
      const rest = this.writes.filter((other) => other !== write);
      if ((await this.anomaliesOf(rest)).length > 0 || (await this.anomaliesOf([...rest, last])).length === 0)
        return false;
    }
    return done.length >= SAMPLED_WRITES;
  }

  private async bestState({ type }: Anomaly, reads: readonly Op[], last: readonly Op[], bad: Op): Promise<NodeState> {
    const own = stateOf(bad, this.spells);
    for (const state of NODE_STATES.slice(0, NODE_STATES.indexOf(own))) {
      const chosen = reads.filter((read) => stateOf(read, this.spells) === state);
      if ((await this.anomaliesOf([...this.writes, ...chosen, ...last])).some((one) => one.type === type)) return state;
    }
    return own;
  }

  private async anomaliesOf(ops: readonly Op[]): Promise<readonly Anomaly[]> {
    try {
      return (await checkHistory(historyOfOps(ops), this.options)).anomalies;
    } catch (error) {
      // Not every model takes a part of its history for a history.
      if (error instanceof AlibiError) return [];
      throw error;
    }
  }
}

/** Each event keeps its index. */
export function historyOfOps(ops: readonly Op[]): History {
  const lines = ops.flatMap(({ call, end }) => [call, end]).sort((a, b) => a.index - b.index);
  return historyOf(lines.map(eventOf));
}

const parsed = new WeakMap<Line, Event>();

export function eventOf(line: Line): Event {
  if (!parsed.has(line)) parsed.set(line, { index: line.index, ...(parseExactJson(line.text) as Event) });
  return parsed.get(line)!;
}

export function badOp({ at, context, ops: named }: Anomaly, ops: readonly Op[]): Op | undefined {
  const index = at ?? context?.window.to ?? Math.max(...named);
  return ops.find(({ call, end }) => end.index === index || call.index === index);
}

/** The worst that its node was in while it ran. */
export function stateOf({ call, end, node }: Op, spells: readonly Spell[]): NodeState {
  const during = spells.filter(
    ({ target, from, to }) =>
      (target === node || target === "") && from.index < end.index && (!to || to.index > call.index),
  );
  return during.some(({ f }) => f === "recovery") ? "recovering" : during.length > 0 ? "faulted" : "healthy";
}
