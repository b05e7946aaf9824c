/** Whether a history put the store to any test. One that did not is no pass, whatever its model. */

import { FAIL, OK } from "../../histories/history.ts";
import type { Operations } from "../../histories/operations.ts";

/** What a checker saw of reads and writes. It is plain data, and events are positions. */
export interface Activity {
  /** The last completion that told something of the state, as a read, a `cas` or a checked error does; or -1. */
  lastRead: number;
  /** The first invocation of a write that did not fail; or infinity. */
  firstWrite: number;
  triedWrite: boolean;
  /** Some write was acknowledged, or its effect was seen. */
  wrote: boolean;
}

/** A read that shows a write has tested it, even one from before the write began. */
export const SAW_WRITE: Readonly<Activity> = { lastRead: 0, firstWrite: 0, triedWrite: true, wrote: true };

export function noActivity(): Activity {
  return { lastRead: -1, firstWrite: Number.POSITIVE_INFINITY, triedWrite: false, wrote: false };
}

export function noteRead(activity: Activity, { completion }: Operations, operation: number): void {
  activity.lastRead = Math.max(activity.lastRead, completion[operation]!);
}

export function noteWrite(activity: Activity, { call, outcome }: Operations, operation: number): void {
  activity.triedWrite = true;
  activity.wrote ||= outcome[operation] === OK;
  if (outcome[operation] !== FAIL) activity.firstWrite = Math.min(activity.firstWrite, call[operation]!);
}

/** Once this holds, no further operation can change the answer, so a checker need note no more. */
export function hasTested({ wrote, firstWrite, lastRead }: Activity): boolean {
  return wrote && firstWrite <= lastRead;
}

export function combinedActivity(a: Activity, b: Activity): Activity {
  return {
    lastRead: Math.max(a.lastRead, b.lastRead),
    firstWrite: Math.min(a.firstWrite, b.firstWrite),
    triedWrite: a.triedWrite || b.triedWrite,
    wrote: a.wrote || b.wrote,
  };
}

/** Why the history tested nothing, if it did not. `isOrdered` says that its events came in the order of the file. */
export function whyUntested(activity: Activity, hasAnswer: boolean, isOrdered: boolean): string | undefined {
  const { lastRead, firstWrite, triedWrite, wrote } = activity;
  if (lastRead < 0) return `no ${hasAnswer ? "read" : "operation"} was acknowledged`;
  if (!triedWrite) return undefined;
  if (!wrote) return "no write is known to have happened";
  return isOrdered && lastRead < firstWrite ? "every read came before the first write" : undefined;
}
