/** Pairs each fault of the nemesis with the event that heals it. docs/service-levels.md lists the names. */

import { eventName, FAIL, type History, INVOKE } from "../../histories/history.ts";
import type { Operations } from "../../histories/operations.ts";
import { isMap } from "../../histories/tokens.ts";
import type { Values } from "../../histories/values.ts";
import type { Fault } from "./report.ts";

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
/** These two bound a node's recovery, which is no fault and no heal. */
const [START_RECOVERY, STOP_RECOVERY] = ["start-recovery", "stop-recovery"];
/** It says that the clients felt a numbered fault, and is no fault either. */
export const FELT = "felt";
const EVERY_TARGET = "";
const MAX_NAME_LENGTH = 80;

/** The faults of a history, in the order of their starts. */
export function faultIntervals(values: Values, operations: Pick<Operations, "faults">): FaultInterval[] {
  return readNemesis(values, operations).intervals;
}

/** The faults, and each recovery as an interval named `recovery`, in the order of their starts. */
export function faultsAndRecoveries(values: Values, operations: Pick<Operations, "faults">): FaultInterval[] {
  const { intervals, recoveries } = readNemesis(values, operations);
  return [...intervals, ...recoveries].sort((a, b) => a.start - b.start);
}

/** `last` is the last fault or heal that did not fail, or -1, and `healing` is whether that is a heal. */
export function readNemesis(
  values: Values,
  { faults }: Pick<Operations, "faults">,
): { intervals: FaultInterval[]; recoveries: FaultInterval[]; last: number; healing: boolean } {
  const { history } = values;
  const intervals: FaultInterval[] = [];
  const begin = (f: string, target: string, start: number, end: number): FaultInterval =>
    intervals[intervals.push({ f, target, start, end }) - 1]!;
  const recoveries: FaultInterval[] = [];
  /** By target. */
  const recovering = new Map<string, FaultInterval>();
  /** By `f`, then by target. */
  const inForce = new Map<string, Map<string, FaultInterval>>();
  /** `start` ends a `kill`, and in Jepsen's first nemeses begins what `stop` ends. Its first use tells which. */
  const healers = new Map<string, boolean>();
  let [last, healing] = [-1, false];
  /** What the last event ended, unless that event was itself the second of a pair. */
  let ended: FaultInterval[] = [];
  /** The latest fault, if its name does not say that it lasts and no heal has come since. */
  let moment: FaultInterval | undefined;
  for (const event of faults) {
    if (history.type[event] === FAIL) continue;
    const f = values.name(history.f[event]!);
    const target = targetOf(values, event);
    if (f === START_RECOVERY && !recovering.has(target)) {
      recovering.set(target, recoveries[recoveries.push({ f: "recovery", target, start: event, end: -1 }) - 1]!);
    } else if (f === STOP_RECOVERY || (f === "kill" && recovering.has(target))) {
      for (const recovery of heal([recovering], target)) recovery.end = event;
    }
    if (f === START_RECOVERY || f === STOP_RECOVERY || f === FELT) continue;
    const twins = last >= 0 && completes(values, last, event) ? ended : [];
    last = event;
    const ends = HEALS.get(f) ?? (f.startsWith("stop-") ? [f.replace("stop", "start"), f.slice("stop-".length)] : []);
    if (f === "start" || f === "stop") {
      if (!healers.get(f)) healers.set(f, !inForce.has(f) && ends.some((fault) => inForce.has(fault)));
    }
    const healsAll = HEALS_ALL.test(f);
    healing = healsAll || (healers.get(f) ?? ends.length > 0);
    ended = [];
    if (healing) {
      const kinds = healsAll ? [...inForce.values()] : ends.flatMap((fault) => inForce.get(fault) ?? []);
      ended = heal(kinds, !healsAll || kinds.some((kind) => kind.has(target)) ? target : EVERY_TARGET);
      // A heal with nothing else to end shows that the fault before it lasted, whatever it is called.
      if (ended.length === 0 && moment && (healsAll || ends.includes(moment.f))) ended = [moment];
      moment = undefined;
    } else if (LASTING.test(f)) {
      const kind = inForce.get(f) ?? new Map<string, FaultInterval>();
      inForce.set(f, kind);
      if (!kind.has(target)) kind.set(target, begin(f, target, event, -1));
      // A process that is killed is paused no more.
      const paused = inForce.get("pause");
      if (f === "kill" && target !== EVERY_TARGET && paused?.has(target)) ended = heal([paused], target);
    } else if (twins.length === 0) {
      moment = begin(f, target, event, event);
      ended = [moment];
    }
    for (const interval of ended.length > 0 ? ended : twins) interval.end = event;
  }
  return { intervals, recoveries, last, healing };
}

/** A fault as a report shows it. */
export function reportedFault(history: History, { f, target, start, end }: FaultInterval): Fault {
  return {
    f: shortName(f),
    ...(target && { target: shortName(target) }),
    from: eventName(history, start),
    to: end < 0 ? null : eventName(history, end),
  };
}

/** A name from the history, cut so that a report stays small. */
export function shortName(name: string): string {
  return name.length > MAX_NAME_LENGTH ? `${name.slice(0, MAX_NAME_LENGTH).toWellFormed()}…` : name;
}

/** Jepsen records each act of its nemesis twice, both times as `info`: as it begins, and then with its result. */
function completes(values: Values, first: number, second: number): boolean {
  const { f, type, valueAt } = values.history;
  if (f[first] !== f[second]) return false;
  return type[first] === INVOKE || (!targetOf(values, first) && !values.equal(valueAt[first]!, valueAt[second]!));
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
