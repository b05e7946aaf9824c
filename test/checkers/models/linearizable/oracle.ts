/** Sequential specifications, random histories and an exhaustive search, sharing no code with the engine. */

const pick = (random, items) => items[Math.floor(random() * items.length)];

/** `apply` gives the next state and the result, or nothing where the operation fails. */
const registerSpec = (fs) => ({
  initial: null,
  invent(random, fresh, recent) {
    const f = pick(random, fs);
    return { f, value: f === "read" ? null : f === "write" ? fresh() : [recent(), fresh()] };
  },
  apply(state, { f, value }) {
    if (f === "read") return [state, state];
    if (f === "write") return [value, value];
    return state === value[0] ? [value[1], value] : undefined;
  },
});

/** Small numbers run together, so that a string can be built in several ways. */
const spell = (n) => ["0", "1", "01"][n] ?? `<${n}>`;

export const SPECS = {
  register: registerSpec(["read", "write"]),
  "cas-register": registerSpec(["read", "write", "cas"]),
  "multi-register": {
    initial: { x: null, y: null },
    invent: (random, fresh) => ({
      f: "txn",
      value: Array.from({ length: pick(random, [1, 2, 3]) }, () =>
        random() < 0.5 ? ["read", pick(random, "xy"), null] : ["write", pick(random, "xy"), fresh()],
      ),
    }),
    apply(state, { value }) {
      const next = { ...state };
      const result = value.map(([f, name, written]) => {
        if (f === "write") next[name] = written;
        return [f, name, next[name]];
      });
      return [next, result];
    },
  },
  kv: {
    initial: "",
    invent(random, fresh) {
      const f = pick(random, ["get", "get", "put", "append", "append"]);
      return { f, value: f === "get" ? null : spell(fresh()) };
    },
    apply: (state, { f, value }) => (f === "get" ? [state, state] : [f === "put" ? value : state + value, value]),
  },
  mutex: {
    initial: false,
    invent: (random) => ({ f: pick(random, ["acquire", "release"]), value: null }),
    apply: (held, { f }) => (held === (f === "release") ? [!held, null] : undefined),
  },
  "fifo-queue": {
    initial: [],
    invent: (random, fresh) => (random() < 0.5 ? { f: "enqueue", value: fresh() } : { f: "dequeue", value: null }),
    apply: (state, { f, value }) => (f === "enqueue" ? [[...state, value], value] : [state.slice(1), state[0] ?? null]),
  },
  counter: {
    initial: 0,
    invent: (random, fresh) => (random() < 0.5 ? { f: "add", value: fresh() - 1 } : { f: "read", value: null }),
    apply: (state, { f, value }) => (f === "add" ? [state + value, value] : [state, state]),
  },
};

function randomFrom(seed) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}

/**
 * Clients of an object that, with the chance `faults`, answers from an older state, goes back to one, or reports a
 * success as a failure. With `values` 0, no value is used twice.
 */
export function simulate(spec, seed, { operations, clients, values, timeouts, faults, keys = 0 }) {
  const random = randomFrom(seed);
  let unique = 2;
  const fresh = () => (values ? Math.floor(random() * values) : ++unique);
  const recent = () => (values ? fresh() : unique - Math.floor(random() * 3) || null);
  const pasts = Array.from({ length: keys || 1 }, () => [spec.initial]);
  const running = Array.from({ length: clients }, (_, process) => ({ process }));
  const late = [];
  const events = [];
  const perform = (op) => {
    const past = pasts[op.key ?? 0];
    const faulty = random() < faults;
    const done = spec.apply(faulty ? pick(random, past.slice(-4)) : past.at(-1), op);
    if (done && !(faulty && random() < 0.5)) past.push(done[0]);
    if (done && random() >= faults / 3) return { type: "ok", value: done[1] };
    return op.f === "cas" && seed % 4 !== 0 ? { type: "fail", error: "mismatch" } : { type: "fail" };
  };
  for (let started = 0; started < operations || (running.some(({ op }) => op) && random() < 0.97); ) {
    if (late.length > 0 && random() < 0.1) perform(late.shift());
    const client = pick(random, running);
    if (!client.op) {
      if (started++ >= operations) continue;
      client.op = { ...spec.invent(random, fresh, recent), ...(keys && { key: Math.floor(random() * keys) }) };
      events.push({ process: client.process, type: "invoke", ...client.op });
    } else if (!client.answer) {
      const lost = random() < timeouts;
      if (lost && random() < 0.6) (random() < 0.5 ? late : []).push(client.op);
      else client.answer = perform(client.op);
      if (lost) client.answer = { type: "info" };
    } else {
      events.push({ process: client.process, ...client.op, ...client.answer });
      if (client.answer.type === "info") client.process += clients;
      client.op = client.answer = undefined;
    }
  }
  return events;
}

function callsOf(events) {
  const calls = [];
  const open = new Map();
  for (const [at, event] of events.entries()) {
    if (event.type === "invoke") {
      open.set(event.process, { start: at, end: Number.POSITIVE_INFINITY, op: event, type: "info" });
      calls.push(open.get(event.process));
    } else if (event.type !== "info")
      Object.assign(open.get(event.process), { end: at, type: event.error ?? event.type, result: event.value });
  }
  return calls.filter(({ type }) => type !== "fail");
}

function after(spec, state, call) {
  const done = spec.apply(state, call.op);
  // An order has the uncertain operations that took effect, and so none that found the queue empty.
  if (call.type === "info" && call.op.f === "dequeue" && state.length === 0) return undefined;
  if (call.type === "mismatch") return done ? undefined : [state];
  return done && (call.type === "info" || JSON.stringify(done[1]) === JSON.stringify(call.result)) ? done : undefined;
}

/** Tries every order of every subset of the uncertain operations. `precedes` defaults to real time. */
export function isLinearizable(spec, events, precedes = (a, b) => a.end < b.start) {
  const calls = callsOf(events);
  const seen = new Set();
  const search = (state, left) => {
    if (left.every(({ type }) => type === "info")) return true;
    const name = JSON.stringify([state, left.map(({ start }) => start)]);
    if (seen.has(name)) return false;
    seen.add(name);
    return left.some((call) => {
      const done = !left.some((other) => precedes(other, call)) && after(spec, state, call);
      return (
        done &&
        search(
          done[0],
          left.filter((other) => other !== call),
        )
      );
    });
  };
  return search(spec.initial, calls);
}

/** The last event of the shortest prefix that has no legal order, if there is one. */
export function firstBadEvent(spec, events) {
  if (isLinearizable(spec, events)) return undefined;
  return events.findIndex((_, at) => !isLinearizable(spec, events.slice(0, at + 1)));
}

/** Whether the invocations, in this order, keep real time, are legal, and include all that was acknowledged. */
export function isLegalOrder(spec, events, order) {
  const calls = new Map(callsOf(events).map((call) => [call.start, call]));
  let state = spec.initial;
  let latestStart = -1;
  for (const start of order) {
    const call = calls.get(start);
    const done = call && call.end > latestStart && after(spec, state, call);
    if (!done) return false;
    calls.delete(start);
    latestStart = Math.max(latestStart, start);
    state = done[0];
  }
  return [...calls.values()].every(({ type }) => type === "info");
}
