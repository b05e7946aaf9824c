/** Random histories of every model, as recorders may leave them. */

import fc from "fast-check";
import { modelNamed } from "../../../checkers/registry.ts";
import { GAP } from "../../../histories/objects.ts";
import { CASES } from "../shrink/cases.ts";
import { dieOf } from "./harness.ts";

export const FAMILIES = Object.keys(CASES);

const STRICTER = { "set-full": ["stale-element"], "total-queue": ["duplicate-element"] };

/** `events` is `whole`, but for what is lost after a gap in some. Some have completions only, or pairs. */
export function recordings(family, count, seed) {
  const cases = fc.sample(fc.tuple(CASES[family](true), fc.noBias(fc.nat())), { seed, numRuns: count });
  return cases.map(([{ events: made, options: given }, pick]) => {
    const roll = dieOf(pick);
    const { model, consistencyModels, independent } = given;
    const options = { model, consistencyModels, ...(STRICTER[model] && roll(2) && { anomalies: STRICTER[model] }) };
    let whole = made.filter(({ f }) => f !== "gap").map(({ index: _, ...event }, time) => ({ ...event, time }));
    // Few processes, so that a lost completion and a lost invocation can meet.
    const [idle, open] = [[], new Map()];
    const processOf = ({ process, type }) => {
      if (!open.has(process)) open.set(process, idle.pop() ?? process);
      const reused = open.get(process);
      if (type !== "invoke" && open.delete(process)) idle.push(reused);
      return reused;
    };
    if (!consistencyModels && !["rados", "log", "etcd"].includes(model))
      whole = whole.map((event) => ({ ...event, process: processOf(event) }));
    if (!independent && modelNamed(model).takes && roll(5) === 0) {
      whole = whole.map(({ key = "k", ...event }) => ({ ...event, value: [key, event.value ?? null] }));
    }
    if (roll(5) === 0) whole = whole.filter(({ type }) => type !== "invoke");
    const gap = roll(2) ? roll(whole.length) : whole.length;
    const rest = whole.slice(gap).filter(() => roll(3) > 0);
    return { whole, events: gap < whole.length ? [...whole.slice(0, gap), GAP, ...rest] : whole, options, roll };
  });
}
