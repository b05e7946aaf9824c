/** Redis Streams as a partitioned log. A stream is a partition, and its entries get the ids 0-1, 0-2 and so on. */

import { type LogCall, type LogStep, READ_WHOLE } from "../../../../checkers/models/log/simulation/workload.ts";
import type { Call } from "../../../../checkers/simulation/workload.ts";
import type { Attempt } from "../../../recorder/client.ts";

export type Command = [name: string, ...args: string[]];
export type Entries = readonly [id: string, fields: [name: string, value: string]][];
/** Runs the commands as one, and gives their replies. */
type Execute = (commands: readonly Command[]) => Promise<unknown[]>;

const MAX_POLLED = 8;

const offsetOf = (id: string): number => Number(id.split("-")[1]);

export function recordsOf(entries: Entries): [offset: number, value: number][] {
  return entries.map(([id, [, value]]) => [offsetOf(id), Number(value)]);
}

/** Within a MULTI, a poll would see the sends before it, and a second poll would repeat the first. */
export function pollingFirst(call: Call): Call {
  if (call.f !== "txn") return call;
  const steps = call.value as readonly LogStep[];
  const sends = steps.filter(([f]) => f === "send");
  return { ...call, value: sends.length < steps.length ? [["poll"], ...sends] : sends };
}

/** It outlives a connection, as a process keeps its places through a call that fails. */
export class StreamClient {
  private readonly prefix: string;
  /** By key that it was given, the last offset that it got. */
  private places = new Map<number, number>();

  constructor(prefix: string) {
    this.prefix = prefix;
  }

  async perform(call: LogCall, attempt: Attempt, execute: Execute): Promise<unknown> {
    const { prefix, places } = this;
    if (call.f === "assign") {
      this.places = new Map(call.value.map((key) => [key, places.get(key) ?? 0]));
      return undefined;
    }
    // A reply that comes after the timeout is not recorded, so it must not move the consumer.
    const deliver = (key: number, entries: Entries): [number, unknown] => {
      const records = recordsOf(entries);
      if (!attempt.signal.aborted) places.set(key, records.at(-1)?.[0] ?? 0);
      return [key, records];
    };
    if (call.key !== undefined) {
      const [entries] = await execute([["xrange", prefix + call.key, "-", "+"]]);
      attempt.note(READ_WHOLE);
      return [["poll", Object.fromEntries([deliver(call.key, entries as Entries)])]];
    }
    const [streams, ids] = [[...places.keys()].map((key) => prefix + key), [...places.values()].map((at) => `0-${at}`)];
    const poll: Command =
      places.size > 0 ? ["xread", "COUNT", `${MAX_POLLED}`, "STREAMS", ...streams, ...ids] : ["ping"];
    const replies = await execute(
      call.value.map((step) => (step[0] === "poll" ? poll : ["xadd", prefix + step[1], "0-*", "value", `${step[2]}`])),
    );
    return call.value.map((step, at) => {
      const reply = replies[at];
      if (step[0] === "send") return ["send", step[1], [offsetOf(reply as string), step[2]]];
      const found = (Array.isArray(reply) ? reply : []) as [stream: string, entries: Entries][];
      return [
        "poll",
        Object.fromEntries(found.map(([stream, entries]) => deliver(Number(stream.slice(prefix.length)), entries))),
      ];
    });
  }
}
