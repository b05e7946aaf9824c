/** Pairs each fault of the nemesis with the event that heals it. docs/service-levels.md lists the names. */

import { eventName, FAIL, type History } from "../../histories/history.ts";
import type { Operations } from "../../histories/operations.ts";
import { isMap } from "../../histories/tokens.ts";
import type { Values } from "../../histories/values.ts";
import type { Fault } from "../report.ts";

/** A fault and the stretch of the history in which it was in force. Its events are positions, not indexes. */
export interface FaultInterval {
  /** As `plainName` spells it. */
  readonly f: string;
  /** The `target` of its value, or "" if it has none. */
  readonly target: string;
  readonly start: number;
  /** The heal, or -1 if it never came. A fault that is over at once, such as a promotion, ends where it starts. */
  end: number;
}

/** By the `f` of a heal, the faults that it ends. */
const HEALS = new Map([
  ["start", ["kill", "stop"]],
  ["restart", ["kill", "stop"]],
  ["resume", ["pause"]],
  ["stop", ["start"]],
]);
const HEALS_ALL = /^(heal|recover)(-|$)/;
const LASTING = /^(kill|pause|partition|start|stop|start-.*)$/;
const EVERY_TARGET = "";

/** The faults of a history, in the order of their starts. */
export function faultIntervals(values: Values, operations: Pick<Operations, "faults">): FaultInterval[] {
  return readNemesis(values, operations).intervals;
}

/** `last` is the last event of the nemesis that did not fail, or -1, and `healing` is whether that is a heal. */
export function readNemesis(
  values: Values,
  { faults }: Pick<Operations, "faults">,
): { intervals: FaultInterval[]; last: number; healing: boolean } {
  const { history } = values;
  const intervals: FaultInterval[] = [];
  /** By `f`, then by target. */
  const inForce = new Map<string, Map<string, FaultInterval>>();
  /** `start` ends a `kill`, and in Jepsen's first nemeses begins what `stop` ends. Its first use tells which. */
  const healers = new Map<string, boolean>();
  let [last, healing] = [-1, false];
  /** What the last event ended, unless that event was itself the second of a pair. */
  let ended: FaultInterval[] = [];
  for (const event of faults) {
    if (history.type[event] === FAIL) continue;
    const f = values.name(history.f[event]!);
    const target = targetOf(values, event);
    // Jepsen records each act of its nemesis twice: as it begins, and when it is done.
    const twins = last >= 0 && history.f[last] === history.f[event] ? ended : [];
    last = event;
    const ends = HEALS.get(f) ?? (f.startsWith("stop-") ? [f.replace("stop", "start"), f.slice("stop-".length)] : []);
    if (f === "start" || f === "stop") {
      if (!healers.get(f)) healers.set(f, !inForce.has(f) && ends.some((fault) => inForce.has(fault)));
    }
    healing = HEALS_ALL.test(f) || (healers.get(f) ?? ends.length > 0);
    if (HEALS_ALL.test(f)) {
      const kinds = [...inForce.values()];
      ended = heal(kinds, kinds.some((kind) => kind.has(target)) ? target : EVERY_TARGET);
    } else if (healing) {
      ended = heal(
        ends.flatMap((fault) => inForce.get(fault) ?? []),
        target,
      );
    } else if (LASTING.test(f)) {
      ended = [];
      const kind = inForce.get(f) ?? new Map<string, FaultInterval>();
      inForce.set(f, kind);
      if (!kind.has(target)) kind.set(target, intervals[intervals.push({ f, target, start: event, end: -1 }) - 1]!);
    } else {
      const isTwin = twins[0]?.target === target;
      ended = isTwin ? [] : [intervals[intervals.push({ f, target, start: event, end: event }) - 1]!];
    }
    for (const interval of ended.length > 0 ? ended : twins) interval.end = event;
  }
  return { intervals, last, healing };
}

/** A fault as a report shows it. */
export function reportedFault(history: History, { f, target, start, end }: FaultInterval): Fault {
  return {
    f,
    ...(target && { target }),
    from: eventName(history, start),
    to: end < 0 ? null : eventName(history, end),
  };
}

/** Takes out the faults that a heal of the target ends. */
function heal(kinds: readonly Map<string, FaultInterval>[], target: string): FaultInterval[] {
  return kinds.flatMap((kind) => {
    const targets = target === EVERY_TARGET ? [...kind.keys()] : [kind.has(target) ? target : EVERY_TARGET];
    const healed = targets.flatMap((one) => kind.get(one) ?? []);
    for (const one of targets) kind.delete(one);
    return healed;
  });
}

function targetOf(values: Values, event: number): string {
  const at = values.history.valueAt[event]!;
  const named = isMap(values.history.tape[at]!) ? (values.decode(at) as { target?: unknown }).target : undefined;
  return typeof named === "string" || typeof named === "number" ? String(named) : EVERY_TARGET;
}
