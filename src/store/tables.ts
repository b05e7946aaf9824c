/** The store's queries. They block, so the event loop never runs them. */

import { join } from "node:path";
import { AlibiError } from "../../histories/errors.ts";
import { type Conduct, conductBy } from "../contracts/outcome.ts";
import { DATABASE_FILE } from "./folder.ts";
import { type Cell, Queries, type Row } from "./queries.ts";
import type { BatchRange, BatchRecord, OpenCalls, RunChange, RunRecord, StoredRun, StreamRecord } from "./records.ts";
import { Database } from "./sqlite.ts";

/** Columns are named as the records' fields. These are the ones that SQLite has no type for. */
const DECODERS: Readonly<Record<string, (cell: never) => unknown>> = {
  ...Object.fromEntries(["keepsSessions", "hasRealTime", "ended", "hasGap", "timed"].map((name) => [name, Boolean])),
  ...Object.fromEntries(["frontier", "maxClockError", "clockError", "floor", "earliest"].map((name) => [name, BigInt])),
  labels: JSON.parse,
  name: JSON.parse,
};
const RUN_CHANGES = [
  "updatedAt",
  "state",
  "verdict",
  "batches",
  "events",
  "bytes",
  "hasRealTime",
  "frontier",
  "soloBatches",
  "maxClockError",
  "hash",
] as const;
const RECORDS_A_PAGE = 1000;

const BUSY_MILLIS = 5000;

export function connect(folder: string): Database {
  return new Database(join(folder, DATABASE_FILE), { timeout: BUSY_MILLIS });
}

/** For another process of the server that holds the folder. Readers and the writer do not wait for each other. */
export function openForReading(folder: string): Tables {
  const db = connect(folder);
  db.exec("PRAGMA query_only = ON");
  return new Tables(db);
}

export class Tables extends Queries {
  create(run: RunRecord): void {
    this.insert("INSERT INTO runs", run);
  }

  change({ run, streams = [], batches = [], report }: RunChange): void {
    const assignments = RUN_CHANGES.map((name) => `${name} = ?`).join();
    const cells = RUN_CHANGES.map((name) => encode(name, run[name]));
    if (this.run(`UPDATE runs SET ${assignments} WHERE id = ?`, ...cells, run.id) === 0) throw deleted();
    for (const stream of streams) this.insert("REPLACE INTO streams", { run: run.id, ...stream });
    for (const { record, lines, openCalls } of batches) {
      this.insert("INSERT INTO batches", { run: run.id, ...record, lines });
      for (const [process, line] of openCalls) {
        const key = [run.id, record.stream, process];
        if (line === null) this.run("DELETE FROM openCalls WHERE run = ? AND stream = ? AND process = ?", ...key);
        else this.run("REPLACE INTO openCalls VALUES (?, ?, ?, ?)", ...key, line);
      }
    }
    if (run.state === "sealed") this.run("DELETE FROM openCalls WHERE run = ?", run.id);
    if (report !== undefined) this.insert("REPLACE INTO reports", { run: run.id, report });
  }

  /** `account` is JSON. */
  putAccount(run: string, account: string): void {
    this.insert("REPLACE INTO accounts", { run, account });
  }

  /** Its tripwires are those that were filed, which a later account cannot take back. */
  conduct(run: string): Conduct | undefined {
    const account = this.account(run);
    if (!account) return undefined;
    const sql = `SELECT json_array(f.finding -> '$.signature', standing) FROM occurrences o
      JOIN findings f ON f.id = o.finding WHERE run = ? ORDER BY serial`;
    const filed = this.parsed<[string, string | null]>(sql, run).map(([signature, standing]) => ({
      signature,
      excused: standing === "expected",
    }));
    const { ending, faults } = account;
    const shown = conductBy(filed);
    return {
      ending,
      doubt: account.doubt ?? (shown.isExcused ? this.doubtOfReport(run) : undefined),
      faults,
      ...shown,
    };
  }

  private doubtOfReport(run: string): string | undefined {
    const [row] = this.all("SELECT report -> '$.doubt' AS doubt FROM reports WHERE run = ?", run);
    return row?.doubt ? JSON.parse(row.doubt as string) : undefined;
  }

  record(id: string): RunRecord {
    const [row] = this.all("SELECT * FROM runs WHERE id = ?", id);
    if (!row) throw deleted();
    return decode(row);
  }

  /** The batches are left to `purge`, so that deleting a large run does not hold up other writes. */
  delete(id: string): void {
    this.run("DELETE FROM runs WHERE id = ?", id);
    for (const table of ["reports", "streams", "openCalls", "accounts", "unfiled"])
      this.run(`DELETE FROM ${table} WHERE run = ?`, id);
    this.run("REPLACE INTO deletedRuns VALUES (?)", id);
  }

  get needsPurge(): boolean {
    return this.all("SELECT run FROM deletedRuns LIMIT 1").length > 0;
  }

  /** Gives about `maxBytes` of a deleted run back to the file system. */
  purge(maxBytes: number): void {
    const id = this.all("SELECT run FROM deletedRuns LIMIT 1")[0]!.run!;
    const sql = "SELECT ordinal, length(lines) AS bytes FROM batches WHERE run = ? ORDER BY ordinal DESC LIMIT ?";
    const last = upToBytes(this.all(sql, id, RECORDS_A_PAGE), maxBytes).at(-1);
    if (last) this.run("DELETE FROM batches WHERE run = ? AND ordinal >= ?", id, last.ordinal!);
    else this.run("DELETE FROM deletedRuns WHERE run = ?", id);
    this.all("PRAGMA incremental_vacuum");
  }

  load(id: string): Omit<StoredRun, "report"> | undefined {
    const [row] = this.all("SELECT * FROM runs WHERE id = ?", id);
    if (!row) return undefined;
    const openCalls = new Map<string, OpenCalls>();
    for (const call of this.all("SELECT stream, process, line FROM openCalls WHERE run = ?", id)) {
      const [stream, process, line] = [call.stream, call.process, call.line] as [string, string, string];
      openCalls.set(stream, (openCalls.get(stream) ?? new Map()).set(process, line));
    }
    return {
      run: decode(row),
      conduct: this.conduct(id),
      streams: this.all("SELECT * FROM streams WHERE run = ?", id).map(decode<StreamRecord>),
      openCalls,
    };
  }

  report(id: string): string | undefined {
    return this.all("SELECT report FROM reports WHERE run = ?", id)[0]?.report as string | undefined;
  }

  unfinished(): string[] {
    const sql = "SELECT id FROM runs WHERE state IN ('open', 'stalled', 'judging') ORDER BY serial";
    return this.all(sql).map(({ id }) => id as string);
  }

  expired(before: number): string[] {
    const sql = "SELECT id FROM runs WHERE state IN ('sealed', 'stalled') AND updatedAt < ? LIMIT ?";
    return this.all(sql, before, RECORDS_A_PAGE).map(({ id }) => id as string);
  }

  digest(run: string, stream: string, seq: number): string | undefined {
    const sql = "SELECT digest FROM batches WHERE run = ? AND stream = ? AND seq = ?";
    return this.all(sql, run, stream, seq)[0]?.digest as string | undefined;
  }

  /** The first of the range's batches: at least one. */
  batchRecords({ run, from, to }: BatchRange): BatchRecord[] {
    const end = Math.min(to, from + RECORDS_A_PAGE);
    const rows = this.all(
      `SELECT ordinal, stream, seq, digest, events, clockError, floor, earliest FROM batches
       WHERE run = ? AND ordinal >= ? AND ordinal < ? ORDER BY ordinal`,
      run,
      from,
      end,
    );
    if (rows.length !== end - from) throw deleted();
    return rows.map(decode<BatchRecord>);
  }

  /** The lines of the range's first batches: at least one, and no more once they have `maxBytes`. */
  lines({ run, from, to }: BatchRange, maxBytes: number): { lines: Uint8Array; next: number } {
    const parts: Uint8Array[] = [];
    for (let bytes = 0; from + parts.length < to && bytes < maxBytes; bytes += parts.at(-1)!.length) {
      const [row] = this.all("SELECT lines FROM batches WHERE run = ? AND ordinal = ?", run, from + parts.length);
      if (!row) throw deleted();
      parts.push(new Uint8Array(row.lines as Uint8Array));
    }
    return { lines: parts.length === 1 ? parts[0]! : Buffer.concat(parts), next: from + parts.length };
  }

  private insert(into: string, record: object): void {
    const fields = Object.entries(record);
    const sql = `${into} (${fields.map(([name]) => name).join()}) VALUES (${fields.map(() => "?").join()})`;
    this.run(sql, ...fields.map(([name, value]) => encode(name, value)));
  }
}

/** Names are JSON, because libsql would cut one short at a zero byte. */
function encode(column: string, value: unknown): Cell {
  if (value === null) return null;
  if (DECODERS[column] === JSON.parse) return JSON.stringify(value);
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.length);
  return typeof value === "boolean" ? Number(value) : typeof value === "bigint" ? String(value) : (value as Cell);
}

function decode<T>({ serial: _serial, run: _run, ...row }: Row): T {
  const fields = Object.entries(row).map(([name, cell]) => {
    const decoder = cell === null ? undefined : DECODERS[name];
    return [name, decoder ? decoder(cell as never) : cell];
  });
  return Object.fromEntries(fields) as T;
}

function upToBytes(rows: readonly Row[], maxBytes: number): Row[] {
  let count = 0;
  for (let bytes = 0; count < rows.length && (count === 0 || bytes < maxBytes); )
    bytes += rows[count++]!.bytes as number;
  return rows.slice(0, count);
}

function deleted(): AlibiError {
  return new AlibiError("unreadable", "the run has been deleted");
}
