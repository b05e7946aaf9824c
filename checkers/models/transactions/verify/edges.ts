/** Re-checks the claim that one transaction must come before another, and paths and cycles of such claims. */

import { brief } from "../../../../histories/json.ts";
import { demand, type Fields, fieldsOf, listOf, Refusal } from "../../../verify/claims.ts";
import { Sources } from "./sources.ts";
import type { Transactions, Txn, TxnStep } from "./transactions.ts";

export interface Link {
  readonly type: "process" | "realtime" | "wr" | "rw" | "ww";
  readonly from: Txn;
  readonly to: Txn;
  readonly key?: TxnStep["key"];
  /** Its read is a scan that did not return the key. */
  readonly isPredicate?: boolean;
  /** For a write order that rests on what a reader had seen: the path by which it saw `from`. */
  readonly seen?: readonly Link[];
}

/** Two writes of one key, in the order supposed. */
export type Pair = readonly [first: TxnStep, second: TxnStep];

/** Reads the edges of one witness. */
export class Edges {
  /** The transactions that the witness is about. */
  readonly names = new Set<number>();
  /** The orders of writes that the case at hand takes for granted. */
  readonly supposed: Pair[] = [];
  readonly sources: Sources;
  /** Those that it may name, and need not. */
  readonly bystanders = new Set<number>();
  private readonly txns: Transactions;
  /** By key, the longest read that an order of appends was taken from. */
  private readonly orders = new Map<TxnStep["key"], TxnStep>();

  constructor(txns: Transactions) {
    this.txns = txns;
    this.sources = new Sources(txns);
  }

  cycle(claimed: unknown): Link[] {
    const path = this.path(claimed);
    const [start, end] = [path[0]!.from, path.at(-1)!.to];
    demand(start === end, `the cycle does not close: it leads from T${start.name} to T${end.name}`);
    return path;
  }

  /** Two committed transactions' last writes of one key, of which one must be the first. */
  pair(claimed: unknown): Pair {
    const { key, first, second } = fieldsOf(claimed, "an order of writes");
    const pair = [this.write(first, key), this.write(second, key)] as const;
    demand(pair[0].txn !== pair[1].txn && pair[0].key === pair[1].key, "an order needs two writers of one key");
    for (const write of pair) {
      demand(this.txns.isFinal(write), `T${write.txn.name} writes key ${brief(key)} again`);
      demand(this.sources.isWrite(write), `the delete of T${write.txn.name} may have found no row`);
    }
    return pair;
  }

  write(claimed: unknown, key: unknown): TxnStep {
    const write = this.txns.writeAt(claimed, key);
    this.committed(write.txn.name);
    return write;
  }

  /** The `read` of an edge or a split. It may be an unanswered delete that is supposed to have found no row. */
  read({ read, key, predicate }: Fields): TxnStep {
    const { op, step } = fieldsOf(read, "a read");
    for (const [deletion, found] of this.sources.found) {
      if (!found && deletion.txn.name === op && deletion.index === step && this.txns.spells(deletion.keyAt, key))
        return deletion;
    }
    return this.txns.readAt(read, key, predicate);
  }

  /** Whether the read is sure to have seen the write. */
  shows(read: TxnStep, write: TxnStep): boolean {
    return this.txns.areLists
      ? this.txns.placeIn(read, write) >= 0
      : read.key === write.key && this.sources.of(read) === write;
  }

  committed(name: unknown): Txn {
    const txn = this.txns.named(name);
    demand(this.txns.isCommitted(txn), `T${name} is not known to have committed`);
    demand(txn !== this.txns.opening, `T${name} only gives the initial state`);
    this.names.add(txn.name);
    return txn;
  }

  /** Whether the read is of a version before the write, which another transaction made to the same key. */
  misses(read: TxnStep, write: TxnStep): boolean {
    const { txns } = this;
    if (txns.areLists) return txns.placeIn(read, write) < 0;
    const version = this.sources.of(read);
    if (!this.sources.isWrite(write)) return false;
    if (version === null) return true;
    if (!version || version.txn === write.txn || !txns.isCommitted(version.txn)) return false;
    // A transaction that read a version comes after its writer, and so does what it wrote.
    const overwrites = write.txn.steps.some((step) => step.isRead && this.shows(step, version));
    return overwrites || this.isSupposed(version, write);
  }

  /**
   * Whether the list shows one append before another, or shows the one and not yet the other. A read that shows
   * the other elsewhere makes that an `incompatible-order` instead, but a live check may have stopped before it.
   */
  showsOrder(read: TxnStep, earlier: TxnStep, later: TxnStep): boolean {
    const { txns } = this;
    const place = txns.placeIn(read, earlier);
    const laterPlace = txns.placeIn(read, later);
    if (place < 0 || laterPlace >= 0) return place >= 0 && laterPlace > place;
    return txns.source.isLive || !txns.factsOf(read).seen.has(txns.valueOf(later));
  }

  private path(claimed: unknown, isSight = false): Link[] {
    const path = listOf(claimed, "a path").map((edge) => this.link(fieldsOf(edge, "an edge"), isSight));
    demand(path.length > 0, "a path has no edges");
    for (const [i, { from }] of path.entries()) {
      const previous = path[i - 1]?.to ?? from;
      demand(previous === from, `an edge leads to T${previous.name}, but the next starts at T${from.name}`);
    }
    return path;
  }

  private link(edge: Fields, isSight: boolean): Link {
    const { txns } = this;
    const { type, key, value } = edge;
    const [from, to] = [this.committed(edge.from), this.committed(edge.to)];
    const about = `the ${brief(type)} edge from T${from.name} to T${to.name}`;
    demand(from !== to, `${about} leads nowhere`);
    demand(!isSight || type === "wr" || type === "process", `${about} does not make one see the other`);
    switch (type) {
      case "process":
        demand(txns.precedesInSession(from, to), `${about}: no process finished the one and then ran the other`);
        return { type, from, to };
      case "realtime":
        demand(txns.precedesInTime(from, to), `${about}: the one had not finished when the other began`);
        return { type, from, to, key: edge.shared === undefined ? undefined : this.sharedKey(from, to, edge.shared) };
      case "wr": {
        const [write, read] = [txns.writeAt({ op: from.name, value }, key), this.read(edge)];
        demand(read.txn === to && this.shows(read, write), `${about}: it did not read ${brief(value)} there`);
        return { type, from, to, key: read.key };
      }
      case "rw": {
        const [write, read] = [txns.writeAt({ op: to.name, value }, key), this.read(edge)];
        const missed = read.txn === from && read.key === write.key && this.misses(read, write);
        demand(missed, `${about}: nothing shows that the read is of a version before ${brief(value)}`);
        return { type, from, to, key: read.key, isPredicate: read.predicate !== undefined };
      }
      case "ww":
        return { type, from, to, ...this.writeOrder(edge, about) };
      default:
        throw new Refusal(`${about} is of no known type`);
    }
  }

  private sharedKey(from: Txn, to: Txn, claimed: unknown): TxnStep["key"] {
    const shared = this.txns.keyNamed(from, claimed);
    for (const txn of [from, to])
      demand(this.txns.touches(txn, shared), `T${txn.name} does not touch key ${brief(claimed)}`);
    return shared.key;
  }

  private writeOrder(edge: Fields, about: string): Pick<Link, "key" | "seen"> {
    const { txns } = this;
    const earlier = txns.writeAt({ op: edge.from, value: edge.earlier }, edge.key);
    const later = txns.writeAt({ op: edge.to, value: edge.value }, edge.key);
    const { key } = later;
    demand(earlier.key === key, `${about}: they act on different objects`);
    if (edge.read === undefined) {
      demand(this.isSupposed(earlier, later), `${about}: that order was neither read nor supposed`);
      return { key };
    }
    const read = txns.readAt(edge.read, edge.key);
    if (edge.seen !== undefined) {
      const seen = this.path(edge.seen, true);
      const reaches = seen[0]!.from === earlier.txn && seen.at(-1)!.to === read.txn;
      demand(reaches, `${about}: the path does not lead from the first writer to the reader`);
      const isLast = !txns.areLists || txns.shownBy(read).at(-1) === txns.valueOf(later);
      const returnsLater = this.shows(read, later) && isLast && this.sources.isWrite(earlier);
      demand(returnsLater, `${about}: T${read.txn.name} did not read ${brief(edge.value)}`);
      return { key, seen };
    }
    demand(txns.areLists && this.showsOrder(read, earlier, later), `${about}: the read does not show that order`);
    const other = this.orders.get(key) ?? read;
    demand(txns.agree(read, other), `${about}: its read and that of T${other.txn.name} are not of one order`);
    this.orders.set(key, txns.shownAt(read).length > txns.shownAt(other).length ? read : other);
    return { key };
  }

  private isSupposed(earlier: TxnStep, later: TxnStep): boolean {
    return this.supposed.some(([first, second]) => first === earlier && second === later);
  }
}
