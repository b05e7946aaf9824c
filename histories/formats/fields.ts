/** Lists an event's fields for a writer. */

import { type Scalar, TYPE_NAMES } from "../history.ts";
import { joinNanos } from "../time.ts";
import { ABSENT, after } from "../tokens.ts";
import type { Values } from "../values.ts";

export interface FieldVisitor {
  /** A field that a column holds. */
  scalar(name: string, value: Scalar): void;
  /** A field whose value is on the tape. */
  taped(name: string, at: number): void;
}

export function visitFields(values: Values, event: number, visitor: FieldVisitor): void {
  const { index, seconds, nanos, process, type, f, keyAt, valueAt, fieldsAt, tape } = values.history;
  if (index[event]! >= 0 && !values.fieldAt(event, "index")) visitor.scalar("index", index[event]!);
  if (nanos[event]! >= 0 && !values.fieldAt(event, "time")) {
    visitor.scalar("time", joinNanos(seconds[event]!, nanos[event]!));
  }
  if (process[event] !== ABSENT) visitor.scalar("process", values.scalar(process[event]!));
  visitor.scalar("type", TYPE_NAMES[type[event]!]!);
  if (f[event] !== ABSENT) visitor.scalar("f", values.scalar(f[event]!));
  for (let at = fieldsAt[event]! + 1; at < fieldsAt[event + 1]!; at = after(tape, at) + 1) {
    const name = at === valueAt[event] ? "value" : at === keyAt[event] ? "key" : String(values.scalar(tape[at - 1]!));
    visitor.taped(name, at);
  }
}
