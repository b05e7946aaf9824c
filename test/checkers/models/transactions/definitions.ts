/** The isolation levels, decided by trying every execution that their definitions allow. It uses none of Alibi's code. */

const same = (a, b) =>
  a === b || (Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((item, i) => same(item, b[i])));
const isWrite = ([f, , found]) => (f === "delete" ? found !== false : f !== "r" && f !== "rp");
const writesOf = (txn) => txn.steps.filter(isWrite);
const write = (value, [f, , element]) =>
  f === "append" ? [...(value ?? []), element] : f === "delete" ? null : element;
const empty = (value) => (Array.isArray(value) && value.length === 0 ? null : (value ?? null));
const conflict = (a, b) => writesOf(a).some(([, key]) => writesOf(b).some(([, other]) => key === other));

/** Every key that a small history may have. */
export const KEYS = [0, 1, 2];
const inRange = ([kind, from, to], key) => kind !== "key-range" || (from <= key && key < to);

export function returns(predicate, key, value) {
  if (empty(value) === null || !inRange(predicate, key)) return false;
  return predicate[0] === "="
    ? value === predicate[1]
    : predicate[0] !== "mod" || value % predicate[1] === predicate[2];
}

function applied(store, txn) {
  const next = { ...store };
  for (const step of writesOf(txn)) next[step[1]] = write(next[step[1]], step);
  return next;
}

/**
 * Whether every read is of one of `stores` or, once the transaction has written the key, of what it wrote. A key that a
 * scan did not return may be as in one of `missedIn`. Nobody knows what an `info` read.
 */
function readsAnyOf(stores, txn, missedIn = stores) {
  const written = new Set();
  let own = stores.at(-1);
  const inSome = (states, key, fits) => (written.has(key) ? [own] : states).some((state) => fits(empty(state[key])));
  return txn.steps.every((step) => {
    const [f, key, value] = step;
    if (isWrite(step)) {
      own = applied(own, { steps: [step] });
      return written.add(key);
    }
    if (f === "delete") return inSome(stores, key, (held) => held === null);
    if (txn.type !== "ok") return true;
    if (f === "r") return inSome(stores, key, (held) => same(held, empty(value)));
    return KEYS.every((each) => {
      const rows = value.filter(([returned]) => returned === each);
      if (rows.length === 0) return inSome(missedIn, each, (held) => !returns(key, each, held));
      return rows.length === 1 && inSome(stores, each, (held) => held === rows[0][1] && returns(key, each, held));
    });
  });
}

/** Whether the transaction, run alone on `store`, reads what it recorded. */
const readsFrom = (store, txn) => readsAnyOf([store], txn);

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

/**
 * Cerone, Bernardi and Gotsman (2015): each transaction reads the effect of some set of earlier ones. `allows` is the
 * level's own rule for that set. It needs no more of the past than the order, unless `remembers`.
 */
function someVisibility(txns, precedes, start, allows, remembers = false) {
  return someOrder(txns, precedes, [], (done, txn) => {
    const stores = [start];
    for (const earlier of done) stores.push(applied(stores.at(-1), earlier.txn));
    // A list has one order, so what is read of it must be a state that it really had.
    const listSteps = txn.steps.filter((step) => step[0] === "append" || (step[0] === "r" && Array.isArray(step[2])));
    if (!readsAnyOf(stores, { ...txn, steps: listSteps })) return [];
    const views = subsets(done)
      .filter((seen) => done.every((other) => seen.includes(other) || !precedes(other.txn, txn)))
      .filter((seen) => allows(seen, done, txn))
      .filter((seen) =>
        readsFrom(
          seen.reduce((store, other) => applied(store, other.txn), start),
          txn,
        ),
      );
    // To see more is never of use to those that come later.
    const least = views.filter(
      (seen) => !views.some((other) => other !== seen && other.every((one) => seen.includes(one))),
    );
    return least.slice(0, remembers ? Infinity : 1).map((seen) => [...done, { txn, seen }]);
  });
}

const isTransitive = (seen) => seen.every((other) => other.seen.every((earlier) => seen.includes(earlier)));
const isPrefix = (seen, done) => seen.every((other, i) => other === done[i]);
const hasNoConflict = (seen, done, txn) =>
  isTransitive(seen) && done.every((other) => seen.includes(other) || !conflict(other.txn, txn));

/** Berenson and others (1995): read from a snapshot taken at the start, and never overlap another writer of a key. */
function someInterleaving(waiting, running, store, precedes) {
  if (waiting.length + running.length === 0) return true;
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

const someSerialOrder = (txns, precedes, start, fits) =>
  someOrder(txns, precedes, [start], (stores, txn) =>
    fits(stores, txn) ? [[...stores, applied(stores.at(-1), txn)]] : [],
  );

const FAMILIES = {
  "read-committed": (...terms) => someSerialOrder(...terms, readsAnyOf),
  "read-atomic": (...terms) => someVisibility(...terms, () => true),
  "causal-cerone": (...terms) => someVisibility(...terms, isTransitive, true),
  "snapshot-isolation": (txns, precedes, start) => someInterleaving(txns, [], start, precedes),
  serializable: (...terms) => someSerialOrder(...terms, (stores, txn) => readsFrom(stores.at(-1), txn)),
};
/** These have no form with sessions. */
const OTHER_FAMILIES = {
  "repeatable-read": (...terms) =>
    someSerialOrder(...terms, (stores, txn) => readsAnyOf(stores.slice(-1), txn, stores)),
  prefix: (...terms) => someVisibility(...terms, isPrefix),
  "parallel-snapshot-isolation": (...terms) => someVisibility(...terms, hasNoConflict, true),
};
const PER_KEY = "per-key-strict-serializable";

export const DEFINED_LEVELS = [
  ...Object.keys({ ...FAMILIES, ...OTHER_FAMILIES }),
  ...Object.keys(FAMILIES).map((family) => `strong-session-${family}`),
  "strong-read-committed",
  "strong-snapshot-isolation",
  PER_KEY,
  "strict-serializable",
];

/** An `info` had no effect, or had it. Where all that it does to a key is delete it, it may have found no row. */
function outcomesOf(txn) {
  if (txn.type !== "info") return txn.type === "ok" ? [[txn]] : [[]];
  const unsure = KEYS.filter((key) => {
    const writes = writesOf(txn).filter((step) => step[1] === key);
    return writes.length > 0 && writes.every(([f]) => f === "delete");
  });
  const finding = (none) =>
    txn.steps.map((step) => (step[0] === "delete" && none.includes(step[1]) ? ["delete", step[1], false] : step));
  return [[], ...subsets(unsure).map((none) => [{ ...txn, steps: finding(none) }])];
}

/** `txns` are `{process, type, start, end, steps}`, and `start` has the rows of an `init`. */
export function holds(level: string, txns, start = {}): boolean {
  const [, prefix, family] = /^(strong-session-|strong-|strict-|per-key-strict-|)(.*)$/.exec(level)!;
  const mayHaveRow = (key) =>
    key in start || txns.some((txn) => txn.type !== "fail" && writesOf(txn).some((step) => step[1] === key));
  const touches = (txn, key) =>
    txn.steps.some(([f, operand, rows]) =>
      f === "rp"
        ? (inRange(operand, key) && mayHaveRow(key)) || rows?.some(([returned]) => returned === key)
        : operand === key,
    );
  const precedes =
    level === PER_KEY
      ? (a, b) => PRECEDES.realtime(a, b) && KEYS.some((key) => touches(a, key) && touches(b, key))
      : PRECEDES[prefix === "" ? "data" : prefix === "strong-session-" ? "session" : "realtime"];
  return txns
    .reduce((all, txn) => all.flatMap((some) => outcomesOf(txn).map((more) => [...some, ...more])), [[]])
    .some((effective) => (FAMILIES[family] ?? OTHER_FAMILIES[family])(effective, precedes, start));
}
