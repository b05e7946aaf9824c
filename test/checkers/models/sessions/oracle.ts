/** Small histories of sloppy registers, and each level by trying every order. It shares nothing with the checker or the verifier. */

import { Random } from "../../../../src/simulator/random.ts";

/**
 * Each process applies the others' writes when it likes, mostly in their order. With the chance `wild`, a read returns
 * any value of its key, even one that is written later.
 */
export function sloppyHistory(seed, wild = [0, 0, 0.1, 0.3][seed % 4]) {
  const random = new Random(seed);
  const [keys, count, timeouts, gossip] = [
    random.between(1, 3),
    random.between(5, 12),
    random.pick([0, 0, 0.2]),
    random.pick([0.3, 0.6]),
  ];
  const clients = Array.from({ length: random.between(2, 4) }, (_, process) => ({ process, held: {}, inbox: [] }));
  const plan = Array.from({ length: count }, (_, i) => ({
    f: random.chance(i < 2 ? 0.9 : 0.35) ? "write" : "read",
    key: random.below(keys),
    value: i + 1,
  }));
  const events = [];
  const finish = (client) => {
    if (!client.answer) return;
    events.push({ process: client.process, ...client.answer });
    if (client.answer.type === "info" && random.chance(0.5)) client.process += clients.length;
    client.answer = undefined;
  };
  for (const { f, key, value } of plan) {
    const client = random.pick(clients);
    for (const other of clients) if (other === client || random.chance(0.5)) finish(other);
    events.push({ process: client.process, type: "invoke", f, key, value: f === "read" ? null : value });
    while (client.inbox.length > 0 && random.chance(gossip)) {
      const { origin } = random.pick(client.inbox);
      const [write] = client.inbox.splice(
        client.inbox.findIndex((each) => each.origin === origin),
        1,
      );
      client.held[write.key] = write.value;
    }
    if (f === "write") {
      client.held[key] = value;
      for (const other of clients) if (other !== client) other.inbox.push({ origin: client, key, value });
    }
    const any = [null, ...plan.flatMap((op) => (op.f === "write" && op.key === key ? op.value : []))];
    const type = random.chance(timeouts) ? "info" : random.chance(wild / 8) ? "fail" : "ok";
    client.answer = {
      type,
      f,
      key,
      value: f === "read" && random.chance(wild) ? random.pick(any) : (client.held[key] ?? null),
    };
  }
  for (const client of clients) finish(client);
  return events.map((event, time) => ({ ...event, time }));
}

function opsOf(events) {
  const ops = events.flatMap(({ type, process }, start) => {
    if (type !== "invoke") return [];
    const last = events.find((other, at) => at > start && other.process === process);
    const isKept = last.type === "ok" || (last.type === "info" && last.f === "write");
    return isKept ? { ...last, start, end: last.type === "ok" ? last.time : Infinity } : [];
  });
  return ops.map((op) => ({ ...op, isRead: op.f === "read" }));
}

const session = (a, b) => a.process === b.process && a.end < b.start;
const readFrom = (a, b) => !a.isRead && b.isRead && a.key === b.key && a.value === b.value;

function closureOf(ops, edge) {
  const reach = ops.map((a) => ops.map((b) => edge(a, b)));
  for (const via of ops.keys())
    for (const row of reach) if (row[via]) for (const to of ops.keys()) row[to] ||= reach[via][to];
  return (a, b) => reach[ops.indexOf(a)][ops.indexOf(b)];
}

/** An order of all of `ops` but any that timed out, in which the reads among them return the last value. */
function hasOrder(ops, before, state = {}, seen = new Set()) {
  if (ops.every(({ end }) => end === Infinity)) return true;
  const name = JSON.stringify([ops.map(({ start }) => start), state]);
  if (seen.has(name)) return false;
  seen.add(name);
  return ops.some((op) => {
    if (ops.some((other) => before(other, op)) || (op.isRead && (state[op.key] ?? null) !== op.value)) return false;
    return hasOrder(
      ops.filter((other) => other !== op),
      before,
      { ...state, ...(!op.isRead && { [op.key]: op.value }) },
      seen,
    );
  });
}

function* orders(ops, before) {
  if (ops.length === 0) yield [];
  for (const op of ops.filter((each) => !ops.some((other) => before(other, each)))) {
    for (const rest of orders(
      ops.filter((other) => other !== op),
      before,
    ))
      yield [op, ...rest];
  }
}

export function keepsBound(events, bound) {
  return hasOrder(opsOf(events), (a, b) => a.end < b.start - (b.isRead ? bound : 0));
}

/** By level, whether the history keeps it. */
export function verdictsOf(events) {
  const ops = opsOf(events);
  const [reads, writes] = [ops.filter(({ isRead }) => isRead), ops.filter(({ isRead }) => !isRead)];
  const cause = closureOf(ops, (a, b) => session(a, b) || readFrom(a, b));
  const sourceOf = (read) => writes.find((write) => readFrom(write, read));
  const isSane = reads.every((read) => read.value === null || (sourceOf(read) && !session(read, sourceOf(read))));
  const isAcyclic = ops.every((op) => !cause(op, op));
  const views = (before) =>
    reads.every(({ process }) =>
      hasOrder(
        ops.filter((op) => !op.isRead || op.process === process),
        before,
      ),
    );
  const pastOf = (read) => writes.filter((write) => cause(write, read));
  const converges = (order) =>
    reads.every(
      (read) => (order.findLast((write) => write.key === read.key && cause(write, read))?.value ?? null) === read.value,
    );
  /** Each read has an order of the writes that the guarantee shows it, and its own value, by what its session knows. */
  const guarantee = (shows) =>
    isSane &&
    reads.every((read) => {
      const known = closureOf(ops, (a, b) => session(a, b) || (b.process === read.process && readFrom(a, b)));
      const shown = writes
        .filter((write) => readFrom(write, read) || shows(write, read))
        .map((write) => ({ ...write, end: 0, own: write }));
      return hasOrder(
        [...shown, { ...read, own: read }],
        (a, b) => a !== b && (b.isRead || (!a.isRead && known(a.own, b.own))),
      );
    });
  const hadRead = (write, read) => reads.some((earlier) => readFrom(write, earlier) && session(earlier, read));
  const passes = (from, to, read) =>
    reads.some((via) => via.process !== read.process && cause(from, via) && cause(via, to));
  const follows = (read) =>
    pastOf(read).every((write) => {
      const value = sourceOf(read);
      const isNewer = write.key === read.key && (!value || cause(value, write));
      return !isNewer || !(passes(write, read, read) || (value && passes(value, write, read)));
    });
  const isCausal = (read) =>
    [
      ...orders(
        pastOf(read).filter(({ key }) => key === read.key),
        cause,
      ),
    ].some((order) => (order.at(-1)?.value ?? null) === read.value);
  const someOrder = (fits) => {
    for (const order of orders(writes, cause)) if (fits(order)) return true;
    return false;
  };
  return {
    "read-your-writes": guarantee(session),
    "monotonic-reads": guarantee(hadRead),
    "monotonic-writes": guarantee((write, read) =>
      writes.some((later) => session(write, later) && hadRead(later, read)),
    ),
    "writes-follow-reads": isSane && isAcyclic && reads.every(follows),
    PRAM: views(session),
    causal: isAcyclic && reads.every(isCausal),
    "causal-memory": isAcyclic && views(cause),
    "causal-convergence": isAcyclic && reads.every(isCausal) && someOrder(converges),
    sequential: hasOrder(ops, session),
    linearizable: keepsBound(events, 0),
  };
}
