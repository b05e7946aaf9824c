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
  // Findings, their trail and gates outlive the runs that they name. `unfiled` holds the runs that came before them.
  `CREATE TABLE accounts (run TEXT PRIMARY KEY, account TEXT NOT NULL) STRICT, WITHOUT ROWID;
   CREATE TABLE findings (
     serial INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     state TEXT NOT NULL,
     finding TEXT NOT NULL
   ) STRICT;
   CREATE INDEX findingsByState ON findings (state);
   CREATE TABLE exhibits (finding TEXT PRIMARY KEY, run TEXT NOT NULL, exhibit TEXT NOT NULL) STRICT, WITHOUT ROWID;
   CREATE TABLE occurrences (run TEXT NOT NULL, finding TEXT NOT NULL, PRIMARY KEY (run, finding)) STRICT, WITHOUT ROWID;
   CREATE TABLE audit (
     finding TEXT NOT NULL,
     serial INTEGER NOT NULL,
     action TEXT NOT NULL,
     entry TEXT NOT NULL,
     PRIMARY KEY (finding, serial)
   ) STRICT, WITHOUT ROWID;
   CREATE TRIGGER auditIsNotUpdated BEFORE UPDATE ON audit BEGIN SELECT raise(ABORT, 'the trail is append-only'); END;
   CREATE TRIGGER auditIsNotDeleted BEFORE DELETE ON audit BEGIN SELECT raise(ABORT, 'the trail is append-only'); END;
   CREATE TABLE gates (
     id TEXT PRIMARY KEY,
     topic TEXT NOT NULL,
     finding TEXT,
     outcome TEXT,
     gate TEXT NOT NULL
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE trials (
     gate TEXT NOT NULL,
     run TEXT NOT NULL,
     ordinal INTEGER NOT NULL,
     side TEXT NOT NULL,
     PRIMARY KEY (gate, run)
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE unfiled (run TEXT PRIMARY KEY, serial INTEGER NOT NULL) STRICT, WITHOUT ROWID;
   INSERT INTO unfiled SELECT id, serial FROM runs WHERE verdict = 'invalid' OR state = 'stalled';`,
  // `standing` is the finding's state when the run showed it. A run waits in `unfiled` for its diagnoses until `due`.
  `ALTER TABLE findings ADD COLUMN family TEXT NOT NULL DEFAULT '';
   UPDATE findings SET family = id;
   CREATE INDEX findingsByFamily ON findings (family);
   ALTER TABLE occurrences ADD COLUMN times INTEGER;
   ALTER TABLE occurrences ADD COLUMN standing TEXT;
   CREATE INDEX occurrencesByFinding ON occurrences (finding);
   ALTER TABLE unfiled ADD COLUMN due INTEGER NOT NULL DEFAULT 0;`,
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
export function inTransaction<Result>(db: Database.Database, work: () => Result): Result {
  db.exec("BEGIN IMMEDIATE");
  try {
    const result = work();
    db.exec("COMMIT");
    return result;
  } catch (error) {
    if (db.inTransaction) db.exec("ROLLBACK");
    throw error;
  }
}
