/**
 * An anomaly settles each level that it breaks, so no search is made there for what the known dependencies do not show.
 * This takes out the reads that are wrong by themselves, and asks also for the levels that the cycles may leave open.
 */

import type { CheckInput } from "../../engine/input.ts";
import { Anomalies, type Anomaly } from "../../engine/report.ts";
import { opAt, withSteps } from "../../shrink/op.ts";
import type { Unmasker, Weakenings } from "../model.ts";
import { traceLists } from "./check/list-versions.ts";
import { traceRepeated } from "./check/repeated-versions.ts";
import { type DataType, readHistory, transactionName } from "./check/transactions.ts";
import { ReadTracer } from "./check/versions.ts";
import { defaultLevel, type Family, LEVELS, levelsNamed } from "./spec/levels.ts";
import type { ReadWitness } from "./spec/witness.ts";

/** Those that cycles define. The others would only find new names for the same cycles. */
const CYCLE_FAMILIES: readonly (Family | undefined)[] = ["read-committed", "snapshot-isolation", "serializable"];
/** Each is a fault of two transactions, as a cycle is, and it would show as one if a read were taken out. */
const SHARED_FAULTS = ["lost-update", "incompatible-order"];

export function transactionUnmasker({ options, operations }: CheckInput, dataType: DataType): Unmasker {
  const { consistencyModels = [defaultLevel(operations.hasRealTime)] } = options;
  const asked = levelsNamed(consistencyModels);
  const lesser = LEVELS.filter(
    (level) => CYCLE_FAMILIES.includes(level.family) && asked.some(({ implies }) => implies.has(level)),
  );
  return {
    // The strongest go first: they are the quickest to search, and prove the rest.
    options: { consistencyModels: [...new Set([...asked, ...lesser.reverse()])].map(({ name }) => name) },
    weaken(part, anomalies) {
      const types = anomalies.filter(isOfOneRead).map(({ type }) => type);
      return types.length > 0 ? withoutWrongReads(part, dataType, types) : new Map();
    },
  };
}

function isOfOneRead({ type, witness }: Anomaly): boolean {
  return (witness as ReadWitness).kind === "read" && !SHARED_FAULTS.includes(type);
}

/** Notes the read of every symptom of some types, where a report has only the first. */
class WrongReads extends Anomalies {
  /** By the name of a transaction, the places of its steps. */
  readonly steps = new Map<number, Set<number>>();
  private readonly wanted: readonly string[];

  constructor(wanted: readonly string[]) {
    super();
    this.wanted = wanted;
  }

  override add(type: string, describe: () => Omit<Anomaly, "type">): void {
    if (!this.wanted.includes(type)) return;
    const { op, step } = (describe().witness as ReadWitness).read;
    this.steps.set(op, (this.steps.get(op) ?? new Set<number>()).add(step));
  }
}

function withoutWrongReads(part: CheckInput, dataType: DataType, types: readonly string[]): Weakenings {
  const txns = readHistory(part.values, part.operations, dataType);
  const wrong = new WrongReads(types);
  if (dataType === "list") traceLists(txns, wrong);
  else traceRepeated(new ReadTracer(txns, wrong));
  const readers = Array.from({ length: txns.count }, (_, txn) => txn).flatMap((txn) => {
    const places = wrong.steps.get(transactionName(txns, txn));
    return places
      ? [[txn, withSteps(opAt(part, txn), (step, place) => (places.has(place) ? undefined : step))[0]] as const]
      : [];
  });
  return new Map(readers);
}
