/**
 * For each message with no offset yet, the lowest of those that its process has sent to the partition since.
 *
 * A new offset bears on every such message back to the last that has one. So they share their answer in stretches, which
 * are halved until one that is singled out stands alone. Thus each is moved only a logarithmic number of times.
 */

import { type Entries, type Messages, NONE } from "./tables.ts";

interface Stretch {
  /** Each is followed by its `previous`. */
  readonly members: number[];
  lowest: number;
}

export class Unplaced {
  private readonly stretches = new Map<number, Stretch>();
  private readonly messages: Messages;
  private readonly entries: Entries;

  constructor(messages: Messages, entries: Entries) {
    this.messages = messages;
    this.entries = entries;
  }

  /** Forgets a message that now has its offset, and gives its lowest later one, or `NONE`. */
  take(message: number): number {
    const stretch = this.stretches.size > 0 ? this.isolate(message) : undefined;
    if (stretch) this.stretches.delete(message);
    return stretch?.lowest ?? NONE;
  }

  /** Tells those before it of the message's offset, and gives the nearest that has one, or `NONE`. */
  passBack(message: number): number {
    const { entry, previous } = this.messages;
    let earlier = previous[message]!;
    if (earlier === NONE || entry[earlier] !== NONE) return earlier;
    const members: number[] = [];
    for (; earlier !== NONE && entry[earlier] === NONE && !this.stretches.has(earlier); earlier = previous[earlier]!)
      members.push(earlier);
    this.keep({ members, lowest: message });
    for (let stretch = this.isolate(earlier); stretch; stretch = this.stretches.get(earlier)) {
      if (this.entries.isBefore(entry[message]!, entry[stretch.lowest]!)) stretch.lowest = message;
      earlier = previous[stretch.members.at(-1)!]!;
    }
    return earlier;
  }

  private isolate(message: number): Stretch | undefined {
    let stretch = this.stretches.get(message);
    for (; stretch && stretch.members.length > 1; stretch = this.stretches.get(message))
      this.keep({ members: stretch.members.splice(stretch.members.length >> 1), lowest: stretch.lowest });
    return stretch;
  }

  private keep(stretch: Stretch): void {
    for (const member of stretch.members) this.stretches.set(member, stretch);
  }
}
