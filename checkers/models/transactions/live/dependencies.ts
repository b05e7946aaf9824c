/**
 * Infers the edges of check/dependencies.ts as reads and commits come in. No edge is ever taken out: once a list
 * has grown, the edges that led to its unread appends follow from the new ones.
 *
 * Every unread append has an edge from the list's last append, and from each transaction that read the whole list.
 */

import { IntList } from "../../../graph/int-list.ts";
import type { Ledger } from "./ledger.ts";
import type { Precedence } from "./precedence.ts";

/** More readers than this are joined into a crowd, so that many reads and then many appends take few edges. */
const MAX_SEPARATE_READERS = 8;

/** A stack of numbers for each key. Entries are reused, so memory follows what is held now. */
class Stacks {
  private readonly top = new IntList();
  /** An entry is an item, and then the entry below it or -1. */
  private readonly entries = new IntList();
  private free = -1;

  push(key: number, item: number): void {
    const { entries, top } = this;
    while (top.length <= key) top.push(-1);
    if (this.free < 0) {
      this.free = entries.length;
      entries.push(0);
      entries.push(-1);
    }
    const entry = this.free;
    this.free = entries.items[entry + 1]!;
    entries.items[entry] = item;
    entries.items[entry + 1] = top.items[key]!;
    top.items[key] = entry;
  }

  /** Empties the key's stack into `out`, which is cleared first. */
  take(key: number, out: IntList): IntList {
    const { items } = this.entries;
    out.length = 0;
    while (key < this.top.length && this.top.items[key]! >= 0) {
      const entry = this.top.items[key]!;
      out.push(items[entry]!);
      this.top.items[key] = items[entry + 1]!;
      items[entry + 1] = this.free;
      this.free = entry;
    }
    return out;
  }
}

export class Dependencies {
  readonly precedence: Precedence;
  private readonly ledger: Ledger;
  /** By key: committed final appends that had no place when last looked at, and those who read all that has one. */
  private readonly unread = new Stacks();
  private readonly readers = new Stacks();
  private readonly taken = new IntList();

  constructor(ledger: Ledger, precedence: Precedence) {
    this.ledger = ledger;
    this.precedence = precedence;
  }

  /** Each of its appends must still be without a place. */
  commit(txn: number): void {
    const { lists, firstAppend, isFinal, owner } = this.ledger;
    const { precedence } = this;
    precedence.commit(txn);
    for (let append = firstAppend.items[txn]!; append < firstAppend.items[txn + 1]!; append++) {
      if (!isFinal.items[append]) continue;
      const key = lists.key.items[append]!;
      const last = lists.last(key);
      if (last >= 0) precedence.follows(owner.items[last]!, txn);
      this.unread.push(key, append);
      const readers = this.readers.take(key, this.taken);
      if (readers.length > MAX_SEPARATE_READERS) {
        readers.items[0] = precedence.crowdOf([...readers.view()]);
        readers.length = 1;
      }
      for (let i = 0; i < readers.length; i++) {
        precedence.misses(readers.items[i]!, txn);
        this.readers.push(key, readers.items[i]!);
      }
    }
  }

  /** A read has given places to the key's appends from `first` on. */
  extend(key: number, first: number): void {
    const { lists, owner } = this.ledger;
    // The first of them was unread until now, or its transaction's final append was, so it has its edges.
    for (let place = first + 1; place < lists.length.items[key]!; place++) {
      this.precedence.follows(owner.items[lists.at(key, place - 1)]!, owner.items[lists.at(key, place)]!);
    }
    this.readers.take(key, this.taken);
    const lastWriter = owner.items[lists.last(key)]!;
    const unread = this.unread.take(key, this.taken);
    for (let i = 0; i < unread.length; i++) {
      const append = unread.items[i]!;
      if (lists.place.items[append]! >= 0) continue;
      this.precedence.follows(lastWriter, owner.items[append]!);
      this.unread.push(key, append);
    }
  }

  /** The transaction read this much of the key's order, and the last of that is not its own. */
  read(txn: number, key: number, length: number): void {
    const { lists, owner } = this.ledger;
    const { precedence } = this;
    if (length > 0) precedence.follows(owner.items[lists.at(key, length - 1)]!, txn);
    if (!precedence.mindsMisses) return;
    if (length < lists.length.items[key]!) {
      precedence.misses(txn, owner.items[lists.at(key, length)]!);
      return;
    }
    this.readers.push(key, txn);
    const unread = this.unread.take(key, this.taken);
    for (let i = 0; i < unread.length; i++) {
      precedence.misses(txn, owner.items[unread.items[i]!]!);
      this.unread.push(key, unread.items[i]!);
    }
  }
}
