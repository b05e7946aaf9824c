/** One pass over a run's saved history. It counts the work, and keeps the operations that a diagnosis needs. */

import { faultsAndRecoveries } from "../../../checkers/engine/faults.ts";
import type { Report } from "../../../checkers/engine/report.ts";
import type { Simulation } from "../../../checkers/simulation/simulation.ts";
import type { Call } from "../../../checkers/simulation/workload.ts";
import { parseExactJson } from "../../../histories/exact-json.ts";
import type { Event, Value } from "../../../histories/history.ts";
import { toJson } from "../../../histories/json.ts";
import { historyOf } from "../../../histories/objects.ts";
import { Values } from "../../../histories/values.ts";
import type { Served } from "../../contracts/account.ts";
import { clipped } from "../../report/words.ts";
import { simulationNamed } from "../../simulator/models.ts";
import { stepsOf } from "../common/workloads.ts";
import { linesIn } from "../record/run-folder.ts";

export interface Line {
  readonly index: number;
  /** From the first event. */
  readonly millis: number;
  readonly text: string;
}

export interface Op {
  readonly call: Line;
  readonly end: Line;
  readonly type: "ok" | "fail" | "info";
  readonly node: string | undefined;
  readonly writes: boolean;
}

/** A fault or a recovery. One that never ended has no `to`. */
export interface Spell {
  readonly f: string;
  /** "" for the whole cluster. */
  readonly target: string;
  readonly from: Line;
  readonly to: Line | undefined;
}

export interface Survey {
  readonly served: Served;
  readonly spells: readonly Spell[];
  readonly nemesis: readonly Line[];
  /** By key, as JSON. It is empty unless the history is invalid and whole. */
  readonly byKey: ReadonlyMap<string, readonly Op[]>;
  /** Those that the report names, and the last few before each of the moments. */
  readonly others: readonly Op[];
}

type Cell = { kind: string; node?: string } & Record<Op["type"] | "timeouts" | "stranded", number>;
type UnknownWrite = { readonly cell: Cell; readonly from: number; readonly to: number };

/** A transaction counts once for each key. Of a longer history, only the keys that the report names are kept. */
const MAX_KEPT_OPERATIONS = 500_000;
const STEPS_AN_OPERATION = 2.5;
const MAX_CELLS = 2048;
const MAX_NAME_LENGTH = 200;
/** A timer may fire a little early. */
const TIMEOUT_SHARE = 0.9;
const LAST_OPERATIONS = 5;

/** `moments` are in milliseconds from the first event. */
export async function survey(
  file: string,
  report: Report,
  moments: readonly number[],
  timeoutMs: number,
): Promise<Survey> {
  const simulation = simulationNamed(report.model);
  const named = new Set(report.anomalies.flatMap(({ ops, context }) => [...ops, context?.window.to]));
  const namedKeys = new Set(report.anomalies.map(({ key }) => JSON.stringify(key)));
  const keepsAll = report.coverage.operations * STEPS_AN_OPERATION <= MAX_KEPT_OPERATIONS;
  const cells = new Map<string, Cell>();
  const unknownWrites: UnknownWrite[] = [];
  const [open, byKey] = [new Map<unknown, Line>(), new Map<string, Op[]>()];
  const [nemesis, others] = [[] as Line[], [] as Op[]];
  const latest = moments.map((): Op[] => []);
  let [index, kept, isWhole] = [0, 0, true];
  let origin: number | undefined;

  for await (const { bytes } of linesIn(file)) {
    // Decoded by itself: a line that is cut from a longer string keeps all of that alive.
    const text = bytes.toString().trimEnd();
    const event = JSON.parse(text) as Call & {
      time?: number;
      process: unknown;
      type: Op["type"] | "invoke";
      node?: unknown;
    };
    origin ??= event.time;
    const line = { index: index++, millis: ((event.time ?? origin ?? 0) - (origin ?? 0)) / 1e6, text };
    const { process, type } = event;
    const call = open.get(process);
    if (process === "nemesis") nemesis.push(line);
    else if (type === "invoke") open.set(process, line);
    else if (!call) isWhole = false;
    if (!call || type === "invoke") continue;
    open.delete(process);

    const node = event.node === undefined ? undefined : clipped(String(event.node), MAX_NAME_LENGTH) || undefined;
    const { names, writes } = stepsOf(simulation, event);
    for (const kind of new Set(names)) {
      const name = JSON.stringify([kind, node]);
      if (!cells.has(name) && cells.size < MAX_CELLS)
        cells.set(name, { kind, node, ok: 0, fail: 0, info: 0, timeouts: 0, stranded: 0 });
      const cell = cells.get(name);
      if (cell) cell[type]++;
      if (cell && type === "info" && line.millis - call.millis >= TIMEOUT_SHARE * timeoutMs) cell.timeouts++;
      if (cell && type === "info" && writes) unknownWrites.push({ cell, from: call.index, to: line.index });
    }
    const op = { call, end: line, type, node, writes };
    if (named.has(call.index) || named.has(line.index)) others.push(op);
    for (const [at, ops] of latest.entries()) {
      if (line.millis <= moments[at]! && ops.push(op) > LAST_OPERATIONS) ops.shift();
    }
    if (!isWhole || report.verdict !== "invalid") continue;
    for (const [key, part] of event.key === undefined
      ? partsOf(op, event, simulation)
      : [[toJson(event.key), op] as const]) {
      if (!keepsAll && !namedKeys.has(key)) continue;
      if (!byKey.has(key)) byKey.set(key, []);
      byKey.get(key)!.push(part);
      isWhole = ++kept <= MAX_KEPT_OPERATIONS;
    }
  }

  const spells = spellsOf(nemesis);
  countStranded(unknownWrites, spells);
  const recoveries = spells.filter(({ f, to }) => f === "recovery" && to && JSON.parse(to.text).f === "stop-recovery");
  const recoveryMs = Math.round(recoveries.reduce((sum, { from, to }) => sum + to!.millis - from.millis, 0));
  return {
    served: { calls: [...cells.values()], recoveries: recoveries.length, recoveryMs },
    spells,
    nemesis,
    byKey: isWhole && open.size === 0 ? byKey : new Map(),
    others: [...new Set([...others, ...latest.flat()])],
  };
}

/** The writes are in the order of their ends, and the spells in that of their starts. */
function countStranded(writes: readonly UnknownWrite[], spells: readonly Spell[]): void {
  let [next, calmFrom] = [0, -1];
  for (const { cell, from, to } of writes) {
    for (; next < spells.length && spells[next]!.from.index < to; next++)
      calmFrom = Math.max(calmFrom, spells[next]!.to?.index ?? Infinity);
    if (from < calmFrom) cell.stranded++;
  }
}

/** A transaction's steps on each of its keys. If a history is sound, so is what it does to any one key. */
function partsOf(op: Op, { f, value }: Call, simulation: Simulation): (readonly [key: string, part: Op])[] {
  const isStep = (step: unknown): boolean => Array.isArray(step) && /^(r|w|append)$/.test(step[0]);
  if (f !== "txn" || !Array.isArray(value) || !value.every(isStep)) return [];
  const [call, end] = [op.call, op.end].map(({ text }) => parseExactJson(text) as { value: [string, Value][] });
  return [...new Set(call!.value.map(([, key]) => toJson(key)))].map((key) => {
    const only = (event: typeof call) => ({ ...event, value: event!.value.filter((step) => toJson(step[1]) === key) });
    const { writes } = stepsOf(simulation, { f, value: only(call).value } as Call);
    return [
      key,
      { ...op, writes, call: { ...op.call, text: toJson(only(call)) }, end: { ...op.end, text: toJson(only(end)) } },
    ];
  });
}

function spellsOf(nemesis: readonly Line[]): Spell[] {
  const values = new Values(historyOf(nemesis.map(({ text }): Event => JSON.parse(text))));
  return faultsAndRecoveries(values, { faults: [...nemesis.keys()] }).map(({ f, target, start, end }) => ({
    f,
    target,
    from: nemesis[start]!,
    to: nemesis[end],
  }));
}
