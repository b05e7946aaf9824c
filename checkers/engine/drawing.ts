/** How a model shows an anomaly, in shapes that every page can draw. Events are named as in a report. */

import type { Value } from "../../histories/history.ts";

/** Every anomaly also gets its explanation, and a timeline of its `ops`. */
export interface Drawing {
  /** A plainer name than the type. */
  readonly title?: string;
  /** Where operations have names such as `T46`: what comes before the event, and what several are called. */
  readonly actors?: { readonly prefix: string; readonly plural: string };
  /** The argument in a sentence, and how to read the figure. */
  readonly lead?: string;
  readonly note?: string;
  /** With one, the explanation is folded away. */
  readonly figure?: CycleFigure | CasesFigure | DiffFigure;
  /** For the timeline: each operation's part in the anomaly, the one at fault first. */
  readonly captions?: readonly Caption[];
  /** The timeline marks what had finished before the operation at fault began. */
  readonly marksFinished?: boolean;
}

export type Caption = readonly [event: number | undefined, text: string];

export interface CycleFigure {
  readonly arrows: readonly Arrow[];
}

/** `from` must come before `to`. */
export interface Arrow {
  readonly from: number;
  readonly to: number;
  readonly name: string;
  readonly reason: string;
  /** The steps that make it: at each end, the `read` if it is there, and otherwise the writes of `key`. */
  readonly key?: Value;
  readonly read?: { readonly op: number; readonly step: number };
}

/** Suppositions, each with the cycle or the further cases that rule it out. */
export interface CasesFigure {
  readonly cases: readonly ({ readonly heading: string } & (CycleFigure | CasesFigure))[];
}

/** What an answer had to be, beside what it was. */
export interface DiffFigure {
  readonly outcome?: { readonly expected: readonly string[]; readonly observed: string };
  readonly rows: readonly DiffRow[];
  readonly notes: readonly string[];
}

export interface DiffRow {
  readonly part: string;
  /** Where in that part, or "". It follows the part's name with nothing between. */
  readonly where: string;
  readonly verdict: string;
  /** Null is absence, and true is presence with no value to show. */
  readonly expected: Value;
  readonly isLowerBound?: boolean;
  readonly observed?: Value;
  readonly past: string;
}
