/** What a checker, a re-checker or a shrinker is given. */

import type { History } from "../../histories/history.ts";
import { lastEventOf, type Operations } from "../../histories/operations.ts";
import type { Values } from "../../histories/values.ts";
import type { CommonOptions } from "./options.ts";

export interface CheckInput {
  readonly history: History;
  readonly values: Values;
  readonly operations: Operations;
  readonly options: CommonOptions;
  /** Names the stage that is starting. It has no effect on the result. */
  readonly progress: (stage: string) => void;
  /** Nobody will read the explanations, as when a shrinker tries a smaller history. */
  readonly isTrial?: boolean;
}

export function inputOf(values: Values, operations: Operations, options: CommonOptions): CheckInput {
  return { history: values.history, values, operations, options, progress() {} };
}

/** Its `f`, as asked or else as answered. */
export function operationName({ history, values, operations }: CheckInput, operation: number): string {
  const asked = values.name(history.f[operations.call[operation]!]!);
  return asked || values.name(history.f[lastEventOf(operations, operation)]!);
}
