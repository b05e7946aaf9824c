/** Finds the writes of a key that may have taken effect within a stretch of time, without going through all of them. */

import { OK } from "../../../../histories/history.ts";
import { type Operations, startOf } from "../../../../histories/operations.ts";
import { type Groups, groupBy, membersOf } from "../../../graph/groups.ts";
import { countWhile } from "../../../graph/sorted.ts";
import type { Observations } from "./observations.ts";

export class WriteTimes {
  private readonly acknowledged: Groups;
  /** These may take effect at any later time. */
  private readonly unanswered: Groups;
  /** By place among a key's acknowledged writes: the latest end up to there, and the earliest start from there on. */
  private readonly endedBy: Int32Array;
  private readonly startedFrom: Int32Array;

  constructor({ txns, writesOfKey }: Observations, times: Operations) {
    const { key, owner, keyAt, history } = txns;
    const writesWith = (isOk: boolean): Groups => {
      const keys = new Int32Array(key.length).fill(-1);
      for (const write of writesOfKey.members)
        if ((times.outcome[owner[write]!] === OK) === isOk) keys[write] = key[write]!;
      return groupBy(keys, keyAt.length);
    };
    this.acknowledged = writesWith(true);
    this.unanswered = writesWith(false);
    const { members } = this.acknowledged;
    const endedBy = members.map((write) => times.completion[owner[write]!]!);
    const startedFrom = members.map((write) => startOf(history, times, owner[write]!));
    for (let at = 1; at < members.length; at++) {
      if (key[members[at - 1]!] === key[members[at]!]) endedBy[at] = Math.max(endedBy[at]!, endedBy[at - 1]!);
    }
    for (let at = members.length - 1; at > 0; at--) {
      if (key[members[at - 1]!] === key[members[at]!])
        startedFrom[at - 1] = Math.min(startedFrom[at - 1]!, startedFrom[at]!);
    }
    this.endedBy = endedBy;
    this.startedFrom = startedFrom;
  }

  /** It leaves out only writes that ended before the event `from`, or began after `to`. */
  between(key: number, from: number, to: number): number[] {
    const { starts, members } = this.acknowledged;
    const [first, end] = [starts[key]!, starts[key + 1]!];
    const early = countWhile(this.endedBy.subarray(first, end), (ended) => ended < from);
    const inTime = countWhile(this.startedFrom.subarray(first, end), (started) => started <= to);
    const writes: number[] = [];
    for (let at = first + early; at < first + inTime; at++) writes.push(members[at]!);
    for (const write of membersOf(this.unanswered, key)) writes.push(write);
    return writes;
  }
}
