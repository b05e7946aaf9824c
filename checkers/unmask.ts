/**
 * Judges what an invalid history holds behind the anomalies of its report, for a run that may be excused those.
 *
 * It weakens the operations that an anomaly blames, and checks again, until nothing is left to weaken. Whatever meets
 * the level still does once weakened, so each anomaly that it finds is a real one. docs/findings.md says what it misses.
 */

import { HistoryBuilder } from "../histories/builder.ts";
import type { History } from "../histories/history.ts";
import { addEvent } from "../histories/objects.ts";
import { pairOperations } from "../histories/operations.ts";
import { Values } from "../histories/values.ts";
import { prepareCheck } from "./check.ts";
import { type CheckInput, inputOf } from "./engine/input.ts";
import { signatureOf } from "./engine/model.ts";
import type { Anomaly, Report } from "./engine/report.ts";
import { onlyEvents, positionsOf } from "./engine/shards.ts";
import type { Weakenings } from "./models/model.ts";
import type { CheckOptions } from "./options.ts";

export interface Unmasked {
  /** The first anomaly of each signature that the report lacks. */
  readonly hidden: readonly Hidden[];
  /** Why there may be more. */
  readonly doubt?: string;
}

/** Checking `history` with `options` shows the anomaly. Each event there has the name that it has in the whole. */
export interface Hidden {
  readonly anomaly: Anomaly;
  readonly history: History;
  readonly options: CheckOptions;
}

export interface UnmaskSettings {
  readonly maxWork?: number;
  /** It is awaited before each check, and may reject to end them. */
  readonly breathe?: () => Promise<void>;
}

/** Work is counted in the tokens and events of the histories that are checked, so it is the same on any machine. */
const BASE_WORK = 200_000_000;
const CHECKS_OF_THE_WHOLE = 500;
const WORK_PER_EVENT = 10;

/** `report` is what checking the history with these options gave. */
export async function unmask(
  history: History,
  given: CheckOptions,
  report: Pick<Report, "anomalies">,
  { maxWork = BASE_WORK + CHECKS_OF_THE_WHOLE * sizeOf(history), breathe }: UnmaskSettings = {},
): Promise<Unmasked> {
  const { model, input: whole } = await prepareCheck(history, given);
  // The report has its doubt of a gap already, and a part of the history would not show the gap.
  const unmasker = whole.operations.gap < 0 ? await model.unmasker?.(whole) : undefined;
  if (!unmasker) return { hidden: [] };
  const options = { ...whole.options, ...unmasker.options };
  const checker = await model.checker(options);
  const known = new Set(report.anomalies.map((anomaly) => signatureOf(model, anomaly)));
  const isKnown = (anomaly: Anomaly): boolean => known.has(signatureOf(model, anomaly));
  const hidden: Hidden[] = [];
  let doubt: string | undefined;
  let work = 0;

  for (const members of unmasker.parts?.() ?? [new Int32Array(whole.operations.count).map((_, at) => at)]) {
    let part = onlyEvents(whole.history, positionsOf(whole.operations, members));
    for (;;) {
      work += sizeOf(part);
      if (work > maxWork) return { hidden, doubt: doubtOf("there are too many of them to go past") };
      await breathe?.();
      const values = new Values(part);
      const input = { ...inputOf(values, pairOperations(values), options), isTrial: true };
      const { anomalies, reason } = checker.check(input);
      const news = anomalies.find((anomaly) => !isKnown(anomaly));
      let weakenings = news && unmasker.explainAway?.(input, news, isKnown);
      if (news && !weakenings) {
        // A trial leaves the proof out of an explanation.
        for (const anomaly of checker.check({ ...input, isTrial: false }).anomalies.filter((one) => !isKnown(one))) {
          const signature = signatureOf(model, anomaly);
          known.add(signature);
          hidden.push({ anomaly: { ...anomaly, signature }, history: part, options });
        }
      }
      weakenings ??= anomalies.length > 0 ? unmasker.weaken(input, anomalies, isKnown) : new Map();
      if (!weakenings?.size) {
        const why = reason || (!weakenings && "the check could not tell which operation is to blame");
        if (why) doubt ??= doubtOf(why);
        break;
      }
      part = weakened(input, weakenings);
    }
  }
  return { hidden, doubt };
}

function doubtOf(why: string): string {
  return `the history was not judged in full past its anomalies: ${why}`;
}

function sizeOf({ fieldsAt, length }: History): number {
  return fieldsAt[length]! + WORK_PER_EVENT * length;
}

function weakened({ history, operations }: CheckInput, weakenings: Weakenings): History {
  const out = new HistoryBuilder();
  out.append(history, 1);
  /** By event, where `out` has what is left of it, or -1. */
  const sources = new Int32Array(history.length).map((_, event) => event);
  for (const [operation, left] of weakenings) {
    sources[operations.call[operation]!] = -1;
    if (operations.completion[operation]! >= 0) sources[operations.completion[operation]!] = -1;
    for (const placed of [left?.invocation, left?.completion]) {
      if (!placed) continue;
      sources[placed.at] = out.length;
      addEvent(out, placed.event, history.line[placed.at]!);
    }
  }
  return onlyEvents(
    out.snapshot(),
    sources.filter((source) => source >= 0),
  );
}
