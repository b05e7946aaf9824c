/**
 * Files what sends and polls show, and reports each contradiction as soon as both its halves are known.
 *
 * Offsets may have gaps, so a consumer has skipped only where a message is known to lie within its jump. That message may
 * become known before the jump or long after. So each entry keeps the longest jump to it, and a new entry asks its
 * upper neighbour.
 */

import type { Integer } from "../../../../histories/integers.ts";
import { Anomalies } from "../../../engine/report.ts";
import { showCell } from "../../linearizable/spec/cells.ts";
import type { LogOptions } from "../spec/options.ts";
import type { LogWitness, Sent } from "../spec/witness.ts";
import { evidenceOf } from "./explain.ts";
import {
  type Entry,
  isBefore,
  type Link,
  type Message,
  type Partition,
  type Place,
  type Sender,
  sightingOf,
} from "./partition.ts";

export class Ledger {
  readonly anomalies = new Anomalies();
  /** How many messages have been polled. */
  polled = 0;
  private readonly options: LogOptions;

  constructor(options: LogOptions) {
    this.options = options;
  }

  /** `now` counts the run's events. */
  commit(sender: Sender, by: number, now: number): void {
    if (sender.knownBy === undefined) [sender.knownBy, sender.knownAt] = [by, now];
    for (const message of sender.messages) {
      if (message.claimed !== undefined) this.place(message, message.claimed, sender.name);
      message.claimed = undefined;
    }
  }

  abort(sender: Sender): void {
    for (const message of sender.messages)
      if (message.polled && !message.isGarbage) this.aborted(message, message.polled, message.polledBy);
  }

  /** `poller` is the polling operation, if it also sends. `from` is its consumer's place, if that is known. */
  poll(message: Message, offset: Integer, from: Place | undefined, name: number, now: number, poller?: Sender): void {
    const { sender, partition } = message;
    const entry = this.place(message, offset, name);
    const isFirst = !message.polled;
    if (isFirst) [message.polled, message.polledBy] = [entry, name];
    message.isGarbage ||= !sender;
    if (isFirst && sender) this.polled++;
    if (!sender) {
      if (isFirst)
        this.report("garbage-read", partition, () => ({ kind: "unsent-message", polled: sightingOf(entry, name) }));
    } else if (sender.state === "fail") {
      if (isFirst) this.aborted(message, entry, name);
    } else if (!this.options.allowAbortedReads) {
      if (sender === poller) {
        this.report("precommitted-read", partition, () => ({
          kind: "unsent-message",
          polled: sightingOf(entry, name),
          send: name,
        }));
      } else if (poller) this.depend(poller, message);
      if (sender.knownBy === undefined) this.commit(sender, name, now);
    }
    if (from) this.jump(from, entry, name);
  }

  /** A final poll has left its consumer at `place`, at the end. `since` counts the events before it began. */
  reachEnd(partition: Partition, place: Place, wasRewound: boolean, poll: number, since: number): void {
    for (const { sender, entry, polled, value } of partition.messages.values()) {
      if (sender?.knownBy === undefined || sender.state === "fail" || sender.knownAt >= since) continue;
      const isMissed = entry ? isBefore(place, entry.offset) && !(polled && this.options.allowDuplicates) : wasRewound;
      if (!isMissed) continue;
      const witness = {
        kind: "missing-at-end",
        poll,
        send: sender.name,
        known: sender.knownBy,
        value: showCell(value),
      } as const;
      this.report("lost-write", partition, () => witness);
    }
  }

  /** Only the end of the run shows that nobody polls what a consumer has passed over. */
  findLosses(partition: Partition): void {
    let jump: Entry | undefined;
    for (const entry of partition.entries.toReversed()) {
      const passed = jump;
      if (passed && !entry.message.polled && entry.offset < passed.offset && isBefore(passed.jumpFrom!, entry.offset)) {
        this.report("lost-write", partition, () => jumpOver(passed.jumpFrom!, passed, passed.jumpBy, entry));
      }
      if (entry.jumpFrom && (!jump || isBefore(entry.jumpFrom, jump.jumpFrom!.offset))) jump = entry;
    }
  }

  private aborted({ partition, sender }: Message, entry: Entry, poll: number): void {
    if (this.options.allowAbortedReads) return;
    this.report("G1a", partition, () => ({
      kind: "unsent-message",
      polled: sightingOf(entry, poll),
      send: sender!.name,
    }));
  }

  private place(message: Message, offset: Integer, by: number): Entry {
    if (message.entry?.offset === offset) return message.entry;
    const { partition, entry: known } = message;
    const { entries } = partition;
    const rank = partition.rankOf(offset);
    let end = rank;
    for (; entries[end]?.offset === offset; end++) if (entries[end]!.message === message) return entries[end]!;
    const entry = { offset, message, by, jumpFrom: undefined, jumpBy: -1 };
    const conflict = (type: string, other: Entry): void =>
      this.report(type, partition, () => ({
        kind: "conflicting-offsets",
        first: sightingOf(other),
        second: sightingOf(entry),
      }));
    if (end > rank) conflict("inconsistent-offsets", entries[rank]!);
    if (known && !this.options.allowDuplicates) conflict("duplicate", known);
    const upper = entries[end];
    if (end === entries.length) entries.push(entry);
    else entries.splice(end, 0, entry);
    if (upper?.jumpFrom && isBefore(upper.jumpFrom, offset)) this.skip(upper.jumpFrom, upper, upper.jumpBy, entry);
    if (known) return entry;
    message.entry = entry;
    if (!this.options.allowDuplicates) this.keepSendOrder(message);
    return entry;
  }

  private jump(from: Place, entry: Entry, by: number): void {
    const { partition } = entry.message;
    if (!isBefore(from, entry.offset)) {
      this.report(`${from.by === by && from.offset !== null ? "int-" : ""}nonmonotonic-poll`, partition, () =>
        jumpOver(from, entry, by),
      );
    } else if (!entry.jumpFrom || isBefore(from, entry.jumpFrom.offset)) {
      [entry.jumpFrom, entry.jumpBy] = [from, by];
      const lower = partition.entries[partition.rankOf(entry.offset) - 1];
      if (lower && isBefore(from, lower.offset)) this.skip(from, entry, by, lower);
    }
  }

  private skip(from: Place, to: Entry, by: number, skipped: Entry): void {
    const type = from.by === by && from.offset !== null ? "int-poll-skip" : "poll-skip";
    this.report(type, to.message.partition, () => jumpOver(from, to, by, skipped));
  }

  /** Compares a message whose offset has just become known with its process's nearest ones that have one. */
  private keepSendOrder(message: Message): void {
    const sent = ({ sender, entry }: Message): Sent => ({ send: sender!.name, seen: sightingOf(entry!) });
    const compare = (earlier: Message, later: Message): void => {
      if (earlier.entry!.offset <= later.entry!.offset) return;
      const type = earlier.sender === later.sender ? "int-nonmonotonic-send" : "nonmonotonic-send";
      this.report(type, message.partition, () => ({
        kind: "reversed-sends",
        earlier: sent(earlier),
        later: sent(later),
      }));
    };
    if (message.lowestLater) compare(message, message.lowestLater);
    let earlier = message.previous;
    for (; earlier && !earlier.entry; earlier = earlier.previous) {
      if (!earlier.lowestLater || message.entry!.offset < earlier.lowestLater.entry!.offset)
        earlier.lowestLater = message;
    }
    if (earlier) compare(earlier, message);
  }

  /** A cycle of polls needs a transaction that was polled while open, so only the ways from open ones are kept. */
  private depend(poller: Sender, { sender, partition, value }: Message): void {
    const link = { from: sender!, to: poller, key: partition.key, value: showCell(value) };
    const due: [Sender, readonly Link[]][] = [[sender!, [link]]];
    const seen = new Set<Sender>();
    for (const [source, way] of due) {
      if (seen.has(source)) continue;
      seen.add(source);
      if (source === poller) {
        const cycle = way.map(({ from, to, ...message }) => ({ from: from.name, to: to.name, ...message }));
        this.anomalies.addOnKey("G1c", undefined, () => evidenceOf("G1c", { kind: "poll-cycle", cycle }));
      } else if (source.state === "open") {
        poller.awaited ??= new Map();
        if (!poller.awaited.has(source)) poller.awaited.set(source, way);
      } else for (const [earlier, before] of source.awaited ?? []) due.push([earlier, [...before, ...way]]);
    }
  }

  private report(type: string, { key }: Partition, witness: () => LogWitness): void {
    this.anomalies.addOnKey(type, key, () => evidenceOf(type, witness()));
  }
}

function jumpOver(from: Place, to: Entry, by: number, skipped?: Entry): LogWitness {
  return {
    kind: "consumer-jump",
    from: from.by,
    after: from.offset,
    to: sightingOf(to, by),
    ...(skipped && { skipped: sightingOf(skipped) }),
  };
}
