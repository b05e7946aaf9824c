/** Writes the merged history a part at a time, from the events of many batches. */

import { AtomTable, openingOf } from "../../../histories/atoms.ts";
import { HistoryBuilder } from "../../../histories/builder.ts";
import type { History } from "../../../histories/history.ts";
import { after, atomToken, isAtom, payloadOf } from "../../../histories/tokens.ts";
import { Values } from "../../../histories/values.ts";
import { parseLines } from "./lines.ts";

/** A batch whose events are being copied. */
export interface Source {
  readonly values: Values;
  /** By atom id, its token in the part being written, if `renamedIn` holds that part's number. */
  readonly renamed: Int32Array;
  readonly renamedIn: Int32Array;
  /** How many of its events are still to be copied. */
  left: number;
}

/** A process of the merged history. */
export interface Lane {
  readonly name: string;
  readonly number: number;
  /** Its name's token in the part whose number is `tokenIn`. */
  token: number;
  tokenIn: number;
}

export class PartWriter {
  /** Batches that have been copied, whose memory may be used again. */
  private readonly spare: History[] = [];
  /** The commonest atoms, taken from the first batch. They have the same tokens in every batch and part. */
  private opening: AtomTable | undefined;
  private out = new HistoryBuilder();
  private part = 1;
  private written = 0;
  private isTaken = false;

  /** How many events `take` would give. */
  get ready(): number {
    return this.isTaken ? 0 : this.out.length;
  }

  read(lines: Uint8Array): Source {
    const history = parseLines(lines, this.spare.pop(), this.opening);
    if (!this.opening) {
      this.opening = new AtomTable();
      this.opening.adopt(openingOf(history.atoms));
      this.out.atoms.adopt(this.opening);
    }
    const { count } = history.atoms;
    const values = new Values(history);
    return { values, renamed: new Int32Array(count), renamedIn: new Int32Array(count), left: history.length };
  }

  /** Copies an event, with its position as its index, and the lane's name as its process. */
  copy(source: Source, event: number, lane: Lane | undefined): void {
    if (this.isTaken) this.beginPart();
    const { out } = this;
    const from = source.values.history;
    const to = out.length;
    out.beginEvent(this.written + 1);
    if (lane && lane.tokenIn !== this.part) [lane.token, lane.tokenIn] = [out.atoms.string(lane.name), this.part];
    out.index[to] = this.written++;
    out.process[to] = lane ? lane.token : this.renamed(source, from.process[event]!);
    out.f[to] = this.renamed(source, from.f[event]!);
    out.type[to] = from.type[event]!;
    out.seconds[to] = from.seconds[event]!;
    out.nanos[to] = from.nanos[event]!;
    this.copyFields(source, event);
    out.fieldsAt[++out.length] = out.tapeLength;
    if (--source.left === 0) this.spare.push(from);
  }

  /** The events copied since the last call. The next `copy` overwrites them. */
  take(): History {
    this.isTaken = true;
    return this.out.snapshot();
  }

  private beginPart(): void {
    this.out = new HistoryBuilder(this.out.snapshot());
    this.out.atoms.adopt(this.opening!);
    this.isTaken = false;
    this.part++;
  }

  private copyFields(source: Source, event: number): void {
    const { out } = this;
    const { values } = source;
    const { tape, fieldsAt, keyAt, valueAt } = values.history;
    const end = fieldsAt[event + 1]!;
    out.reserveTape(end - fieldsAt[event]!);
    const copy = out.tape;
    const firstOwn = atomToken(this.opening!.count);
    let top = out.tapeLength;
    for (let field = fieldsAt[event]!, next = 0; field < end; field = next) {
      next = after(tape, field + 1);
      if (field + 1 === valueAt[event]) out.valueAt[out.length] = top + 1;
      else if (field + 1 === keyAt[event]) out.keyAt[out.length] = top + 1;
      else if (values.name(tape[field]!) === "index") continue;
      for (let at = field; at < next; at++) {
        const token = tape[at]!;
        copy[top++] = token > firstOwn ? token : this.renamed(source, token);
      }
    }
    out.tapeLength = top;
  }

  private renamed(source: Source, token: number): number {
    const id = payloadOf(token);
    if (!isAtom(token) || id < this.opening!.count) return token;
    const { values, renamed, renamedIn } = source;
    if (renamedIn[id] !== this.part) {
      const { kinds, bytes, starts } = values.history.atoms;
      renamed[id] = this.out.atoms.intern(kinds[id]!, bytes, starts[id]!, starts[id + 1]!);
      renamedIn[id] = this.part;
    }
    return renamed[id]!;
  }
}
