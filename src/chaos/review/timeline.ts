/** The operations, faults, recoveries and log lines around one moment, in the order of their times. */

import { brief } from "../../../histories/json.ts";
import { clipped } from "../../report/words.ts";
import type { LogLine } from "../context/alarms.ts";
import { eventOf } from "./cases.ts";
import type { Line, Op } from "./survey.ts";

export interface Moment {
  readonly millis: number;
  readonly node: string | undefined;
  readonly bad?: Op;
  readonly ops: readonly Op[];
}

const MAX_OPERATIONS = 5;
const MAX_LENGTH = 120;
/** How many lines of each source are shown, before the moment and after it. */
const NEMESIS = [6, 2] as const;
const OWN_LOG = [6, 2] as const;
const OTHER_LOGS = [3, 1] as const;

/** A line has its time already, and little room. So its date goes, and of a line of JSON all but the level and message. */
function gistOf(text: string): string {
  const field = (name: string): string[] =>
    new RegExp(`"(?:${name})":"((?:[^"\\\\]|\\\\.)*)"`).exec(text)?.slice(1) ?? [];
  const message = text.startsWith("{") ? field("msg|message") : [];
  if (message.length > 0) return [...field("level"), ...message].join(": ");
  return text.replace(/^\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-][\d:]+| UTC)? +/, "");
}

export function timelineOf(
  { millis, node, bad, ops }: Moment,
  nemesis: readonly Line[],
  logs: readonly LogLine[],
): string[] {
  const around = <Item extends { millis: number }>(
    items: readonly Item[],
    [before, after]: readonly [number, number],
  ): Item[] => [
    ...items.filter((item) => item.millis <= millis).slice(-before),
    ...items.filter((item) => item.millis > millis).slice(0, after),
  ];
  const acts = around(
    nemesis.filter(({ text }) => JSON.parse(text).f !== "felt"),
    NEMESIS,
  ).map((line) => {
    const { f, type, value } = eventOf(line);
    return {
      ...line,
      text: `event ${line.index}: ${f} ${Object(value).target ?? ""}${type === "fail" ? " (no effect)" : ""}`,
    };
  });
  const chosen = [...ops.filter((op) => op !== bad).slice(1 - MAX_OPERATIONS), ...(bad ? [bad] : [])];
  const calls = chosen.flatMap((op) => {
    const [{ process, f, key, value }, answer] = [eventOf(op.call), eventOf(op.end)];
    const what = `${f}${key === undefined ? "" : ` ${brief(key, 30)}`}`;
    const ending = `${op === bad ? "THE BAD ANSWER, " : ""}${op.type}${op.node ? ` from ${op.node}` : ""}`;
    return [
      { ...op.call, text: `event ${op.call.index}: process ${process} sends ${what} ${brief(value, MAX_LENGTH)}` },
      {
        ...op.end,
        text: `event ${op.end.index}: ${ending}: ${what} ${brief(answer.error ?? answer.value, MAX_LENGTH)}`,
      },
    ];
  });
  const logged = [
    ...around(
      logs.filter(({ log }) => log === node),
      OWN_LOG,
    ),
    ...around(
      logs.filter(({ log }) => log !== node),
      node === undefined ? OWN_LOG : OTHER_LOGS,
    ),
  ].map(({ log, ...line }) => ({ ...line, index: Number.MAX_SAFE_INTEGER, text: `${log} logs: ${gistOf(line.text)}` }));
  return [...acts, ...calls, ...logged]
    .filter((line) => Number.isFinite(line.millis))
    .sort((a, b) => a.millis - b.millis || a.index - b.index)
    .map((line) => clipped(`${(line.millis / 1000).toFixed(3)} s  ${line.text.trimEnd()}`, MAX_LENGTH).toWellFormed());
}
