/** The few events and faults of a run that a brief shows, and its shrunk case. It reads the whole history, so it runs where checks do. */

import { checkHistory } from "../../../checkers/check.ts";
import { faultsAndRecoveries, reportedFault } from "../../../checkers/engine/faults.ts";
import type { CheckOptions } from "../../../checkers/options.ts";
import { placedAt } from "../../../checkers/shrink/op.ts";
import { type Shrunk, shrinkHistory, withoutRunDemands } from "../../../checkers/shrink.ts";
import type { HistoryBuilder } from "../../../histories/builder.ts";
import { AlibiError } from "../../../histories/errors.ts";
import { type Event, eventName, type History } from "../../../histories/history.ts";
import { brief, toJson } from "../../../histories/json.ts";
import { pairAndName } from "../../../histories/names.ts";
import { addEvent, GAP } from "../../../histories/objects.ts";
import { pairOperations } from "../../../histories/operations.ts";
import { Values } from "../../../histories/values.ts";
import type { Excerpt } from "../../contracts/findings.ts";
import { faultText } from "../../report/text.ts";
import type { Extent } from "./feed.ts";

export interface StoredExcerpt {
  readonly extent: Extent;
  readonly options: CheckOptions;
  /** More events may come. */
  readonly isOpen: boolean;
  /** The signature of the anomaly to shrink, if any. */
  readonly shrink: string | undefined;
  /** The events to show where nothing is shrunk. With none, the last ones are shown. */
  readonly ops: readonly number[];
}

const MAX_EVENTS = 60;
const LAST_EVENTS = 12;
const MAX_FAULTS = 5;
const MAX_EVENT_LENGTH = 480;
const MAX_EXPLANATION = 4000;

export async function excerptOf(out: HistoryBuilder, asked: StoredExcerpt): Promise<Excerpt> {
  const total = out.length;
  if (asked.isOpen) addEvent(out, GAP, total + 1);
  const history = asNamed(out.snapshot());
  const values = new Values(history);
  const named = new Set(asked.ops);
  const places: number[] = [];
  for (let at = named.size > 0 ? 0 : Math.max(0, total - LAST_EVENTS); at < total; at++) {
    if (places.length < MAX_EVENTS && (named.size === 0 || named.has(eventName(history, at)))) places.push(at);
  }
  const events = places.map((at) => lineOf(placedAt({ history, values }, at).event));
  const plain: Excerpt = { kind: named.size > 0 ? "named" : "last", total, events, faults: [] };
  try {
    const faults = faultsUpTo(values, places.at(-1) ?? total);
    return { ...plain, faults, ...(asked.shrink && (await shrunk(history, asked))) };
  } catch (error) {
    // A proof stands even if the events after it are malformed.
    if (error instanceof AlibiError) return plain;
    throw error;
  }
}

/** A proof stands even if the events after it do not pair up. */
function asNamed(history: History): History {
  try {
    return pairAndName(history).history;
  } catch (error) {
    if (error instanceof AlibiError) return history;
    throw error;
  }
}

/** The whole shrunk case, as JSON Lines. With no signature to `shrink`, it is that of the first anomaly. */
export async function shrunkLines(out: HistoryBuilder, asked: Omit<StoredExcerpt, "ops">): Promise<string> {
  if (asked.isOpen) addEvent(out, GAP, out.length + 1);
  const found = await shrinkOf(asNamed(out.snapshot()), asked);
  if (found) return found.events.map((event) => `${toJson(event)}\n`).join("");
  throw new AlibiError(
    "nothing-to-shrink",
    `the history has no anomaly ${asked.shrink ? `${brief(asked.shrink)} ` : ""}that can be shrunk`,
  );
}

async function shrinkOf(
  history: History,
  { options: given, shrink }: Omit<StoredExcerpt, "ops">,
): Promise<Shrunk | undefined> {
  const options = withoutRunDemands(given);
  const { anomalies } = await checkHistory(history, options);
  const named = anomalies.find(({ signature }) => signature === (shrink ?? signature));
  // A report from a window of the run may lack the variant that the whole history shows.
  const found = named ?? anomalies.find(({ signature }) => signature?.startsWith(`${shrink}:`));
  return found && shrinkHistory(history, options, found);
}

async function shrunk(history: History, asked: StoredExcerpt): Promise<Partial<Excerpt>> {
  const found = await shrinkOf(history, asked);
  if (!found) return {};
  const { events, anomaly } = found;
  const explanation = anomaly.explanation.slice(0, MAX_EXPLANATION);
  // A violation shows at the end of a history.
  const kept = events.slice(-MAX_EVENTS).map(lineOf);
  return { kind: events.length > MAX_EVENTS ? "shrunk-end" : "shrunk", events: kept, explanation };
}

/** The latest that began by then. One that was healed may have done its harm already, so it is shown too. */
function faultsUpTo(values: Values, position: number): string[] {
  const begun = faultsAndRecoveries(values, pairOperations(values)).filter(({ start }) => start <= position);
  return begun.slice(-MAX_FAULTS).map((fault) => faultText(reportedFault(values.history, fault)));
}

/** Order is position, so the time would only take up room. */
function lineOf({ time: _time, ...event }: Event): string {
  return brief(event, MAX_EVENT_LENGTH);
}
