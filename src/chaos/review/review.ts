/** Looks into a run whose history is judged and whose evidence is saved. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Report } from "../../../checkers/engine/report.ts";
import { shrinkHistory, withoutRunDemands } from "../../../checkers/shrink.ts";
import type { Hidden } from "../../../checkers/unmask.ts";
import { parseExactJson } from "../../../histories/exact-json.ts";
import type { Event } from "../../../histories/history.ts";
import { brief, toJson } from "../../../histories/json.ts";
import type { Account, Diagnosis, Tripwire } from "../../contracts/account.ts";
import { VirtualClock } from "../common/clock.ts";
import type { Alarms } from "../context/alarms.ts";
import type { RunContext } from "../context/context.ts";
import { HISTORY_FILE, noteLacking } from "../record/evidence.ts";
import type { RunFolder } from "../record/run-folder.ts";
import { filesIn } from "../record/run-folder.ts";
import { historyOfOps } from "./cases.ts";
import { diagnose, type Group } from "./diagnose.ts";
import { probe } from "./probe.ts";
import { type Op, type Survey, survey } from "./survey.ts";
import { timelineOf } from "./timeline.ts";

export type Review = Partial<Pick<Account, "diagnoses" | "served" | "files" | "tripwires">>;

export interface Aftermath {
  readonly context: RunContext;
  readonly folder: RunFolder;
  readonly alarms: Alarms;
  /** When the workload began, on the run's clock, and how many faults it met. */
  readonly beganAt: number;
  readonly faults: number;
  /** Lifts what is still in force. It is absent if the cluster must stay as it is. */
  readonly heal: (() => Promise<void>) | undefined;
  readonly signal: AbortSignal | undefined;
}

const SHRUNK_FILE = "shrunk.jsonl";
const SECOND_READS_FILE = "read-again.jsonl";
const MAX_DIAGNOSES = 32;
const MAX_SHRUNK_CASES = 8;
const MAX_EVENTS = 40;
const MAX_EVENT_LENGTH = 300;
const MAX_OPS = 100;
const MAX_FILES = 100;
const MAX_EXPLANATION = 4000;

/** It never rejects. Without diagnoses, the service files what the report has. */
export async function review(report: Report, hidden: readonly Hidden[], aftermath: Aftermath): Promise<Review> {
  const { context, folder, alarms, beganAt } = aftermath;
  try {
    const { firings } = alarms;
    const moments = firings.map(({ millis }) => millis - beganAt);
    const surveyed = await survey(
      join(folder.draft, HISTORY_FILE),
      { ...report, anomalies: [...report.anomalies, ...hidden.map(({ anomaly }) => anomaly)] },
      moments,
      context.prepared.plan.workload.timeout,
    );
    const logs = alarms.logLines.map((line) => ({ ...line, millis: line.millis - beganAt }));
    const tripwires = firings.map(({ tripwire }, at): Tripwire => {
      const millis = moments[at]!;
      const ops = surveyed.others.filter(({ end }) => end.millis <= millis).sort((a, b) => a.end.index - b.end.index);
      const timeline = timelineOf({ millis, node: tripwire.node, ops }, surveyed.nemesis, logs);
      return { ...tripwire, onset: onsetOf(millis, surveyed, aftermath), timeline };
    });
    const options = withoutRunDemands(context.prepared.check);
    const again = (reads: readonly Op[]) => askAgain(reads, report.coverage.events, aftermath);
    const groups = report.verdict === "invalid" ? await diagnose(report, hidden, surveyed, options, again) : [];
    const diagnoses: Diagnosis[] = [];
    const kindOf = ({ anomaly, traits }: Group): string =>
      JSON.stringify([anomaly.signature, traits.damage, traits.state]);
    const firsts = groups.filter((group) => groups.find((other) => kindOf(other) === kindOf(group)) === group);
    for (const group of [...new Set([...firsts, ...groups])].slice(0, MAX_DIAGNOSES)) {
      const { anomaly, bad, shownAs, traits, hasGlimpses, count } = group;
      const isShrunk = diagnoses.length < Math.min(firsts.length, MAX_SHRUNK_CASES);
      const ops = (group.ops ?? surveyed.others).filter(
        ({ call, end }) => anomaly.ops.includes(call.index) || anomaly.ops.includes(end.index),
      );
      const millis = bad?.end.millis;
      diagnoses.push({
        signature: anomaly.signature!,
        shownAs,
        traits,
        hasGlimpses,
        count,
        explanation: anomaly.explanation.slice(0, MAX_EXPLANATION).toWellFormed(),
        ops: anomaly.ops.slice(0, MAX_OPS),
        onset: millis === undefined ? undefined : onsetOf(millis, surveyed, aftermath),
        timeline:
          millis === undefined ? undefined : timelineOf({ millis, node: bad!.node, bad, ops }, surveyed.nemesis, logs),
        shrunk: isShrunk ? await shrunkCase(group, report, diagnoses.length, aftermath) : undefined,
      });
    }
    return { served: surveyed.served, tripwires, diagnoses, files: evidenceIn(folder.draft) };
  } catch (error) {
    noteLacking(aftermath, "a diagnosis", error);
    return {};
  }
}

async function askAgain(reads: readonly Op[], index: number, aftermath: Aftermath): Promise<Map<Op, Op>> {
  const { context, folder, heal, signal = new AbortController().signal } = aftermath;
  if (!heal) return new Map();
  context.log("healing, to see whether the damage lasts");
  try {
    const asking = heal().then(() => probe(context, reads, index, signal));
    const answers = await (context.clock instanceof VirtualClock
      ? context.clock.drive(asking, () => undefined)
      : asking);
    const lines = [...answers.values()].flatMap(({ call, end }) => [call, end]);
    folder.write(SECOND_READS_FILE, lines.map(({ index, text }) => `{"index":${index},${text.slice(1)}\n`).join(""));
    return answers;
  } catch (error) {
    noteLacking(aftermath, "the reads after recovery", error);
    return new Map();
  }
}

/** The evidence has one already, of the report's first anomaly. */
async function shrunkCase(
  { anomaly, ops, hidden }: Group,
  report: Report,
  ordinal: number,
  aftermath: Aftermath,
): Promise<Diagnosis["shrunk"]> {
  const { folder, context } = aftermath;
  const [first] = report.anomalies;
  const isFirst = first!.signature === anomaly.signature && first!.context?.window.to === anomaly.context?.window.to;
  const file = isFirst ? SHRUNK_FILE : `shrunk-${ordinal + 1}.jsonl`;
  try {
    const history = isFirst ? undefined : (hidden?.history ?? (ops && historyOfOps(ops)));
    if (history) {
      const options = hidden?.options ?? withoutRunDemands(context.prepared.check);
      const { events } = await shrinkHistory(history, options, anomaly);
      folder.write(file, events.map((event) => `${toJson(event)}\n`).join(""));
    }
  } catch (error) {
    noteLacking(aftermath, file, error);
  }
  const path = join(folder.draft, file);
  if (!existsSync(path)) return undefined;
  const lines = readFileSync(path, "utf8").trimEnd().split("\n");
  // Order is position, so the time would only take up room.
  const events = lines.slice(-MAX_EVENTS).map((line) => {
    const { time: _time, ...event } = parseExactJson(line) as Event;
    return brief(event, MAX_EVENT_LENGTH);
  });
  return { file, total: lines.length, events };
}

/** The final read-back comes after the time limit, and a longer run would not bring it sooner. */
function onsetOf(millis: number, { spells }: Survey, { context, faults }: Aftermath): Diagnosis["onset"] {
  const begun = spells.filter(({ f, from }) => f !== "recovery" && from.millis <= millis).length;
  return {
    durationMs: Math.max(0, Math.min(Math.round(millis), context.prepared.plan.duration)),
    faults: Math.min(begun, faults),
  };
}

/** The reports are written later, by every run. */
function evidenceIn(folder: string): string[] {
  const depth = (file: string): number => file.split("/").length;
  return [...filesIn(folder), "report.json", "report.txt", "run.json"]
    .sort()
    .sort((a, b) => depth(a) - depth(b))
    .slice(0, MAX_FILES);
}
