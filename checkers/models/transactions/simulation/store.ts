/** A multi-version store of lists or registers, with a choice of isolation and of bugs. */

import type { Value } from "../../../../histories/history.ts";
import type { Reply, Simulation, Store, Task, World } from "../../../simulation/simulation.ts";
import { ISOLATIONS, type Isolation } from "./isolations.ts";
import { CommitLog, type Content, Row, type Version, type View } from "./versions.ts";
import {
  isReading,
  type Predicate,
  type TransactionCall,
  type TransactionStep,
  transactionWorkload,
  type WriteName,
} from "./workload.ts";

const BUGS = {
  "aborted-read": "a transaction is reported as aborted, but its writes stay",
  "intermediate-read": "a read sees the first of another transaction's two writes to a key",
  "lost-write": "a commit is acknowledged, but its write to a key is dropped",
  "stale-read": "a read-only transaction sees an earlier state",
  "garbage-read": "a read returns a value that nobody wrote",
  "invisible-write": "a read misses its own transaction's write",
  "long-fork": "a read-only transaction sees some recent commits with their causes, and misses others",
  "missed-conflict": "a transaction commits though a key that it writes has changed since its snapshot",
};
const REGISTER_BUGS = {
  phantom: "a scan misses a row",
  "skipped-write": "a write of a value that the key has held before is taken for a retry, and dropped",
};
const DEFAULTS_WITH = {
  "long-fork": { reads: 0.9, maxLength: 8 },
  "missed-conflict": { isolation: "strong-snapshot-isolation", keys: 3 },
  phantom: { scans: 0.5 },
  "skipped-write": { values: 8 },
};
const LIST_BUGS = {
  "duplicate-append": "an append is applied twice",
  "reordered-appends": "a read returns the last two elements in the wrong order",
};

export const LIST_APPEND = transactionalModel("list-append", "append", { ...BUGS, ...LIST_BUGS });
export const RW_REGISTER = transactionalModel("rw-register", "w", { ...BUGS, ...REGISTER_BUGS });

/** The share of transactions that abort for no conflict, as real ones do. */
const ABORT_SHARE = 0.01;
/** The share of views that lag, where the level lets them. */
const LAG_SHARE = 0.3;
/** Workloads write only positive numbers. */
const GARBAGE = -1;

function transactionalModel<Name extends string>(
  name: Name,
  write: WriteName,
  bugs: Simulation["bugs"],
): Simulation<Name> {
  return {
    name,
    isolations: Object.keys(ISOLATIONS),
    bugs,
    options: [
      "keys",
      "distribution",
      "reads",
      "minLength",
      "maxLength",
      "writesPerKey",
      ...(write === "w" ? (["values", "scans", "deletes"] as const) : []),
    ],
    defaults: { values: 0 },
    defaultsWith: DEFAULTS_WITH,
    workload: (random, settings, onRetire) => transactionWorkload(random, write, settings, onRetire),
    store: (world) => new TransactionStore(world, write),
    keying: "own",
    writesPerKey: 32,
    stepsOf({ value }: TransactionCall) {
      const names = value.map(([f]) => f);
      return { names, writes: !value.every(isReading) };
    },
  };
}

/** One transaction's dealings with one key. */
interface Access {
  readonly row: Row;
  readonly writes: (number | null)[];
  /** The version in its view. With no view, the one under its own writes once it has read them back. */
  base: Version | undefined;
  /** Whether the commit must come straight after `base`. */
  pinned: boolean;
}

class TransactionStore implements Store<TransactionCall> {
  private readonly world: World;
  private readonly holdsLists: boolean;
  private readonly isolation: Isolation;
  private readonly rows = new Map<number, Row>();
  private readonly retired: number[] = [];
  private readonly log = new CommitLog();
  /** By client. */
  private readonly lastCommit: Float64Array;

  constructor(world: World, write: WriteName) {
    this.world = world;
    this.holdsLists = write === "append";
    this.isolation = ISOLATIONS[world.settings.isolation]!;
    this.lastCommit = new Float64Array(world.settings.clients);
  }

  /** Forgets a key after the next call, so that memory stays bounded. Transactions in flight keep its row, and scans all. */
  retire(key: number): void {
    if (!this.world.settings.scans) this.retired.push(key);
  }

  perform({ value: steps }: TransactionCall, client: number): Task<Reply> {
    const accesses = new Map<number, Access>();
    for (const [f, key] of steps) if (f !== "rp") this.access(accesses, key as number);
    while (this.retired.length > 0) this.rows.delete(this.retired.pop()!);
    return this.run(steps, accesses, client);
  }

  private access(accesses: Map<number, Access>, key: number): Access {
    if (!this.rows.has(key)) this.rows.set(key, new Row());
    if (!accesses.has(key)) accesses.set(key, { row: this.rows.get(key)!, writes: [], base: undefined, pinned: false });
    return accesses.get(key)!;
  }

  private *run(steps: readonly TransactionStep[], accesses: Map<number, Access>, client: number): Task<Reply> {
    const { world } = this;
    const { runs } = this.isolation;
    const view = this.viewFor(steps, client);
    for (const [f, spelt] of view ? steps : []) if (f === "rp") this.cover(accesses, spelt as Predicate);
    if (view) for (const access of accesses.values()) access.base = access.row.seenIn(view);

    const results: TransactionStep[] = [];
    for (const step of steps) {
      const result =
        step[0] === "rp" ? this.scan(accesses, step, view) : this.take(accesses.get(step[1] as number)!, step);
      if (!result) return this.abort(accesses, "locked");
      results.push(result);
      if (runs !== "instant") yield world.latency();
    }

    for (const { pinned, base, row } of accesses.values()) {
      if (pinned && base !== row.latest && !world.strikes("missed-conflict")) return this.abort(accesses, "conflict");
    }
    if (runs !== "none" && world.random.chance(ABORT_SHARE)) return this.abort(accesses, "aborted");
    this.commit(accesses, client);
    return world.strikes("aborted-read") ? { type: "fail", error: "aborted" } : { type: "ok", value: results };
  }

  private viewFor(steps: readonly TransactionStep[], client: number): View | undefined {
    const { world, log } = this;
    const { runs, lag, sessions } = this.isolation;
    const readOnly = steps.every(isReading);
    if (readOnly && world.strikes("stale-read")) return log.staleView(world.random, 0);
    if (readOnly && world.strikes("long-fork")) return log.partialView(world.random, 0);
    if (lag && (readOnly || runs === "snapshot") && world.random.chance(LAG_SHARE)) {
      const own = sessions ? this.lastCommit[client]! : 0;
      return lag === "stale" ? log.staleView(world.random, own) : log.partialView(world.random, own);
    }
    return runs === "snapshot" ? { upTo: log.latest } : undefined;
  }

  /** Gives nothing if another transaction holds the key's lock. */
  private take(access: Access, step: TransactionStep): TransactionStep | undefined {
    const [f, key, value] = step;
    if (f === "r") return [f, key, this.garbled(this.read(access))];
    if (f === "delete" && this.read(access) === null) return [f, key, false];
    return this.write(access, value as number | null) ? step : undefined;
  }

  private cover(accesses: Map<number, Access>, predicate: Predicate): void {
    if (predicate[0] !== "key-range") for (const key of this.rows.keys()) this.access(accesses, key);
    else {
      for (let key = predicate[1]; key < predicate[2]; key++) if (this.rows.has(key)) this.access(accesses, key);
    }
  }

  /** A view has no row that came after it. */
  private scan(accesses: Map<number, Access>, [f, spelt]: TransactionStep, view: View | undefined): TransactionStep {
    const predicate = spelt as Predicate;
    if (!view) this.cover(accesses, predicate);
    const [kind, first, second] = predicate;
    const rows: [number, Value][] = [];
    for (const [key, access] of accesses) {
      if (kind === "key-range" && (key < first || key >= second!)) continue;
      const content = this.read(access) as number | null;
      if (content === null || (kind === "=" && content !== first) || (kind === "mod" && content % first !== second))
        continue;
      rows.push([key, content]);
    }
    rows.sort(([a], [b]) => a - b);
    const missed = rows.findLastIndex(([key]) => accesses.get(key)!.writes.length === 0);
    if (missed >= 0 && this.world.strikes("phantom")) rows.splice(missed, 1);
    return [f, spelt, rows];
  }

  private read(access: Access): Content {
    const { row, writes } = access;
    if (writes.length === 0) {
      const { content, intermediate } = access.base ?? row.latest;
      if (intermediate !== undefined && this.world.strikes("intermediate-read")) return intermediate;
      return row.dirty === undefined ? content : row.dirty;
    }
    if (this.world.strikes("invisible-write")) return (access.base ?? row.latest).content;
    // A list shows what its own appends follow, so nothing may come between them any more.
    if (this.holdsLists) {
      access.base ??= row.latest;
      access.pinned = true;
    }
    return this.applied((access.base ?? row.latest).content, writes);
  }

  private garbled(content: Content): Content {
    if (this.world.strikes("garbage-read")) return this.applied(content, [GARBAGE]);
    if (!Array.isArray(content) || content.length < 2 || !this.world.strikes("reordered-appends")) return content;
    return [...content.slice(0, -2), content.at(-1), content.at(-2)];
  }

  /** Returns false if another transaction holds the key's lock. */
  private write(access: Access, value: number | null): boolean {
    const { row, writes } = access;
    const { runs, firstCommitterWins } = this.isolation;
    if (runs === "dirty" && writes.length === 0 && row.dirty !== undefined) return false;
    writes.push(value);
    if (this.world.strikes("duplicate-append")) writes.push(value);
    if (firstCommitterWins) access.pinned = true;
    if (runs === "dirty") row.dirty = this.applied(row.latest.content, writes);
    if (runs === "none") this.install(row, writes.splice(0), this.log.add([]));
    return true;
  }

  private commit(accesses: Map<number, Access>, client: number): void {
    const { lag, sessions } = this.isolation;
    const needs = sessions ? [this.lastCommit[client]!] : [];
    const commit = this.log.add(needs);
    this.lastCommit[client] = commit;
    for (const { row, writes, base } of accesses.values()) {
      if (lag === "causal" || this.world.settings.bug === "long-fork") needs.push((base ?? row.latest).commit);
      if (writes.length === 0) continue;
      // A list holds every earlier append, so to see this version is to see the one before.
      if (this.holdsLists) needs.push(row.latest.commit);
      row.dirty = undefined;
      this.install(row, writes, commit);
    }
  }

  private install(row: Row, writes: Readonly<Access["writes"]>, commit: number): void {
    if (this.world.strikes("lost-write")) return;
    if (!this.holdsLists && row.hasHeld(writes.at(-1)!) && this.world.strikes("skipped-write")) return;
    const before = row.latest.content;
    const intermediate = writes.length > 1 ? this.applied(before, writes.slice(0, 1)) : undefined;
    row.install({ commit, content: this.applied(before, writes), intermediate });
  }

  private abort(accesses: Map<number, Access>, error: string): Reply {
    for (const { row, writes } of accesses.values()) if (writes.length > 0) row.dirty = undefined;
    return { type: "fail", error };
  }

  private applied(content: Content, writes: Readonly<Access["writes"]>): Content {
    return this.holdsLists ? ((content ?? []) as readonly number[]).concat(writes as number[]) : writes.at(-1)!;
  }
}
