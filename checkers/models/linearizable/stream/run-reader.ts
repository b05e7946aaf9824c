/** Parses recent operations for a search that outlives them. */

import { withRoom } from "../../../../histories/columns.ts";
import { operationsWith } from "../../../../histories/operations.ts";
import type { RecentEvents } from "../../../engine/recent-events.ts";
import { CallReader } from "../spec/key-history.ts";
import type { Call, Spec } from "../spec/spec.ts";

/**
 * A trim renumbers events, so this reader gives each by its position in the run instead. `local` gives them as they
 * are numbered now, which is what an explanation needs.
 */
export class RunReader<Op> extends CallReader<Op> {
  readonly local: CallReader<Op>;
  private calls: Int32Array = new Int32Array(0);
  private completions: Int32Array = new Int32Array(0);

  constructor(model: Pick<Spec<unknown, Op>, "parse">, { values, operations }: RecentEvents, independent?: boolean) {
    super(model, values, operations, independent);
    this.local = new CallReader(model, values, operations, independent);
  }

  /** Takes in the operations from `first` on, and the completions of earlier ones. */
  update(events: RecentEvents, first: number, completed: readonly number[]): void {
    const { values, operations, positions } = events;
    const { count, call, completion } = operations;
    this.calls = withRoom(this.calls, first, count);
    this.completions = withRoom(this.completions, first, count);
    for (let operation = first; operation < count; operation++) {
      this.calls[operation] = positions[call[operation]!]!;
      this.completions[operation] = completion[operation]! < 0 ? -1 : positions[completion[operation]!]!;
    }
    for (const operation of completed) this.completions[operation] = positions[completion[operation]!]!;
    this.values = values;
    this.operations = operationsWith(operations, { call: this.calls, completion: this.completions });
    this.local.values = values;
    this.local.operations = operations;
  }

  override prefetch(members: ArrayLike<number>, first: number): void {
    this.local.prefetch(members, first, undefined);
  }

  override read(operation: number, limit: number): Call<Op> | undefined {
    const completion = this.completions[operation]!;
    const { local } = this;
    const op = local.parse(operation, completion > limit ? -1 : local.operations.completion[operation]!);
    if (op === undefined) return undefined;
    const end = local.completion < 0 ? -1 : completion;
    return { op, operation, outcome: local.outcome, start: this.calls[operation]!, end };
  }
}
