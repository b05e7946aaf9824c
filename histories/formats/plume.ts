/**
 * The text format of Plume and other research checkers: `r(key,value,session,txn)` or `w(...)`, one a line.
 * It becomes a history of completions only, with a transaction where its first line is. The value 0 is the initial
 * state, so a read of it is null and a write of it is dropped. Transaction -1 stands for every aborted one.
 */

import type { HistoryBuilder } from "../builder.ts";
import { AlibiError, notUtf8 } from "../errors.ts";
import { OK } from "../history.ts";
import { brief } from "../json.ts";
import { MAX_NUMBER_LENGTH, numberTooLong } from "../limits.ts";
import { after, listToken, NULL } from "../tokens.ts";
import type { Codec, Scanner } from "./format.ts";
import { LINE_END, wholeLines } from "./lines.ts";

/** A transaction is whole only at the end of the file, as its lines may lie among those of others. */
export const plume: Codec = { resumable: false, scanner: (out) => new PlumeScanner(out) };

const STEP = /^\s*([rw])\s*\(\s*(-?\d+)\s*,\s*(-?\d+)\s*,\s*(-?\d+)\s*,\s*(-1|\d{1,15})\s*\)\s*$/i;
const TORN_STEP = /^\s*[rw]\s*(\([-\d\s,]*)?$/i;
const NAMES = ["process", "type", "f", "txn", "value", "ok", "fail", "r", "w"] as const;
const ABORTED = -1;

/** Neighbouring lines of one transaction. */
interface Run {
  readonly session: number;
  readonly txn: number;
  readonly line: number;
  /** The tokens of its steps. */
  readonly steps: number[];
}

class PlumeScanner implements Scanner {
  line = 1;
  state = 0;
  private readonly out: HistoryBuilder;
  private readonly tokens: Record<(typeof NAMES)[number], number>;
  private run: Run | undefined;
  /** Each run is added as an event. This is the transaction of each. */
  private readonly txns: number[] = [];
  /** By session, its first transaction that does more than set initial values. */
  private readonly openers = new Map<number, number>();

  constructor(out: HistoryBuilder) {
    this.out = out;
    this.tokens = Object.fromEntries(NAMES.map((name) => [name, out.atoms.string(name)])) as typeof this.tokens;
  }

  scan(bytes: Buffer): number {
    const done = wholeLines(bytes);
    for (const text of bytes.toString("utf8", 0, done).split(LINE_END).slice(0, -1)) {
      this.scanLine(text);
      this.line++;
    }
    return done;
  }

  finish(rest: Buffer): boolean {
    const torn = TORN_STEP.test(rest.toString());
    if (!torn) this.scanLine(rest.toString());
    if (this.run) this.add(this.run);
    if (this.mayRepeat()) this.joinRuns();
    return torn;
  }

  private scanLine(text: string): void {
    const match = STEP.exec(text);
    if (!match) {
      if (text.trim() === "") return;
      if (/[\0\ufffd]/.test(text)) throw notUtf8(this.line);
      const message = `expected r(key,value,session,txn) or w(...) with integers, but found ${brief(text.trim(), 40)}`;
      throw new AlibiError("syntax", message, this.line);
    }
    const isRead = match[1] === "r" || match[1] === "R";
    const value = this.integer(match[3]!);
    const session = this.integer(match[4]!);
    const txn = Number(match[5]);
    if (this.run?.session !== session || this.run.txn !== txn) {
      if (this.run) this.add(this.run);
      this.run = { session, txn, line: this.line, steps: [] };
    }
    if (isRead || value !== 0) {
      if (txn !== ABORTED && !this.openers.has(session)) this.openers.set(session, txn);
      const { r, w } = this.tokens;
      this.run.steps.push(listToken(3), isRead ? r : w, this.integer(match[2]!), value === 0 ? NULL : value);
    } else if (txn !== ABORTED && (this.openers.get(session) ?? txn) !== txn) {
      const message = "0 is every key's initial value, so only a session's opening transactions may write it";
      throw new AlibiError("duplicate-write", message, this.line);
    }
  }

  private integer(digits: string): number {
    if (digits.length > MAX_NUMBER_LENGTH) throw numberTooLong(this.line);
    return this.out.atoms.number(digits.length < 16 ? Number(digits) : BigInt(digits));
  }

  private add({ session, txn, line, steps }: Run): void {
    const { out, tokens } = this;
    out.beginEvent(line);
    out.reserveTape(steps.length + 2 * NAMES.length);
    this.addField(tokens.process, session);
    this.addField(tokens.type, txn === ABORTED ? tokens.fail : tokens.ok);
    this.addField(tokens.f, tokens.txn);
    this.addField(tokens.txn, out.atoms.number(txn));
    this.addField(tokens.value, listToken(steps.length));
    out.tape.set(steps, out.tapeLength);
    out.tapeLength += steps.length;
    out.endEvent();
    this.txns.push(txn);
  }

  private addField(name: number, token: number): void {
    const { out } = this;
    const code = out.openField(name);
    out.tape[out.tapeLength++] = token;
    out.closeField(code, out.tapeLength - 1);
  }

  /** False for the usual file, in which each session's transactions come whole and in rising order. */
  private mayRepeat(): boolean {
    const latest = new Map<number, number>();
    return this.txns.some((txn, event) => {
      if (txn === ABORTED) return false;
      const session = this.out.process[event]!;
      const before = latest.get(session) ?? -1;
      latest.set(session, txn);
      return txn <= before;
    });
  }

  /** Writes the events again, with the runs of each transaction as one. */
  private joinRuns(): void {
    const { out } = this;
    const txns = this.txns.splice(0);
    const sessions = out.process.slice(0, out.length);
    const lines = out.line.slice(0, out.length);
    const valueAt = out.valueAt.slice(0, out.length);
    const tape = out.tape.slice(0, out.tapeLength);
    const sorted = Int32Array.from(txns.keys()).sort(
      (a, b) => sessions[a]! - sessions[b]! || txns[a]! - txns[b]! || a - b,
    );
    const nextRun = new Int32Array(txns.length);
    const continues = new Uint8Array(txns.length);
    for (let i = 1; i < sorted.length; i++) {
      const [earlier, later] = [sorted[i - 1]!, sorted[i]!];
      if (out.type[later] !== OK || sessions[earlier] !== sessions[later] || txns[earlier] !== txns[later]) continue;
      nextRun[earlier] = later;
      continues[later] = 1;
    }

    out.length = 0;
    for (const [first, txn] of txns.entries()) {
      if (continues[first]) continue;
      const steps: number[] = [];
      let run = first;
      do {
        for (const token of tape.subarray(valueAt[run]! + 1, after(tape, valueAt[run]!))) steps.push(token);
        run = nextRun[run]!;
      } while (run > 0);
      this.add({ session: sessions[first]!, txn, line: lines[first]!, steps });
    }
  }
}
