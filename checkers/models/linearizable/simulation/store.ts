/** Registers on which each operation takes effect at one instant. */

import type { Reply, Simulation, Store, Task, World } from "../../../simulation/simulation.ts";
import { casRegisterWorkload, type RegisterCall } from "./workload.ts";

export const CAS_REGISTER: Simulation<"cas-register"> = {
  name: "cas-register",
  isolations: ["linearizable"],
  bugs: {
    "stale-read": "a read returns a value that has been replaced",
    "lost-write": "a write is acknowledged and dropped",
    "false-mismatch": "a cas that matches is answered as one that did not",
  },
  options: ["keys", "distribution", "reads", "values"],
  workload: casRegisterWorkload,
  store: registerStore,
  keying: "each",
  writesPerKey: 128,
};

function registerStore(world: World): Store<RegisterCall> {
  // Far enough back that the operations in flight can seldom excuse a stale read.
  const remembered = 4 * world.settings.clients;
  /** By key, its latest values, the newest last. */
  const registers = new Map<number, (number | null)[]>();
  return {
    *perform(call): Task<Reply> {
      yield world.latency();
      if (!registers.has(call.key)) registers.set(call.key, [null]);
      const held = registers.get(call.key)!;
      if (call.f === "read") return { type: "ok", value: held.at(world.strikes("stale-read") ? 0 : -1) ?? null };
      const isRefused = call.f === "cas" && (held.at(-1) !== call.value[0] || world.strikes("false-mismatch"));
      if (isRefused) return { type: "fail", error: "mismatch" };
      if (!world.strikes("lost-write")) held.push(call.f === "cas" ? call.value[1] : call.value);
      if (held.length > remembered) held.shift();
      return { type: "ok" };
    },
  };
}
