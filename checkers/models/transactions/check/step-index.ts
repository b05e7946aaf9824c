/**
 * The steps, sorted in the ways that the passes over them need.
 *
 * Reads and writes alternate at random, and a branch that the processor cannot foresee costs more than all else that a
 * pass does with a step. So they are told apart once, here, by arithmetic, and each pass takes just the kind it wants.
 */

import { accumulate, type Groups } from "../../../graph/groups.ts";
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
  // The groups are each key's reads, and then each key's writes. Filling them moves their starts into place.
  const split = { starts: new Int32Array(2 * keyCount + 2), members: new Int32Array(key.length) };
  countSteps(key, role, keyCount, split.starts);
  accumulate(split.starts);
  const readCount = split.starts[keyCount + 1]!;
  const [byKey, byRole] = [new Int32Array(key.length), new Int32Array(key.length)];
  placeSteps(key, role, keyCount, split, byKey, byRole);
  const readsOfKey = { starts: split.starts.subarray(0, keyCount + 1), members: split.members };
  const writesOfKey = { starts: split.starts.subarray(keyCount, 2 * keyCount + 1), members: split.members };
  const starts = readsOfKey.starts.map((start, each) => start + writesOfKey.starts[each]! - readCount);
  return {
    reads: byRole.subarray(0, readCount),
    writes: byRole.subarray(readCount),
    stepsOfKey: { starts, members: byKey },
    readsOfKey,
    writesOfKey,
    revisits: revisitsIn(byKey, key, owner),
  };
}

function countSteps(key: Int32Array, role: Uint8Array, keyCount: number, starts: Int32Array): void {
  for (let step = 0; step < key.length; step++) starts[Number(role[step] !== READ) * keyCount + key[step]! + 2]!++;
}

/** `byRole` gets all reads, and then all writes. */
function placeSteps(
  key: Int32Array,
  role: Uint8Array,
  keyCount: number,
  { starts, members }: Groups,
  byKey: Int32Array,
  byRole: Int32Array,
): void {
  const readCount = starts[keyCount + 1]!;
  for (let step = 0, reads = 0; step < key.length; step++) {
    const next = key[step]! + 1;
    const writes = Number(role[step] !== READ);
    // Before it come as many reads and writes as stand before the key's next of each.
    byKey[starts[next]! + starts[keyCount + next]! - readCount] = step;
    members[starts[writes * keyCount + next]!++] = step;
    byRole[reads + writes * (readCount + step - 2 * reads)] = step;
    reads += 1 - writes;
  }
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
