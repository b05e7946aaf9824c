/** The work of the tools that read a history. It runs in a job's process, since a check never yields. */

import { validateOptions } from "../../../checkers/check.ts";
import type { CheckOptions } from "../../../checkers/options.ts";
import { AlibiError } from "../../../histories/errors.ts";
import { encodingOf } from "../../../histories/formats/formats.ts";
import { eventName, type History, TYPE_NAMES } from "../../../histories/history.ts";
import type { Taker } from "../../../histories/io/reader.ts";
import { openSource } from "../../../histories/io/source.ts";
import { pairAndName } from "../../../histories/names.ts";
import { historyOf } from "../../../histories/objects.ts";
import { lastEventOf, type Operations, resultOf } from "../../../histories/operations.ts";
import { isList } from "../../../histories/tokens.ts";
import { itemsAt, type Values } from "../../../histories/values.ts";
import { checkReadingOn } from "../../../workers/check.ts";
import { Pool } from "../../../workers/pool.ts";
import { readHistory } from "../../../workers/read.ts";
import { shrinkOn } from "../../../workers/shrink.ts";
import { download } from "../../client/runs.ts";
import { usingService } from "../../client/service.ts";
import { keyText } from "../../report/html/labels.ts";
import { anomalyView, clipped, type Paging, pageOf, reportView, type ToolAnswer } from "../answers.ts";

export type Origin =
  | { readonly path: string; readonly format?: string }
  | { readonly run: string; readonly server: string; readonly token?: string };

export interface Checking extends Paging {
  readonly origin: Origin;
  readonly options: CheckOptions;
}

export interface Looking extends Paging {
  readonly origin: Origin;
  readonly key?: string | number;
  /** The names of the first and last events of the window. */
  readonly from?: number;
  readonly to?: number;
  readonly independent?: boolean;
}

/** Its threads end with the process, which does one job. */
const pool = new Pool();
const MAX_VALUE_LENGTH = 600;
/** For an operation that is asked for alone. */
const MAX_LONE_VALUE_LENGTH = 6000;
const MAX_NAME_LENGTH = 200;

export async function check({ origin, options, ...paging }: Checking): Promise<ToolAnswer> {
  await validateOptions(options);
  return reportView(await checkReadingOn(pool, (take) => read(origin, take), { options }), paging);
}

export async function shrink({ origin, options, type, ...paging }: Checking & { type?: string }): Promise<ToolAnswer> {
  await validateOptions(options);
  const { shrunk, operations } = await shrinkOn(pool, await read(origin), { options }, type);
  const { untrusted, ...page } = operationsOf(historyOf(shrunk.events), paging);
  const { anomaly, minimal, twin } = shrunk;
  return {
    shrunkFrom: operations,
    minimal,
    ...page,
    untrusted: { anomaly: anomalyView(anomaly), passesIf: clipped(twin?.change, MAX_VALUE_LENGTH), ...untrusted },
  };
}

export async function operations({ origin, ...looking }: Looking): Promise<ToolAnswer> {
  return operationsOf(await read(origin), looking);
}

async function read(origin: Origin, take?: Taker): Promise<History> {
  if ("path" in origin) {
    const { format, gzip } = encodingOf(origin.path, origin.format);
    return readHistory(openSource(origin.path, gzip), format, pool, { take }).catch((error: unknown) => {
      if (!(error instanceof AlibiError) || error.code !== "syntax") throw error;
      // The reader quotes what it found, and a file that is no history may hold a token or a key.
      throw new AlibiError("syntax", `the file cannot be read as a history in the format ${format}`, error.line);
    });
  }
  return usingService(origin.server, origin.token, (service) =>
    readHistory({ size: undefined, chunks: download(service, origin.run) }, "jsonl", pool, { take }),
  );
}

/** The operations that overlap the window and touch the key, with the acts of the nemesis among them. */
function operationsOf(given: History, looking: Omit<Looking, "origin">): ToolAnswer {
  const { key, from = 0, to = Number.POSITIVE_INFINITY, independent = false, limit } = looking;
  const { history, values, operations: paired } = pairAndName(given);
  const name = (event: number): number => eventName(history, event);
  // Models often quote a number, so the key 1 is found by "1" too.
  const hasKey = (event: number): boolean =>
    keysOf(values, event, independent).some((at) => keyText(values.decode(at)) === String(key));
  /** An operation by its number, or an act of the nemesis by the complement of its event. */
  const rows: number[] = [];
  for (let operation = 0; operation < paired.count; operation++) {
    const call = paired.call[operation]!;
    const isOver = paired.completion[operation]! >= 0 && name(lastEventOf(paired, operation)) < from;
    if (name(call) <= to && !isOver && (key === undefined || hasKey(call))) rows.push(operation);
  }
  const matching = rows.length;
  const eventOf = (row: number): number => (row < 0 ? ~row : paired.call[row]!);
  // Faults long before or after a key's life say nothing of it.
  const [first, last] =
    key === undefined ? [from, to] : matching === 0 ? [0, -1] : [name(eventOf(rows[0]!)), name(eventOf(rows.at(-1)!))];
  for (const event of paired.faults) if (name(event) >= first && name(event) <= last) rows.push(~event);
  rows.sort((a, b) => eventOf(a) - eventOf(b));
  const maxLength = limit === 1 ? MAX_LONE_VALUE_LENGTH : MAX_VALUE_LENGTH;
  const { items, ...page } = pageOf(rows, looking, (row) => rowView(values, paired, row, maxLength));
  return { operations: matching, ...page, untrusted: { rows: items } };
}

/** Where its keys are on the tape: the `key` field, the first of a pair, or the second of each step. */
function keysOf({ history }: Values, event: number, independent: boolean): number[] {
  const { tape, keyAt, valueAt } = history;
  if (keyAt[event] !== 0) return [keyAt[event]!];
  const items = (at: number): number[] => (isList(tape[at]!) ? itemsAt(tape, at) : []);
  const steps = items(valueAt[event]!);
  return independent ? steps.slice(0, 1) : steps.flatMap((step) => items(step).slice(1, 2));
}

function rowView(values: Values, paired: Operations, row: number, maxLength: number): object {
  const { history } = values;
  const [call, end] = row < 0 ? [~row, -1] : [paired.call[row]!, paired.completion[row]!];
  const shown = (at: number, most = MAX_NAME_LENGTH): unknown =>
    at === 0 ? undefined : clipped(values.decode(at), most);
  const field = (name: string): unknown => shown((end >= 0 && values.fieldAt(end, name)) || values.fieldAt(call, name));
  return {
    start: eventName(history, call),
    end: end < 0 ? undefined : eventName(history, end),
    process: clipped(values.scalar(history.process[call]!), MAX_NAME_LENGTH),
    type: row < 0 ? undefined : TYPE_NAMES[paired.outcome[row]!],
    f: clipped(values.scalar(history.f[call]!), MAX_NAME_LENGTH),
    key: shown(history.keyAt[call]!),
    value: shown(history.valueAt[row < 0 ? call : resultOf(paired, row)]!, maxLength),
    node: field("node"),
    error: field("error"),
  };
}
