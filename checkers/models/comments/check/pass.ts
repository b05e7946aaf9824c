/**
 * CockroachDB's "comments" test, which is Jepsen's `causal-reverse`. A `write` inserts an element, and a `read` returns
 * all that it sees. A read that sees a write must see every write that was acknowledged before that one began.
 *
 * It assumes that no element is written twice to a key. It does not ask that a read be fresh, or that reads agree.
 *
 * The writes that were acknowledged before some moment are the first so many, so one number says what each write brings
 * with it, and a read is judged by counting. The pass takes each event once, in order, and keeps no event: only a few
 * numbers for each element. No later event can take an anomaly back.
 */

import { eventName, FAIL, OK, type Scalar, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt, mismatchedCompletion, ownersOf } from "../../../../histories/operations.ts";
import { isList, isScalar, NULL } from "../../../../histories/tokens.ts";
import { itemsAt, type Values } from "../../../../histories/values.ts";
import { noActivity, noteRead, noteWrite } from "../../../engine/activity.ts";
import { type CheckInput, operationName } from "../../../engine/input.ts";
import { keyAtOf, keyValue } from "../../../engine/keys.ts";
import { unpairedAt } from "../../../engine/pairs.ts";
import { Anomalies } from "../../../engine/report.ts";
import { type Cell, cellAt } from "../../linearizable/spec/cells.ts";
import type { ReversalWitness, StrangerWitness } from "../spec/witness.ts";

/** Events are named as in a report. */
interface Write {
  readonly element: Scalar;
  readonly invoked: number;
  /** How many writes had been acknowledged when it began. */
  readonly follows: number;
  /** Its place among the acknowledged writes, or infinity. */
  rank: number;
  acknowledged?: number;
  failed?: number;
  firstRead?: number;
}

interface Table {
  readonly key: Value | undefined;
  readonly writes: Map<Scalar, Write>;
  /** In that order. */
  readonly acknowledged: Write[];
}

export class Pass {
  readonly anomalies = new Anomalies();
  readonly activity = noActivity();
  readonly coverage = { keys: 0, reads: 0, writes: 0, writesRead: 0 };
  private readonly tables = new Map<Cell, Table>();

  /** Takes the events from `first` on. From a gap on, and without real time, it only refuses what is malformed. */
  advance(input: CheckInput, first: number): void {
    const { history, values, operations, options } = input;
    const owners = ownersOf(operations, history.length);
    for (let event = first; event < history.length; event++) {
      const operation = owners[event]!;
      if (operation < 0) continue;
      const keyAt = keyAtOf(values, operations, operation, options);
      const table = this.tableOf(cellAt(values, keyAt), () => keyValue(values, keyAt));
      const judges = operations.hasRealTime && (operations.gap < 0 || event < operations.gap);
      const f = operationName(input, operation);
      if (f === "write") this.write(input, table, operation, event, judges);
      else if (f !== "read")
        throw errorAt(history, event, "bad-operation", `the comments model has write and read, but no ${brief(f)}`);
      else if (history.type[event] === OK) {
        const elements = elementsOf(input, event);
        noteRead(this.activity, operations, operation);
        if (judges) this.read(table, eventName(history, event), elements);
      }
    }
  }

  private tableOf(identity: Cell, key: () => Value | undefined): Table {
    if (!this.tables.has(identity)) this.tables.set(identity, { key: key(), writes: new Map(), acknowledged: [] });
    this.coverage.keys = this.tables.size;
    return this.tables.get(identity)!;
  }

  private write(input: CheckInput, table: Table, operation: number, event: number, judges: boolean): void {
    const { history, values, operations, options } = input;
    const call = operations.call[operation]!;
    const [element, said] = [call, history.type[event] === OK ? event : call].map((each) =>
      elementAt(values, each, unpairedAt(history, each, options.independent)),
    ) as [Scalar, Scalar];
    const name = eventName(history, event);
    noteWrite(this.activity, operations, operation);
    if (event === call) {
      if (element === null)
        throw errorAt(history, event, "bad-operation", "a write needs a number or a string as its value");
      const twin = table.writes.get(element);
      if (twin)
        throw errorAt(
          history,
          event,
          "duplicate-write",
          `${brief(element)} was already written at event ${twin.invoked}`,
        );
      table.writes.set(element, { element, invoked: name, follows: table.acknowledged.length, rank: Infinity });
      this.coverage.writes++;
    } else if (said !== null && !Object.is(said, element)) {
      throw mismatchedCompletion(history, call, event, `the value was ${brief(element)} and is now ${brief(said)}`);
    }
    const write = table.writes.get(element)!;
    if (judges && history.type[event] === OK) {
      write.acknowledged = name;
      write.rank = table.acknowledged.push(write) - 1;
    } else if (judges && history.type[event] === FAIL) {
      write.failed = name;
      if (write.firstRead !== undefined) this.stranger(table, write.firstRead, element);
    }
  }

  private read(table: Table, read: number, elements: ReadonlySet<Scalar>): void {
    this.coverage.reads++;
    const seen: Write[] = [];
    for (const element of elements) {
      const write = table.writes.get(element);
      if (!write || write.failed !== undefined) this.stranger(table, read, element);
      else seen.push(write);
    }
    if (seen.length === 0) return;
    this.activity.wrote = true;
    for (const write of seen) {
      if (write.firstRead === undefined) this.coverage.writesRead++;
      write.firstRead ??= read;
    }
    const latest = seen.reduce((a, b) => (b.follows > a.follows ? b : a));
    if (seen.filter(({ rank }) => rank < latest.follows).length === latest.follows) return;
    this.anomalies.addOnKey<ReversalWitness>("causal-reverse", table.key, () => {
      const missing = table.acknowledged.find(({ element }) => !elements.has(element))!;
      const [acknowledged, { invoked }] = [missing.acknowledged!, latest];
      return {
        ops: [acknowledged, invoked, read],
        lines: [
          `The write of ${brief(missing.element)} was acknowledged at event ${acknowledged}.`,
          `The write of ${brief(latest.element)} began after that, at event ${invoked}.`,
          `The read at event ${read} holds the later one, and lacks the earlier.`,
        ],
        witness: {
          kind: "reversed-writes",
          read,
          seen: latest.element,
          invoked,
          missing: missing.element,
          acknowledged,
        },
      };
    });
  }

  private stranger(table: Table, read: number, element: Scalar): void {
    const failed = table.writes.get(element)?.failed;
    this.anomalies.addOnKey<StrangerWitness>("unexpected-element", table.key, () => ({
      ops: failed === undefined ? [read] : [failed, read],
      lines: [
        `The read at event ${read} holds ${brief(element)}.`,
        failed === undefined
          ? "No write of it had begun by then."
          : `Its write failed (event ${failed}), so it did not happen. If the outcome was in doubt, record info.`,
      ],
      witness: { kind: "unwritten-element", read, element, ...(failed !== undefined && { failed }) },
    }));
  }
}

function elementsOf({ history, values, options }: CheckInput, event: number): Set<Scalar> {
  const { tape } = history;
  const at = unpairedAt(history, event, options.independent);
  if (tape[at] === NULL || isList(tape[at]!))
    return new Set(itemsAt(tape, at).map((item) => elementAt(values, event, item)));
  throw errorAt(history, event, "bad-operation", `a read must return a list, not ${brief(values.decode(at))}`);
}

function elementAt(values: Values, event: number, at: number): Scalar {
  const token = values.history.tape[at]!;
  if (isScalar(token)) return values.scalar(token);
  throw errorAt(
    values.history,
    event,
    "bad-operation",
    `an element must be a number or a string, not ${brief(values.decode(at))}`,
  );
}
