/** A log whose transactions commit at one instant, each with a marker that uses up an offset. */

import type { Value } from "../../../../histories/history.ts";
import type { Reply, Simulation, Store, Task, World } from "../../../simulation/simulation.ts";
import { type LogCall, logWorkload, READ_WHOLE } from "./workload.ts";

const MAX_POLLED = 8;
const ABORT_SHARE = 0.02;

export const LOG: Simulation<"log"> = {
  name: "log",
  isolations: ["read-committed"],
  bugs: {
    "lost-write": "a message is acknowledged, and its offset stays empty",
    "reused-offset": "a message is acknowledged, and the next takes its offset",
    "duplicate-write": "a message is stored twice",
    "aborted-read": "a transaction fails, and its messages are stored",
    "skipped-poll": "a consumer passes over a message",
    "rewound-poll": "a consumer gets a message again",
  },
  options: ["keys", "distribution", "reads", "minLength", "maxLength", "writesPerKey"],
  defaults: { maxLength: 2, writesPerKey: 1024 },
  workload: logWorkload,
  store: logStore,
  endsWithReads: true,
  keying: "own",
  writesPerKey: 1024,
  stepsOf: ({ f, value }) => {
    const names = f === "assign" ? [f] : (value as readonly (readonly string[])[]).map(([name]) => name!);
    return { names, writes: names.includes("send") };
  },
};

function logStore(world: World): Store<LogCall> {
  const partitions = new Map<number, { next: number; readonly records: Value[] }>();
  /** By client and key, how many records it has had. */
  const consumers = new Map<number, Map<number, number>>();
  /** By client, how many calls it has made. A call that arrives after a later one finds its connection gone. */
  const calls = new Map<number, number>();
  const partitionOf = (key: number) => partitions.get(key) ?? partitions.set(key, { next: 0, records: [] }).get(key)!;

  function append(key: number, value: number): number {
    const partition = partitionOf(key);
    const offset = partition.next;
    if (world.strikes("reused-offset")) return offset;
    if (!world.strikes("lost-write")) partition.records.push([offset, value]);
    if (world.strikes("duplicate-write")) partition.records.push([++partition.next, value]);
    partition.next += world.random.between(1, 2);
    return offset;
  }

  function poll(places: Map<number, number>): Value {
    const result: Record<string, Value> = {};
    for (const [key, place] of places) {
      const from = Math.max(0, place + Number(world.strikes("skipped-poll")) - Number(world.strikes("rewound-poll")));
      const records = partitionOf(key).records.slice(from, from + MAX_POLLED);
      if (records.length === 0) continue;
      result[key] = records;
      places.set(key, from + records.length);
    }
    return result;
  }

  function* perform(call: LogCall, client: number, turn: number): Task<Reply> {
    yield world.latency();
    const places = (calls.get(client) === turn && consumers.get(client)) || new Map<number, number>();
    if (call.f === "assign") {
      const start = (key: number): number => places.get(key) ?? partitionOf(key).records.length;
      if (calls.get(client) === turn) consumers.set(client, new Map(call.value.map((key) => [key, start(key)])));
      return { type: "ok" };
    }
    if (call.key !== undefined) {
      const { records } = partitionOf(call.key);
      if (calls.get(client) === turn) consumers.set(client, places.set(call.key, records.length));
      return { type: "ok", value: [["poll", { [call.key]: [...records] }]], ...READ_WHOLE };
    }
    const aborts = call.f === "txn" && world.random.chance(ABORT_SHARE);
    if (aborts && !world.strikes("aborted-read")) return { type: "fail", error: "aborted" };
    const polled = call.value.map(([f]) => (f === "poll" ? poll(places) : null));
    const value = call.value.map((step, i) =>
      step[0] === "poll" ? ["poll", polled[i]!] : ["send", step[1], [append(step[1], step[2]), step[2]]],
    );
    return aborts ? { type: "fail", error: "aborted" } : { type: "ok", value };
  }

  return {
    perform(call, client) {
      calls.set(client, (calls.get(client) ?? 0) + 1);
      return perform(call, client, calls.get(client)!);
    },
  };
}
