/** The ten cases of Martin Kleppmann's Hermitage, as interleavings that are played on PostgreSQL and recorded as histories. */

import { connect, hangUp } from "../../src/chaos/subjects/postgres/session.ts";
import { NEVER } from "./clusters.ts";

/**
 * A move is a transaction's number and then `w` key value, `r` key, `s` and a predicate, `commit` or `abort`. The table
 * starts as {1: 10, 2: 20}. `forbiddenBy` is a level that forbids the case's anomaly, which is reported as `types`.
 */
export const HERMITAGE = {
  G0: {
    forbiddenBy: "strong-snapshot-isolation",
    script: "1 w 1 11; 2 w 1 12; 1 w 2 21; 1 commit; 2 w 2 22; 2 commit; 3 s true; 3 commit",
  },
  G1a: { forbiddenBy: "read-committed", script: "1 w 1 101; 2 s true; 1 abort; 2 s true; 2 commit" },
  G1b: { forbiddenBy: "read-committed", script: "1 w 1 101; 2 s true; 1 w 1 11; 1 commit; 2 s true; 2 commit" },
  G1c: { forbiddenBy: "read-committed", script: "1 w 1 11; 2 w 2 22; 1 r 2; 2 r 1; 1 commit; 2 commit" },
  // The reader's later reads may be newer at read committed. It is the first two that must not lose sight of a writer.
  OTV: {
    forbiddenBy: "read-atomic",
    script: "1 w 1 11; 1 w 2 19; 2 w 1 12; 1 commit; 3 r 1; 2 w 2 18; 3 r 2; 2 commit; 3 commit",
  },
  PMP: {
    forbiddenBy: "snapshot-isolation",
    types: ["G-single"],
    script: "1 s = 30; 2 w 3 30; 2 commit; 1 s mod 3 0; 1 commit",
  },
  P4: {
    forbiddenBy: "cursor-stability",
    types: ["lost-update"],
    script: "1 r 1; 2 r 1; 1 w 1 11; 2 w 1 11; 1 commit; 2 commit",
  },
  "G-single": {
    forbiddenBy: "snapshot-isolation",
    types: ["G-single-item"],
    script: "1 r 1; 2 r 1; 2 r 2; 2 w 1 12; 2 w 2 18; 2 commit; 1 r 2; 1 commit",
  },
  "G2-item": {
    forbiddenBy: "repeatable-read",
    types: ["G2-item"],
    script: "1 s key-range 1 3; 2 s key-range 1 3; 1 w 1 11; 2 w 2 21; 1 commit; 2 commit",
  },
  G2: {
    forbiddenBy: "serializable",
    types: ["G2"],
    script: "1 s mod 3 0; 2 s mod 3 0; 1 w 3 30; 2 w 4 42; 1 commit; 2 commit",
  },
};

/** Hermitage's table for PostgreSQL: the cases that each level allows, and what the level really is. */
export const ALLOWED = {
  "read committed": ["PMP", "P4", "G-single", "G2-item", "G2"],
  "repeatable read": ["G2-item", "G2"],
  serializable: [],
};
export const KEPT = {
  "read committed": "read-committed",
  "repeatable read": "snapshot-isolation",
  serializable: "serializable",
};

const WHERE = { true: "true", "=": "value = $1", mod: "value % $1 = $2", "key-range": "id >= $1 AND id < $2" };

async function take(client, [f, ...operands]) {
  if (f === "w") {
    await client.query(
      "INSERT INTO hermitage.test VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET value = $2",
      operands,
    );
    return ["w", ...operands];
  }
  if (f === "r")
    return [
      "r",
      operands[0],
      (await client.query("SELECT value FROM hermitage.test WHERE id = $1", operands)).rows[0].value,
    ];
  const { rows } = await client.query(`SELECT * FROM hermitage.test WHERE ${WHERE[operands[0]]}`, operands.slice(1));
  return ["rp", operands.length > 1 ? operands : operands[0], rows.map(({ id, value }) => [id, value])];
}

/** A move that waits for a lock is left waiting, and the script goes on. */
export async function play(server, isolation: string, script: string) {
  const moves = script
    .split("; ")
    .map((move) => move.split(" ").map((word) => (/^\d/.test(word) ? Number(word) : word)));
  const clients = await Promise.all([0, 1, 2, 3].map(() => connect(server.direct, NEVER)));
  const events = ["invoke", "ok"].map((type) => ({ process: 0, type, f: "init", value: { 1: 10, 2: 20 } }));
  const asked = ([, f, ...operands]) =>
    f === "s"
      ? [["rp", operands.length > 1 ? operands : operands[0], null]]
      : f === "r" || f === "w"
        ? [[f, operands[0], operands[1] ?? null]]
        : [];
  const txns = new Map();
  const make = async (process, txn, move) => {
    if (txn.hasEnded) return;
    const end = (type) => {
      txn.hasEnded = true;
      events.push({ process, type, f: "txn", value: type === "ok" ? txn.steps : txn.asked });
    };
    try {
      if (move[0] !== "commit" && move[0] !== "abort") txn.steps.push(await take(clients[process], move));
      else await clients[process].query(move[0]).then(() => end(move[0] === "commit" ? "ok" : "fail"));
    } catch (error) {
      if (error.code !== "40001") throw error;
      await clients[process].query("ROLLBACK");
      end("fail");
    }
  };
  try {
    await clients[0].query(`DROP SCHEMA IF EXISTS hermitage CASCADE; CREATE SCHEMA hermitage;
      CREATE TABLE hermitage.test (id int PRIMARY KEY, value int); INSERT INTO hermitage.test VALUES (1, 10), (2, 20)`);
    for (const [process, ...move] of moves) {
      if (!txns.has(process)) {
        const value = moves.filter(([other]) => other === process).flatMap(asked);
        events.push({ process, type: "invoke", f: "txn", value });
        txns.set(process, {
          asked: value,
          steps: [],
          busy: clients[process].query(`BEGIN ISOLATION LEVEL ${isolation}`),
        });
      }
      const txn = txns.get(process);
      let isWaiting = true;
      txn.busy = txn.busy.then(() => make(process, txn, move)).finally(() => (isWaiting = false));
      const blockers = "SELECT cardinality(pg_blocking_pids($1)) AS count";
      while (isWaiting && (await clients[0].query(blockers, [clients[process].processID])).rows[0].count === 0);
    }
    await Promise.all([...txns.values()].map(({ busy }) => busy));
    return events;
  } finally {
    clients.forEach(hangUp);
  }
}
