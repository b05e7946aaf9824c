/** Runs register transactions in a given order against a plain store. It shares nothing with the search for that order. */

import { OK } from "../../../../histories/history.ts";
import { DATA_ORDER, type Order, REAL_TIME_ORDER } from "../spec/anomaly-types.ts";
import { FINAL_WRITE, READ } from "./transactions.ts";
import { INITIAL, UNWRITTEN, type Versions } from "./versions.ts";

/**
 * `moves` holds each committed transaction twice: as `~txn` when it takes its snapshot, and as `txn` when it commits.
 * Returns whether every read of another's write comes out as recorded, no two writers of a key overlap, and `order` holds.
 */
export function replays({ txns, source }: Versions, moves: Int32Array, order: Order): boolean {
  const { firstStep, role, key, owner, operations } = txns;
  const { call, completion, outcome, session } = operations;
  const store = new Int32Array(txns.keyAt.length).fill(INITIAL);
  const writtenAt = new Int32Array(txns.keyAt.length).fill(-1);
  const beganAt = new Int32Array(txns.count);
  /** The latest invocation among the transactions that have begun: of all, or of each session. */
  const latestCall = new Int32Array(operations.sessionCount).fill(-1);
  const scope = (txn: number): number => (order === REAL_TIME_ORDER ? 0 : session[txn]!);

  for (let now = 0; now < moves.length; now++) {
    const begins = moves[now]! < 0;
    const txn = begins ? ~moves[now]! : moves[now]!;
    if (begins) {
      beganAt[txn] = now;
      const invoked = order !== REAL_TIME_ORDER || call[txn] !== completion[txn];
      if (invoked) latestCall[scope(txn)] = Math.max(latestCall[scope(txn)]!, call[txn]!);
    } else if (order !== DATA_ORDER && outcome[txn] === OK && latestCall[scope(txn)]! > completion[txn]!) return false;

    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
      if (begins && role[step] === READ) {
        const version = source[step]!;
        if (version !== store[key[step]!] && version > UNWRITTEN && owner[version] !== txn) return false;
      } else if (!begins && role[step] === FINAL_WRITE) {
        if (writtenAt[key[step]!]! > beganAt[txn]!) return false;
        store[key[step]!] = step;
        writtenAt[key[step]!] = now;
      }
    }
  }
  return true;
}
