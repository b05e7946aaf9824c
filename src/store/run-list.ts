/** Finds runs by their state, verdict, labels, findings and text. */

import type Database from "libsql";
import { LRUCache } from "lru-cache";
import { type Conduct, outcomeOfRun } from "../contracts/outcome.ts";
import type { RunVerdict } from "../contracts/runs.ts";
import { type Cell, Queries, type Row } from "./queries.ts";
import type { ListedRun, RunFilter } from "./records.ts";
import type { Tables } from "./tables.ts";

const MAX_KEPT_CONDUCTS = 50_000;

/** Null for a run with no account. Otherwise it changes whenever a finding or the last report could change the run's verdict. */
const STAMP = `(SELECT state || coalesce((SELECT group_concat(finding || coalesce(standing, '')) FROM occurrences o WHERE o.run = id), '')
  FROM accounts WHERE accounts.run = id)`;

const HAS_WORD = `id GLOB pattern OR coalesce(name ->> '$', '') GLOB pattern OR options ->> '$.model' GLOB pattern
  OR EXISTS (SELECT 1 FROM json_each(labels) WHERE (key || '=' || value) GLOB pattern)
  OR EXISTS (SELECT 1 FROM occurrences o JOIN findings f ON f.id = o.finding
    WHERE o.run = runs.id AND f.finding ->> '$.signature' GLOB pattern)`;

/** A chaos run's verdict is not its history's, so the caller has to test that. */
const MATCHING = `FROM runs WHERE state = coalesce(?1, state)
  AND (verdict = coalesce(?2, verdict) OR id IN (SELECT run FROM accounts))
  AND (?3 IS NULL OR id IN (SELECT run FROM occurrences WHERE finding = ?3))
  AND NOT EXISTS (SELECT 1 FROM json_each(?4) AS asked WHERE NOT EXISTS (
    SELECT 1 FROM json_each(labels) AS held
    WHERE held.key = asked.value ->> 0 AND held.value = coalesce(asked.value ->> 1, held.value)))
  AND NOT EXISTS (SELECT 1 FROM (SELECT value AS pattern FROM json_each(?5)) WHERE NOT (${HAS_WORD}))`;

/** Where a page of runs lies among all that match. */
export interface RunPlace {
  readonly total: number;
  readonly before: number;
  /** The cursor of the page before, unless that is the first. */
  readonly previous?: number;
}

export class RunList extends Queries {
  private readonly tables: Tables;
  /** An account is long, and a list needs that of every run. */
  private readonly conducts = new LRUCache<string, { stamp: Cell; conduct: Conduct }>({ max: MAX_KEPT_CONDUCTS });

  constructor(db: Database.Database, tables: Tables) {
    super(db);
    this.tables = tables;
  }

  /** Newest first. */
  list(filter: RunFilter): { runs: ListedRun[]; next?: number } {
    const { limit } = filter;
    const found: Row[] = [];
    for (let below = filter.before ?? Number.MAX_SAFE_INTEGER; found.length <= limit; ) {
      const rows = this.rows(filter, "", below, limit + 1);
      found.push(...rows.filter((row) => this.hasVerdict(row, filter)));
      if (rows.length <= limit) break;
      below = rows.at(-1)!.serial as number;
    }
    const runs = found
      .slice(0, limit)
      .map((row) => ({ run: this.tables.record(row.id as string), conduct: this.conductOf(row) }));
    return { runs, next: found.length > limit ? (found[limit - 1]!.serial as number) : undefined };
  }

  place(filter: RunFilter): RunPlace {
    const serials = filter.verdict
      ? this.rows(filter).flatMap((row) => (this.hasVerdict(row, filter) ? (row.serial as number) : []))
      : this.parsed<number[]>(`SELECT json_group_array(serial) ${MATCHING}`, ...cellsOf(filter))[0]!.sort(
          (a, b) => b - a,
        );
    const before = serials.filter((serial) => serial >= (filter.before ?? Infinity)).length;
    return { total: serials.length, before, previous: serials[before - filter.limit - 1] };
  }

  /** Newest first. Each has `serial`, `id`, `verdict`, and the further columns, which start with a comma. */
  rows(filter: Omit<RunFilter, "limit">, columns = "", below = Number.MAX_SAFE_INTEGER, limit = -1): Row[] {
    const sql = `SELECT serial, id, verdict, ${STAMP} AS stamp ${columns} ${MATCHING} AND serial < ?6 ORDER BY serial DESC LIMIT ?7`;
    return this.all(sql, ...cellsOf(filter), below, limit);
  }

  conductOf({ id, stamp = null }: Row): Conduct | undefined {
    if (stamp === null) return undefined;
    const run = id as string;
    if (this.conducts.get(run)?.stamp !== stamp) this.conducts.set(run, { stamp, conduct: this.tables.conduct(run)! });
    return this.conducts.get(run)!.conduct;
  }

  verdictOf(row: Row): RunVerdict {
    return outcomeOfRun({ verdict: row.verdict as RunVerdict }, this.conductOf(row)).verdict;
  }

  /** The run has given a new account. */
  forget(run: string): void {
    this.conducts.delete(run);
  }

  private hasVerdict(row: Row, { verdict }: RunFilter): boolean {
    return verdict === undefined || this.verdictOf(row) === verdict;
  }
}

function cellsOf({ state, verdict, finding, labels, search = "" }: Omit<RunFilter, "limit">): Cell[] {
  const patterns = search
    .split(/[\s\0]+/)
    .filter(Boolean)
    .map(patternOf);
  return [state ?? null, verdict ?? null, finding ?? null, JSON.stringify(labels), JSON.stringify(patterns)];
}

/** SQLite knows the cases of ASCII letters only, so each letter is given in both. */
function patternOf(word: string): string {
  const classes = [...word].map((letter) => {
    const cases = new Set([letter, letter.toLowerCase(), letter.toUpperCase()].filter((one) => [...one].length === 1));
    return cases.size > 1 || "*?[".includes(letter) ? `[${[...cases].join("")}]` : letter;
  });
  return `*${classes.join("")}*`;
}
