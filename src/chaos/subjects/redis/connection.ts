/** One client of Redis. Each operation is one command, one script or one MULTI, so it is atomic. */

import { Redis, type RedisOptions, ReplyError } from "ioredis";
import type { LogCall } from "../../../../checkers/models/log/simulation/workload.ts";
import type { TransactionStep } from "../../../../checkers/models/transactions/simulation/workload.ts";
import type { Call } from "../../../../checkers/simulation/workload.ts";
import type { Value } from "../../../../histories/history.ts";
import type { WorkloadModel, WorkloadPlan } from "../../../contracts/scenario.ts";
import type { Attempt } from "../../../recorder/client.ts";
import { beforeEffect, DefiniteFailure, Mismatch } from "../../../recorder/outcome.ts";
import { heeding } from "../../common/waits.ts";
import { onlyReads, type Request, requestOf, unwritten } from "../../subject/requests.ts";
import type { Connection } from "../../subject/subject.ts";
import { type Command, type Entries, recordsOf, type StreamClient } from "./streams.ts";

/** By default ioredis reconnects and sends unanswered commands again, which applies a write twice. */
const SEND_ONCE = {
  lazyConnect: true,
  retryStrategy: null,
  autoResendUnfulfilledCommands: false,
  enableOfflineQueue: false,
  maintNotifications: "disabled",
  enableReadyCheck: false,
  disableClientInfo: true,
  protocol: 2,
  disconnectTimeout: 0,
} satisfies RedisOptions;

/** Redis gives these in place of running a command, a script's first write, or any step of a MULTI that it accepted. */
const REFUSAL = /^(READONLY|LOADING|MASTERDOWN|NOREPLICAS|MISCONF|OOM|BUSY|EXECABORT) /;

const CAS = `if (redis.call("GET", KEYS[1]) or "null") ~= ARGV[1] then return 0 end
redis.call("SET", KEYS[1], ARGV[2])
return 1`;
const TRANSFER = `if tonumber(redis.call("GET", KEYS[1]) or 0) < tonumber(ARGV[1]) then return 0 end
redis.call("DECRBY", KEYS[1], ARGV[1])
redis.call("INCRBY", KEYS[2], ARGV[1])
return 1`;

/** Resolves once the server itself has answered: a proxy accepts connections even for one that is down. */
export async function connect(address: string, signal: AbortSignal): Promise<Redis> {
  signal.throwIfAborted();
  const redis = new Redis(address, SEND_ONCE);
  let cause: unknown;
  redis.on("error", (error) => {
    cause = error;
  });
  const close = (): void => redis.disconnect();
  try {
    await heeding(signal, close, () => redis.connect().then(() => redis.ping()));
    return redis;
  } catch (error) {
    close();
    throw cause ?? error;
  }
}

export function readCommand(model: WorkloadModel, key: string): Command {
  if (model === "log") return ["xrange", key, "-", "+"];
  if (model === "list-append") return ["lrange", key, "0", "-1"];
  return [model === "set" ? "smembers" : "get", key];
}

export function valueOfReply(model: WorkloadModel, reply: unknown): Value {
  if (model === "log") return recordsOf(reply as Entries);
  if (!Array.isArray(reply)) return reply === null ? unwritten(model) : Number(reply);
  const elements = reply.map(Number);
  return model === "set" ? elements.sort((a, b) => a - b) : elements;
}

export class RedisConnection implements Connection {
  readonly node: string;
  private readonly redis: Redis;
  private readonly workload: WorkloadPlan;
  private readonly prefix: string;
  private readonly streams: StreamClient;
  private refused = false;

  constructor(node: string, redis: Redis, workload: WorkloadPlan, prefix: string, streams: StreamClient) {
    this.streams = streams;
    this.node = node;
    this.redis = redis;
    this.workload = workload;
    this.prefix = prefix;
  }

  /** A server that refuses may be the primary no longer. */
  get broken(): boolean {
    return this.refused || this.redis.status !== "ready";
  }

  async perform(call: Call, attempt: Attempt): Promise<unknown> {
    if (this.broken) throw new DefiniteFailure("the connection had closed");
    if (this.workload.model === "log") {
      const send = (): Promise<unknown> =>
        this.streams.perform(call as LogCall, attempt, (commands) => this.multi(commands));
      return call.f === "poll" ? beforeEffect(send) : this.unlessRefused(send());
    }
    const request = requestOf(this.workload, call);
    return onlyReads(request) ? beforeEffect(() => this.send(request)) : this.unlessRefused(this.send(request));
  }

  close(): void {
    this.redis.disconnect();
  }

  private unlessRefused(answer: Promise<unknown>): Promise<unknown> {
    return answer.catch((cause) => {
      if (!(cause instanceof ReplyError && REFUSAL.test(cause.message))) throw cause;
      this.refused = true;
      throw new DefiniteFailure(cause.message, { cause });
    });
  }

  private async send(request: Request): Promise<unknown> {
    const { redis, prefix } = this;
    const { model } = this.workload;
    switch (request.kind) {
      case "txn":
        return this.transact(request.steps);
      case "read":
        return valueOfReply(model, await redis.call(...readCommand(model, prefix + request.key)));
      case "balances": {
        const replies = await redis.mget(request.accounts.map((account) => prefix + account));
        return Object.fromEntries(request.accounts.map((account, at) => [account, valueOfReply(model, replies[at])]));
      }
      case "cas":
        if (await redis.eval(CAS, 1, prefix + request.key, `${request.expected}`, request.value)) return undefined;
        throw new Mismatch();
      case "transfer":
        if (await redis.eval(TRANSFER, 2, prefix + request.from, prefix + request.to, request.amount)) return undefined;
        throw new DefiniteFailure("overdraft");
      default:
        await redis.call(
          { write: "set", insert: "sadd", increment: "incrby" }[request.kind],
          prefix + request.key,
          request.value,
        );
        return undefined;
    }
  }

  private async transact(steps: readonly TransactionStep[]): Promise<TransactionStep[]> {
    const { model } = this.workload;
    const replies = await this.multi(
      steps.map(([f, key, value]) =>
        f === "r"
          ? readCommand(model, this.prefix + key)
          : [f === "w" ? "set" : "rpush", this.prefix + key, `${value}`],
      ),
    );
    return steps.map(([f, key, value], place) => [f, key, f === "r" ? valueOfReply(model, replies[place]) : value]);
  }

  private async multi(commands: readonly Command[]): Promise<unknown[]> {
    const { redis } = this;
    // Steps that were sent behind a refused MULTI would each run alone, even if EXEC then answered EXECABORT.
    await beforeEffect(() =>
      redis.call("multi").catch((error) => {
        this.refused = true;
        throw error;
      }),
    );
    // A step that is refused aborts the EXEC, and a lost connection fails it too.
    for (const command of commands) redis.call(...command).catch(() => {});
    const replies = (await redis.call("exec")) as unknown[];
    const failure = replies.find((reply) => reply instanceof Error);
    // Redis ran the other steps all the same, so this must not pass for a refusal.
    if (failure) throw new Error(`one step failed: ${failure.message}`);
    return replies;
  }
}
