/** How Jepsen's clients say that a dequeue found nothing. */

import { after } from "../../../../histories/tokens.ts";
import type { Values } from "../../../../histories/values.ts";
import { isPair } from "../../../engine/keys.ts";

const EMPTY = ["empty", "exhausted"];

/** Whether the `fail` at this event has such a value, alone or after its key, or such an error. */
export function failedAsEmpty(values: Values, event: number): boolean {
  const { tape, valueAt } = values.history;
  const at = valueAt[event]!;
  const said = [isPair(tape, at) ? after(tape, at + 1) : at, values.fieldAt(event, "error")];
  return said.some((word) => EMPTY.includes(values.name(tape[word]!)));
}
