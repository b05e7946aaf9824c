/** Prepared statements over one connection. They block, so the event loop never runs them. */

import type Database from "libsql";
import type { Account } from "../contracts/account.ts";

export type Cell = string | number | null | Uint8Array;
export type Row = Record<string, Cell>;

export class Queries {
  private readonly db: Database.Database;
  private readonly statements = new Map<string, Database.Statement<[Cell[]]>>();

  constructor(db: Database.Database) {
    this.db = db;
  }

  /** Returns how many rows changed. */
  protected run(sql: string, ...cells: Cell[]): number {
    return this.statement(sql).run(cells).changes;
  }

  protected all(sql: string, ...cells: Cell[]): Row[] {
    return this.statement(sql).all(cells) as Row[];
  }

  /** For a query whose one column holds JSON. */
  protected parsed<T>(sql: string, ...cells: Cell[]): T[] {
    return this.all(sql, ...cells).map((row) => JSON.parse(Object.values(row)[0] as string));
  }

  /** For a query of `serial` and then JSON, whose last two parameters are the serial to stay below, and a limit. */
  protected page<T>(sql: string, { before, limit }: Page, ...cells: Cell[]): { items: T[]; next?: number } {
    const rows = this.all(sql, ...cells, before ?? Number.MAX_SAFE_INTEGER, limit + 1);
    const next = rows.length > limit ? (rows[limit - 1]!.serial as number) : undefined;
    return { items: rows.slice(0, limit).map((row) => JSON.parse(Object.values(row)[1] as string)), next };
  }

  account(run: string): Account | undefined {
    return this.parsed<Account>("SELECT account FROM accounts WHERE run = ?", run)[0];
  }

  private statement(sql: string): Database.Statement<[Cell[]]> {
    if (!this.statements.has(sql)) this.statements.set(sql, this.db.prepare<[Cell[]]>(sql));
    return this.statements.get(sql)!;
  }
}

export interface Page {
  /** The `next` of the page before. */
  readonly before?: number;
  readonly limit: number;
}
