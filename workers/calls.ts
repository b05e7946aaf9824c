/** Calls to a thread or a process that keeps state, and so cannot be part of a pool. */

import type { Transferable } from "node:worker_threads";
import { AlibiError, type ErrorCode, messageOf } from "../histories/errors.ts";

/** An error as data, since one that crosses threads loses its class. Only an `AlibiError` has a code. */
export interface Failure {
  readonly code?: ErrorCode;
  readonly message: string;
  readonly line?: number;
}

/** A worker, a message port, or the like. */
export interface Channel {
  postMessage(message: object, transfers: Transferable[]): void;
  on(event: "message", listener: (message: unknown) => void): unknown;
}

type Methods<Api> = { readonly [Name in keyof Api]: (argument: never) => unknown };
type Answer = { readonly id: number; readonly result?: unknown; readonly failure?: Failure };

const transfers = new WeakMap<object, readonly Transferable[]>();

/** Marks an argument or a result, so that `parts` of it change threads without a copy. This side loses them. */
export function moving<T extends object>(value: T, ...parts: Uint8Array[]): T {
  transfers.set(
    value,
    parts.map((part) => part.buffer as ArrayBuffer),
  );
  return value;
}

export function transfersOf(value: unknown): Transferable[] {
  return [...(transfers.get(value as object) ?? [])];
}

export function failureOf(error: unknown): Failure {
  if (error instanceof AlibiError) return { code: error.code, message: error.message, line: error.line };
  if (process.env.ALIBI_DEBUG) console.error(error);
  return { message: messageOf(error) };
}

export function errorOf({ code, message, line }: Failure): Error {
  return code ? new AlibiError(code, message, line) : new Error(message);
}

export function answerCalls<Api extends Methods<Api>>(channel: Channel, api: Api): void {
  channel.on("message", async (message) => {
    const { id, name, argument } = message as { id: number; name: keyof Api; argument: never };
    try {
      const result = await api[name](argument);
      channel.postMessage({ id, result }, transfersOf(result));
    } catch (error) {
      channel.postMessage({ id, failure: failureOf(error) }, []);
    }
  });
}

export class Caller<Api extends Methods<Api>> {
  /** Resolves once the other side is gone, with the reason. Every call then rejects with it. */
  readonly gone: Promise<Error>;
  private readonly channel: Channel;
  private readonly waiting = new Map<number, (answer: Answer) => void>();
  private nextId = 0;
  private cause: Error | undefined;

  constructor(channel: Channel, gone: Promise<Error>) {
    this.channel = channel;
    channel.on("message", (message) => {
      const answer = message as Answer;
      this.waiting.get(answer.id)?.(answer);
      this.waiting.delete(answer.id);
    });
    this.gone = gone.then((cause) => {
      this.cause = cause;
      for (const [id, settle] of this.waiting) settle({ id, failure: { message: cause.message } });
      this.waiting.clear();
      return cause;
    });
  }

  get alive(): boolean {
    return this.cause === undefined;
  }

  async call<Name extends keyof Api>(
    name: Name,
    argument: Parameters<Api[Name]>[0],
  ): Promise<Awaited<ReturnType<Api[Name]>>> {
    if (this.cause) throw this.cause;
    const id = this.nextId++;
    this.channel.postMessage({ id, name, argument }, transfersOf(argument));
    const { result, failure } = await new Promise<Answer>((resolve) => this.waiting.set(id, resolve));
    if (failure) throw errorOf(failure);
    return result as Awaited<ReturnType<Api[Name]>>;
  }
}
