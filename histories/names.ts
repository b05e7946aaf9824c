/** Makes sure that the numbers by which a report names events each mean one operation. */

import { sharedColumn } from "./columns.ts";
import { eventName, type History } from "./history.ts";
import { lastEventOf, type Operations, pairOperations } from "./operations.ts";
import { Values } from "./values.ts";

export interface NamedHistory {
  readonly history: History;
  readonly values: Values;
  readonly operations: Operations;
  /** An index that several operations had, if any. Every event is then named by its position. */
  readonly sharedIndex: number | undefined;
  /** Whether each event's name is above that of the one before. */
  readonly areNamesAscending: boolean;
}

export function pairAndName(given: History): NamedHistory {
  const values = new Values(given);
  const operations = pairOperations(values);
  const areNamesAscending = isAscending(given);
  const sharedIndex = areNamesAscending ? undefined : sharedIndexOf(given, operations);
  if (sharedIndex === undefined) return { history: given, values, operations, sharedIndex, areNamesAscending };
  const history = { ...given, index: sharedColumn(Int32Array, given.length).fill(-1) };
  return { history, values: new Values(history), operations, sharedIndex, areNamesAscending: true };
}

function isAscending(history: History): boolean {
  for (let event = 1; event < history.length; event++) {
    if (eventName(history, event) <= eventName(history, event - 1)) return false;
  }
  return true;
}

function sharedIndexOf(history: History, operations: Operations): number | undefined {
  const names = new Int32Array(history.length);
  let length = 0;
  for (let operation = 0; operation < operations.count; operation++) {
    const first = eventName(history, operations.call[operation]!);
    const last = eventName(history, lastEventOf(operations, operation));
    names[length++] = first;
    if (last !== first) names[length++] = last;
  }
  return names
    .subarray(0, length)
    .sort()
    .find((name, at) => at > 0 && name === names[at - 1]);
}
