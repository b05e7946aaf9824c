/** What a change cost, in throughput and in recovery. */

import type { Account } from "../contracts/account.ts";
import type { GateCost, Sides } from "./result.ts";
import { effective, sum } from "./work.ts";

/** Each side has at least one run. */
export function costOf(runs: Sides<readonly Account[]>): GateCost {
  const both = <T>(of: (accounts: readonly Account[]) => T): Sides<T> => ({ pre: of(runs.pre), post: of(runs.post) });
  const ended = (accounts: readonly Account[], ...types: ("ok" | "fail" | "info")[]): number =>
    sum(types, (type) => sum(accounts, ({ work }) => work.reads[type] + work.writes[type]));
  const share = (type: "fail" | "info"): Sides<number> =>
    both((accounts) => ended(accounts, type) / Math.max(1, ended(accounts, "ok", "fail", "info")));
  return {
    throughput: both(
      (accounts) =>
        (1000 * ended(accounts, "ok")) /
        Math.max(
          1,
          sum(accounts, (run) => run.durationMs),
        ),
    ),
    recoveryMs: both((accounts) => {
      const count = sum(accounts, ({ served }) => served?.recoveries ?? 0);
      return count > 0 ? sum(accounts, ({ served }) => served?.recoveryMs ?? 0) / count : null;
    }),
    faults: both((accounts) => sum(accounts, effective) / accounts.length),
    failShare: share("fail"),
    infoShare: share("info"),
  };
}
