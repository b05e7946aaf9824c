/** Small concurrent RADOS histories over few names, so that operations collide. Some have answers tampered with. */

import { Random } from "../../../../src/simulator/random.ts";
import { emptyPool, isWrite, outcomes } from "./naive.ts";

const KEYS = ["", "a", "ab", "b", "～", "😀"];
const TEXTS = ["", "1", "2", "m", "é"];
const ERRORS = ["ENOENT", "EEXIST", "ECANCELED", "ENODATA", "EOVERFLOW", "EIO"];
const THEMES = [
  /omap/,
  /xattr/,
  /write|append|truncate|zero|read|stat/,
  /rollback|version|omap-set$|omap-get$/,
  /rollback|remove|copy|append|read/,
  /./,
];

function callMaker(random, currentVersion) {
  const theme = random.pick(THEMES);
  const key = () => random.pick(KEYS);
  const text = () => random.pick(TEXTS);
  const name = () => random.pick(["x", "y"]);
  const selfManaged = random.chance(0.4);
  let newest = 1;
  const snap = () => (selfManaged ? random.between(Math.max(1, newest - 2), newest) : random.pick(["s", "s", "t"]));
  /** Some writers have yet to hear of the newest snapshots, and the older ones drop out. */
  const context = () => {
    if (random.chance(0.3)) newest++;
    const seq = newest - random.pick([0, 0, 0, 1, 2]);
    return [seq, seq - 1, seq - 2].filter((id) => id > 0 && (id === seq || random.chance(0.8)));
  };
  const data = () => random.pick(["", "p", "qr", "é!", "s\0t"]);
  const op = () => random.pick(["eq", "eq", "ne", "gt", "gte", "lt", "lte"]);
  const paging = () => random.pick([{}, {}, { after: key() }, { max: random.below(3) }, { after: key(), max: 1 }]);
  const themed = (steps) => {
    const fitting = steps.filter(([step]) => theme.test(step));
    return random.pick(fitting.length > 0 && random.chance(0.85) ? fitting : steps);
  };
  const guard = () =>
    themed([
      ["assert-exists"],
      ["assert-version", Math.max(0, currentVersion() + random.between(-1, 1))],
      ["cmpxattr", { name: name(), op: op(), value: text() }],
      ["omap-cmp", { key: key(), op: op(), value: text() }],
    ]);
  const mutation = () =>
    themed([
      ["create"],
      ["create", { exclusive: true }],
      ["remove"],
      ["write-full", data()],
      ["write", { off: random.below(5), data: data() }],
      ["append", data()],
      ["truncate", random.below(5)],
      ["zero", { off: random.below(4), len: random.between(1, 3) }],
      ["setxattr", { [name()]: text() }],
      ["rmxattr", name()],
      ["omap-set", { [key()]: text() }],
      ["omap-set", { [key()]: text(), [key()]: text(), [key()]: text() }],
      ["omap-rm", [key(), key()]],
      ["omap-rm-range", { from: key(), to: key() }],
      ["omap-clear"],
      ["omap-set-header", text()],
      ["rollback", snap()],
      [
        "copy-from",
        { from: "p", data: data(), xattrs: { [name()]: text() }, omap: { [key()]: text() }, header: text() },
      ],
    ]);
  const read = () => [
    ...themed([
      ["stat", {}],
      ["read", {}],
      ["read", { off: random.below(4), len: random.between(1, 3) }],
      ["getxattr", name()],
      ["getxattrs", {}],
      ["omap-get", paging()],
      ["omap-get", { ...paging(), prefix: "a" }],
      ["omap-get-keys", paging()],
      ["omap-get-by-keys", [key(), key()]],
      ["omap-get-header", {}],
    ]),
    null,
  ];
  const snapping = theme.test("rollback") ? 0.2 : 0.03;
  return () => {
    if (!selfManaged && random.chance(snapping))
      return { f: random.pick(["snap-create", "snap-create", "snap-remove"]), value: snap() };
    const value = Array.from({ length: random.pick([1, 1, 2, 3]) }, random.chance(0.45) ? read : mutation);
    if (random.chance(0.25)) value.splice(random.pick([0, 0, 1]), 0, guard());
    const alone = value.find(([step]) => step === "copy-from" || (selfManaged && step === "rollback"));
    return {
      f: "op",
      key: "o",
      value: alone ? [alone, ...(alone[0] === "copy-from" ? [["create"]] : [])] : value,
      ...(random.chance(isWrite(value) ? 0.02 : selfManaged ? 0.6 : snapping) && { snap: snap() }),
      ...(selfManaged && isWrite(value) && { snapc: context() }),
    };
  };
}

export function generate(seed, { tamper, ops = 9 }) {
  const random = new Random(seed);
  const pools = [emptyPool()];
  const makeCall = callMaker(random, () => pools.at(-1).head.seen);
  const versioned = random.chance(0.5);
  const events = [];
  const record = (process, fields) => events.push({ index: events.length, process, ...fields });

  const pipelining = random.chance(0.3);
  /** Writes are numbered as they take effect, which is a legal order to have sent and acknowledged them in. */
  let applied = 10;
  const turn = () => {
    const place = () => applied - (random.chance(tamper) ? random.between(1, 4) : 0);
    applied += 2;
    return { client: random.pick(["a", "a", "b"]), sent: place(), acked: place() };
  };

  const perform = (call) => {
    const fault = random.chance(tamper) ? random.pick(["old state", "lost", "error", "version"]) : "";
    const outcome = random.pick(outcomes(fault === "old state" ? random.pick(pools) : pools.at(-1), call));
    if (outcome.error) return { type: "fail", error: fault === "error" ? random.pick(ERRORS) : outcome.error };
    const version = outcome.versions && random.pick(outcome.versions.slice(0, 2));
    const changes = call.f !== "op" || isWrite(call.value);
    if (changes && fault !== "lost") pools.push(outcome.after(version));
    if (fault === "error") return { type: "fail", error: random.pick(ERRORS) };
    const reported = (version ?? 0) + (fault === "version" ? 1 : 0);
    const pipeline = pipelining && call.f === "op" && changes && turn();
    return {
      type: "ok",
      value: outcome.value,
      ...(pipeline && { pipeline }),
      ...(versioned && call.f === "op" && { version: reported }),
    };
  };

  const clients = Array.from({ length: random.between(1, 3) }, (_, process) => ({ process }));
  const late = [];
  for (let started = 0; started < ops || clients.some(({ call }) => call); ) {
    const client = random.pick(clients);
    if (late.length > 0 && random.chance(0.1)) perform(late.pop());
    else if (!client.call) {
      if (started++ >= ops) continue;
      client.call = makeCall();
      record(client.process, { type: "invoke", ...client.call });
    } else if (random.chance(0.07)) {
      if (!client.reply) late.push(client.call);
      if (random.chance(0.8)) record(client.process, { type: "info", ...client.call, error: "ETIMEDOUT" });
      Object.assign(client, { process: client.process + clients.length, call: undefined, reply: undefined });
    } else if (!client.reply) client.reply = perform(client.call);
    else {
      record(client.process, { ...client.call, ...client.reply });
      Object.assign(client, { call: undefined, reply: undefined });
    }
  }
  return events;
}
