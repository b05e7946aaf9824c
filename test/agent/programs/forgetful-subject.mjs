// A store of sets, in virtual time. With a program that says so, it acknowledges every fifth write and drops it.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export default {
  name: "forgetful",
  models: ["set"],
  virtual: true,
  async start({ clock, nodes }) {
    const loses = readFileSync(nodes[0].program, "utf8").includes("LOSES = true");
    const sets = {};
    let writes = 0;
    const perform = async ({ f, key, value }) => {
      await new Promise((resolve) => clock.after(5, resolve));
      sets[key] ??= [];
      if (f === "read") return [...sets[key]];
      if (!loses || ++writes % 5 > 0) sets[key].push(value);
    };
    return {
      nodes: [{ name: "n1" }],
      ready: async () => {},
      client: async () => ({ perform, close() {} }),
      state: async (folder) => writeFileSync(join(folder, "sets.json"), JSON.stringify(sets)),
    };
  },
};
