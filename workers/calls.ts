/** Calls to another thread or process. A pool, a lone thread and a child process all take the same `Task`. */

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

/** What the other side offers: functions of one argument. Arguments and results are plain data. */
export type Methods<Api> = { readonly [Name in keyof Api]: (argument: never) => unknown };
export type ArgumentOf<Api extends Methods<Api>, Name extends keyof Api> = Parameters<Api[Name]>[0];
export type ResultOf<Api extends Methods<Api>, Name extends keyof Api> = Awaited<ReturnType<Api[Name]>>;

export interface Task<Api> {
  readonly name: keyof Api;
  readonly argument: unknown;
}

export interface Reply {
  readonly result?: unknown;
  readonly failure?: Failure;
}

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

export function resultOf<Result>({ result, failure }: Reply): Result {
  if (failure) throw errorOf(failure);
  return result as Result;
}

export async function replyTo<Api extends Methods<Api>>(api: Api, { name, argument }: Task<Api>): Promise<Reply> {
  try {
    return { result: await api[name](argument as never) };
  } catch (error) {
    return { failure: failureOf(error) };
  }
}

export function answerCalls<Api extends Methods<Api>>(channel: Channel, api: Api): void {
  channel.on("message", async (message) => {
    const { id, ...task } = message as Task<Api> & { id: number };
    const reply = await replyTo(api, task);
    try {
      channel.postMessage({ id, ...reply }, transfersOf(reply.result));
    } catch (error) {
      channel.postMessage({ id, failure: failureOf(error) }, []);
    }
  });
}

/** Calls a thread or a process that keeps state, and so cannot be part of a pool. */
export class Caller<Api extends Methods<Api>> {
  /** Resolves once the other side is gone, with the reason. Every call then rejects with it. */
  readonly gone: Promise<Error>;
  private readonly channel: Channel;
  private readonly waiting = new Map<number, (reply: Reply) => void>();
  private nextId = 0;
  private cause: Error | undefined;

  constructor(channel: Channel, gone: Promise<Error>) {
    this.channel = channel;
    channel.on("message", (message) => {
      const reply = message as Reply & { id: number };
      this.waiting.get(reply.id)?.(reply);
      this.waiting.delete(reply.id);
    });
    this.gone = gone.then((cause) => {
      this.cause = cause;
      for (const settle of this.waiting.values()) settle({ failure: { message: cause.message } });
      this.waiting.clear();
      return cause;
    });
  }

  get alive(): boolean {
    return this.cause === undefined;
  }

  async call<Name extends keyof Api>(name: Name, argument: ArgumentOf<Api, Name>): Promise<ResultOf<Api, Name>> {
    if (this.cause) throw this.cause;
    const id = this.nextId++;
    this.channel.postMessage({ id, name, argument }, transfersOf(argument));
    return resultOf<ResultOf<Api, Name>>(await new Promise<Reply>((resolve) => this.waiting.set(id, resolve)));
  }
}
