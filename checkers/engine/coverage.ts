/** How hard a run tested. It costs a pass over the operations and one over the events, and its size is bounded. */

import { FAIL, INFO, OK } from "../../histories/history.ts";
import { ABSENT } from "../../histories/tokens.ts";
import { IntMap } from "../graph/int-map.ts";
import { faultEffects } from "./fault-effects.ts";
import { type FaultInterval, readNemesis, shortName } from "./faults.ts";
import type { CheckInput } from "./input.ts";
import type { Checker, Judgement } from "./model.ts";
import type { Coverage, FaultEffect, Outcomes } from "./report.ts";

const LISTED_OPERATIONS = 12;
const LISTED_FAULTS = 20;

/** The coverage of a report, and in full the lists that it cuts short. */
export interface Measures {
  readonly coverage: Coverage;
  /** The commonest first. */
  readonly byOperation: ReadonlyMap<string, Outcomes>;
  readonly byFault: readonly FaultEffect[];
  /** The acknowledged operations that began after the last fault or heal; 0 if there is no fault. */
  readonly okAfterFaults: number;
}

export function measure(
  { readBack }: Checker,
  input: CheckInput,
  faults: readonly FaultInterval[],
  ofModel: Judgement["coverage"] = {},
): Measures {
  const { history, operations } = input;
  const byOperation = outcomesByOperation(input);
  const byFault = faultEffects(input, faults);
  const rows = [...byOperation].map(([f, row]) => [shortName(f) || "(unnamed)", row]);
  const rest = [...byOperation.values()].slice(LISTED_OPERATIONS);
  const coverage = {
    events: history.length,
    operations: operations.count,
    ...sum([...byOperation.values()]),
    faults: operations.faults.length,
    ...ofModel,
    ...readBack?.(input, ofModel),
    byOperation: {
      ...Object.fromEntries(rows.slice(0, LISTED_OPERATIONS)),
      ...(rest.length > 0 && { "(other)": sum(rest) }),
    },
    ...(operations.hasRealTime && { concurrency: concurrencyOf(input) }),
    faultsInjected: byFault.length,
    faultsUnnoticed: byFault.filter(({ visible }) => !visible).length,
    byFault: byFault.slice(0, LISTED_FAULTS),
  };
  return { coverage, byOperation, byFault, okAfterFaults: faults.length > 0 ? okAfterNemesis(input) : 0 };
}

function okAfterNemesis({ values, operations }: CheckInput): number {
  const { count, call, outcome } = operations;
  const { last } = readNemesis(values, operations);
  let ok = 0;
  for (let operation = count - 1; call[operation]! > last; operation--) if (outcome[operation] === OK) ok++;
  return ok;
}

export function total({ ok, fail, info }: Outcomes): number {
  return ok + fail + info;
}

function sum(rows: readonly Outcomes[]): Outcomes {
  const of = (outcome: keyof Outcomes): number => rows.reduce((count, row) => count + row[outcome], 0);
  return { ok: of("ok"), fail: of("fail"), info: of("info") };
}

function outcomesByOperation({ history, values, operations }: CheckInput): Map<string, Outcomes> {
  const { count, call, completion, outcome } = operations;
  const { f } = history;
  const rowOf = new IntMap();
  /** A row for each `f`: its token, and then its counts, where `OK`, `FAIL` and `INFO` point. */
  const table: number[] = [];
  for (let operation = 0, last = 0, row = -1; operation < count; operation++) {
    let token = f[call[operation]!]!;
    if (token === ABSENT && completion[operation]! >= 0) token = f[completion[operation]!]!;
    if (token !== last || row < 0) {
      last = token;
      row = rowOf.claim(token, table.length);
      if (row === table.length) table.push(token, 0, 0, 0);
    }
    table[row + outcome[operation]!]!++;
  }
  const byName = new Map<string, Outcomes>();
  for (let row = 0; row < table.length; row += 4) {
    const name = values.name(table[row]!);
    const { ok = 0, fail = 0, info = 0 } = byName.get(name) ?? {};
    byName.set(name, { ok: ok + table[row + OK]!, fail: fail + table[row + FAIL]!, info: info + table[row + INFO]! });
  }
  return new Map([...byName].sort((a, b) => total(b[1]) - total(a[1])));
}

/** An operation is open until its completion, also one that is `info`: its client has stopped waiting then. */
function concurrencyOf({ history, operations }: CheckInput): { max: number; mean: number } {
  const { count, call, completion } = operations;
  const closes = new Uint8Array(history.length);
  let open = 0;
  let max = 0;
  let overlaps = 0;
  for (let operation = 0, event = 0; operation < count; operation++) {
    for (const start = call[operation]!; event < start; event++) open -= closes[event]!;
    if (++open > max) max = open;
    overlaps += open;
    if (completion[operation]! >= 0) closes[completion[operation]!] = 1;
  }
  return { max, mean: Math.round((10 * overlaps) / count) / 10 };
}
