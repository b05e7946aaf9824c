/** A running PostgreSQL primary and its standbys, our own or the user's. */

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Client, DatabaseError, QueryResultRow } from "pg";
import { OPENING_BALANCE } from "../../../../checkers/models/invariants/simulation/workload.ts";
import type { Value } from "../../../../histories/history.ts";
import { within } from "../../common/waits.ts";
import { accountsOf } from "../../subject/requests.ts";
import { ADMIN_MILLIS, askAll, lastingDisagreements, poll, type Server, saveAnswers } from "../../subject/servers.ts";
import type { Cluster, Connection, Site } from "../../subject/subject.ts";
import { type Isolation, type Layout, PostgresConnection, SplitConnection } from "./connection.ts";
import { connect, visit } from "./session.ts";

/** The line of postmaster.pid, from 0, with the key and id of the server's shared memory. */
const SEGMENT_LINE = 6;
/** Damaged data, and a damaged index. */
const CORRUPTED: readonly unknown[] = ["XX001", "XX002"];

export interface ClientSettings {
  readonly isolation: Isolation;
  readonly reads: "primary" | "standby";
  readonly think: number;
}

function rowsOf(server: Server, signal: AbortSignal, sql: string, ...values: unknown[]): Promise<QueryResultRow[]> {
  return visit(server, signal, async (client) => (await client.query(sql, values)).rows);
}

/** The first node is the primary, for good. */
export class PostgresCluster implements Cluster {
  readonly nodes: readonly Server[];
  private readonly site: Site<ClientSettings>;
  private readonly primary: Server;
  private readonly standbys: readonly Server[];
  private readonly layout: Layout;

  constructor(site: Site<ClientSettings>, nodes: readonly Server[]) {
    const { workload, namespace, settings } = site;
    this.nodes = nodes;
    this.site = site;
    this.primary = nodes[0]!;
    this.standbys = nodes.slice(1);
    this.layout = { workload, table: `"${namespace}"`, isolation: settings.isolation, thinkMs: settings.think };
  }

  async open(): Promise<this> {
    const { table, workload } = this.layout;
    await this.site.until((signal) => this.ready(signal));
    await visit(this.primary, this.site.signal, async (client) => {
      if (this.primary.process) await client.query("CREATE EXTENSION amcheck");
      await client.query(`CREATE TABLE ${table} (key text PRIMARY KEY, value jsonb NOT NULL)`);
      // A range is then locked by the pages of this index, and not as the whole table.
      if (workload.scans) await client.query(`CREATE INDEX ON ${table} ((key::bigint))`);
      const opening = [accountsOf(workload), OPENING_BALANCE];
      await client.query(`INSERT INTO ${table} SELECT unnest($1::text[]), $2::jsonb`, opening);
    });
    await this.site.until((signal) => this.ready(signal));
    return this;
  }

  async ready(signal: AbortSignal): Promise<void> {
    // Only a primary can say this. It is asked first, so that a standby can reach it while the clients write on.
    const [flushed] = await askAll([this.primary], (server) =>
      rowsOf(server, signal, "SELECT pg_current_wal_flush_lsn() AS lsn"),
    );
    await askAll(this.standbys, async (standby) => {
      const sql = "SELECT pg_is_in_recovery() AS follows, pg_last_wal_replay_lsn() >= $1 AS level";
      const { follows, level } = (await rowsOf(standby, signal, sql, flushed![0]!.lsn))[0]!;
      if (!follows || !level) throw new Error(follows ? "it is catching up" : "it is not a standby");
    });
  }

  async client(ordinal: number, signal: AbortSignal): Promise<Connection> {
    const { layout, standbys } = this;
    const enter = async ({ name, entrance }: Server, isolation: Isolation): Promise<PostgresConnection> =>
      new PostgresConnection(name, await connect(entrance, signal), { ...layout, isolation });
    const primary = await enter(this.primary, layout.isolation);
    if (this.site.settings.reads === "primary") return primary;
    // A standby refuses serializable transactions.
    const isolation = layout.isolation === "serializable" ? "repeatable-read" : layout.isolation;
    const standby = await enter(standbys[ordinal % standbys.length]!, isolation).catch((error) => {
      primary.close();
      throw error;
    });
    return new SplitConnection(primary, standby, layout.workload);
  }

  async leader(): Promise<string> {
    return this.primary.name;
  }

  async audit(signal: AbortSignal): Promise<readonly string[]> {
    const damage = await askAll(this.nodes, async (server) => {
      const lines = await visit(server, signal, (client) => this.amcheck(client));
      return lines.map((line) => `${server.name}: ${line}`);
    });
    if (damage.flat().length > 0) return damage.flat();
    const copyOf = async (server: Server): Promise<Map<string, string>> => {
      const rows = await rowsOf(server, signal, `SELECT key, value::text FROM ${this.layout.table}`);
      return new Map(rows.map(({ key, value }) => [key, value]));
    };
    return lastingDisagreements(this.site, this, copyOf, signal);
  }

  /** Vacuum would remove the old versions of the rows in doubt. */
  async freeze(signal: AbortSignal): Promise<void> {
    const sql = `ALTER TABLE ${this.layout.table} SET (autovacuum_enabled = false)`;
    await poll(this.site, [this.primary], (server, limit) => rowsOf(server, limit, sql), signal);
  }

  state(folder: string, keys: readonly Value[], signal: AbortSignal): Promise<void> {
    const wanted = [...keys.map(String), ...accountsOf(this.site.workload)];
    const queries = {
      server: "SELECT version(), pg_is_in_recovery(), pg_last_wal_replay_lsn(), pg_postmaster_start_time()",
      // A connection string or a shell command may hold a password that the run does not know.
      settings:
        "SELECT name, setting FROM pg_settings WHERE source = 'command line' AND name !~ '_(conninfo|command)$'",
      replication: "SELECT application_name, state, sent_lsn, replay_lsn, sync_state FROM pg_stat_replication",
    };
    const ask = (server: Server, limit: AbortSignal): Promise<object> =>
      visit(server, limit, async (client) => {
        const sql = `SELECT key, value, ctid, xmin, xmax FROM ${this.layout.table} WHERE key = ANY($1)`;
        const answers: { [name: string]: unknown } = { rows: (await client.query(sql, [wanted])).rows };
        for (const [name, query] of Object.entries(queries)) answers[name] = (await client.query(query)).rows;
        return answers;
      });
    return saveAnswers(this.site, this.nodes, ask, folder, signal);
  }

  async stop(wipe: boolean): Promise<void> {
    if (this.primary.process) await Promise.allSettled(this.nodes.map((server) => this.releaseSegment(server)));
    if (!wipe || this.primary.process) return;
    const sql = `DROP TABLE IF EXISTS ${this.layout.table}`;
    await within(this.site.clock, ADMIN_MILLIS, (signal) => rowsOf(this.primary, signal, sql));
  }

  /** A killed server would leave its System V segment behind, and a machine has only a few thousand. */
  private async releaseSegment({ name }: Server): Promise<void> {
    const lines = (await readFile(join(this.site.folder, name, "postmaster.pid"), "utf8")).split("\n");
    const id = /(\d+)$/.exec(lines[SEGMENT_LINE] ?? "")?.[1];
    // This only marks it, so it lasts for as long as the server does.
    if (id) await this.site.exec("ipcrm", ["-m", id]);
  }

  /** Uses whichever of amcheck's functions this database has and this user may call. */
  private async amcheck(client: Client): Promise<string[]> {
    const { rows } = await client.query(
      `SELECT proname FROM pg_proc WHERE proname IN ('bt_index_check', 'verify_heapam')
       AND pg_function_is_visible(oid) AND has_function_privilege(oid, 'execute')`,
    );
    const has = (name: string): boolean => rows.some(({ proname }) => proname === name);
    const table = [this.layout.table];
    try {
      if (has("bt_index_check")) {
        await client.query(
          "SELECT bt_index_check(indexrelid, true) FROM pg_index WHERE indrelid = $1::regclass",
          table,
        );
      }
      if (!has("verify_heapam")) return [];
      const faults = await client.query("SELECT blkno, msg FROM verify_heapam($1::regclass) LIMIT 10", table);
      return faults.rows.map(({ blkno, msg }) => `block ${blkno}: ${msg}`);
    } catch (error) {
      if (!CORRUPTED.includes((error as DatabaseError).code)) throw error;
      return [(error as DatabaseError).message];
    }
  }
}
