/**
 * Files what sends and polls show, and reports each contradiction as soon as both its halves are known.
 *
 * Offsets may have gaps, so a consumer has skipped only where a message is known to lie within its jump. That message may
 * become known before the jump or long after. So each entry keeps the longest jump to it, and a new entry asks its
 * upper neighbour.
 */

import { FAIL } from "../../../../histories/history.ts";
import type { Integer } from "../../../../histories/integers.ts";
import { Anomalies } from "../../../engine/report.ts";
import { showCell } from "../../linearizable/spec/cells.ts";
import type { LogOptions } from "../spec/options.ts";
import type { LogWitness, Sent, Sighting } from "../spec/witness.ts";
import { Dependencies, type Link } from "./dependencies.ts";
import { evidenceOf } from "./explain.ts";
import { Entries, Messages, NONE, type Partition, type Place, Senders, START } from "./tables.ts";
import { Unplaced } from "./unplaced.ts";

/** An operation's messages, each with the offset that it was told, if any. */
export interface Sending {
  readonly sender: number;
  readonly messages: number[];
  readonly offsets: (Integer | undefined)[];
}

export class Ledger {
  readonly anomalies = new Anomalies();
  readonly partitions: Partition[] = [];
  readonly senders = new Senders();
  readonly messages = new Messages();
  /** How many messages have been polled. */
  polled = 0;
  /** The messages that were reported as lost. */
  readonly lost = new Set<number>();
  private readonly entries = new Entries();
  private readonly dependencies = new Dependencies(this.senders);
  /** By sender, those that timed out and have not been polled. */
  private readonly uncertain = new Map<number, Sending>();
  /** The messages that were polled before any send. */
  private readonly garbage = new Set<number>();
  private readonly unplaced = new Unplaced(this.messages, this.entries);
  /** By message and offset, its entries other than the first. */
  private readonly copies = new Map<string, number>();
  /** By partition, the last message that a final poll has looked at, and those up to it that had no offset. */
  private readonly swept = new Map<Partition, { readonly last: number; readonly unplaced: number[] }>();
  private readonly options: LogOptions;

  constructor(options: LogOptions) {
    this.options = options;
  }

  begin(name: number, mayPoll: boolean): Sending {
    this.dependencies.prune();
    return { sender: this.senders.add(name, mayPoll), messages: [], offsets: [] };
  }

  /** The sender has its outcome. `now` counts the run's events. */
  end(sending: Sending, isOk: boolean, now: number): void {
    const { sender } = sending;
    const { senders, messages } = this;
    if (senders.state[sender] === FAIL) {
      for (const message of sending.messages) {
        if (messages.polled[message] === NONE || this.garbage.has(message)) continue;
        this.aborted(messages.polled[message]!, messages.polledBy[message]!);
      }
    } else if (isOk || senders.knownBy[sender] !== NONE) this.commit(sender, sending, senders.name[sender]!, now);
    else if (sending.offsets.some((offset) => offset !== undefined)) this.uncertain.set(sender, sending);
  }

  /**
   * `poller` is the polling operation if it also sends, or else `NONE`. `from` is its consumer's place, if that is known.
   * Returns the entry.
   */
  poll(message: number, offset: Integer, from: Place | undefined, name: number, now: number, poller: number): number {
    const { messages, senders } = this;
    const sender = messages.sender[message]!;
    const entry = this.place(message, offset, name);
    const isFirst = messages.polled[message] === NONE;
    if (isFirst) {
      messages.polled[message] = entry;
      messages.polledBy[message] = name;
      if (sender !== NONE) this.polled++;
    }
    if (sender === NONE) {
      this.garbage.add(message);
      if (isFirst) this.unsent("garbage-read", entry, name, undefined);
    } else if (senders.state[sender] === FAIL) {
      if (isFirst) this.aborted(entry, name);
    } else if (!this.options.allowAbortedReads) {
      if (sender === poller) this.unsent("precommitted-read", entry, name, name);
      else if (poller !== NONE) this.reportCycle(this.dependencies.add(sender, poller, message));
      if (senders.knownBy[sender] === NONE) this.commit(sender, this.uncertain.get(sender), name, now);
    }
    if (from) this.jump(from, entry, name);
    return entry;
  }

  /** A final poll has left its consumer at `place`, at the end. `since` counts the events before it began. */
  reachEnd(partition: Partition, place: Place, wasRewound: boolean, poll: number, since: number): void {
    const { messages, senders } = this;
    const ahead = new Set(this.entries.allFrom(partition, place.entry).map((entry) => this.entries.message[entry]!));
    for (const message of [...ahead, ...(wasRewound ? this.unplacedIn(partition) : [])].sort((a, b) => a - b)) {
      const sender = messages.sender[message]!;
      if (!this.isStored(message) || senders.knownAt[sender]! >= since) continue;
      const entry = messages.entry[message]!;
      const isExcused = messages.polled[message] !== NONE && this.options.allowDuplicates;
      if (entry !== NONE && (isExcused || !this.entries.isBefore(place.entry, entry))) continue;
      const value = showCell(messages.cellOf(message));
      const witness = {
        kind: "missing-at-end",
        poll,
        send: senders.name[sender]!,
        known: senders.knownBy[sender]!,
        value,
      } as const;
      this.lost.add(message);
      this.report("lost-write", message, () => witness);
    }
  }

  /** Only the end of the run shows that nobody polls what a consumer has passed over. */
  findLosses(partition: Partition): void {
    const { entries, messages } = this;
    const { jumpFrom } = entries;
    let jump = NONE;
    for (const entry of entries.allFrom(partition, START).reverse()) {
      const isUnpolled = jump !== NONE && messages.polled[entries.message[entry]!] === NONE;
      if (isUnpolled && entries.isBefore(entry, jump) && entries.isBefore(jumpFrom[jump]!, entry)) {
        this.lost.add(entries.message[entry]!);
        this.reportJump("lost-write", this.jumpTo(jump), jump, entries.jumpBy[jump]!, entry);
      }
      if (jumpFrom[entry] !== NONE && (jump === NONE || entries.isBefore(jumpFrom[entry]!, jumpFrom[jump]!)))
        jump = entry;
    }
  }

  isStored(message: number): boolean {
    const sender = this.messages.sender[message]!;
    return sender !== NONE && this.senders.knownBy[sender] !== NONE && this.senders.state[sender] !== FAIL;
  }

  /** The messages with no known offset, but for those that failed. */
  private unplacedIn(partition: Partition): number[] {
    const { entry, sender, next } = this.messages;
    const { last = NONE, unplaced: suspects = [] } = this.swept.get(partition) ?? {};
    for (let message = last === NONE ? partition.first : next[last]!; message !== NONE; message = next[message]!)
      suspects.push(message);
    const unplaced = suspects.filter((each) => entry[each] === NONE && this.senders.state[sender[each]!] !== FAIL);
    this.swept.set(partition, { last: partition.last, unplaced });
    return unplaced;
  }

  private commit(sender: number, sending: Sending | undefined, by: number, now: number): void {
    const { senders } = this;
    if (senders.knownBy[sender] === NONE) {
      senders.knownBy[sender] = by;
      senders.knownAt[sender] = now;
    }
    if (!sending) return;
    this.uncertain.delete(sender);
    for (let i = 0; i < sending.offsets.length; i++) {
      const offset = sending.offsets[i];
      if (offset !== undefined) this.place(sending.messages[i]!, offset, senders.name[sender]!);
    }
  }

  private place(message: number, offset: Integer, by: number): number {
    const { messages, entries } = this;
    const known = messages.entry[message]!;
    if (known !== NONE && entries.offsetOf(known) === offset) return known;
    const copy = known === NONE ? undefined : this.copies.get(`${message} ${offset}`);
    if (copy !== undefined) return copy;
    const partition = this.partitionOf(message);
    const rival = entries.firstFrom(partition, offset);
    const entry = entries.add(offset, message, by);
    if (rival !== NONE && entries.offsetOf(rival) === offset) this.conflict("inconsistent-offsets", rival, entry);
    if (known !== NONE && !this.options.allowDuplicates) this.conflict("duplicate", known, entry);
    const upper = entries.insert(partition, entry);
    if (upper !== NONE && entries.jumpFrom[upper] !== NONE && entries.isBefore(entries.jumpFrom[upper]!, entry))
      this.skip(this.jumpTo(upper), upper, entries.jumpBy[upper]!, entry);
    if (known !== NONE) {
      this.copies.set(`${message} ${offset}`, entry);
      return entry;
    }
    messages.entry[message] = entry;
    if (!this.options.allowDuplicates) this.keepSendOrder(message);
    return entry;
  }

  private jump(from: Place, entry: number, by: number): void {
    const { entries } = this;
    const longest = entries.jumpFrom[entry]!;
    if (!entries.isBefore(from.entry, entry)) {
      this.reportJump(`${isWithin(from, by) ? "int-" : ""}nonmonotonic-poll`, from, entry, by, NONE);
    } else if (longest === NONE || entries.isBefore(from.entry, longest)) {
      entries.jumpFrom[entry] = from.entry;
      entries.jumpFromBy[entry] = from.by;
      entries.jumpBy[entry] = by;
      const lower = entries.lastBelow(this.partitionOf(entries.message[entry]!), entries.offsetOf(entry));
      if (lower !== NONE && entries.isBefore(from.entry, lower)) this.skip(from, entry, by, lower);
    }
  }

  private skip(from: Place, to: number, by: number, skipped: number): void {
    this.reportJump(isWithin(from, by) ? "int-poll-skip" : "poll-skip", from, to, by, skipped);
  }

  /** Compares a message whose offset has just become known with its process's nearest ones that have one. */
  private keepSendOrder(message: number): void {
    const later = this.unplaced.take(message);
    if (later !== NONE) this.compareSends(message, later);
    const earlier = this.unplaced.passBack(message);
    if (earlier !== NONE) this.compareSends(earlier, message);
  }

  private compareSends(earlier: number, later: number): void {
    const { entry, sender } = this.messages;
    if (this.entries.isBefore(entry[later]!, entry[earlier]!))
      this.reportReversal(sender[earlier] === sender[later], earlier, later);
  }

  private jumpTo(entry: number): Place {
    return { entry: this.entries.jumpFrom[entry]!, by: this.entries.jumpFromBy[entry]! };
  }

  private partitionOf(message: number): Partition {
    return this.partitions[this.messages.partitionOf(message)]!;
  }

  private sightingOf(entry: number, op = this.entries.by[entry]!): Sighting {
    return {
      op,
      offset: this.entries.offsetOf(entry),
      value: showCell(this.messages.cellOf(this.entries.message[entry]!)),
    };
  }

  private aborted(entry: number, poll: number): void {
    const sender = this.messages.sender[this.entries.message[entry]!]!;
    if (!this.options.allowAbortedReads) this.unsent("G1a", entry, poll, this.senders.name[sender]!);
  }

  private unsent(type: string, entry: number, poll: number, send: number | undefined): void {
    this.report(type, this.entries.message[entry]!, () => ({
      kind: "unsent-message",
      polled: this.sightingOf(entry, poll),
      ...(send !== undefined && { send }),
    }));
  }

  private conflict(type: string, first: number, second: number): void {
    this.report(type, this.entries.message[first]!, () => ({
      kind: "conflicting-offsets",
      first: this.sightingOf(first),
      second: this.sightingOf(second),
    }));
  }

  private reportJump(type: string, from: Place, to: number, by: number, skipped: number): void {
    this.report(type, this.entries.message[to]!, () => ({
      kind: "consumer-jump",
      from: from.by,
      after: from.entry === START ? null : this.entries.offsetOf(from.entry),
      to: this.sightingOf(to, by),
      ...(skipped !== NONE && { skipped: this.sightingOf(skipped) }),
    }));
  }

  private reportReversal(isInternal: boolean, earlier: number, later: number): void {
    const { entry, sender } = this.messages;
    const sent = (message: number): Sent => ({
      send: this.senders.name[sender[message]!]!,
      seen: this.sightingOf(entry[message]!),
    });
    this.report(`${isInternal ? "int-" : ""}nonmonotonic-send`, later, () => ({
      kind: "reversed-sends",
      earlier: sent(earlier),
      later: sent(later),
    }));
  }

  private reportCycle(links: (() => Link[]) | undefined): void {
    if (!links) return;
    const { name } = this.senders;
    const cycle = () =>
      links().map(({ from, to, message }) => ({
        from: name[from]!,
        to: name[to]!,
        key: this.partitionOf(message).key,
        value: showCell(this.messages.cellOf(message)),
      }));
    this.anomalies.addOnKey("G1c", undefined, () => evidenceOf("G1c", { kind: "poll-cycle", cycle: cycle() }));
  }

  private report(type: string, message: number, witness: () => LogWitness): void {
    this.anomalies.addOnKey(type, this.partitionOf(message).key, () => evidenceOf(type, witness()));
  }
}

/** Whether the consumer got to its place in this same operation. */
function isWithin(from: Place, operation: number): boolean {
  return from.by === operation && from.entry !== START;
}
