/** A table whose rows become visible as they are acknowledged, and a workload that inserts 0, 1, 2 and so on. */

import type { Value } from "../../../../histories/history.ts";
import type { Reply, Simulation, Task } from "../../../simulation/simulation.ts";

const READ = { f: "read", value: null };
/** Long enough for several later writes to overtake it. */
const LAG_NANOS = 3_000_000;

export const COMMENTS: Simulation<"comments"> = {
  name: "comments",
  isolations: ["strict-serializable"],
  bugs: { "late-write": "a write is acknowledged, but stays hidden while later ones show" },
  options: ["reads"],
  // Every read lists the whole table, so reads make the file grow with the square of its operations.
  defaults: { reads: 0.1 },
  workload(random, { reads }) {
    let element = 0;
    return { next: () => (random.chance(reads) ? READ : { f: "write", value: element++ }), readBack: () => [READ] };
  },
  store(world) {
    const rows: { readonly element: Value; readonly visibleFrom: number }[] = [];
    return {
      *perform({ f, value }): Task<Reply> {
        yield world.latency();
        const now = world.now();
        if (f === "read")
          return { type: "ok", value: rows.filter((row) => row.visibleFrom <= now).map((row) => row.element) };
        rows.push({ element: value, visibleFrom: world.strikes("late-write") ? now + LAG_NANOS : now });
        return { type: "ok" };
      },
    };
  },
  endsWithReads: true,
  keying: "none",
  writesPerKey: 64,
};
