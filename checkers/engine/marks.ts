/** The fields by which Jepsen marks an operation, such as `final?`. */

import { lastEventOf } from "../../histories/operations.ts";
import { TRUE } from "../../histories/tokens.ts";
import type { CheckInput } from "./input.ts";

/** The client says that the store has settled, or that it has read to the end. */
export const FINAL = "final?";

/** Whether either of the operation's events has the field, as `true`. */
export function isMarked(
  { values, operations }: Pick<CheckInput, "values" | "operations">,
  operation: number,
  mark: string,
): boolean {
  const has = (event: number): boolean => values.history.tape[values.fieldAt(event, mark)] === TRUE;
  return has(operations.call[operation]!) || has(lastEventOf(operations, operation));
}
