import { ETCD } from "../../../../checkers/models/etcd/simulation/store.ts";
import { simulate } from "../../../../src/index.ts";
import { Random } from "../../../../src/simulator/random.ts";

const BUGS = ["lost-write", "stale-read", "wrong-value", "lost-event", "early-progress"];

/** A few overlapping requests to the simulated store, some of which time out. */
export function etcdHistory(seed, faulty) {
  const bug = faulty ? { bug: BUGS[seed % BUGS.length], bugRate: 0.4 } : {};
  return [...simulate({ model: "etcd", seed, ops: 9, clients: 3, keys: 2, reads: 0.4, timeouts: 0.2, ...bug })];
}

/**
 * Few keys, values and leases, and many timeouts, revocations and compactions. With `lies`, that many of the numbers in
 * the answers are off by one, or a request that timed out is recorded as one that failed.
 */
export function tangledHistory(seed, { ops, timeouts, lies }) {
  const random = new Random(seed);
  const store = ETCD.store({ latency: () => 0, strikes: () => false });
  const [keys, values, quiet] = [random.between(1, 4), random.pick([2, 1e6]), random.pick([0, 0.5])];
  const key = () => `k${random.below(keys)}`;
  const lease = () => ({ LeaseID: random.between(1, 2) });
  let revision = 1;
  const write = (Key) =>
    random.chance(0.3)
      ? { Type: "delete-operation", Delete: { Key } }
      : { Type: "put-operation", Put: { Key, Value: `${random.below(values)}`, ...(random.chance(0.3) && lease()) } };
  const txn = (OperationsOnSuccess, guard) => ({ f: "txn", value: { Txn: { OperationsOnSuccess, ...guard } } });
  const guard = (Key) => ({
    Conditions: [{ Key, ExpectedVersion: random.below(3) }],
    OperationsOnFailure: [{ Type: "range-operation", Range: { Start: Key } }],
  });
  const back = () => -random.between(1, 3);
  const calls = [
    () => txn([write(key())]),
    () => txn([write(key())], guard(key())),
    () => txn([write("k0"), write("k1")]),
    () => ({ f: "leaseGrant", value: { LeaseGrant: lease() } }),
    () => ({ f: "leaseRevoke", value: { LeaseRevoke: lease() } }),
    () => ({ f: "compact", value: { Compact: { Revision: Math.max(1, revision + random.between(-2, 1)) } } }),
    () => ({ f: "range", value: { Range: { Start: key() } } }),
    () => ({ f: "range", value: { Range: { Start: key(), Revision: back() } } }),
    () => ({ f: "range", value: { Range: { Start: "k", End: "l", Limit: random.between(1, 3) } } }),
    () => ({
      f: "watch",
      value: { Watch: { ...random.pick([{ Key: key() }, { Key: "k", WithPrefix: true }]), Revision: back() } },
    }),
  ];
  const perform = (call) => {
    const task = store.perform(call);
    task.next();
    const reply = task.next().value;
    revision = Math.max(revision, reply.value?.Revision ?? 0);
    return reply;
  };
  const clients = Array.from({ length: random.between(1, 4) }, (_, process) => ({ process }));
  const [events, late] = [[], []];
  for (let started = 0; started < ops || clients.some(({ call }) => call); ) {
    if (late.length > 0 && random.chance(0.05)) perform(late.shift());
    const client = random.pick(clients);
    if (!client.call && started++ < ops) {
      client.call = calls[random.below(random.chance(quiet) ? 3 : calls.length)]();
      events.push({ process: client.process, type: "invoke", ...client.call });
    } else if (client.call && !client.reply) {
      const isLost = random.chance(timeouts);
      if (!isLost || random.chance(0.6)) client.reply = perform(client.call);
      else if (random.chance(0.5)) late.push(client.call);
      if (isLost) client.reply = { type: "info" };
    } else if (client.call) {
      events.push({ process: client.process, ...client.call, ...client.reply });
      if (client.reply.type === "info") client.process += clients.length;
      client.call = client.reply = undefined;
    }
  }
  const copy = JSON.parse(JSON.stringify(events));
  const numbersIn = (data) =>
    Object.entries(data ?? {}).flatMap(([name, item]) =>
      typeof item === "object" ? numbersIn(item) : typeof item === "number" && item >= 0 ? [[data, name]] : [],
    );
  for (let i = 0; i < lies; i++) {
    const event = random.pick(copy.filter(({ type }) => type !== "invoke"));
    const places = event.type === "ok" ? numbersIn(event.value) : [];
    if (event.type === "info") event.type = "fail";
    if (places.length === 0) continue;
    const [data, name] = random.pick(places);
    data[name] += data[name] > 1 && random.chance(0.5) ? -1 : 1;
  }
  return copy;
}
