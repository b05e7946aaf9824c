/** Write orders that the server claims. They are tried first, and believed only if they explain the history. */

import { plainName, type Scalar, type Value } from "../../../../histories/history.ts";
import { toJson } from "../../../../histories/json.ts";
import { lastEventOf } from "../../../../histories/operations.ts";
import { isScalar, NULL } from "../../../../histories/tokens.ts";
import { membersOf } from "../../../graph/groups.ts";
import type { RegisterOptions } from "../spec/options.ts";
import type { WritePair } from "./refutation.ts";
import { FINAL_WRITE, type Transactions } from "./transactions.ts";
import type { Versions } from "./versions.ts";

type Rank = Exclude<Scalar, null>;

/** The pairs of writes that the hints put next to each other; nothing if no hint was given. */
export function hintedPairs({ txns, committed }: Versions, options: RegisterOptions): WritePair[] | undefined {
  const { versionOrder, commitTimeField } = options;
  if (versionOrder === undefined && commitTimeField === undefined) return undefined;
  const pairs: WritePair[] = [];
  for (let key = 0; key < txns.keyAt.length; key++) {
    const rankOf =
      listedRanks(txns, key, versionOrder ?? {}) ?? ((write: number) => commitTime(txns, write, commitTimeField));
    const writes = [...membersOf(txns.stepsOfKey, key)]
      .filter((step) => txns.role[step] === FINAL_WRITE && committed[txns.owner[step]!])
      .flatMap((write) => {
        const rank = rankOf(write);
        return rank === undefined ? [] : [{ write, rank }];
      })
      .sort((a, b) => Number(a.rank > b.rank) - Number(a.rank < b.rank));
    for (let i = 1; i < writes.length; i++) {
      if (writes[i - 1]!.rank < writes[i]!.rank) pairs.push([writes[i - 1]!.write, writes[i]!.write]);
    }
  }
  return pairs;
}

function listedRanks(
  { values, keyAt, valueAt }: Transactions,
  key: number,
  versionOrder: Readonly<Record<string, readonly Value[]>>,
): ((write: number) => Rank | undefined) | undefined {
  const spelt = values.decode(keyAt[key]!);
  const name = typeof spelt === "string" ? spelt : toJson(spelt);
  if (!Object.hasOwn(versionOrder, name)) return undefined;
  const ranks = new Map(versionOrder[name]!.map((value, rank) => [toJson(value), rank]));
  return (write) => ranks.get(toJson(values.decode(valueAt[write]!)));
}

/** Servers' timestamps are often too large for JSON's numbers, so digits in a string count as a number. */
function commitTime(
  { values, operations, owner, history }: Transactions,
  write: number,
  field?: string,
): Rank | undefined {
  if (field === undefined) return undefined;
  const token = history.tape[values.fieldAt(lastEventOf(operations, owner[write]!), plainName(field))]!;
  if (token === NULL || !isScalar(token)) return undefined;
  const time = values.scalar(token)!;
  return typeof time === "string" && /^\d+$/.test(time) ? BigInt(time) : time;
}
