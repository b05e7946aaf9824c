/** Cuts a trace that fails a test down to a few accesses that fail it. No part of a trace that passes can fail. */

import { partOf, type Trace } from "../spec/trace.ts";
import { Budget, everyAccess, Spent, type Test } from "./order.ts";

/** How many accesses the tries may have in all, and the steps that each may take. */
const BASE_WORK = 3_000_000;
const WORK_PER_ACCESS = 8;
const BASE_STEPS = 100_000;
const STEPS_PER_ACCESS = 200;

/** `near` is what the test gave. */
export function coreOf(trace: Trace, test: Test, near: readonly number[]): Trace {
  let work = BASE_WORK + WORK_PER_ACCESS * trace.count;
  const fails = (part: Trace): boolean => {
    work -= part.count;
    try {
      return test(part, new Budget(BASE_STEPS + STEPS_PER_ACCESS * part.count)) !== undefined;
    } catch (error) {
      if (error instanceof Spent) return false;
      throw error;
    }
  };
  let core = trace;
  for (let radius = 0; near.length > 0 && radius < trace.count; radius = 4 * radius || 16) {
    const part = around(trace, near, radius);
    if (!fails(part)) continue;
    core = part;
    break;
  }
  for (let size = core.count; size > 1 && work > 0; ) {
    size = Math.ceil(Math.min(size, core.count) / 2);
    // From the end, since reads can go without their writes, and what goes then leaves the earlier places as they are.
    for (let until = core.count; until > 0 && work > 0; until = Math.min(until - size, core.count)) {
      const part = partOf(
        core,
        everyAccess(core).filter((access) => access < until - size || access >= until),
      );
      if (part.count < core.count && fails(part)) core = part;
    }
  }
  return core;
}

/** The accesses that are within the radius of some, with the writes that they read. */
function around(trace: Trace, near: readonly number[], radius: number): Trace {
  const isKept = new Uint8Array(trace.count);
  let covered = 0;
  for (const access of near.toSorted((a, b) => a - b)) {
    isKept.fill(1, Math.max(covered, access - radius), access + radius + 1);
    covered = access + radius + 1;
  }
  for (let access = 0; access < trace.count; access++)
    if (isKept[access] && trace.source[access]! >= 0) isKept[trace.source[access]!] = 1;
  return partOf(
    trace,
    everyAccess(trace).filter((access) => isKept[access]),
  );
}
