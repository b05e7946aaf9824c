/** One client of PostgreSQL. Each operation is one explicit transaction on a table of keys and JSON values. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Client, DatabaseError } from "pg";
import type { TransactionStep } from "../../../../checkers/models/transactions/simulation/workload.ts";
import { type Predicate, predicateOf } from "../../../../checkers/models/transactions/spec/predicates.ts";
import type { Call } from "../../../../checkers/simulation/workload.ts";
import { messageOf } from "../../../../histories/errors.ts";
import type { Value } from "../../../../histories/history.ts";
import type { WorkloadPlan } from "../../../contracts/scenario.ts";
import type { Attempt } from "../../../recorder/client.ts";
import { DefiniteFailure, Mismatch } from "../../../recorder/outcome.ts";
import { onlyReads, type Request, requestOf, unwritten } from "../../subject/requests.ts";
import type { Connection } from "../../subject/subject.ts";
import { hangUp } from "./session.ts";

export const ISOLATIONS = ["read-uncommitted", "read-committed", "repeatable-read", "serializable"] as const;
export type Isolation = (typeof ISOLATIONS)[number];

/** A serialization failure and a deadlock. The rest of their class includes "statement completion unknown". */
const ROLLED_BACK: readonly unknown[] = ["40001", "40P01"];

/** What a row's value becomes when `excluded.value` is written to it. */
const MERGES = {
  write: "excluded.value",
  insert: "old.value || excluded.value",
  increment: "to_jsonb(old.value::bigint + excluded.value::bigint)",
};

export interface Layout {
  readonly workload: WorkloadPlan;
  /** Quoted. */
  readonly table: string;
  readonly isolation: Isolation;
  /** How long a client waits after each read, inside its transaction. */
  readonly thinkMs: number;
}

export class PostgresConnection implements Connection {
  readonly node: string;
  broken = false;
  private readonly client: Client;
  private readonly layout: Layout;

  constructor(node: string, client: Client, layout: Layout) {
    this.node = node;
    this.client = client;
    this.layout = layout;
    client.on("error", () => this.close());
  }

  async perform(call: Call): Promise<unknown> {
    const request = requestOf(this.layout.workload, call);
    let result: unknown;
    try {
      await this.client.query(`BEGIN ISOLATION LEVEL ${this.layout.isolation.replace("-", " ")}`);
      result = await this.run(request);
    } catch (cause) {
      // No COMMIT is ever sent, so nothing can take effect, whatever the error.
      await this.client.query("ROLLBACK").catch(() => this.close());
      throw cause instanceof DefiniteFailure ? cause : new DefiniteFailure(messageOf(cause), { cause });
    }
    const { command } = await this.client.query("COMMIT").catch((cause: DatabaseError) => {
      const definite = ROLLED_BACK.includes(cause.code) || onlyReads(request);
      throw definite ? new DefiniteFailure(cause.message, { cause }) : cause;
    });
    // The COMMIT of a transaction that has already failed is no error.
    if (command !== "COMMIT") throw new DefiniteFailure("rolled back");
    return result;
  }

  close(): void {
    this.broken = true;
    hangUp(this.client);
  }

  private async run(request: Request): Promise<unknown> {
    const { table } = this.layout;
    switch (request.kind) {
      case "txn": {
        const done: TransactionStep[] = [];
        for (const step of request.steps) done.push([step[0], step[1], await this.take(step)]);
        return done;
      }
      case "read":
        return this.read(request.key);
      case "balances": {
        const { rows } = await this.client.query(`SELECT key, value FROM ${table}`);
        const balances = new Map(rows.map(({ key, value }) => [key, value]));
        return Object.fromEntries(request.accounts.map((account) => [account, balances.get(account) ?? null]));
      }
      case "cas":
        // Read and then written, as an application would, so that it is the isolation level that keeps it atomic.
        if ((await this.read(request.key)) !== request.expected) throw new Mismatch();
        return this.merge("write", request.key, request.value);
      case "transfer": {
        const [from, to] = [(await this.read(request.from)) as number, (await this.read(request.to)) as number];
        if (from < request.amount) throw new DefiniteFailure("overdraft");
        await this.merge("write", request.from, from - request.amount);
        return this.merge("write", request.to, to + request.amount);
      }
      default:
        return this.merge(request.kind, request.key, request.value);
    }
  }

  /** Returns what the step's third element becomes. */
  private async take([f, key, value]: TransactionStep): Promise<Value> {
    if (f === "r") return this.read(`${key}`);
    if (f === "rp") return this.scan(predicateOf(key)!);
    if (f === "delete") {
      const { rowCount } = await this.client.query(`DELETE FROM ${this.layout.table} WHERE key = $1`, [`${key}`]);
      return rowCount === 1;
    }
    // A workload cannot know whether an earlier insert or delete committed, so its insert may meet a row too.
    await this.merge(f === "append" ? "insert" : "write", `${key}`, value);
    return value;
  }

  private async scan(predicate: Predicate): Promise<Value> {
    const { table, thinkMs } = this.layout;
    const [condition, ...operands] = conditionOf(predicate);
    const { rows } = await this.client.query(
      `SELECT key, value FROM ${table} WHERE ${condition} ORDER BY key::bigint`,
      operands,
    );
    if (thinkMs > 0) await sleep(thinkMs);
    return rows.map(({ key, value }) => [Number(key), value]);
  }

  private async read(key: string): Promise<Value> {
    const { table, workload, thinkMs } = this.layout;
    const { rows } = await this.client.query(`SELECT value FROM ${table} WHERE key = $1`, [key]);
    if (thinkMs > 0) await sleep(thinkMs);
    return rows.length > 0 ? rows[0].value : unwritten(workload.model);
  }

  private async merge(how: keyof typeof MERGES, key: string, value: Value): Promise<void> {
    await this.client.query(
      `INSERT INTO ${this.layout.table} AS old VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = ${MERGES[how]}`,
      [key, JSON.stringify(how === "insert" ? [value] : value)],
    );
  }
}

/** The workload's keys and values are integers from 0, and its ranges have both bounds. */
function conditionOf(predicate: Predicate): [sql: string, ...operands: Value[]] {
  switch (predicate.kind) {
    case "true":
      return ["true"];
    case "=":
      return ["value::bigint = $1", predicate.value];
    case "mod":
      return ["value::bigint % $1 = $2", predicate.modulus, predicate.remainder];
    case "key-range":
      return ["key::bigint >= $1 AND key::bigint < $2", predicate.from, predicate.to];
  }
}

/** Sends a call that only reads to a standby, and any other to the primary. */
export class SplitConnection implements Connection {
  private readonly primary: PostgresConnection;
  private readonly standby: PostgresConnection;
  private readonly workload: WorkloadPlan;

  constructor(primary: PostgresConnection, standby: PostgresConnection, workload: WorkloadPlan) {
    this.primary = primary;
    this.standby = standby;
    this.workload = workload;
  }

  get broken(): boolean {
    return this.primary.broken || this.standby.broken;
  }

  perform(call: Call, attempt: Attempt): Promise<unknown> {
    const chosen = onlyReads(requestOf(this.workload, call)) ? this.standby : this.primary;
    attempt.note({ node: chosen.node });
    return chosen.perform(call);
  }

  close(): void {
    this.primary.close();
    this.standby.close();
  }
}
