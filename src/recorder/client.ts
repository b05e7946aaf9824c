/** One client of the system under test: it does one operation at a time, and records both ends of each. */

import { AlibiError } from "../../histories/errors.ts";
import type { EventType } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import { Encoder } from "./encode.ts";
import { errorFields, type FailOn, failureFields, isDefinite, type Outcome } from "./outcome.ts";

/** What is asked. Further fields, such as `node`, are recorded on both events. */
export interface Operation {
  readonly f: string;
  readonly key?: unknown;
  readonly value?: unknown;
  readonly [field: string]: unknown;
}

export interface CallOptions {
  /** After this long, an operation is `info`. The default is 10,000, and `Infinity` waits for ever. */
  readonly timeoutMs?: number;
  /** The errors that prove an operation had no effect. By default, only `DefiniteFailure` does. */
  readonly failOn?: FailOn;
}

export interface Attempt {
  /** Aborts at the timeout. Discard the connection then, since its reply may still come. */
  readonly signal: AbortSignal;
  /** Adds fields to the completion, such as a `version`. */
  note(fields: { readonly [field: string]: unknown }): void;
}

/** It returns the value of the `ok`, or nothing if that is the invocation's. */
export type Action<Result> = (attempt: Attempt) => Result | PromiseLike<Result>;

export interface Client {
  /** The process of the next operation. It changes after each `info`. */
  readonly process: number;
  /** Runs the action and records it. What the action throws is returned, as a `fail` or an `info`. */
  call<Result>(operation: Operation, action: Action<Result>, options?: CallOptions): Promise<Outcome<Result>>;
}

/** What a client needs of its recorder. */
export interface Journal {
  newProcess(): number;
  /** Reads the clock and takes the event, in one step. */
  write(process: number, type: EventType, fields: string): void;
  /** Lets timers and sockets run, if they have been kept waiting. */
  breathe(): Promise<void> | undefined;
  /** Starts a timer, and gives the way to cancel it. */
  after(millis: number, action: () => void): () => void;
}

const DEFAULT_TIMEOUT_MS = 10_000;
/** Node would fire a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

export function validateCallOptions({ timeoutMs, failOn }: CallOptions): void {
  if (timeoutMs !== undefined && !(typeof timeoutMs === "number" && timeoutMs > 0)) {
    throw new AlibiError("usage", `timeoutMs must be a number above 0, not ${brief(timeoutMs)}`);
  }
  // A misspelt constant is undefined, which is also the `errno` of most errors.
  const isCodes = Array.isArray(failOn) && failOn.every((code) => typeof code === "string" || typeof code === "number");
  if (failOn !== undefined && typeof failOn !== "function" && !isCodes) {
    throw new AlibiError("usage", `failOn must be a list of error codes or a function, not ${brief(failOn)}`);
  }
}

export class RecordingClient implements Client {
  process: number;
  private readonly journal: Journal;
  private readonly defaults: CallOptions;
  private readonly node: string | undefined;
  private readonly encoder: Encoder;
  private busy = false;

  constructor(journal: Journal, defaults: CallOptions, node: string | undefined, encoder = new Encoder()) {
    validateCallOptions(defaults);
    this.journal = journal;
    this.defaults = defaults;
    this.node = node;
    this.encoder = encoder;
    this.process = journal.newProcess();
  }

  async call<Result>(
    operation: Operation,
    action: Action<Result>,
    options: CallOptions = {},
  ): Promise<Outcome<Result>> {
    if (this.busy) throw new AlibiError("usage", "a client does one operation at a time; make one for each task");
    if (typeof operation?.f !== "string") throw new AlibiError("usage", 'an operation needs an "f", such as "read"');
    if (typeof action !== "function") {
      throw new AlibiError(
        "usage",
        "pass the action as a function, so that it starts after its invocation is recorded",
      );
    }
    validateCallOptions(options);
    const timeoutMs = options.timeoutMs ?? this.defaults.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    const failOn = options.failOn ?? this.defaults.failOn ?? [];
    const { encoder } = this;
    // Encoded now, because the action may fill in its reads in place.
    const { value = null, ...named } = operation;
    const head = encoder.fields({ ...named, node: named.node ?? this.node });
    const asked = encoder.fields({ value });
    const attempt = new RunningAttempt();

    this.journal.write(this.process, "invoke", head + asked);
    this.busy = true;
    let outcome: Outcome<Result>;
    try {
      const ending = await attempt.run(action, timeoutMs, this.journal);
      if ("result" in ending) {
        const answered =
          ending.result === undefined ? unanswered(encoder, value, asked) : encoder.fields({ value: ending.result });
        this.complete("ok", head + answered + encoder.fields(attempt.notesOn(named)));
        outcome = { type: "ok", value: ending.result };
      } else {
        const { error } = ending;
        const type = !attempt.timedOut && isDefinite(error, failOn) ? "fail" : "info";
        const cause = type === "fail" ? failureFields(error) : errorFields(error);
        this.complete(type, head + asked + encoder.fields({ ...cause, ...attempt.notesOn(named) }));
        outcome = { type, error };
      }
    } catch (mistake) {
      // The test's own mistake, such as an answer that cannot be recorded. The operation may still have happened.
      this.complete("info", head + asked + encoder.fields(errorFields(mistake)));
      throw mistake;
    }
    await this.journal.breathe();
    return outcome;
  }

  private complete(type: EventType, fields: string): void {
    const { process } = this;
    this.busy = false;
    // The operation may yet take effect, so its process stays busy for good.
    if (type === "info") this.process = this.journal.newProcess();
    this.journal.write(process, type, fields);
  }
}

/** The value of an `ok` whose action returned nothing. A blank read would pass for an empty answer: a false alarm. */
function unanswered(encoder: Encoder, value: unknown, asked: string): string {
  const isBlankRead = (step: unknown): boolean =>
    Array.isArray(step) && (step[0] === "r" || step.length === 3) && (step[2] ?? null) === null;
  if (!Array.isArray(value) || !value.some(Array.isArray)) return asked;
  if (!value.some(isBlankRead) && encoder.fields({ value }) === asked) return asked;
  throw new AlibiError("usage", "the action returned nothing; it must return its steps, with the reads filled in");
}

class RunningAttempt implements Attempt {
  timedOut = false;
  /** Made on demand: it costs more than recording the operation. */
  private controller: AbortController | undefined;
  private notes: object | undefined;

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.timedOut) this.controller.abort();
    return this.controller.signal;
  }

  readonly note = (fields: object): void => {
    this.notes = { ...this.notes, ...fields };
  };

  notesOn(named: object): object {
    const repeated = Object.keys(this.notes ?? {}).find((name) => name === "value" || name === "key" || name in named);
    if (repeated) throw new AlibiError("usage", `a note cannot change the operation's ${brief(repeated)}`);
    return this.notes ?? {};
  }

  run<Result>(
    action: Action<Result>,
    timeoutMs: number,
    journal: Journal,
  ): Promise<{ result: Result } | { error: unknown }> {
    return new Promise((resolve) => {
      const expire = (): void => {
        this.timedOut = true;
        const error = Object.assign(new Error(`no answer within ${timeoutMs} ms`), { code: "timeout" });
        resolve({ error });
        this.controller?.abort(error);
      };
      const cancel = timeoutMs > MAX_TIMER_MS ? undefined : journal.after(timeoutMs, expire);
      const end = (ending: { result: Result } | { error: unknown }): void => {
        cancel?.();
        resolve(ending);
      };
      new Promise<Result>((settle) => settle(action(this))).then(
        (result) => end({ result }),
        (error) => end({ error }),
      );
    });
  }
}
