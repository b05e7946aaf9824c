/**
 * Merges several streams into one history, by time.
 *
 * A checker takes "this completion comes before that invocation" for a fact, so the order may say that only where it
 * is certain. An invocation is therefore placed at the earliest time that it can have had, and a completion at the
 * latest. That can overlap two operations of one process, which no history may do, so the later one then goes by a
 * name of its own. Where the levels need each process's order and not real time, it waits instead.
 *
 * The order depends on each stream's batches alone, and not on when they are added or released.
 */

import { HistoryBuilder } from "../../../histories/builder.ts";
import { type History, INVOKE } from "../../../histories/history.ts";
import { toJson } from "../../../histories/json.ts";
import { GAP as GAP_EVENT, historyOf } from "../../../histories/objects.ts";
import { joinNanos } from "../../../histories/time.ts";
import { after, FIRST_FREE_ATOM, isAtom, payloadOf } from "../../../histories/tokens.ts";
import { Values } from "../../../histories/values.ts";
import { max } from "../../bigints.ts";
import { type BatchRecord, BEGINNING } from "../../store/records.ts";
import { CLIENT, FAULT, isTimed, roleOf } from "./roles.ts";

interface Source {
  readonly values: Values;
  /** By atom id, its token in the part being written, if `renamedIn` holds that part's number. */
  readonly renamed: Int32Array;
  readonly renamedIn: Int32Array;
  /** How many of its events are still to be written. */
  left: number;
}

interface Stream {
  readonly name: string;
  /** In the order of their places. */
  pending: Entry[];
  readonly clients: Map<string, Client>;
  readonly takenNames: Set<string>;
  /** The earliest that its next operation can start, and the place of its last gap. */
  earliest: bigint;
  gapPlace: bigint;
  /** Its closing gap had to go before its last event, so another follows that. */
  owesGap: boolean;
}

interface Client {
  /** Undefined where the events name no process, so that each operation is a session of its own. */
  readonly name: string | undefined;
  /** The names under which it has no operation open. The last is used first. */
  readonly idle: Lane[];
  open: Call | undefined;
  invokedAt: bigint;
  completedAt: bigint;
}

interface Lane {
  readonly name: string;
  readonly number: number;
  token: number;
  tokenIn: number;
}

interface Call {
  readonly client: Client;
  lane: Lane | undefined;
}

interface Entry {
  readonly place: bigint;
  readonly kind: "invocation" | "completion" | "fault" | "gap" | "closing gap";
  readonly stream: Stream;
  readonly source: Source;
  readonly event: number;
  readonly call: Call | undefined;
}

export class Merger {
  private readonly keepsSessions: boolean;
  private readonly streams = new Map<string, Stream>();
  /** The streams that have events pending, and the earliest place among those events. A run may have thousands. */
  private readonly waiting = new Set<Stream>();
  private firstPlace: bigint | undefined;
  private readonly gap = sourceOf(historyOf([GAP_EVENT]));
  private readonly spare: History[] = [];
  private out = new HistoryBuilder();
  private part = 1;
  private written = 0;
  private lanes = 0;
  private taken: History | undefined;

  constructor(keepsSessions: boolean) {
    this.keepsSessions = keepsSessions;
  }

  /** How many events `take` would give. */
  get ready(): number {
    return this.taken ? 0 : this.out.length;
  }

  /** A batch that has been written out, whose memory may be used again. */
  spentBatch(): History | undefined {
    return this.spare.pop();
  }

  /** Adds a stream's next batch. With `fixedPlace`, all its events go there, in their own order. */
  add({ stream: name, clockError, floor }: BatchRecord, batch: History, fixedPlace?: bigint): void {
    const stream = this.streamNamed(name);
    const source = sourceOf(batch);
    const { values } = source;
    const clients = new Map<number, Client>();
    stream.earliest = max(stream.earliest, floor);
    let sorted = true;
    for (let event = 0; event < batch.length; event++) {
      const time = isTimed(values, event) ? joinNanos(batch.seconds[event]!, batch.nanos[event]!) : undefined;
      const least = max(floor, stream.gapPlace);
      const role = roleOf(values, event);
      let place = stream.earliest;
      let kind: Entry["kind"] = role === FAULT ? "fault" : "gap";
      let call: Call | undefined;
      if (role === CLIENT) {
        const process = batch.process[event]!;
        const client = clients.get(process) ?? clientOf(stream, values, process);
        clients.set(process, client);
        kind = batch.type[event] === INVOKE ? "invocation" : "completion";
        if (kind === "invocation") {
          const own = this.keepsSessions ? max(client.invokedAt, client.completedAt) : client.invokedAt;
          place = client.invokedAt = max(time! - clockError, max(least, own));
          call = client.open = { client, lane: undefined };
        } else {
          const own = client.open ? client.invokedAt : client.completedAt;
          place = client.completedAt = max(time! + clockError, max(least, own));
          call = client.open ?? { client, lane: undefined };
          client.open = undefined;
        }
      } else if (role !== FAULT) stream.gapPlace = place;
      else if (time !== undefined) place = max(time, least);
      if (time !== undefined) stream.earliest = max(stream.earliest, time - clockError);
      place = fixedPlace ?? place;
      sorted &&= place >= (stream.pending.at(-1)?.place ?? place);
      stream.pending.push({ place, kind, stream, source, event, call });
    }
    if (!sorted) stream.pending.sort(byPlace);
    this.notePending(stream);
  }

  /** Says that the stream, whose batches have all been added, may have had operations from `place` on. */
  cutShort(name: string, place: bigint): void {
    const stream = this.streamNamed(name);
    stream.pending.push({ place, kind: "closing gap", stream, source: this.gap, event: 0, call: undefined });
    stream.pending.sort(byPlace);
    this.notePending(stream);
  }

  /** Writes the events that are placed before `limit`, or all. None that is added later may be placed before it. */
  release(limit: bigint | undefined): void {
    if (this.taken) {
      this.out = new HistoryBuilder(this.taken);
      this.taken = undefined;
      this.part++;
    }
    const isDue = (place: bigint): boolean => limit === undefined || place < limit;
    if (this.firstPlace === undefined || !isDue(this.firstPlace)) return;
    const due = [...this.waiting].filter(({ pending }) => isDue(pending[0]!.place));
    const unwritten = new Map(due.map((stream) => [stream, stream.pending.length]));
    const entries = due
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .flatMap(({ pending }) => {
        const count = limit === undefined ? -1 : pending.findIndex(({ place }) => place >= limit);
        return pending.splice(0, count < 0 ? pending.length : count);
      })
      .sort(byPlace);
    this.firstPlace = undefined;
    for (const stream of this.waiting) this.notePending(stream);
    for (let from = 0, to = 1; from < entries.length; from = to++) {
      while (to < entries.length && entries[to]!.place === entries[from]!.place) to++;
      if (entries[from]!.stream === entries[to - 1]!.stream) continue;
      for (const [i, entry] of this.untied(entries.slice(from, to)).entries()) entries[from + i] = entry;
    }
    for (const entry of entries) {
      const { stream } = entry;
      const left = unwritten.get(stream)! - 1;
      unwritten.set(stream, left);
      this.write(entry);
      if (entry.kind === "closing gap") stream.owesGap = left > 0;
      else if (left === 0 && stream.owesGap) this.copy(this.gap, 0, undefined);
    }
  }

  /** The events written since the last call. They may be overwritten by the next `release`. */
  take(): History {
    this.taken = this.out.snapshot();
    return this.taken;
  }

  private notePending(stream: Stream): void {
    const place = stream.pending[0]?.place;
    if (place === undefined) this.waiting.delete(stream);
    else {
      this.waiting.add(stream);
      if (this.firstPlace === undefined || place < this.firstPlace) this.firstPlace = place;
    }
  }

  /**
   * Orders the events of several streams that share a place, so that no stream's completion comes before another's
   * invocation. They come stream by stream. One stream that invokes after a completion can keep its own order.
   */
  private untied(tied: readonly Entry[]): Entry[] {
    const completed = new Set<Stream>();
    const early: Entry[] = [];
    const late: Entry[] = [];
    let keeper: Stream | undefined;
    for (const entry of tied) {
      const { kind, stream } = entry;
      if (kind === "completion") completed.add(stream);
      else if (kind !== "fault" && completed.has(stream)) keeper ??= stream;
      const mustWait = this.keepsSessions ? kind !== "closing gap" && kind !== "gap" : kind === "fault";
      (kind === "completion" || (mustWait && completed.has(stream)) ? late : early).push(entry);
    }
    const others = (entries: Entry[]): Entry[] => entries.filter(({ stream }) => stream !== keeper);
    return [...others(early), ...tied.filter(({ stream }) => stream === keeper), ...others(late)];
  }

  private write({ kind, stream, source, event, call }: Entry): void {
    if (call) call.lane ??= call.client.idle.pop() ?? this.newLane(stream, call.client);
    this.copy(source, event, call?.lane);
    if (kind === "completion" && call!.client.name !== undefined) {
      const { idle } = call!.client;
      if (idle.push(call!.lane!) > 1) idle.sort((a, b) => b.number - a.number);
    }
    if (source !== this.gap && --source.left === 0) this.spare.push(source.values.history);
  }

  private newLane(stream: Stream, client: Client): Lane {
    const lane = { number: this.lanes++, token: 0, tokenIn: 0 };
    if (client.name === undefined) return { ...lane, name: `${stream.name}/~${lane.number}` };
    let name = client.name;
    for (let suffix = 2; stream.takenNames.has(name); suffix++) name = `${client.name}~${suffix}`;
    stream.takenNames.add(name);
    return { ...lane, name: `${stream.name}/${name}` };
  }

  /** Copies an event, with its position as its index, and the lane's name as its process. */
  private copy(source: Source, event: number, lane: Lane | undefined): void {
    const { out } = this;
    const { values } = source;
    const from = values.history;
    const { tape } = from;
    const end = from.fieldsAt[event + 1]!;
    const to = out.length;
    out.beginEvent(this.written + 1);
    out.reserveTape(end - from.fieldsAt[event]!);
    if (lane && lane.tokenIn !== this.part) [lane.token, lane.tokenIn] = [out.atoms.string(lane.name), this.part];
    out.index[to] = this.written++;
    out.process[to] = lane ? lane.token : this.renamed(source, from.process[event]!);
    out.f[to] = this.renamed(source, from.f[event]!);
    out.type[to] = from.type[event]!;
    out.seconds[to] = from.seconds[event]!;
    out.nanos[to] = from.nanos[event]!;
    let top = out.tapeLength;
    for (let field = from.fieldsAt[event]!, next = 0; field < end; field = next) {
      next = after(tape, field + 1);
      if (field + 1 === from.valueAt[event]) out.valueAt[to] = top + 1;
      else if (field + 1 === from.keyAt[event]) out.keyAt[to] = top + 1;
      else if (values.name(tape[field]!) === "index") continue;
      for (let at = field; at < next; at++) out.tape[top++] = this.renamed(source, tape[at]!);
    }
    out.fieldsAt[++out.length] = out.tapeLength = top;
  }

  private renamed({ values, renamed, renamedIn }: Source, token: number): number {
    if (!isAtom(token)) return token;
    const id = payloadOf(token);
    if (id < FIRST_FREE_ATOM) return token;
    if (renamedIn[id] !== this.part) {
      const { kinds, bytes, starts } = values.history.atoms;
      renamed[id] = this.out.atoms.intern(kinds[id]!, bytes, starts[id]!, starts[id + 1]!);
      renamedIn[id] = this.part;
    }
    return renamed[id]!;
  }

  private streamNamed(name: string): Stream {
    if (!this.streams.has(name)) {
      const times = { earliest: BEGINNING, gapPlace: BEGINNING };
      this.streams.set(name, {
        name,
        pending: [],
        clients: new Map(),
        takenNames: new Set(),
        owesGap: false,
        ...times,
      });
    }
    return this.streams.get(name)!;
  }
}

function sourceOf(history: History): Source {
  const { count } = history.atoms;
  const values = new Values(history);
  return { values, renamed: new Int32Array(count), renamedIn: new Int32Array(count), left: history.length };
}

function clientOf({ clients }: Stream, values: Values, token: number): Client {
  const process = values.scalar(token);
  const identity = toJson(process);
  if (!clients.has(identity)) {
    const name = process === null ? undefined : String(process);
    clients.set(identity, { name, idle: [], open: undefined, invokedAt: BEGINNING, completedAt: BEGINNING });
  }
  return clients.get(identity)!;
}

function byPlace(a: Entry, b: Entry): number {
  return a.place < b.place ? -1 : a.place > b.place ? 1 : 0;
}
