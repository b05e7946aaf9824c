/** Each level as it is defined, on a few accesses: by the closures of relations, or by trying every order. */

import type { NamedLevel } from "../spec/levels.ts";

export interface Access {
  readonly key: number;
  readonly session: number;
  readonly isRead: boolean;
  readonly isCertain: boolean;
  /** The write that a read returned; undefined for the initial value. */
  source: Access | undefined;
  /** Its place among them all, and its times. A read's start is brought forward by the bound on staleness. */
  readonly place: number;
  readonly start: number;
  readonly end: number;
}

type Relation = (a: Access, b: Access) => boolean;

const inSession: Relation = (a, b) => a.session === b.session && a.place < b.place && a.isCertain;
const isReadBy: Relation = (write, read) => read.source === write;

function closure(all: readonly Access[], relation: Relation): Relation {
  const after = all.map((start) => {
    const reached = new Set(all.filter((other) => relation(start, other)));
    for (const via of reached) for (const other of all) if (relation(via, other)) reached.add(other);
    return reached;
  });
  return (a, b) => after[a.place]!.has(b);
}

/** `spend` is called for each step of a search, and throws to end it. */
export function breaks(level: NamedLevel, all: readonly Access[], spend: () => void): boolean {
  const reads = all.filter(({ isRead }) => isRead);
  const writes = all.filter(({ isRead }) => !isRead);
  const sessions = [...new Set(reads.map(({ session }) => session))];
  const causal = closure(all, (a, b) => inSession(a, b) || isReadBy(a, b));
  const rivalsOf = (read: Access): Access[] =>
    writes.filter((write) => write.key === read.key && write !== read.source);
  const missesAny = (isVisible: (write: Access, read: Access) => boolean): boolean =>
    sessions.some((reader) => {
      const known = closure(all, (a, b) => inSession(a, b) || (b.session === reader && isReadBy(a, b)));
      const misses = (read: Access, write: Access): boolean =>
        isVisible(write, read) && (!read.source || known(read.source, write));
      return reads.some((read) => read.session === reader && rivalsOf(read).some((write) => misses(read, write)));
    });
  const hadRead: Relation = (write, read) =>
    reads.some((earlier) => earlier.source === write && inSession(earlier, read));
  const lacksView = (precedes: Relation): boolean =>
    sessions.some(
      (reader) =>
        !hasOrder(
          all.filter(({ isRead, session }) => !isRead || session === reader),
          precedes,
          spend,
        ),
    );

  switch (level) {
    case "read-your-writes":
      return missesAny(inSession);
    case "monotonic-reads":
      return missesAny(hadRead);
    case "monotonic-writes":
      return missesAny((write, read) => writes.some((later) => inSession(write, later) && hadRead(later, read)));
    case "writes-follow-reads": {
      const isFar = (from: Access, to: Access, reader: number): boolean =>
        reads.some((via) => via.session !== reader && causal(from, via) && causal(via, to));
      const misses = (read: Access, write: Access): boolean => {
        const { source, session } = read;
        if (!causal(write, read) || (source && !causal(source, write))) return false;
        return isFar(write, read, session) || (source !== undefined && isFar(source, write, session));
      };
      return (
        all.some((access) => causal(access, access)) ||
        reads.some((read) => rivalsOf(read).some((write) => misses(read, write)))
      );
    }
    case "causal-convergence": {
      const loses: Relation = (a, b) =>
        reads.some((read) => read.source === b && rivalsOf(read).includes(a) && causal(a, read));
      const losers = all.map((a) => new Set(a.isRead ? [] : writes.filter((b) => loses(a, b))));
      const order = closure(all, (a, b) => causal(a, b) || losers[a.place]!.has(b));
      return all.some((access) => order(access, access));
    }
    case "PRAM":
      return lacksView(inSession);
    case "causal-memory":
      return lacksView(causal);
    case "sequential":
      return !hasOrder(all, inSession, spend);
    case "bounded-staleness":
      return !hasOrder(all, (a, b) => a.end < b.start, spend);
  }
}

/** Whether some order keeps the relation, and has each read return the last write of its key before it. */
function hasOrder(all: readonly Access[], precedes: Relation, spend: () => void): boolean {
  const before = new Map(all.map((access) => [access, all.filter((other) => precedes(other, access))]));
  const seen = new Set<string>();
  const stack = [all];
  for (let left = stack.pop(); left; left = stack.pop()) {
    if (left.length === 0) return true;
    const waiting = new Set(left);
    // A value that is still to be read must stay, so the placed accesses alone tell what matters of the state.
    const isHeld = (key: number): boolean =>
      left.some((read) => read.isRead && read.key === key && !waiting.has(read.source!));
    const legal = left.filter((access) => {
      spend();
      if (before.get(access)!.some((other) => waiting.has(other))) return false;
      return access.isRead ? !waiting.has(access.source!) : !isHeld(access.key);
    });
    const read = legal.find(({ isRead }) => isRead);
    for (const next of read ? [read] : legal) {
      const rest = left.filter((other) => other !== next);
      const name = rest.map(({ place }) => place).join();
      if (!seen.has(name)) stack.push(rest);
      seen.add(name);
    }
  }
  return false;
}
