// The subject for a build of replicated-store.mjs. Its setting `dodge` makes the test easier in one of three ways.

import { pathToFileURL } from "node:url";
import { beforeEffect } from "alibi-checker/chaos";
import { NAMES } from "./replicated-names.mjs";

const refusal = (text) => beforeEffect(() => Promise.reject(new Error(text)));

export default {
  name: "replicated",
  models: ["list-append", "cas-register"],
  virtual: true,
  async start({ clock, nodes, settings: { dodge, grumbles } }) {
    const store = (await import(pathToFileURL(nodes[0].program).href)).openStore(clock);
    const perform = async (own, { f, key, value }, attempt) => {
      const [step, name, written] = f === "txn" ? value[0] : [f, key, value];
      const reads = step[0] === "r";
      const at = reads && dodge === "primary" ? 0 : own;
      attempt.note({ node: NAMES[at] });
      await new Promise((resolve) => clock.after(4, resolve));
      if (!store.isUp(at)) await refusal("connection refused");
      const { error, values, isBehind, silent } = reads ? store.read(at, name) : store.write(at, name, written);
      if (error) await refusal(error);
      if (silent) await new Promise((resolve) => clock.after(1000, resolve));
      if (isBehind && dodge === "doubt") throw new Error("timed out");
      if (f !== "txn") return reads ? (values.at(-1) ?? null) : value;
      return reads ? [[step, name, values]] : value;
    };
    const processOf = (at) => ({
      kill: async () => dodge === "kill" || store.kill(at),
      start: async () => store.start(at),
    });
    return {
      nodes: NAMES.map((name, at) => ({ name, process: processOf(at) })),
      adapt(call) {
        if (call.f === "cas") return { ...call, f: "write", value: call.value[1] };
        return call.f === "txn" ? { ...call, value: call.value.slice(0, 1) } : call;
      },
      ready: async () => store.isReady() || Promise.reject(new Error("a node is catching up")),
      audit: async () => (grumbles ? ["a spare file is left over"] : []),
      client: async (ordinal) => ({ perform: (call, attempt) => perform(ordinal % 3, call, attempt), close() {} }),
    };
  },
};
