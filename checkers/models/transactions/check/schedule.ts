/**
 * The start of a schedule of register transactions, which grows and shrinks at its end. It tells what a move must wait
 * for, and knows nothing of real time.
 *
 * A move is a commit, which has its transaction's number, or a begin, which has `begins` more. Without snapshots
 * `begins` is 0, and the two are one move. A version is the step that wrote it, or the number of steps plus its key for
 * the initial one.
 */

import { OK } from "../../../../histories/history.ts";
import { IntList } from "../../../graph/int-list.ts";
import { isExternalRead } from "./dependencies.ts";
import { FINAL_WRITE } from "./transactions.ts";
import { INITIAL, type Versions } from "./versions.ts";

export const NONE = -1;

export class Schedule {
  readonly begins: number;
  length = 0;
  /** By move, its place in the schedule. Places count from 1, and 0 means that it has none yet. */
  readonly placeOf: Int32Array;
  /** By transaction, the place of its begin. */
  readonly beganAt: Int32Array;
  /** By transaction, whether another reads one of its writes. */
  readonly isRead: Uint8Array;
  /** Whose write of a key, by going first, caused the wait that `awaitedBy` last gave; or `NONE` if no choice did. */
  blamed = NONE;
  steps = 0;
  private readonly count: number;
  private readonly key: Int32Array;
  private readonly owner: Int32Array;
  private readonly moves: Int32Array;
  /** By transaction, where its final writes start in `writes`, and where the versions that it read start in `needs`. */
  private readonly firstWrite: Int32Array;
  private readonly firstNeed: Int32Array;
  private readonly writes: Int32Array;
  private readonly needs: Int32Array;
  /** By key, its version now; and by write, the one that it replaced. */
  private readonly current: Int32Array;
  private readonly replaced: Int32Array;
  // Each entry below is kept plus one, so that 0 stands for none.
  /** By key, the writer that has begun and not committed. */
  private readonly writer: Int32Array;
  /** By version, a transaction that reads it and writes its key, and so must be the next to. */
  private readonly updater: Int32Array;
  /** By version, its other readers, as a linked list of places in `needs`; and the first that may not have begun. */
  private readonly readers: Int32Array;
  private readonly waitingReaders: Int32Array;
  private readonly nextReader: Int32Array;
  private readonly needer: Int32Array;
  /** By transaction, the last acknowledged one before it in its session, if sessions are to be kept. */
  private readonly previous: Int32Array | undefined;

  constructor(versions: Versions, snapshots: boolean, keepsSessions: boolean) {
    const { count, key, owner, keyAt, reads, writes } = versions.txns;
    const versionCount = key.length + keyAt.length;
    this.count = count;
    this.key = key;
    this.owner = owner;
    this.begins = snapshots ? count : 0;
    this.moves = new Int32Array(count + this.begins);
    this.placeOf = new Int32Array(count + this.begins);
    this.beganAt = this.placeOf.subarray(this.begins);
    this.isRead = new Uint8Array(count);
    this.firstWrite = new Int32Array(count + 1);
    this.firstNeed = new Int32Array(count + 1);
    this.writes = new Int32Array(writes.length);
    this.needs = new Int32Array(reads.length);
    this.needer = new Int32Array(reads.length);
    this.nextReader = new Int32Array(reads.length);
    this.current = new Int32Array(keyAt.length).map((_, each) => key.length + each);
    this.replaced = new Int32Array(key.length);
    this.writer = new Int32Array(keyAt.length);
    this.updater = new Int32Array(versionCount);
    this.readers = new Int32Array(versionCount);
    this.previous = keepsSessions ? previousInSession(versions) : undefined;
    this.index(versions);
    this.writer.fill(0);
    this.waitingReaders = this.readers.slice();
  }

  txnOf(move: number): number {
    return move < this.count ? move : move - this.count;
  }

  commitsWrites(move: number): boolean {
    return move < this.count && this.firstWrite[move]! < this.firstWrite[move + 1]!;
  }

  /** A move that must come first, or `NONE` if this one can be made now. */
  awaitedBy(move: number): number {
    const { begins, placeOf, beganAt, key, owner, needs, writes, current, writer, updater } = this;
    const txn = this.txnOf(move);
    const isBegin = move >= begins;
    this.blamed = NONE;
    this.steps++;
    if (!isBegin && beganAt[txn] === 0) return txn + begins;
    const previous = isBegin && this.previous ? this.previous[txn]! - 1 : NONE;
    if (previous !== NONE && placeOf[previous] === 0) return previous;
    for (let at = this.firstNeed[txn]!, end = isBegin ? this.firstNeed[txn + 1]! : 0; at < end; at++, this.steps++) {
      if (needs[at]! < owner.length && placeOf[owner[needs[at]!]!] === 0) return owner[needs[at]!]!;
    }
    for (let at = this.firstWrite[txn]!, end = this.firstWrite[txn + 1]!; at < end; at++, this.steps++) {
      const written = key[writes[at]!]!;
      if (isBegin && writer[written] !== 0) {
        this.blamed = writer[written]! - 1;
        return this.blamed;
      }
      const version = current[written]!;
      const next = updater[version]! - 1;
      const awaited = next !== NONE && next !== txn ? next : move === txn ? this.waitingReader(version) : NONE;
      if (awaited === NONE) continue;
      if (version < owner.length && next !== txn) this.blamed = owner[version]!;
      return awaited;
    }
    return NONE;
  }

  make(move: number): void {
    const { key, writes, current, replaced, writer } = this;
    const txn = this.txnOf(move);
    this.moves[this.length++] = move;
    this.placeOf[move] = this.length;
    for (let at = this.firstWrite[txn]!, end = this.firstWrite[txn + 1]!; at < end; at++) {
      const write = writes[at]!;
      writer[key[write]!] = move === txn ? 0 : txn + 1;
      if (move !== txn) continue;
      replaced[write] = current[key[write]!]!;
      current[key[write]!] = write;
    }
  }

  /** Takes back the last move, and returns it. */
  takeBack(): number {
    const { key, writes, needs } = this;
    const move = this.moves[--this.length]!;
    const txn = this.txnOf(move);
    this.placeOf[move] = 0;
    for (let at = this.firstNeed[txn]!; at < this.firstNeed[txn + 1]!; at++, this.steps++)
      this.waitingReaders[needs[at]!] = this.readers[needs[at]!]!;
    for (let at = this.firstWrite[txn]!; at < this.firstWrite[txn + 1]!; at++, this.steps++) {
      this.writer[key[writes[at]!]!] = move >= this.begins ? 0 : txn + 1;
      if (move === txn) this.current[key[writes[at]!]!] = this.replaced[writes[at]!]!;
    }
    return move;
  }

  /** As `replays` takes them. */
  beginsAndCommits(): Int32Array {
    const all = new IntList(2 * this.count);
    for (let place = 0; place < this.length; place++) {
      const move = this.moves[place]!;
      if (move >= this.begins) all.push(~this.txnOf(move));
      if (move < this.count) all.push(move);
    }
    return all.view();
  }

  /** The begin of a transaction that has yet to read the version, or `NONE`. */
  private waitingReader(version: number): number {
    const { beganAt, needer, nextReader } = this;
    let link = this.waitingReaders[version]!;
    for (; link !== 0 && beganAt[needer[link - 1]!] !== 0; this.steps++) link = nextReader[link - 1]!;
    this.waitingReaders[version] = link;
    return link === 0 ? NONE : needer[link - 1]! + this.begins;
  }

  /** It borrows `writer`, to know the keys that the transaction in hand writes. */
  private index(versions: Versions): void {
    const { txns, source } = versions;
    const { count, key, owner, writer, updater, readers } = this;
    const { reads, writes, role, firstStep } = txns;
    for (let txn = 0, read = 0, write = 0, needCount = 0, writeCount = 0; txn < count; txn++) {
      const end = firstStep[txn + 1]!;
      for (; write < writes.length && writes[write]! < end; write++) {
        if (role[writes[write]!] !== FINAL_WRITE) continue;
        this.writes[writeCount++] = writes[write]!;
        writer[key[writes[write]!]!] = txn + 1;
      }
      for (; read < reads.length && reads[read]! < end; read++) {
        if (!isExternalRead(versions, reads[read]!)) continue;
        const seen = source[reads[read]!]!;
        if (seen !== INITIAL) this.isRead[owner[seen]!] = 1;
        const version = seen === INITIAL ? key.length + key[reads[read]!]! : seen;
        this.needs[needCount] = version;
        this.needer[needCount++] = txn;
        if (writer[key[reads[read]!]!] === txn + 1) updater[version] ||= txn + 1;
        if (updater[version] === txn + 1) continue;
        this.nextReader[needCount - 1] = readers[version]!;
        readers[version] = needCount;
      }
      this.firstWrite[txn + 1] = writeCount;
      this.firstNeed[txn + 1] = needCount;
    }
  }
}

function previousInSession({ txns: { count, operations } }: Versions): Int32Array {
  const { session, sessionCount, outcome } = operations;
  const previous = new Int32Array(count);
  const latest = new Int32Array(sessionCount);
  for (let txn = 0; txn < count; txn++) {
    previous[txn] = latest[session[txn]!]!;
    if (outcome[txn] === OK) latest[session[txn]!] = txn + 1;
  }
  return previous;
}
