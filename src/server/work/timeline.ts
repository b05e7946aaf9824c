/** Holds a run's history for its timeline, and answers what the page asks of it. */

import { findModel } from "../../../checkers/registry.ts";
import type { History } from "../../../histories/history.ts";
import type { Slice, View, WholeCall } from "../../contracts/timeline.ts";
import { Scene } from "../../report/html/scene.ts";
import { Slicer } from "../../report/html/slices.ts";
import type { Extent } from "./feed.ts";

/** `events` and `independent` are those of the drawing that asks. */
export type TimelineQuestion = { readonly events: number; readonly independent: boolean } & (
  | { readonly view: View }
  | { readonly at?: number; readonly event?: number }
);

export type TimelineAnswer = Slice | WholeCall | undefined;

export interface StoredTimeline {
  readonly id: number;
  readonly extent: Extent;
  readonly isFinal: boolean;
  readonly model: string;
  readonly question: TimelineQuestion;
}

export interface HeldTimeline {
  readonly slicer: Slicer;
  /** What it was made for. */
  readonly asked: StoredTimeline;
  readonly events: number;
}

const MAX_EVENT_LENGTH = 1_000_000;

/** A run that goes on is read again only once a page has been drawn from more of it. */
export async function timelineFor(
  asked: StoredTimeline,
  held: HeldTimeline | undefined,
  read: () => Promise<History>,
): Promise<HeldTimeline> {
  const { isFinal, model, question } = asked;
  const isSame = held?.asked.isFinal === isFinal && held.asked.question.independent === question.independent;
  if (isSame && (held.events >= question.events || isFinal)) return held;
  const history = await read();
  const slicer = new Slicer(new Scene(history, new Set(), findModel(model), question.independent));
  return { slicer, asked, events: history.length };
}

export function answerFrom({ slicer }: HeldTimeline, question: TimelineQuestion): TimelineAnswer {
  if ("view" in question) return slicer.slice(question.view);
  return slicer.wholeCall(question.at ?? slicer.positionOf(question.event ?? -1), MAX_EVENT_LENGTH);
}
