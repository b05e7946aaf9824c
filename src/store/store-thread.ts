/** The one thread that writes to the database. A write is answered only once its commit is on disk. */

import { statfsSync } from "node:fs";
import { join } from "node:path";
import { parentPort, workerData } from "node:worker_threads";
import { LRUCache } from "lru-cache";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { answerCalls } from "../../workers/calls.ts";
import type { Excerpt } from "../contracts/findings.ts";
import type { Conduct } from "../contracts/outcome.ts";
import type { GateResult } from "../gate/result.ts";
import { campaignsIn } from "./campaigns.ts";
import { Filing } from "./filing.ts";
import { type FindingFilter, FindingTables } from "./finding-tables.ts";
import { LOCK_FILE, makeDatabaseFile, makeFolder, shutOthersOut } from "./folder.ts";
import { type Attempt, GateTables, type StoredGate } from "./gate-tables.ts";
import type { Page } from "./queries.ts";
import type { RunChange, RunFilter, RunRecord, StoredRun } from "./records.ts";
import { type Decision, type Order, Regroupings } from "./regroupings.ts";
import { type KeptReport, keptReport, MAX_SHOWN_BYTES } from "./reports.ts";
import { RunList } from "./run-list.ts";
import { inTransaction, migrate } from "./schema.ts";
import { Database } from "./sqlite.ts";
import { connect, Tables } from "./tables.ts";
import type { Act } from "./transitions.ts";

export interface StoreSettings {
  readonly folder: string;
  /** What a client adds is refused where it would leave less than this on the disk. */
  readonly minFreeBytes: number;
}

interface Write {
  readonly work: () => unknown;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: unknown) => void;
}

const RUNS_A_FILING = 100;
const PURGE_BYTES = 4 << 20;
/**
 * SQLite would checkpoint inside a commit, before its answer. Getting there first lets the client go on meanwhile, and
 * this much is mostly done by the time that its next batch has been read.
 */
const CHECKPOINT_BYTES = 2 << 20;
const MAX_LOG_BYTES = 64 << 20;
const KEPT_REPORT_BYTES = 64 << 20;

const { folder, minFreeBytes } = workerData as StoreSettings;
let lock: Database;
let db: Database;
let tables: Tables;
let runList: RunList;
let findings: FindingTables;
let filing: Filing;
let regroupings: Regroupings;
let gates: GateTables;
/** The latest stays, however large it is. */
const largeReports = new LRUCache<string, KeptReport>({
  maxSize: KEPT_REPORT_BYTES,
  sizeCalculation: ({ line }) => Math.min(line.length, KEPT_REPORT_BYTES),
});
let changesTold = 0;
const waiting: Write[] = [];
let bytesSinceCheckpoint = 0;
let purging: NodeJS.Timeout | undefined;

const api = {
  open(_: undefined): void {
    try {
      makeFolder(folder);
      // The system frees this lock however the process ends. It has its own file so that backups can read the store.
      lock = new Database(join(folder, LOCK_FILE));
      lock.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
      makeDatabaseFile(folder);
      db = connect(folder);
      migrate(db);
      shutOthersOut(folder);
      db.exec(`PRAGMA wal_autocheckpoint = 2048; PRAGMA journal_size_limit = ${MAX_LOG_BYTES}`);
      tables = new Tables(db);
      runList = new RunList(db, tables);
      findings = new FindingTables(db);
      filing = new Filing(db, findings);
      regroupings = new Regroupings(db, tables, findings, filing);
      gates = new GateTables(db, findings);
    } catch (error) {
      const why = /^SQLITE_BUSY/.test(codeOf(error)) ? "another server is using it" : messageOf(error);
      throw new AlibiError("unreadable", `cannot open the store in ${folder}: ${why}`);
    }
    purgeSoon();
  },
  close(_: undefined): void {
    commitWaiting();
    clearTimeout(purging);
    checkpoint("TRUNCATE");
    db.close();
    lock.exec("ROLLBACK");
    lock.close();
  },
  create(run: RunRecord): Promise<void> {
    requireRoom(0);
    return write(() => {
      tables.create(run);
      gates.enlist(run);
    });
  },
  /** A change of state or verdict gives the conduct that follows from it. */
  change(change: RunChange): Promise<Conduct | undefined> {
    const bytes = change.batches?.reduce((sum, { lines }) => sum + lines.length, 0);
    // Sealing and judging take little room, and are what a run still needs when the floor is reached.
    if (bytes !== undefined) requireRoom(bytes);
    bytesSinceCheckpoint += bytes ?? 0;
    return write(() => {
      tables.change(change);
      largeReports.delete(change.run.id);
      if (change.report !== undefined || change.run.state === "stalled") filing.file(change.run);
      return change.batches ? undefined : tables.conduct(change.run.id);
    });
  },
  putAccount({ run, account }: { run: string; account: string }): Promise<Conduct> {
    requireRoom(Buffer.byteLength(account));
    return write(() => {
      tables.putAccount(run, account);
      runList.forget(run);
      filing.file(tables.record(run));
      gates.closeProved(run);
      return tables.conduct(run)!;
    });
  },
  delete: (id: string) =>
    write(() => {
      if (filing.isWaiting(id)) filing.fileNow(tables.record(id));
      tables.delete(id);
    }).then(() => {
      largeReports.delete(id);
      purgeSoon();
    }),
  load(id: string): StoredRun | undefined {
    const stored = tables.load(id);
    return stored && { ...stored, report: reportOf(id) };
  },
  unfinished: (_: undefined) => tables.unfinished(),
  expired: (before: number) => tables.expired(before),
  list: (filter: RunFilter) => runList.list(filter),
  place: (filter: RunFilter) => runList.place(filter),
  campaigns: (only: string | undefined) => campaignsIn(runList, only),
  digest: ({ run, stream, seq }: { run: string; stream: string; seq: number }) => tables.digest(run, stream, seq),
  freeBytes: (_: undefined) => freeBytes(),

  /** Files the runs that are overdue, and ends leases. It writes only if there is such work. */
  async tendFindings(_: undefined): Promise<void> {
    while (filing.overdue(1).length > 0) {
      await write(() => {
        for (const id of filing.overdue(RUNS_A_FILING)) filing.fileNow(tables.record(id));
      });
    }
    if (findings.overdue().length > 0) await write(() => findings.expireLeases());
  },
  findings: (filter: FindingFilter) => findings.list(filter),
  finding: (id: string) => findings.detail(id),
  findingsOf: (runs: readonly string[]) => runs.map((run) => findings.ofRun(run)),
  audit: ({ id, ...page }: Page & { id: string }) => findings.audit(id, page),
  act({ id, act }: { id: string; act: Act }) {
    // Each adds to the trail. Only a release cannot be repeated without end, and it frees the finding for others.
    if (act.type !== "release") requireRoom(0);
    return write(() => findings.act(id, act));
  },
  decide: (decision: Decision) => write(() => regroupings.decide(decision)),
  regroup: (order: Order) => write(() => regroupings.regroup(order)),
  splits: (id: string) => regroupings.splits(id),
  expected: (subject: string | undefined) => findings.expected(subject),
  account: (run: string) => tables.account(run),
  exhibit: (id: string) => findings.exhibit(id),
  exhibitedIn: (run: string) => findings.exhibitedIn(run),
  putExcerpt: ({ id, run, excerpt }: { id: string; run: string; excerpt: Excerpt }) =>
    write(() => findings.putExcerpt(id, run, excerpt)),

  attempt: (gate: Attempt) => gates.attempt(gate),
  createGate(gate: StoredGate): Promise<void> {
    requireRoom(0);
    return write(() => gates.create(gate));
  },
  gate: (id: string) => gates.get(id),
  gates: (_: undefined) => gates.list(),
  trials: (gate: string) => gates.trials(gate),
  testOf: (finding: string) => findings.record(finding)?.test,
  closeGate: ({ gate, judged }: { gate: StoredGate; judged: GateResult }) => write(() => gates.close(gate, judged)),
};

export type StoreApi = typeof api;

/** A sealed run is loaded for each request, so a large report is read and abridged only once. */
function reportOf(id: string): KeptReport | undefined {
  const json = largeReports.has(id) ? undefined : tables.report(id);
  const report = json === undefined ? largeReports.get(id) : keptReport(json);
  if (report && report.line.length > MAX_SHOWN_BYTES) largeReports.set(id, report);
  return report;
}

/** Group commit: the writes that arrive during one sync share the next. */
function write<Result>(work: () => Result): Promise<Result> {
  if (waiting.length === 0) setImmediate(commitWaiting);
  return new Promise((resolve, reject) => waiting.push({ work, resolve: resolve as Write["resolve"], reject }));
}

function commitWaiting(): void {
  if (waiting.length > 0) commit(waiting.splice(0));
  if (findings.changes !== changesTold) parentPort!.postMessage({ findingsChanged: true });
  changesTold = findings.changes;
  if (bytesSinceCheckpoint >= CHECKPOINT_BYTES) setImmediate(checkpoint, "PASSIVE");
}

function commit(group: readonly Write[], again = true): void {
  try {
    const results = inTransaction(db, () => group.map(({ work }) => work()));
    for (const [at, { resolve }] of group.entries()) resolve(results[at]);
  } catch (error) {
    const noRoom = /^SQLITE_(FULL|IOERR)/.test(codeOf(error));
    // One write must not fail another, and emptying the log may make the room that is needed.
    if (group.length > 1) for (const one of group) commit([one]);
    else if (noRoom && again && checkpoint("TRUNCATE")) commit(group, false);
    else if (!noRoom) group[0]!.reject(error);
    else group[0]!.reject(new AlibiError("unwritable", `the disk is full or failing: ${messageOf(error)}`));
  }
}

/** One that fails loses nothing: the log keeps what it holds. */
function checkpoint(mode: "PASSIVE" | "TRUNCATE"): boolean {
  bytesSinceCheckpoint = 0;
  try {
    if (db.open) db.exec(`PRAGMA wal_checkpoint(${mode})`);
    return true;
  } catch {
    return false;
  }
}

function purgeSoon(delayMillis = 0): void {
  if (purging || !tables.needsPurge) return;
  purging = setTimeout(async () => {
    const failed = await write(() => tables.purge(PURGE_BYTES)).then(
      () => false,
      () => true,
    );
    purging = undefined;
    if (!db.open) return;
    if (!tables.needsPurge) checkpoint("TRUNCATE");
    purgeSoon(failed ? 10_000 : 0);
  }, delayMillis);
}

function requireRoom(bytes: number): void {
  if (freeBytes() - bytes >= minFreeBytes) return;
  const floor = `${Math.round(minFreeBytes / 2 ** 20)} MiB`;
  throw new AlibiError(
    "unwritable",
    `the disk is down to the ${floor} that --min-free keeps; delete runs or free space`,
  );
}

function freeBytes(): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

function codeOf(error: unknown): string {
  return String((error as { code?: unknown }).code);
}

// A batch is copied several times on its way into SQLite. Until glibc has once freed a block this large, it gives those
// copies' pages back after each batch and faults them in for the next (M_MMAP_THRESHOLD in mallopt(3)).
Buffer.allocUnsafeSlow(4 << 20);
answerCalls(parentPort!, api);
