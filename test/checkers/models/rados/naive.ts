/**
 * A second RADOS model and an exhaustive search, to test the checker against. It copies everything at each step and
 * works out every answer that an operation could get, where the checker tests the one answer that it did get.
 */

import { isDeepStrictEqual } from "node:util";

/** Generated versions stay below this, so "any higher version" can be a list. */
const VERSION_LIMIT = 60;

const versionsFrom = (least) => Array.from({ length: VERSION_LIMIT - least }, (_, i) => least + i);
const blank = () => ({ data: [], xattrs: {}, omap: {}, header: "" });
const bytes = (text) => [...Buffer.from(text)];
const order = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));
const signedOrder = (a, b) => Buffer.compare(...[a, b].map((text) => Buffer.from(text).map((byte) => byte + 128)));
const RELATIONS = { eq: [0], ne: [-1, 1], gt: [1], gte: [0, 1], lt: [-1], lte: [-1, 0] };
const verdictOf = (op, sign) => (RELATIONS[op].includes(sign) ? "ok" : "ECANCELED");
const READS = /^(stat|read|getxattrs?|omap-get.*)$/;
const GUARDS = /^(assert-.*|cmpxattr|omap-cmp)$/;

export const isWrite = (steps) => steps.some(([name]) => !READS.test(name) && !GUARDS.test(name));

export function emptyPool() {
  return {
    head: { body: null, seen: 0, versions: [0] },
    snaps: {},
    seq: 0,
    frozen: {},
    turns: [],
    everSnapped: false,
    tombstone: false,
  };
}

/** A number is a self-managed snapshot, which shows the head until a write's context has reached it. */
const shownIn = (pool, snap) =>
  typeof snap === "string" ? pool.snaps[snap] : snap > pool.seq ? pool.head : pool.frozen[snap];

/** Each `{ seq, frozen }` that a write may leave. */
function snapSets({ head, seq, frozen }, snapc, run) {
  const top = Math.max(0, ...snapc);
  const ids = Object.keys(frozen).map(Number);
  const leavesNoTrace = (cut) => !head.body && ids.every((id) => id <= cut || (id > top && !frozen[id].body));
  const cuts = [...new Set([seq, ...[0, ...ids].filter(leavesNoTrace)])];
  const moved = cuts.map((cut) => {
    const kept = top < cut ? ids.filter((id) => id <= cut) : snapc;
    return {
      seq: Math.max(cut, top),
      frozen: Object.fromEntries(kept.map((id) => [id, id > cut ? head : frozen[id]]).filter(([, object]) => object)),
    };
  });
  if (run.raised || !head.body) return moved;
  return [{ seq, frozen }, ...(run.mayRaise ? moved : [])];
}

function answer(body, name, argument) {
  if (name === "stat") return { size: body.data.length };
  if (name === "read") return Buffer.from(body.data.slice(argument.off).slice(0, argument.len)).toString();
  if (name === "getxattr") return body.xattrs[argument];
  if (name === "getxattrs") return { ...body.xattrs };
  if (name === "omap-get-header") return body.header;
  if (name === "omap-get-by-keys") {
    return Object.fromEntries(Object.entries(body.omap).filter(([key]) => argument.includes(key)));
  }
  const all = Object.keys(body.omap)
    .filter((key) => order(key, argument.after ?? "") > 0 && key.startsWith(argument.prefix ?? ""))
    .sort(order);
  const keys = all.slice(0, argument.max);
  const more = keys.length < all.length;
  return name === "omap-get" ? { entries: keys.map((key) => [key, body.omap[key]]), more } : { keys, more };
}

function guardEndings(pool, old, run, name, argument) {
  if (name === "assert-exists") return [run.body ? "ok" : "ENOENT"];
  if (name === "assert-version") {
    if (argument === 0) return old.body ? ["EINVAL"] : ["EINVAL", "EOVERFLOW"];
    if (!old.body) return pool.tombstone ? ["ok", "ERANGE", "EOVERFLOW"] : ["EOVERFLOW"];
    const endings = run.versions.map((v) => (argument === v ? "ok" : argument < v ? "ERANGE" : "EOVERFLOW"));
    return run.removed ? [...endings, "EOVERFLOW"] : endings;
  }
  const stored = (name === "cmpxattr" ? old.body?.xattrs[argument.name] : old.body?.omap[argument.key]) ?? "";
  const judge = (held) => {
    if (name === "cmpxattr") return [verdictOf(argument.op, order(argument.value, held))];
    if (!["eq", "gt", "lt"].includes(argument.op)) return ["EINVAL"];
    return [order, signedOrder].map((compare) => verdictOf(argument.op, compare(held, argument.value)));
  };
  if (run.irregular) return [...judge(stored), ...judge(""), "ENOENT"];
  if (run.body) return judge(stored);
  return name === "cmpxattr" && pool.tombstone ? [...judge(""), "ENOENT"] : ["ENOENT"];
}

/** Changes `run`, and returns the error if there is one. */
function mutate(pool, old, run, name, argument, sloppy) {
  if (name === "rollback" && typeof argument === "string" && !pool.snaps[argument]) return "ENOENT";
  if (name === "copy-from") {
    const { data, xattrs, omap, header } = structuredClone(argument);
    return void Object.assign(run, { body: { data: bytes(data), xattrs, omap, header }, raised: true });
  }
  if (!run.body && /^(remove|rmxattr|omap-rm.*|omap-clear)$/.test(name)) return "ENOENT";
  if (run.body && name === "create" && argument?.exclusive) return "EEXIST";
  if (name === "truncate" && !run.body) return undefined;
  if (name === "zero" && argument.off >= (run.body?.data.length ?? 0)) return undefined;
  if (name === "remove" || name === "rollback") {
    run.removed ||= run.body !== null;
    run.body = name === "remove" ? null : structuredClone(shownIn(pool, argument)?.body ?? null);
    return void Object.assign(run, { irregular: true, raised: true, silent: run.silent || name === "rollback" });
  }
  if (!run.body || name === "omap-clear") run.irregular = true;
  run.body ??= blank();
  const { body } = run;
  const resize = (size) => Array.from({ length: size }, (_, at) => body.data[at] ?? 0);
  if (name === "omap-clear" && !body.header && Object.keys(body.omap).length === 0) run.mayRaise = true;
  else run.raised = true;

  if (name === "write-full") body.data = bytes(argument);
  if (name === "append") body.data.push(...bytes(argument));
  if (name === "truncate") body.data = resize(argument);
  if (name === "write") {
    body.data = resize(Math.max(body.data.length, argument.off));
    body.data.splice(argument.off, bytes(argument.data).length, ...bytes(argument.data));
  }
  if (name === "zero" && argument.off + argument.len >= body.data.length) body.data = resize(argument.off);
  else if (name === "zero") body.data.fill(0, argument.off, argument.off + argument.len);
  if (name === "setxattr") Object.assign(body.xattrs, argument);
  if (name === "rmxattr") delete body.xattrs[argument];
  if (name === "omap-set") Object.assign(body.omap, argument);
  if (name === "omap-rm") for (const key of argument) delete body.omap[key];
  if (name === "omap-clear") Object.assign(body, { omap: {}, header: "" });
  if (name === "omap-set-header") body.header = argument;
  if (name === "omap-rm-range") {
    for (const key of Object.keys(body.omap)) {
      const pending = run.removed || old.body?.omap[key] === undefined;
      if (order(key, argument.from) >= 0 && order(key, argument.to) < 0 && !(sloppy && pending)) delete body.omap[key];
    }
  }
  return undefined;
}

/** Each is `{ error }`, or `{ value, versions, after(version) }`, where `versions` are those that it may report. */
export function outcomes(pool, { f, value, snap, snapc = [] }) {
  if (f !== "op") {
    if (f === "snap-create" && pool.snaps[value]) return [{ error: "EEXIST" }];
    if (f === "snap-remove" && !pool.snaps[value]) return [{ error: "ENOENT" }];
    const snaps = { ...pool.snaps, [value]: f === "snap-create" ? pool.head : undefined };
    return [{ value, after: () => ({ ...pool, snaps, everSnapped: true }) }];
  }
  if (snap && isWrite(value))
    return shownIn(pool, snap) ? [{ error: "EROFS" }] : [{ error: "EROFS" }, { error: "ENOENT" }];
  const old = snap ? shownIn(pool, snap) : pool.head;
  if (!isWrite(value) && !old?.body) return [{ error: "ENOENT" }];
  const ranges = value.some(([name]) => name === "omap-rm-range");
  return (ranges ? [false, true] : [false]).flatMap((sloppy) => {
    const run = { body: structuredClone(old.body), seen: old.seen, versions: old.versions };
    const errors = value[0][0] === "copy-from" ? ["ENOENT", "ERANGE", "EOVERFLOW"].map((error) => ({ error })) : [];
    const answered = [];
    for (const [name, argument, ...rest] of value) {
      let endings = ["ok"];
      if (GUARDS.test(name)) endings = guardEndings(pool, old, run, name, argument);
      else if (!READS.test(name)) endings = [mutate(pool, old, run, name, argument, sloppy) ?? "ok"];
      else if (answer(old.body, name, argument) === undefined) endings = ["ENODATA"];
      errors.push(...[...new Set(endings)].filter((ending) => ending !== "ok").map((error) => ({ error })));
      if (!endings.includes("ok")) return errors;
      if (name === "assert-version" && old.body) Object.assign(run, { seen: argument, versions: [argument] });
      answered.push(rest.length > 0 ? [name, argument, answer(old.body, name, argument)] : value[answered.length]);
    }
    if (!isWrite(value)) return [...errors, succeeded(pool, snap, old, run, answered)];
    const everSnapped = pool.everSnapped || snapc.length > 0;
    const pools = snapSets(pool, snapc, run).map((set) => ({ ...pool, ...set, everSnapped }));
    return [...errors, ...pools.map((each) => succeeded(each, snap, old, run, answered))];
  });
}

function succeeded(pool, snap, old, run, value) {
  const nothing = !old.body && !run.body;
  const lowest = run.versions[0];
  const reportable = run.raised ? versionsFrom(lowest + 1) : run.mayRaise ? versionsFrom(lowest) : run.versions;
  const after = (version, isAcknowledged) => {
    let object = { body: run.body, seen: version, versions: [version] };
    if (nothing) object = old;
    else if (version === undefined) {
      // As the manual says, each acknowledged write counts toward the least that the version can be.
      const seen = run.raised && isAcknowledged ? lowest : run.seen;
      object = { body: run.body, seen, versions: run.raised ? versionsFrom(seen + 1) : reportable };
    }
    if (typeof snap === "string") return { ...pool, snaps: { ...pool.snaps, [snap]: object } };
    if (snap <= pool.seq) return { ...pool, frozen: { ...pool.frozen, [snap]: object } };
    const tombstone = !run.body && (pool.tombstone || (pool.everSnapped && run.removed === true));
    return { ...pool, head: object, tombstone };
  };
  return { value, versions: nothing ? undefined : reportable, silent: nothing || run.silent, after };
}

function nextPools(pool, { invoke, completion }) {
  if (typeof invoke.snap === "number" && !isWrite(invoke.value) && !shownIn(pool, invoke.snap)) return [pool];
  const turn = completion?.pipeline;
  const earlier = pool.turns.filter(({ client }) => client === turn?.client);
  if (earlier.some(({ sent, acked }) => sent >= turn.sent || acked >= turn.acked)) return [];
  const possible = outcomes(turn ? { ...pool, turns: [...pool.turns, turn] } : pool, invoke);
  if (completion?.type === "fail") {
    const judged = invoke.f === "op" ? completion.error !== "EIO" : /EEXIST|ENOENT/.test(completion.error);
    return !judged || possible.some(({ error }) => error === completion.error) ? [pool] : [];
  }
  return possible.flatMap((outcome) => {
    if (outcome.error) return [];
    if (!completion) return [outcome.after(undefined)];
    if (!isDeepStrictEqual(outcome.value, completion.value)) return [];
    const version = outcome.silent ? undefined : completion.version;
    return version === undefined || outcome.versions.includes(version) ? [outcome.after(version, true)] : [];
  });
}

function hasOrder(pool, left) {
  const deadline = Math.min(...left.map(({ completion }) => completion?.index ?? Number.POSITIVE_INFINITY));
  if (deadline === Number.POSITIVE_INFINITY) return true;
  return left.some((call) => {
    const rest = left.filter((other) => other !== call);
    return call.invoke.index < deadline && nextPools(pool, call).some((next) => hasOrder(next, rest));
  });
}

/** The index of the event that ends the shortest prefix with no legal order, for one object. */
export function firstBadEvent(events, key) {
  const calls = [];
  for (const event of events) {
    if (event.key !== undefined && event.key !== key) continue;
    if (event.type === "invoke") calls.push({ invoke: event });
    if (event.type === "invoke" || event.type === "info") continue;
    calls.findLast(({ invoke }) => invoke.process === event.process).completion = event;
    if (!hasOrder(emptyPool(), calls)) return event.index;
  }
  return undefined;
}
