/**
 * Histories with one record for each operation, which has the times `call` and `return`. The records may come in any
 * order, so they are read whole, and then turned into invocations and completions in the order of time.
 */

import { HistoryBuilder } from "./builder.ts";
import { AlibiError } from "./errors.ts";
import { etcdRecordOf, type WatchRecord, watchRecords } from "./etcd-report.ts";
import { hasFraction, WHOLE_NANOSECONDS } from "./fractional-times.ts";
import { FAIL, type History, INFO, INVOKE, OK, TYPE_NAMES } from "./history.ts";
import { brief } from "./json.ts";
import { addEvent, GAP } from "./objects.ts";
import { joinNanos, parseTime, splitNanos } from "./time.ts";
import { ABSENT, after, isScalar, NULL } from "./tokens.ts";
import { Values } from "./values.ts";

interface Moment {
  readonly time: bigint;
  /** At equal times invocations go first, since intervals are closed. */
  readonly rank: number;
  readonly record: number;
  readonly type: number;
}

/** These become the events' own fields. Porcupine's names are among them. */
const CONSUMED = ["call", "return", "input", "output", "clientid", "value", "time", "index"];

/** Whether the history's first event is such a record. */
export function holdsRecords(history: History): boolean {
  if (history.length === 0 || history.type[0] === INVOKE) return false;
  const values = new Values(history);
  return timeAt(values, values.fieldAt(0, "call")) !== undefined || isWatch(values, 0);
}

/** A history of events is given back as it is. */
export function asEvents(history: History): History {
  return holdsRecords(history) ? eventsOf(history) : history;
}

export function eventsOf(given: History): History {
  const values = new Values(withWatchesSplit(given));
  const { history } = values;
  const out = new HistoryBuilder();
  // The tokens of the records then stand for the same here.
  out.atoms.adopt(history.atoms);
  const moments: Moment[] = [];
  for (let record = 0; record < history.length; record++) {
    // What is missing may be from any time.
    if (values.name(history.f[record]!) === "gap" && values.name(history.process[record]!) === "recorder") {
      if (out.length === 0) addEvent(out, GAP, history.line[record]!);
    } else moments.push(...momentsOf(values, record));
  }
  moments.sort((a, b) => (a.time < b.time ? -1 : a.time > b.time ? 1 : a.rank - b.rank));

  const lanes = new Lanes(values, out);
  for (const { time, record, type } of moments) {
    const field = (name: string): number => values.fieldAt(record, name);
    const valueAt =
      field(type === INVOKE || type === INFO ? "input" : "output") || history.valueAt[record]! || field("input");
    out.beginEvent(history.line[record]!);
    putToken(out, "type", out.atoms.string(TYPE_NAMES[type]!));
    for (let at = history.fieldsAt[record]!; at < history.fieldsAt[record + 1]!; at = after(history.tape, at + 1)) {
      if (!CONSUMED.includes(values.name(history.tape[at]!))) put(out, history.tape[at]!, history.tape, at + 1);
    }
    if (valueAt > 0) put(out, out.atoms.string("value"), history.tape, valueAt);
    const etcd = etcdRecordOf(values, record);
    out.f[out.length] = etcd ? out.atoms.string(etcd.f) : history.f[record]!;
    if (type === INFO && etcd?.error) putToken(out, "error", out.atoms.string(etcd.error));
    out.process[out.length] = lanes.processOf(record, type);
    const { seconds, nanos } = splitNanos(time)!;
    out.seconds[out.length] = seconds;
    out.nanos[out.length] = nanos;
    out.endEvent();
  }
  return out.snapshot();
}

function momentsOf(values: Values, record: number): Moment[] {
  const { type: types, process, line, seconds, nanos } = values.history;
  const refuse = (message: string): AlibiError => new AlibiError("bad-event", message, line[record]);
  const [call, end] = ["call", "return"].map((name) => {
    const at = values.fieldAt(record, name);
    const time = timeAt(values, at);
    if (hasFraction(values, at)) throw refuse(`"${name}" is ${brief(values.decode(at))}, but ${WHOLE_NANOSECONDS}`);
    if (time !== undefined || values.history.tape[at] === NULL) return time;
    throw refuse(`"${name}" is ${brief(values.decode(at))}, which is neither nanoseconds nor an ISO 8601 date`);
  });
  if (values.name(process[record]!) === "nemesis") {
    const time = call ?? (nanos[record]! < 0 ? undefined : joinNanos(seconds[record]!, nanos[record]!));
    if (time === undefined) throw refuse('among records, an event of the nemesis needs a "call" or a "time"');
    return [{ time, rank: 0, record, type: types[record] === FAIL ? FAIL : INFO }];
  }
  if (call === undefined || types[record] === INVOKE) {
    throw refuse('this history has one record for each operation, so each needs a "call", and none is an invoke');
  }
  if (end !== undefined && end < call) throw refuse('its "return" is before its "call"');
  const type = end === undefined || etcdRecordOf(values, record)?.error ? INFO : types[record]!;
  const invocation = { time: call, rank: 0, record, type: INVOKE };
  // With no return it has timed out at once, which leaves its client free.
  return [invocation, { time: end ?? call, rank: end === undefined ? 0 : 1, record, type }];
}

/** A process has one operation open at a time, so a client's operation that overlaps its last gets a process of its own. */
class Lanes {
  private readonly values: Values;
  private readonly out: HistoryBuilder;
  /** By client, the record that each of its processes has open. */
  private readonly open = new Map<number, (number | undefined)[]>();

  constructor(values: Values, out: HistoryBuilder) {
    this.values = values;
    this.out = out;
  }

  processOf(record: number, type: number): number {
    const { values, open } = this;
    const { process, tape } = values.history;
    const named = process[record] === ABSENT ? tape[values.fieldAt(record, "clientid")]! : process[record]!;
    const client = isScalar(named) ? named : NULL;
    if (values.name(client) === "nemesis") return client;
    // To share a process would put it in a session with others.
    if (client === NULL) return this.out.atoms.string(`+${record}`);
    if (!open.has(client)) open.set(client, []);
    const lanes = open.get(client)!;
    let lane = lanes.indexOf(type === INVOKE ? undefined : record);
    if (lane < 0) lane = lanes.length;
    lanes[lane] = type === INVOKE ? record : undefined;
    return lane === 0 ? client : this.out.atoms.string(`${values.scalar(client)}+${lane}`);
  }
}

function isWatch(values: Values, record: number): boolean {
  return values.fieldAt(record, "request") > 0 && values.history.process[record] === ABSENT;
}

/** etcd's suite saves a watch as one record. Here each of its responses is an operation. */
function withWatchesSplit(history: History): History {
  const values = new Values(history);
  const all = Array.from({ length: history.length }, (_, record) => record);
  const watches = all.filter((record) => isWatch(values, record) && values.fieldAt(record, "call") === 0);
  if (watches.length === 0) return history;
  const out = new HistoryBuilder();
  const isSplit = new Set(watches);
  out.appendOnly(
    history,
    all.filter((record) => !isSplit.has(record)),
  );
  for (const [number, record] of watches.entries()) {
    const [Request, Responses] = ["request", "responses"].map((name) => values.decode(values.fieldAt(record, name)));
    for (const response of watchRecords(
      { Request, Responses } as WatchRecord,
      `watch-${number}`,
      history.line[record]!,
    )) {
      addEvent(out, { type: TYPE_NAMES[OK], ...response }, history.line[record]!);
    }
  }
  return out.snapshot();
}

function timeAt(values: Values, at: number): bigint | undefined {
  const token = values.history.tape[at]!;
  const time = isScalar(token) ? parseTime(values.scalar(token)) : undefined;
  return time && joinNanos(time.seconds, time.nanos);
}

function put(out: HistoryBuilder, name: number, tape: Int32Array, at: number): void {
  const end = after(tape, at);
  out.reserveTape(1 + end - at);
  const code = out.openField(name);
  const start = out.tapeLength;
  for (let from = at; from < end; from++) out.tape[out.tapeLength++] = tape[from]!;
  out.closeField(code, start);
}

function putToken(out: HistoryBuilder, name: string, token: number): void {
  put(out, out.atoms.string(name), Int32Array.of(token), 0);
}
