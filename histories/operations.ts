/** Pairs each invocation with its completion, and sets faults and gaps aside. */

import { withRoom } from "./columns.ts";
import { AlibiError, type ErrorCode } from "./errors.ts";
import { type History, INFO, INVOKE, OK } from "./history.ts";
import { brief } from "./json.ts";
import { ABSENT, isList, isScalar, NULL, payloadOf } from "./tokens.ts";
import { itemsAt, type Values } from "./values.ts";

/** The client operations of a history, numbered in the order of their first events. Workers can share it. */
export interface Operations {
  readonly count: number;
  /** The event that says what was asked: the invocation, or the completion where there is none. */
  readonly call: Int32Array;
  /** The completion, or -1 if it never came. */
  readonly completion: Int32Array;
  /** `OK`, `FAIL` or `INFO`. An operation that never completes is `INFO`. */
  readonly outcome: Uint8Array;
  /** Counts from 0. An operation with no process is a session of its own. */
  readonly session: Int32Array;
  readonly sessionCount: number;
  /** False for a history of completions only. */
  readonly hasRealTime: boolean;
  /** The first event from which operations may be missing, or -1. */
  readonly gap: number;
  /** By operation, where its invocation is missing: the first event before which it may have begun. */
  readonly lostStarts: ReadonlyMap<number, number>;
  /** The events of the nemesis. */
  readonly faults: readonly number[];
}

/** A copy with some parts replaced, which keeps the hidden class as `historyWith` does. */
export function operationsWith(operations: Operations, changes: Partial<Operations>): Operations {
  const { count, call, completion, outcome, session, sessionCount, hasRealTime, gap, lostStarts, faults } = {
    ...operations,
    ...changes,
  };
  return { count, call, completion, outcome, session, sessionCount, hasRealTime, gap, lostStarts, faults };
}

/**
 * The event before which the operation cannot have taken effect, in a history with real time.
 * A missing invocation came after the gap, and after its process's previous operation.
 */
export function startOf(history: History, operations: Operations, operation: number): number {
  const call = operations.call[operation]!;
  return history.type[call] === INVOKE ? call : (operations.lostStarts.get(operation) ?? -1);
}

/** The event that holds all that is known of the operation: its `ok`, or else its call. */
export function resultOf({ outcome, completion, call }: Operations, operation: number): number {
  return outcome[operation] === OK ? completion[operation]! : call[operation]!;
}

/** The event that stands for the operation in reports: its completion, if it has one. */
export function lastEventOf({ completion, call }: Operations, operation: number): number {
  return completion[operation]! < 0 ? call[operation]! : completion[operation]!;
}

const RECENT_CLIENTS = 1024;

interface Client {
  /** Its token. */
  readonly process: number;
  readonly role: "client" | "nemesis" | "recorder";
  /** -1 until its first operation, and for good if the events name no process. */
  session: number;
  /** The operation that awaits its completion, or -1. */
  open: number;
  /** Its last completion, or -1. */
  ended: number;
}

/** Whether the values of an `ok` fit its invocation is for each model to say. */
export function pairOperations(values: Values): Operations {
  return new Pairing().advance(values);
}

/** Pairs the events of a history that may still grow. */
export class Pairing {
  private readonly clients = new Map<number, Client>();
  /** Direct-mapped by process, which spares nearly every event a look in the `Map`. */
  private readonly recent: (Client | undefined)[] = new Array(RECENT_CLIENTS).fill(undefined);
  private readonly faults: number[] = [];
  private readonly lostStarts = new Map<number, number>();
  private paired = 0;
  private firstUnpaired = -1;
  private operations: Operations = {
    count: 0,
    call: new Int32Array(0),
    completion: new Int32Array(0),
    outcome: new Uint8Array(0),
    session: new Int32Array(0),
    sessionCount: 0,
    hasRealTime: false,
    gap: -1,
    lostStarts: this.lostStarts,
    faults: this.faults,
  };

  /** `hasRealTime` is for a part of a run that is known to have invocations. It takes over the memory of `spent`. */
  constructor(hasRealTime = false, spent?: Operations) {
    const { call, completion, outcome, session } = spent ?? this.operations;
    this.operations = operationsWith(this.operations, { call, completion, outcome, session, hasRealTime });
  }

  /**
   * Takes a later snapshot of the history, after which earlier results are out of date. The operations that its new
   * events complete are added to `completed`, in that order.
   */
  advance(values: Values, completed?: number[]): Operations {
    const { history } = values;
    const { length, type } = history;
    const { recent, faults, lostStarts, operations: before } = this;
    let { count, sessionCount, gap, hasRealTime } = before;
    let { firstUnpaired } = this;
    const most = count + length - this.paired;
    const call = withRoom(before.call, count, most);
    const completion = withRoom(before.completion, count, most);
    const outcome = withRoom(before.outcome, count, most);
    const session = withRoom(before.session, count, most);

    for (let event = this.paired; event < length; event++) {
      const process = history.process[event] === NULL ? ABSENT : history.process[event]!;
      let client = recent[process & (RECENT_CLIENTS - 1)];
      if (client?.process !== process) {
        client = this.clientOf(values, process);
        recent[process & (RECENT_CLIENTS - 1)] = client;
      }
      if (client.role === "nemesis") {
        faults.push(event);
        continue;
      }
      if (client.role === "recorder" && values.name(history.f[event]!) === "gap") {
        if (gap < 0) gap = event;
        continue;
      }

      const open = client.open;
      if (
        gap >= 0 &&
        hasRealTime &&
        type[event] !== INVOKE &&
        !isTraceable(values, open < 0 ? -1 : call[open]!, event)
      ) {
        client.open = -1;
        continue;
      }
      if (type[event] !== INVOKE && open >= 0) {
        if (type[event] === OK) requireSameCall(values, call[open]!, event);
        completion[open] = event;
        outcome[open] = type[event]!;
        client.open = -1;
        client.ended = event;
        completed?.push(open);
        continue;
      }
      if (type[event] === INVOKE) {
        // After a gap, the earlier invocation's completion may be among what is missing.
        if (open >= 0 && gap < 0) throw doubleInvocation(values, call[open]!, event);
        hasRealTime = true;
        client.open = count;
      } else {
        if (gap >= 0) lostStarts.set(count, Math.max(gap, client.ended + 1));
        else if (firstUnpaired < 0) firstUnpaired = event;
        client.ended = event;
      }
      if (hasRealTime && firstUnpaired >= 0) throw unpairedCompletion(values, firstUnpaired);

      if (process !== ABSENT && client.session < 0) client.session = sessionCount++;
      if (type[event] !== INVOKE) completed?.push(count);
      call[count] = event;
      completion[count] = type[event] === INVOKE ? -1 : event;
      outcome[count] = type[event] === INVOKE ? INFO : type[event]!;
      session[count++] = process === ABSENT ? sessionCount++ : client.session;
    }
    this.paired = length;
    this.firstUnpaired = firstUnpaired;
    this.operations = { count, call, completion, outcome, session, sessionCount, hasRealTime, gap, lostStarts, faults };
    return this.operations;
  }

  private clientOf(values: Values, process: number): Client {
    let client = this.clients.get(process);
    if (!client) {
      const name = values.name(process);
      client = {
        process,
        role: name === "nemesis" || name === "recorder" ? name : "client",
        session: -1,
        open: -1,
        ended: -1,
      };
      this.clients.set(process, client);
    }
    return client;
  }
}

/**
 * Whether a completion after a gap can be told to be that of `call`, or with -1 for that, of an operation that it
 * describes itself. A completion and the next invocation may both be missing, so it must repeat what was asked. Any
 * other counts as missing too, which leaves the invocation's outcome unknown.
 */
function isTraceable(values: Values, call: number, completion: number): boolean {
  const { type, f, keyAt, valueAt, tape } = values.history;
  if (call < 0) return type[completion] === OK && tape[valueAt[completion]!] !== NULL;
  if (values.name(f[call]!) !== values.name(f[completion]!)) return false;
  if (type[completion] === INFO) return true;
  return values.equal(keyAt[call]!, keyAt[completion]!) && repeats(values, valueAt[call]!, valueAt[completion]!);
}

/** Whether the answer holds all that was asked. Null, and an empty list, leave room for anything. */
function repeats(values: Values, asked: number, answered: number): boolean {
  const { tape } = values.history;
  const [question, answer] = [tape[asked]!, tape[answered]!];
  if (question === NULL || (isList(question) && payloadOf(question) === 0)) return true;
  if (isScalar(question) || isScalar(answer) || isList(question) !== isList(answer)) return question === answer;
  const [parts, others] = [itemsAt(tape, asked), itemsAt(tape, answered)];
  if (isList(question)) {
    // A read may be invoked with no third element.
    const fits =
      parts.length === others.length || (parts.length === 2 && others.length === 3 && isScalar(tape[asked + 1]!));
    return fits && parts.every((part, i) => repeats(values, part, others[i]!));
  }
  const fields = new Map(others.flatMap((at, i) => (i % 2 === 0 ? [[values.identity(at), others[i + 1]!]] : [])));
  return parts.every((at, i) => i % 2 === 1 || repeats(values, parts[i + 1]!, fields.get(values.identity(at)) ?? 0));
}

/** Whether a gap lies between the operation's events, so that its completion may be that of a retry. */
export function spansGap({ call, completion, gap }: Operations, operation: number): boolean {
  return call[operation]! < gap && gap < completion[operation]!;
}

/** An error that points at an event's line. */
export function errorAt(history: History, event: number, code: ErrorCode, message: string): AlibiError {
  return new AlibiError(code, message, history.line[event]);
}

export function mismatchedCompletion(history: History, call: number, completion: number, how: string): AlibiError {
  const message = `this ok does not match its invocation on line ${history.line[call]}: ${how}`;
  return errorAt(history, completion, "mismatched-completion", message);
}

/** A completion may leave out `f` and `key`, but not change them. */
function requireSameCall(values: Values, call: number, completion: number): void {
  const { history } = values;
  const { f, keyAt } = history;
  if (f[call] !== f[completion] && f[completion] !== ABSENT && f[call] !== ABSENT) {
    if (values.name(f[call]!) !== values.name(f[completion]!)) {
      const [asked, answered] = [call, completion].map((event) => brief(values.scalar(f[event]!)));
      throw mismatchedCompletion(history, call, completion, `f was ${asked} and is now ${answered}`);
    }
  }
  if (keyAt[completion] !== 0 && !values.equal(keyAt[call]!, keyAt[completion]!)) {
    const [asked, answered] = [call, completion].map((event) => brief(values.decode(keyAt[event]!)));
    throw mismatchedCompletion(history, call, completion, `the key was ${asked} and is now ${answered}`);
  }
}

function doubleInvocation(values: Values, first: number, second: number): AlibiError {
  const { history } = values;
  const process = values.scalar(history.process[second]!);
  const open = `the invocation on line ${history.line[first]} is still open`;
  const message =
    process === null
      ? `${open}; with no "process" field, invocations and completions must alternate`
      : `process ${brief(process)} invokes again while ${open}; after a timeout, record an info or use a new process`;
  return errorAt(history, second, "double-invocation", message);
}

function unpairedCompletion(values: Values, event: number): AlibiError {
  const process = values.scalar(values.history.process[event]!);
  const whose = process === null ? "" : ` by process ${brief(process)}`;
  return errorAt(values.history, event, "unpaired-completion", `this completion has no open invocation${whose}`);
}

/** By event, its operation, or -1 for one of the nemesis. */
export function ownersOf(operations: Operations, eventCount: number): Int32Array {
  const owners = new Int32Array(eventCount).fill(-1);
  for (let operation = 0; operation < operations.count; operation++) {
    owners[operations.call[operation]!] = operation;
    owners[lastEventOf(operations, operation)] = operation;
  }
  return owners;
}
