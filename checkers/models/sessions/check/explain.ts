/** Puts each anomaly of the session levels into words. */

import { eventName, nanosBetween } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { lastEventOf } from "../../../../histories/operations.ts";
import type { CheckInput } from "../../../engine/input.ts";
import { keyAtOf, keyValue } from "../../../engine/keys.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { durationText } from "../../../engine/service-level-options.ts";
import { CallReader } from "../../linearizable/spec/key-history.ts";
import { register } from "../../linearizable/spec/register.ts";
import { type NamedLevel, STALENESS } from "../spec/levels.ts";
import type { Stray, Trace } from "../spec/trace.ts";
import type { CoreWitness, StrayWitness } from "../spec/witness.ts";
import { LEADS, REASONS } from "../spec/words.ts";
import { cycleOf } from "./cycle.ts";
import { Staleness } from "./staleness.ts";

const MAX_LISTED = 24;

function nameOf({ history, operations }: CheckInput, operation: number): number {
  return eventName(history, lastEventOf(operations, operation));
}

function keyOf({ values, operations, options }: CheckInput, operation: number) {
  return keyValue(values, keyAtOf(values, operations, operation, options));
}

/** Such as `write 1 on key "x" (process 0, event 3)`. */
function say(input: CheckInput, operation: number): string {
  const { history, values, operations, options } = input;
  const spec = register(options);
  const reader = new CallReader(spec, values, operations, options.independent);
  const op = reader.parse(operation, Infinity) ?? reader.parse(operation, -1)!;
  const [key, process] = [keyOf(input, operation), values.scalar(history.process[operations.call[operation]!]!)];
  const where = `${process === null ? "" : `process ${brief(process)}, `}event ${nameOf(input, operation)}`;
  return `${spec.describe(op)}${key === undefined ? "" : ` on key ${brief(key)}`} (${where})`;
}

export function describeStray(input: CheckInput, { type, read, write }: Stray): Omit<Anomaly<StrayWitness>, "type"> {
  const key = keyOf(input, read);
  const why =
    type === "garbage-read"
      ? "Nothing wrote that value."
      : type === "G1a"
        ? `That value is from ${say(input, write)}, which failed. If it only timed out, record it as info, not as fail.`
        : `The same process wrote that value only later, in ${say(input, write)}.`;
  const witness = {
    kind: "stray-read",
    read: nameOf(input, read),
    ...(write >= 0 && { write: nameOf(input, write) }),
  } as const;
  const ops = [witness.read, witness.write ?? []].flat().sort((a, b) => a - b);
  return {
    ...(key !== undefined && { key }),
    ops,
    explanation: `No write explains ${say(input, read)}.\n${why}`,
    witness,
  };
}

export function describeCore(input: CheckInput, level: NamedLevel, core: Trace): Omit<Anomaly<CoreWitness>, "type"> {
  const { history, operations } = input;
  const members = [...core.operation];
  const name = (access: number): number => nameOf(input, members[access]!);
  const cycle = cycleOf(core, level).map(({ from, to, why, by }) => ({
    from: name(from),
    to: name(to),
    why,
    ...(by !== undefined && { by: name(by) }),
  }));
  const time = (event: number): string => durationText(nanosBetween(history, operations.call[members[0]!]!, event));
  const span = (access: number): string =>
    level !== STALENESS
      ? ""
      : `, from ${time(operations.call[members[access]!]!)}${core.end[access]! < 0 ? " on" : ` to ${time(core.end[access]!)}`}`;
  const listed = [...members.keys()].sort(
    (a, b) => (level === STALENESS ? 0 : core.session[a]! - core.session[b]!) || a - b,
  );
  const lines = [
    LEADS[level],
    ...listed.slice(0, MAX_LISTED).map((access) => `  ${say(input, members[access]!)}${span(access)}`),
  ];
  if (listed.length > MAX_LISTED) lines.push(`  and ${listed.length - MAX_LISTED} more`);
  for (const { from, to, why, by } of cycle) {
    lines.push(
      `- Event ${from} comes before event ${to}: ${REASONS[why]}${by === undefined ? "" : `, at event ${by}`}.`,
    );
  }
  if (cycle.length > 0) lines.push(`So event ${cycle[0]!.from} would have to come before itself.`);
  if (level === STALENESS) {
    const needed = new Staleness(history, operations).smallestBound(core);
    lines.push(
      needed < Infinity
        ? `These need a bound of ${durationText(needed)}.`
        : "The read had ended before its write began.",
    );
  }
  const key = core.keyCount === 1 ? keyOf(input, members[0]!) : undefined;
  return {
    ...(key !== undefined && { key }),
    ops: members.map((_, access) => name(access)).sort((a, b) => a - b),
    explanation: lines.join("\n"),
    witness: { kind: "session-core", cycle },
  };
}
