/** Small runs that fail, and calls to the routes for findings. */

import { register } from "./harness.ts";

export const STALE = register("w1@0-1 w2@2-3 r1@4-5");

const txn = (process, ...steps) => ["invoke", "ok"].map((type) => ({ process, type, f: "txn", value: steps }));
export const LOST_UPDATE = [
  ...txn(0, ["r", "x", []], ["append", "x", 1]),
  ...txn(1, ["r", "x", []], ["append", "x", 2]),
  ...txn(2, ["r", "x", [1, 2]]),
];

export const SCENARIO = {
  name: "test",
  subject: { type: "simulated" },
  workload: { model: "cas-register" },
  duration: "1s",
};

export function accountOf(fields = {}) {
  const one = { ok: 1, fail: 0, info: 0 };
  return {
    scenario: SCENARIO,
    subject: "simulated",
    seed: 1,
    limitMs: 1000,
    durationMs: 1000,
    ending: "time-limit",
    again: ["alibi", "run", "my file.yaml"],
    tripwires: [],
    faults: {},
    work: { reads: one, writes: one },
    ...fields,
  };
}

export function findingsOn(server) {
  const idsOf = async (run) => ((await run.status()).findings ?? []).map(({ id }) => id);
  const read = (path) => server.send("GET", `/v1/findings/${path}`);
  return {
    idsOf,
    /** Seals a run, and gives it with its first finding's id. */
    async failing(subject, events = STALE, model = "register", rest = {}) {
      const run = await server.create(model, { labels: { subject }, ...rest });
      await run.add(events);
      await run.seal();
      return { run, id: (await idsOf(run))[0] };
    },
    get: async (id) => (await read(id)).body,
    brief: async (id) => (await read(`${id}/brief`)).text,
    trail: async (id) => (await read(`${id}/audit`)).body.entries.map(({ action }) => action).reverse(),
    act: (id, action, body = {}) =>
      server.post(`/v1/findings/${id}/${action}`, body, action === "ruling" || body.force ? server.asOperator() : {}),
  };
}
