/** The store's format, and the steps that bring an older store up to it. */

import type Database from "libsql";
import { AlibiError } from "../../histories/errors.ts";

/** "ALIB", so that another program's database is never taken for a store. */
const APPLICATION_ID = 0x414c4942;

/**
 * Step `n` takes a store from format `n` to `n + 1`. A released step is never edited: add another.
 * Event times are text, since they may need more than 64 bits.
 */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE runs (
     serial INTEGER PRIMARY KEY AUTOINCREMENT,
     id TEXT NOT NULL UNIQUE,
     name TEXT,
     labels TEXT NOT NULL,
     options TEXT NOT NULL,
     stallMillis INTEGER NOT NULL,
     keepsSessions INTEGER NOT NULL,
     createdAt INTEGER NOT NULL,
     updatedAt INTEGER NOT NULL,
     state TEXT NOT NULL,
     verdict TEXT NOT NULL,
     batches INTEGER NOT NULL,
     events INTEGER NOT NULL,
     bytes INTEGER NOT NULL,
     hasRealTime INTEGER,
     frontier TEXT NOT NULL,
     soloBatches INTEGER NOT NULL,
     maxClockError TEXT NOT NULL,
     hash TEXT
   ) STRICT;
   CREATE INDEX runsByState ON runs (state);
   CREATE TABLE reports (run TEXT PRIMARY KEY, report TEXT NOT NULL) STRICT;
   CREATE TABLE streams (
     run TEXT NOT NULL,
     name TEXT NOT NULL,
     nextSeq INTEGER NOT NULL,
     events INTEGER NOT NULL,
     ended INTEGER NOT NULL,
     hasGap INTEGER NOT NULL,
     timed INTEGER NOT NULL,
     earliest TEXT NOT NULL,
     heardAt INTEGER NOT NULL,
     PRIMARY KEY (run, name)
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE openCalls (
     run TEXT NOT NULL,
     stream TEXT NOT NULL,
     process TEXT NOT NULL,
     line TEXT NOT NULL,
     PRIMARY KEY (run, stream, process)
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE batches (
     run TEXT NOT NULL,
     ordinal INTEGER NOT NULL,
     stream TEXT NOT NULL,
     seq INTEGER NOT NULL,
     digest TEXT NOT NULL,
     events INTEGER NOT NULL,
     clockError TEXT NOT NULL,
     floor TEXT NOT NULL,
     earliest TEXT NOT NULL,
     lines BLOB NOT NULL,
     UNIQUE (run, ordinal),
     UNIQUE (run, stream, seq)
   ) STRICT;
   CREATE TABLE deletedRuns (run TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;`,
];

/** A store that is up to date is not written to, so a server can start on a full disk. */
export function migrate(db: Database.Database, migrations = MIGRATIONS): void {
  const number = (sql: string): number => (db.prepare(sql).raw().all() as number[][])[0]![0]!;
  const format = number("PRAGMA user_version");
  if (number("SELECT count(*) FROM sqlite_schema") === 0) {
    // Both are fixed by the first write. Large pages suit batches; vacuuming lets a deletion free the disk.
    db.exec("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL");
  } else if (number("PRAGMA application_id") !== APPLICATION_ID) {
    throw new AlibiError("unreadable", "its database belongs to another program");
  }
  if (format > migrations.length) {
    const known = `this release reads up to format ${migrations.length}`;
    throw new AlibiError("unreadable", `it has format ${format}, and ${known}; use a newer Alibi`);
  }
  db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
  if (format === migrations.length) return;
  const version = `PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${migrations.length}`;
  inTransaction(db, () => db.exec(`${migrations.slice(format).join(";")}; ${version}`));
}

/** libsql's own helper rolls back even where SQLite already has, as on a full disk, and so hides the cause. */
export function inTransaction(db: Database.Database, work: () => void): void {
  db.exec("BEGIN IMMEDIATE");
  try {
    work();
    db.exec("COMMIT");
  } catch (error) {
    if (db.inTransaction) db.exec("ROLLBACK");
    throw error;
  }
}
