/** The writers of one piece of state, and which of them an observer of it may have seen. */

import { countWhile } from "../graph/sorted.ts";
import type { Op } from "./op.ts";
import { ascending } from "./step.ts";

export class Cell {
  /** Every writer, failed or not, in the order added. */
  readonly writers: Op[] = [];
  private readonly overwriters: Op[] = [];
  private index: Index | undefined;

  /** Writers come in the order of their calls. One `overwrites` if it leaves no trace of what was there. */
  add(writer: Op, overwrites: boolean): void {
    this.writers.push(writer);
    if (overwrites && writer.outcome === "ok") this.overwriters.push(writer);
  }

  /**
   * In every order that keeps real time, any other writer comes after the observer, or before an overwrite that comes
   * before the observer. So leaving any of those others out cannot change what it sees.
   */
  visibleTo({ from, until }: Op): Op[] {
    this.index ??= indexOf(this.writers, this.overwriters);
    const { bounded, latestEnd, unbounded, byEnd, latestStart } = this.index;
    const overwritten = latestStart[countWhile(byEnd, (writer) => writer.until < from) - 1] ?? -Infinity;
    const visible = unbounded.filter((writer) => writer.from < until);
    for (let i = countWhile(bounded, (writer) => writer.from < until) - 1; latestEnd[i]! > overwritten; i--) {
      if (bounded[i]!.until > overwritten) visible.push(bounded[i]!);
    }
    return visible;
  }

  /**
   * The writer that comes nearest to explaining an answer that none of the visible ones does. Soundness does not need
   * it, but without it a stale or aborted read would look like a read of something that nobody wrote.
   */
  nearestTo({ until }: Op, explains: (writer: Op) => boolean): Op[] {
    const nearest = this.writers.findLast((writer) => writer.from < until && explains(writer));
    return nearest ? [nearest] : this.writers.filter(explains).slice(0, 1);
  }
}

export class Cells {
  private readonly byName = new Map<string, Cell>();

  get names(): string[] {
    return [...this.byName.keys()];
  }

  at(name: string): Cell {
    if (!this.byName.has(name)) this.byName.set(name, new Cell());
    return this.byName.get(name)!;
  }
}

interface Index {
  /** The writers with a known end, by their starts, and the latest end among the first so many. */
  readonly bounded: readonly Op[];
  readonly latestEnd: readonly number[];
  readonly unbounded: readonly Op[];
  /** The overwriters by their ends, and the latest start among the first so many. */
  readonly byEnd: readonly Op[];
  readonly latestStart: readonly number[];
}

function indexOf(writers: readonly Op[], overwriters: readonly Op[]): Index {
  const bounded = writers.filter(({ until }) => until < Infinity).sort((a, b) => ascending(a.from, b.from));
  const unbounded = writers.filter(({ until, outcome }) => until === Infinity && outcome !== "fail");
  const byEnd = overwriters.toSorted((a, b) => ascending(a.until, b.until));
  const latestEnd = runningMax(bounded.map(({ until }) => until));
  return { bounded, latestEnd, unbounded, byEnd, latestStart: runningMax(byEnd.map(({ from }) => from)) };
}

function runningMax(numbers: number[]): number[] {
  for (let i = 1; i < numbers.length; i++) numbers[i] = Math.max(numbers[i]!, numbers[i - 1]!);
  return numbers;
}
