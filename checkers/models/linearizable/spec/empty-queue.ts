/** How Jepsen's clients say that a dequeue found nothing. */

import type { Values } from "../../../../histories/values.ts";
import { unpairedAt } from "../../../engine/pairs.ts";

const EMPTY = ["empty", "exhausted"];

/** Whether the `fail` at this event has such a value, alone or after its key, or such an error. */
export function failedAsEmpty(values: Values, event: number): boolean {
  const { tape } = values.history;
  const said = [unpairedAt(values.history, event, true), values.fieldAt(event, "error")];
  return said.some((word) => EMPTY.includes(values.name(tape[word]!)));
}
