/** The isolation levels, decided by trying every execution that their definitions allow. It uses none of Alibi's code. */

const same = (a, b) =>
  a === b || (Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((item, i) => same(item, b[i])));
const writesOf = (txn) => txn.steps.filter(([f]) => f !== "r");
const write = (value, [f, , element]) => (f === "append" ? [...(value ?? []), element] : element);
const empty = (value) => (Array.isArray(value) && value.length === 0 ? null : (value ?? null));

function applied(store, txn) {
  const next = { ...store };
  for (const step of writesOf(txn)) next[step[1]] = write(next[step[1]], step);
  return next;
}

/** Whether the transaction, run alone on `store`, reads what it recorded. Nobody knows what an `info` read. */
function readsFrom(store, txn) {
  const own = { ...store };
  return txn.steps.every((step) => {
    if (step[0] !== "r") own[step[1]] = write(own[step[1]], step);
    return step[0] !== "r" || txn.type !== "ok" || same(empty(own[step[1]]), empty(step[2]));
  });
}

/** Whether every read is of one of `stores` or, once the transaction has written the key, of what it wrote. */
function readsAnyOf(stores, txn) {
  const written = new Set();
  let own = stores.at(-1);
  return txn.steps.every((step) => {
    const states = written.has(step[1]) ? [own] : stores;
    if (step[0] === "r")
      return txn.type !== "ok" || states.some((state) => same(empty(state[step[1]]), empty(step[2])));
    own = applied(own, { steps: [step] });
    return written.add(step[1]);
  });
}

const PRECEDES = {
  data: () => false,
  session: (a, b) => a.type === "ok" && a.process === b.process && a.start < b.start,
  realtime: (a, b) => a.type === "ok" && a.end < b.start,
};

function someOrder(txns, precedes, state, extend) {
  if (txns.length === 0) return true;
  return txns.some((txn) => {
    if (txns.some((other) => precedes(other, txn))) return false;
    const rest = txns.filter((other) => other !== txn);
    return extend(state, txn).some((next) => someOrder(rest, precedes, next, extend));
  });
}

const subsets = (items) => items.reduce((all, item) => all.flatMap((set) => [set, [...set, item]]), [[]]);

/** Cerone, Bernardi and Gotsman (2015): each transaction reads the effect of some set of earlier ones. */
function someVisibility(txns, precedes, transitive) {
  return someOrder(txns, precedes, [], (done, txn) => {
    const stores = [{}];
    for (const earlier of done) stores.push(applied(stores.at(-1), earlier.txn));
    // A list has one order, so what is read of it must be a state that it really had.
    const isList = (step) => Array.isArray(step[2]);
    const listSteps = txn.steps.filter((step) => step[0] === "append" || isList(step));
    if (!readsAnyOf(stores, { ...txn, steps: listSteps })) return [];
    return subsets(done)
      .filter((seen) => done.every((other) => seen.includes(other) || !precedes(other.txn, txn)))
      .filter((seen) => !transitive || seen.every((other) => other.seen.every((earlier) => seen.includes(earlier))))
      .filter((seen) =>
        readsFrom(
          seen.reduce((store, other) => applied(store, other.txn), {}),
          txn,
        ),
      )
      .slice(0, transitive ? Infinity : 1)
      .map((seen) => [...done, { txn, seen }]);
  });
}

/** Berenson and others (1995): read from a snapshot taken at the start, and never overlap another writer of a key. */
function someInterleaving(waiting, running, store, precedes) {
  if (waiting.length + running.length === 0) return true;
  const conflict = (a, b) => writesOf(a).some(([, key]) => writesOf(b).some(([, other]) => key === other));
  const without = (list, txn) => list.filter((other) => other !== txn);
  const mayBegin = (txn) =>
    ![...waiting, ...running].some((other) => precedes(other, txn)) &&
    !running.some((other) => conflict(other, txn)) &&
    readsFrom(store, txn);
  return (
    running.some((txn) => someInterleaving(waiting, without(running, txn), applied(store, txn), precedes)) ||
    waiting.some((txn) => mayBegin(txn) && someInterleaving(without(waiting, txn), [...running, txn], store, precedes))
  );
}

const FAMILIES = {
  "read-committed": (txns, precedes) =>
    someOrder(txns, precedes, [{}], (stores, txn) =>
      readsAnyOf(stores, txn) ? [[...stores, applied(stores.at(-1), txn)]] : [],
    ),
  "read-atomic": (txns, precedes) => someVisibility(txns, precedes, false),
  "causal-cerone": (txns, precedes) => someVisibility(txns, precedes, true),
  "snapshot-isolation": (txns, precedes) => someInterleaving(txns, [], {}, precedes),
  "repeatable-read": (txns, precedes) =>
    someOrder(txns, precedes, {}, (store, txn) => (readsAnyOf([store], txn) ? [applied(store, txn)] : [])),
  serializable: (txns, precedes) =>
    someOrder(txns, precedes, {}, (store, txn) => (readsFrom(store, txn) ? [applied(store, txn)] : [])),
};

export const DEFINED_LEVELS = [
  ...Object.keys(FAMILIES),
  ...Object.keys(FAMILIES)
    .filter((family) => family !== "repeatable-read")
    .map((family) => `strong-session-${family}`),
  "strong-read-committed",
  "strong-snapshot-isolation",
  "strict-serializable",
];

/** `txns` are `{process, type, start, end, steps}`. Any subset of those whose type is `info` may have taken effect. */
export function holds(level: string, txns): boolean {
  const [, prefix, family] = /^(strong-session-|strong-|strict-|)(.*)$/.exec(level)!;
  const precedes = PRECEDES[prefix === "" ? "data" : prefix === "strong-session-" ? "session" : "realtime"];
  const acknowledged = txns.filter(({ type }) => type === "ok");
  return subsets(txns.filter(({ type }) => type === "info")).some((more) =>
    FAMILIES[family]([...acknowledged, ...more], precedes),
  );
}
