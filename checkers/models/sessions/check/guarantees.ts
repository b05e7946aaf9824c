/**
 * The three session guarantees that a session can check alone (Terry and others, 1994). Each makes some writes visible to a
 * read, which must then return nothing older. A value is older than a write if it is the initial one, if one process wrote
 * both in that order, or if the write is the reader's own and it had already seen that value or a later write of its writer.
 */

import { addTo, groupBy, membersOf } from "../../../graph/groups.ts";
import { countWhile } from "../../../graph/sorted.ts";
import { INITIAL, type Trace, WRITE } from "../spec/trace.ts";
import type { Test } from "./order.ts";

/** What one session has done so far. */
class Session {
  /** By key, its last acknowledged write. */
  readonly written = new Map<number, number>();
  /** By key and then by writer, the latest write that it has read. */
  readonly read = new Map<number, Map<number, number>>();
  /** By writer, each of its reads that returned a later write of that writer than any before. */
  readonly advances = new Map<number, number[]>();
  /** By write, its first read of it. */
  private readonly firstReads = new Map<number, number>();
  private readonly trace: Trace;
  readonly id: number;

  constructor(trace: Trace, id: number) {
    this.trace = trace;
    this.id = id;
  }

  note(access: number): void {
    const { key, session, source, end } = this.trace;
    const write = source[access]!;
    if (write === WRITE && end[access]! >= 0) this.written.set(key[access]!, access);
    if (write < 0 || this.firstReads.has(write)) return;
    this.firstReads.set(write, access);
    const writer = session[write]!;
    const latest = this.read.get(key[access]!) ?? new Map<number, number>();
    this.read.set(key[access]!, latest.set(writer, Math.max(write, latest.get(writer) ?? -1)));
    if (write > this.reached(writer)) addTo(this.advances, writer, access);
  }

  /** The latest write of the writer that it has read, or -1. */
  reached(writer: number): number {
    const read = this.advances.get(writer)?.at(-1);
    return read === undefined ? -1 : this.trace.source[read]!;
  }

  isOlder(value: number, write: number): boolean {
    const { session, source, end } = this.trace;
    if (value === INITIAL) return true;
    const isCertain = end[value]! >= 0;
    if (isCertain && session[value] === session[write]) return value < write;
    if (session[write] !== this.id) return false;
    if ((this.firstReads.get(value) ?? write) < write) return true;
    const reads = this.advances.get(session[value]!) ?? [];
    return isCertain && (reads[countWhile(reads, (read) => source[read]! <= value)] ?? write) < write;
  }
}

/** `visible` gives the latest of the writes that the guarantee shows to the read: one for each writer that can matter. */
function guarantee(
  visibleIn: (trace: Trace) => (session: Session, read: number) => Iterable<number | undefined>,
): Test {
  return (trace, budget) => {
    const visible = visibleIn(trace);
    const sessions = groupBy(trace.session, trace.sessionCount);
    for (let id = 0; id < trace.sessionCount; id++) {
      const session = new Session(trace, id);
      for (const access of membersOf(sessions, id)) {
        const value = trace.source[access]!;
        for (const write of value === WRITE ? [] : visible(session, access)) {
          budget.spend(1);
          if (write !== undefined && write !== value && session.isOlder(value, write))
            return value < 0 ? [write, access] : [value, write, access];
        }
        session.note(access);
      }
    }
    return undefined;
  };
}

export const readYourWrites = guarantee(({ key }) => (session, read) => [session.written.get(key[read]!)]);

export const monotonicReads = guarantee(({ key, source, session: sessionOf }) => (session, read) => {
  const latest = session.read.get(key[read]!);
  if (!latest) return [];
  return source[read] === INITIAL ? latest.values() : [latest.get(sessionOf[source[read]!]!), latest.get(session.id)];
});

export const monotonicWrites = guarantee(({ count, keyCount, key, source, end, session: sessionOf }) => {
  /** By key and then by writer, its acknowledged writes. */
  const writes = Array.from({ length: keyCount }, () => new Map<number, number[]>());
  for (let access = 0; access < count; access++) {
    if (source[access] !== WRITE || end[access]! < 0) continue;
    addTo(writes[key[access]!]!, sessionOf[access]!, access);
  }
  return (session, read) => {
    const byWriter = writes[key[read]!]!;
    const fewer = byWriter.size < session.advances.size ? byWriter : session.advances;
    const writers = source[read] === INITIAL ? [...fewer.keys()] : [sessionOf[source[read]!]!, session.id];
    return writers.map((writer) => {
      const [own, reached] = [byWriter.get(writer) ?? [], session.reached(writer)];
      return own[countWhile(own, (write) => write < reached) - 1];
    });
  };
});
