/**
 * A first try at a long key, by a search that remembers little. The usual window outlives each scavenge and outgrows the
 * processor's cache, which is an eighth of the work, and few keys need it. Failing proves nothing.
 */

import type { CallSource } from "../spec/key-history.ts";
import type { Machine } from "../spec/spec.ts";
import { FIRST_STALL_STEPS, Search, type Status } from "./search.ts";
import { WINDOW_LAYERS } from "./window.ts";

const LAYERS = 64;
const MIN_OPERATIONS = 4 * WINDOW_LAYERS;
/** It gives up once a guide has had its turn at one completion, or once the whole has taken several times the usual. */
const STALL_STEPS = 2 * FIRST_STALL_STEPS;
const STEPS_PER_OPERATION = 16;
const STEPS_PER_TURN = 1000;

export function explainsWithShortMemory<State, Op>(machine: Machine<State, Op>, source: CallSource<Op>): boolean {
  if (source.length < MIN_OPERATIONS) return false;
  const search = new Search(machine, source, { maxLayers: LAYERS });
  const isEasy = (): boolean =>
    search.steps - search.progressedAt < STALL_STEPS &&
    search.steps < 2 * STALL_STEPS + STEPS_PER_OPERATION * search.front.taken;
  let status: Status = "paused";
  while (status === "paused" && isEasy()) status = search.run(STEPS_PER_TURN);
  return status === "explained";
}
