/** How the transactional store keeps each level. Each allows what the next stronger one forbids. */

export interface Isolation {
  /**
   * - `instant`: the whole transaction runs at one moment.
   * - `snapshot`: it reads one view, taken as it starts.
   * - `committed`: each read sees the latest commit.
   * - `dirty`: each read sees the latest write, and a writer locks its key until it ends.
   * - `none`: each write is a commit of its own.
   */
  readonly runs: "instant" | "snapshot" | "committed" | "dirty" | "none";
  /**
   * What a view may be, if not the latest: an earlier state, whole transactions in any order, or whole transactions
   * with their causes. Of instant transactions, only those that write nothing get one.
   */
  readonly lag?: "stale" | "atomic" | "causal";
  /** Whether a view always holds the client's own last transaction. */
  readonly sessions?: boolean;
  /** Whether a transaction aborts if a key that it writes has changed since its view. */
  readonly firstCommitterWins?: boolean;
}

export const ISOLATIONS: { readonly [name: string]: Isolation } = {
  "strict-serializable": { runs: "instant" },
  "strong-session-serializable": { runs: "instant", lag: "stale", sessions: true },
  serializable: { runs: "instant", lag: "stale" },
  "strong-snapshot-isolation": { runs: "snapshot", firstCommitterWins: true },
  "strong-session-snapshot-isolation": { runs: "snapshot", firstCommitterWins: true, lag: "stale", sessions: true },
  "snapshot-isolation": { runs: "snapshot", firstCommitterWins: true, lag: "stale" },
  prefix: { runs: "snapshot", lag: "stale" },
  "parallel-snapshot-isolation": { runs: "snapshot", firstCommitterWins: true, lag: "causal" },
  "strong-session-causal": { runs: "snapshot", lag: "causal", sessions: true },
  causal: { runs: "snapshot", lag: "causal" },
  "read-atomic": { runs: "snapshot", lag: "atomic" },
  "read-committed": { runs: "committed" },
  "read-uncommitted": { runs: "dirty" },
  none: { runs: "none" },
};
