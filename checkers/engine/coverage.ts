/** How hard a run tested. Its size is bounded. */

import { shortName } from "./faults.ts";
import type { Judgement } from "./model.ts";
import type { Coverage, FaultEffect, Outcomes } from "./report.ts";
import { sum, type Totals } from "./tally.ts";

const LISTED_OPERATIONS = 12;
const LISTED_FAULTS = 20;

/** The coverage of a report, and in full the lists that it cuts short. */
export interface Measures {
  readonly coverage: Coverage;
  /** The commonest first. */
  readonly byOperation: ReadonlyMap<string, Outcomes>;
  readonly byFault: readonly FaultEffect[];
  /** The acknowledged operations that began after the last fault or heal; 0 if there is no fault. */
  readonly okAfterFaults?: number;
}

export function measure(totals: Totals, ofModel: Judgement["coverage"] = {}): Measures {
  const { counts, byOperation, concurrency, byFault, okAfterFaults } = totals;
  const rows = [...byOperation].map(([f, row]) => [shortName(f) || "(unnamed)", row]);
  const rest = [...byOperation.values()].slice(LISTED_OPERATIONS);
  const coverage = {
    ...counts,
    ...ofModel,
    byOperation: {
      ...Object.fromEntries(rows.slice(0, LISTED_OPERATIONS)),
      ...(rest.length > 0 && { "(other)": sum(rest) }),
    },
    ...(concurrency && { concurrency }),
    faultsInjected: byFault.length,
    faultsUnnoticed: byFault.filter(({ visible }) => !visible).length,
    byFault: byFault.slice(0, LISTED_FAULTS),
  };
  return { coverage, byOperation, byFault, okAfterFaults };
}

/** As much of them as a report holds. */
export function measuresIn(coverage: Coverage): Measures {
  return {
    coverage,
    byOperation: new Map(Object.entries(coverage.byOperation ?? {})),
    byFault: coverage.byFault ?? [],
  };
}
