/** Picks out the registers whose histories a `Dash` explains, which spares them the search. */

import { AlibiError } from "../../../../histories/errors.ts";
import { OK } from "../../../../histories/history.ts";
import type { Operations } from "../../../../histories/operations.ts";
import { hasTested, noActivity, noteRead, noteWrite } from "../../../engine/activity.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { KeyNumbers } from "../../../engine/keys.ts";
import { startsOf } from "../../../graph/groups.ts";
import type { Cell } from "../spec/cells.ts";
import { CallReader } from "../spec/key-history.ts";
import type { RegisterOp } from "../spec/register.ts";
import type { Spec } from "../spec/spec.ts";
import { Dash, MAX_ROWS } from "./dash.ts";
import { ANY, END, LEAVES, MAX_OPEN, NEEDS, ROW, START } from "./dash-layout.ts";

/** Values that are not small integers are numbered from here down, as far as a `Map` has room. */
const FIRST_NUMBERED = ANY - 1;
const MAX_NUMBERED = 2 ** 23;
const SAMPLED = 1000;

/** By key, 1 if it has a legal order. It gives nothing unless all is well-formed, and some read has tested a write. */
export function easyKeys(
  model: Spec<Cell, RegisterOp>,
  input: CheckInput,
  { keyOf, keyAt }: KeyNumbers,
): Uint8Array | undefined {
  const { operations } = input;
  if (operations.count > MAX_ROWS || openAtFirst(operations) > MAX_OPEN * keyAt.length) return undefined;
  const starts = startsOf(keyOf, keyAt.length);
  const dash = new Dash(operations.count);
  const table = new Table(model, input, dash.rows, starts);
  try {
    if (!table.addAll(keyOf)) return undefined;
  } catch (error) {
    if (error instanceof AlibiError) return undefined;
    throw error;
  }
  const initial = table.numberOf(model.initial);
  return new Uint8Array(keyAt.length).map((_, key) => Number(dash.explains(starts[key]!, table.ends[key]!, initial)));
}

/** How many are open at once, on average, among the first operations. */
function openAtFirst({ count, call, completion }: Operations): number {
  const sampled = Math.min(count, SAMPLED);
  let spans = 0;
  for (let operation = 0; operation < sampled; operation++)
    spans += Math.max(0, completion[operation]! - call[operation]!);
  // An operation is two events.
  return spans / sampled / 2;
}

/** The rows of all keys. It is filled in the history's own order, since one key's events lie far apart in memory. */
class Table {
  /** By key, the row after its last. */
  readonly ends: Int32Array;
  private readonly rows: Int32Array;
  private readonly input: CheckInput;
  private readonly reader: CallReader<RegisterOp>;
  private readonly numbers = new Map<Cell, number>();
  private readonly activity = noActivity();

  constructor(model: Spec<Cell, RegisterOp>, input: CheckInput, rows: Int32Array, starts: Int32Array) {
    this.input = input;
    this.reader = new CallReader(model, input.values, input.operations, input.options.independent);
    this.rows = rows;
    this.ends = starts.slice();
  }

  addAll(keyOf: Int32Array): boolean {
    for (let operation = 0; operation < keyOf.length && this.numbers.size < MAX_NUMBERED; operation++)
      this.add(operation, keyOf[operation]!);
    return this.numbers.size < MAX_NUMBERED && hasTested(this.activity);
  }

  numberOf(cell: Cell): number {
    if (typeof cell === "number" && cell >= 0 && (cell | 0) === cell) return cell;
    if (!this.numbers.has(cell)) this.numbers.set(cell, FIRST_NUMBERED - this.numbers.size);
    return this.numbers.get(cell)!;
  }

  private add(operation: number, key: number): void {
    const { rows, reader, activity } = this;
    const { history, operations } = this.input;
    const op = reader.parse(operation, history.length);
    if (!op) return;
    const row = ROW * this.ends[key]!++;
    rows[row + START] = reader.call;
    rows[row + END] = reader.completion;
    rows[row + NEEDS] = op.needs === undefined ? ANY : this.numberOf(op.needs);
    rows[row + LEAVES] = op.f === "mismatch" ? ANY : this.numberOf(op.leaves);
    if (hasTested(activity) || reader.outcome !== OK) return;
    if (op.needs !== undefined) noteRead(activity, operations, operation);
    if (op.needs !== op.leaves) noteWrite(activity, operations, operation);
  }
}
