/** Sets a run against what was asked of it: `--require`, and the least that makes a pass mean something. */

import { brief } from "../../histories/json.ts";
import type { Measures } from "./coverage.ts";
import { type DemandOptions, measureNamed, operationNamed } from "./demand-options.ts";
import type { FaultEffect } from "./report.ts";
import { total } from "./tally.ts";

/** A smaller sample is plainly an example written by hand, and its shares mean nothing. */
const MIN_SAMPLE = 10;
const MIN_ACKNOWLEDGED_SHARE = 0.25;
const MIN_READ_BACK_SHARE = 0.1;
const NAMED_OPERATIONS = 3;

export const WEAK = "weak run: ";

/** Why the run does not meet `--require`, if it does not. */
export function shortfall(minimums: DemandOptions["require"], measures: Measures): string | undefined {
  const unmet = Object.entries(minimums ?? {}).flatMap(([name, least]) => {
    const reached = amountOf(name, measures);
    if ((reached ?? 0) >= least) return [];
    return `${name} is ${reached ?? "not known for this history"}, and must be at least ${least}`;
  });
  return unmet.length > 0 ? `the run tested less than --require asks: ${unmet.join("; ")}` : undefined;
}

function amountOf(name: string, { coverage, byOperation, byFault, okAfterFaults }: Measures): number | undefined {
  const measure = measureNamed(name);
  switch (measure) {
    case undefined:
      return byOperation.get(operationNamed(name)!)?.ok ?? 0;
    case "operations":
    case "ok":
    case "keys":
      return coverage[measure] as number | undefined;
    case "concurrency":
      return coverage.concurrency?.max;
    case "writes-read":
      return coverage.writesRead as number | undefined;
    case "faults":
      return byFault.length;
    case "visible-faults":
      return byFault.length - coverage.faultsUnnoticed!;
    case "ok-during-faults": {
      const counts = byFault.filter(lasts).map(({ during }) => during.ok);
      return counts.reduce((least, count) => Math.min(least, count), counts[0] ?? 0);
    }
    case "ok-after-faults":
      return okAfterFaults;
  }
}

function lasts({ from, to }: FaultEffect): boolean {
  return from !== to;
}

/** The ways in which a run that found nothing also tried little. */
export function weaknesses({ coverage, byOperation, byFault, okAfterFaults }: Measures): string[] {
  const { operations, ok, concurrency, faultsInjected, faultsUnnoticed } = coverage;
  const { writes = 0, writesRead = 0 } = coverage as { writes?: number; writesRead?: number };
  if (operations < MIN_SAMPLE || ok === 0) return [];
  const refused = [...byOperation].filter(([, row]) => row.ok === 0 && total(row) >= MIN_SAMPLE);
  const named = refused.slice(0, NAMED_OPERATIONS).map(([f]) => brief(f));
  const lasting = byFault.filter(lasts);
  const wasIdle = lasting.length > 0 && lasting.every(({ during }) => total(during) === 0);
  const signs = [
    ok < MIN_ACKNOWLEDGED_SHARE * operations && `only ${ok} of ${operations} operations were acknowledged`,
    refused.length > 0 && `no ${named.join(" or ")} was ever acknowledged`,
    concurrency?.max === 1 && "no two operations overlapped, so no race was tested",
    writes >= MIN_SAMPLE &&
      writesRead < MIN_READ_BACK_SHARE * writes &&
      `${writesRead} of ${writes} writes were read back, so a lost write could go unseen`,
    byFault.length > 0 &&
      faultsUnnoticed === faultsInjected &&
      (wasIdle
        ? "no operation ran during a fault"
        : "no fault had a visible effect on the clients; check that the faults reach the system"),
    byFault.length > 0 &&
      okAfterFaults === 0 &&
      "nothing was acknowledged after the last fault, so its damage is unseen",
  ];
  return signs.filter((sign) => typeof sign === "string").map((sign) => WEAK + sign);
}
