import { simulate } from "../../../../src/index.ts";

const BUGS = ["lost-write", "stale-read", "wrong-value", "lost-event", "early-progress"];

/** A few overlapping requests to the simulated store, some of which time out. */
export function etcdHistory(seed, faulty) {
  const bug = faulty ? { bug: BUGS[seed % BUGS.length], bugRate: 0.4 } : {};
  return [...simulate({ model: "etcd", seed, ops: 9, clients: 3, keys: 2, reads: 0.4, timeouts: 0.2, ...bug })];
}
