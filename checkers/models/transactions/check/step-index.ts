/**
 * The steps, sorted in the ways that the passes over them need.
 *
 * Reads and writes alternate at random, and a branch that the processor cannot foresee costs more than all else that a
 * pass does with a step. So they are told apart once, here, by arithmetic, and each pass takes just the kind it wants.
 */

import { type Groups, groupBy } from "../../../graph/groups.ts";
import { IntList } from "../../../graph/int-list.ts";
import { READ } from "./step-reader.ts";

/** Every list of steps is ascending. */
export interface StepIndex {
  readonly reads: Int32Array;
  readonly writes: Int32Array;
  readonly stepsOfKey: Groups;
  readonly readsOfKey: Groups;
  readonly writesOfKey: Groups;
  /**
   * Where one transaction has several steps on one key. Each has two entries: the places in `stepsOfKey.members` of the
   * first step, and just past the last.
   */
  readonly revisits: Int32Array;
}

export function indexSteps(key: Int32Array, owner: Int32Array, role: Uint8Array, keyCount: number): StepIndex {
  const stepsOfKey = groupBy(key, keyCount);
  const [reads, writes] = splitSteps(role, key.length);
  const [readsOfKey, writesOfKey] = splitGroups(role, stepsOfKey, keyCount);
  return { reads, writes, stepsOfKey, readsOfKey, writesOfKey, revisits: revisitsIn(stepsOfKey.members, key, owner) };
}

function splitSteps(role: Uint8Array, length: number): [reads: Int32Array, writes: Int32Array] {
  const reads = new Int32Array(length);
  const writes = new Int32Array(length);
  let readCount = 0;
  for (let step = 0; step < length; step++) {
    reads[readCount] = step;
    writes[step - readCount] = step;
    readCount += Number(role[step] === READ);
  }
  return [reads.subarray(0, readCount), writes.subarray(0, length - readCount)];
}

function splitGroups(role: Uint8Array, { starts, members }: Groups, count: number): [reads: Groups, writes: Groups] {
  const reads = { starts: new Int32Array(count + 1), members: new Int32Array(members.length) };
  const writes = { starts: new Int32Array(count + 1), members: new Int32Array(members.length) };
  for (let key = 0, at = 0, readCount = 0; key < count; key++) {
    for (const end = starts[key + 1]!; at < end; at++) {
      const step = members[at]!;
      reads.members[readCount] = step;
      writes.members[at - readCount] = step;
      readCount += Number(role[step] === READ);
    }
    reads.starts[key + 1] = readCount;
    writes.starts[key + 1] = at - readCount;
  }
  return [reads, writes];
}

function revisitsIn(members: Int32Array, key: Int32Array, owner: Int32Array): Int32Array {
  const revisits = new IntList();
  for (let at = 1; at < members.length; at++) {
    const before = members[at - 1]!;
    const step = members[at]!;
    if (owner[before] !== owner[step] || key[before] !== key[step]) continue;
    if (revisits.length > 0 && revisits.items[revisits.length - 1] === at) revisits.length--;
    else revisits.push(at - 1);
    revisits.push(at + 1);
  }
  return revisits.view();
}
