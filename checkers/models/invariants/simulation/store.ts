/** A set, a counter and a bank whose operations are atomic; a set and a counter that gossip; and keys in several parts. */

import type { Value } from "../../../../histories/history.ts";
import type { Reply, Simulation, Store, Task, World } from "../../../simulation/simulation.ts";
import type { Call } from "../../../simulation/workload.ts";
import {
  type AddCall,
  type BankCall,
  bankWorkload,
  counterWorkload,
  OPENING_BALANCE,
  type SequentialCall,
  sequentialWorkload,
  setWorkload,
} from "./workload.ts";

export const SET: Simulation<"set"> = {
  name: "set",
  isolations: ["linearizable"],
  bugs: { "lost-write": "an add is acknowledged and dropped" },
  options: ["reads"],
  // Every read lists the whole set, so reads make the file grow with the square of its operations.
  defaults: { reads: 0 },
  workload: setWorkload,
  store: setStore,
  endsWithReads: true,
  keying: "none",
  writesPerKey: 64,
  marksFinalReads: true,
};

export const COUNTER: Simulation<"counter"> = {
  name: "counter",
  isolations: ["linearizable"],
  bugs: { "lost-write": "an add is acknowledged and dropped", "duplicate-write": "an add is applied twice" },
  options: ["reads"],
  workload: counterWorkload,
  store: counterStore,
  endsWithReads: true,
  keying: "none",
  writesPerKey: 1024,
};

const LAGGING_BUGS = { "lost-gossip": "an add is acknowledged, and never reaches one of the nodes" };
/** An add reaches the other nodes after this long. */
const GOSSIP_NANOS = 2_000_000;
const NODES = 3;
const FINAL = "final?";

export const G_SET: Simulation<"g-set"> = {
  ...SET,
  name: "g-set",
  isolations: ["eventual"],
  bugs: LAGGING_BUGS,
  defaults: { reads: 0.02 },
  workload: (random, settings) => ({ ...setWorkload(random, settings), readBack: finalReads }),
  store: (world) => gossipingStore(world, (adds) => adds),
};

export const PN_COUNTER: Simulation<"pn-counter"> = {
  ...COUNTER,
  name: "pn-counter",
  isolations: ["eventual"],
  bugs: LAGGING_BUGS,
  workload: (random, settings) => ({ ...counterWorkload(random, settings), readBack: finalReads }),
  store: (world) => gossipingStore(world, (adds) => adds.reduce((sum, amount) => sum + amount, 0)),
};

export const BANK: Simulation<"bank"> = {
  name: "bank",
  isolations: ["strict-serializable"],
  bugs: {
    "torn-transfer": "a transfer's debit is seen before its credit",
    overdraft: "a transfer does not check the balance",
  },
  options: ["keys", "reads"],
  refusesKeys: (keys) => (keys < 2 ? "a bank needs at least two accounts, and has one for each key" : undefined),
  workload: bankWorkload,
  store: bankStore,
  endsWithReads: true,
  keying: "own",
  writesPerKey: 0,
  checkOptions: ({ keys }) => ({ totalAmount: keys * OPENING_BALANCE }),
};

export const SEQUENTIAL: Simulation<"sequential"> = {
  name: "sequential",
  isolations: ["linearizable"],
  bugs: { "reordered-write": "the parts of a key become visible in reverse" },
  options: ["reads"],
  workload: sequentialWorkload,
  store: partedStore,
  endsWithReads: true,
  keying: "own",
  writesPerKey: 0,
};

const PARTS = [0, 1, 2, 3, 4];

/** Each part of a key is written, and read, in a request of its own. */
function partedStore(world: World): Store<SequentialCall> {
  const written = new Set<string>();
  return {
    *perform({ f, value: key }): Task<Reply> {
      const found: Value[] = [];
      for (const part of f === "read" || world.strikes("reordered-write") ? PARTS.toReversed() : PARTS) {
        yield world.latency();
        const name = `${key}_${part}`;
        if (f === "write") written.add(name);
        else found.push(written.has(name) ? name : null);
      }
      return f === "write" ? { type: "ok" } : { type: "ok", value: [key, found] };
    },
  };
}

function setStore(world: World): Store<AddCall> {
  const elements: number[] = [];
  return {
    *perform(call): Task<Reply> {
      yield world.latency();
      if (call.f === "read") return { type: "ok", value: [...elements] };
      if (!world.strikes("lost-write")) elements.push(call.value);
      return { type: "ok" };
    },
  };
}

function counterStore(world: World): Store<AddCall> {
  let total = 0;
  return {
    *perform(call): Task<Reply> {
      yield world.latency();
      if (call.f === "read") return { type: "ok", value: total };
      if (!world.strikes("lost-write")) total += call.value;
      if (world.strikes("duplicate-write")) total += call.value;
      return { type: "ok" };
    },
  };
}

function finalReads(): Call[] {
  return Array.from({ length: NODES }, () => ({ f: "read", value: null, [FINAL]: true }));
}

/** Each call goes to the next node. A final read waits until the gossip has come in. */
function gossipingStore(world: World, show: (adds: number[]) => Value): Store<AddCall> {
  const logs = Array.from({ length: NODES }, (): { value: number; arrival: number }[] => []);
  let calls = 0;
  return {
    *perform(call): Task<Reply> {
      const node = calls++ % NODES;
      const isFinal = FINAL in call;
      yield isFinal ? GOSSIP_NANOS : world.latency();
      const now = world.now();
      if (call.f === "read") {
        const adds = logs[node]!.filter(({ arrival }) => arrival <= now).map(({ value }) => value);
        return { type: "ok", value: show(adds), ...(isFinal && { [FINAL]: true }) };
      }
      const missed = world.strikes("lost-gossip") ? (node + 1) % NODES : -1;
      for (const [other, log] of logs.entries()) {
        if (other !== missed) log.push({ value: call.value, arrival: other === node ? now : now + GOSSIP_NANOS });
      }
      return { type: "ok" };
    },
  };
}

function bankStore(world: World): Store<BankCall> {
  const balances = new Array<number>(world.settings.keys).fill(OPENING_BALANCE);
  return {
    *perform(call): Task<Reply> {
      yield world.latency();
      if (call.f === "read") return { type: "ok", value: Object.fromEntries(balances.entries()) };
      const { from, to, amount } = call.value;
      if (balances[from]! < amount && !world.strikes("overdraft")) return { type: "fail", error: "insufficient funds" };
      balances[from]! -= amount;
      if (world.strikes("torn-transfer")) yield world.latency();
      balances[to]! += amount;
      return { type: "ok" };
    },
  };
}
