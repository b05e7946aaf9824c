// Lists and registers on three nodes, in virtual time. The first node answers from the log, and the others from their
// copies of it. A test makes a build by listing its flaws here.

const FLAWS = [];

export function openStore(clock) {
  const has = (flaw) => FLAWS.includes(flaw);
  const log = [];
  const nodes = [0, 1, 2].map(() => ({ copy: [], since: 0, state: "up", life: 0, reads: 0, writes: 0, mute: false }));
  const viewOf = (entries, key) => entries.filter((entry) => entry.key === key).map(({ value }) => value);
  return {
    kill(at) {
      const node = nodes[at];
      if (node.state === "up") node.since = log.length;
      Object.assign(node, { state: "down", life: node.life + 1 });
    },
    start(at) {
      const node = nodes[at];
      if (node.state !== "down") return;
      const { life } = node;
      Object.assign(node, { state: "catching up", mute: has("slow") });
      clock.after(150, () => {
        if (node.life !== life) return;
        node.copy.push(...log.slice(node.since, has("hole") ? -1 : undefined));
        node.state = "up";
      });
      if (node.mute) clock.after(5000, () => node.life === life && Object.assign(node, { mute: false }));
    },
    isUp: (at) => nodes[at].state !== "down",
    isReady: () => nodes.every(({ state, mute }) => state === "up" && !mute),
    /** Gives the values written to the key, or an error. */
    read(at, key) {
      const node = nodes[at];
      node.reads++;
      if (node.mute || (node.state !== "up" && !has("stale"))) return { error: "catching up" };
      if (has("refuses-on-n3") && at === 2 && node.reads % 4 > 0) return { error: "busy" };
      const values = viewOf(at === 0 ? log : node.copy, key);
      const isBehind = values.length < viewOf(log, key).length;
      return { values: has("garbage") && node.reads % 40 === 0 ? [...values, -1] : values, isBehind };
    },
    write(at, key, value) {
      if (has("refuses-writes") && ++nodes[at].writes % 5 > 1) return { error: "busy" };
      // A write that some copy would miss is dropped. One build acknowledges it, and the other gives no answer.
      if ((has("hasty") || has("waits")) && nodes.some(({ state }) => state !== "up")) return { silent: has("waits") };
      log.push({ key, value });
      for (const node of nodes) if (node.state === "up") node.copy.push({ key, value });
      return {};
    },
  };
}
