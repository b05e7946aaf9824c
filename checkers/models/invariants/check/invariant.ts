/** What the invariants share: each object is judged on its own, and the findings make one judgement. */

import { AlibiError } from "../../../../histories/errors.ts";
import { OK, plainName } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt } from "../../../../histories/operations.ts";
import { noteRead, noteWrite } from "../../../engine/activity.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { Checker, Judgement } from "../../../engine/model.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import { Findings } from "./findings.ts";
import { type Subject, subjectsOf } from "./subject.ts";

export interface Invariant {
  readonly name: string;
  /** Each `f` that writes, and each that reads. Any other might change the object unseen, so it is refused. */
  readonly writes: readonly string[];
  readonly reads: readonly string[];
  /** Anomalies that are only warned of, unless `--anomalies` names them. */
  readonly tolerated?: readonly string[];
  /** The measures of its coverage. */
  readonly measures: readonly string[];
  /** The measure that counts the elements which a read bore out, if it has elements. */
  readonly readBack?: string;
  judge(subject: Subject, findings: Findings, carried: Carried): void;
  /** Of an object's `old` operations, which a long run would drop, those that later ones depend on. */
  needs?(subject: Subject, old: readonly number[], carried: Carried): Iterable<number>;
  /** Where the elements are that an operation is about, if each is judged apart. One that is dropped must not recur. */
  elementsOf?(subject: Subject, operation: number): number[];
}

/** By an object's `identity`, what an invariant has kept of the operations that were dropped. */
export type Carried = Map<number, unknown>;

export interface InvariantChecker extends Checker {
  readonly invariant: Invariant;
}

export function invariantChecker(invariant: Invariant): InvariantChecker {
  return {
    invariant,
    validate: (options) => validate(invariant, options),
    check: (input) => judgeInvariant(invariant, input, new Map()),
  };
}

function validate(
  { name, tolerated = [] }: Invariant,
  { consistencyModels = [], anomalies = [] }: CommonOptions,
): void {
  const stricter = tolerated.length > 0 ? `; to be stricter, use --anomalies ${tolerated.join(",")}` : "";
  if (consistencyModels.length > 0) {
    throw new AlibiError("usage", `the ${name} model has no level ${brief(consistencyModels[0])}${stricter}`);
  }
  const stranger = anomalies.find((type) => !tolerated.includes(plainName(type)));
  if (stranger !== undefined) {
    throw new AlibiError("usage", `${brief(stranger)} is not an anomaly that the ${name} model allows${stricter}`);
  }
}

export function judgeInvariant(invariant: Invariant, input: CheckInput, carried: Carried): Judgement {
  const findings = new Findings(invariant.measures);
  input.progress(`checking the ${invariant.name}`);
  for (const subject of subjectsOf(input)) {
    for (const operation of subject.operations) {
      const f = subject.f(operation);
      const [writes, reads] = [invariant.writes.includes(f), invariant.reads.includes(f)];
      if (!writes && !reads) {
        const known = [...new Set([...invariant.writes, ...invariant.reads])].join(", ");
        const message = `${brief(f)} is not an operation of the ${invariant.name} model, which has ${known}`;
        throw errorAt(input.history, input.operations.call[operation]!, "bad-operation", message);
      }
      if (writes) noteWrite(findings.activity, input.operations, operation);
      if (reads && subject.outcome(operation) === OK) noteRead(findings.activity, input.operations, operation);
    }
    findings.subject = subject;
    invariant.judge(subject, findings, carried);
  }

  const { anomalies, coverage, activity } = findings;
  const { readBack } = invariant;
  const asked = input.options.anomalies?.map(plainName) ?? [];
  const allowed = anomalies.types.filter((type) => invariant.tolerated?.includes(type) && !asked.includes(type));
  const forbidden = anomalies.types.filter((type) => !allowed.includes(type));
  const doubts = findings.doubts.lines();
  return {
    consistencyModels: [],
    verdict: forbidden.length > 0 ? "invalid" : doubts.length > 0 ? "unknown" : "valid",
    reason: doubts.join("; "),
    ...anomalies.summary(forbidden),
    levels: {},
    warnings: [
      ...(forbidden.length > 0 ? doubts : []),
      ...allowed.map(
        (type) => `${anomalies.count(type)} of ${type} found, and allowed; --anomalies ${type} forbids it`,
      ),
      ...findings.warnings.lines(),
    ],
    coverage: { ...coverage, ...(readBack && { writes: coverage.elements!, writesRead: coverage[readBack]! }) },
    activity,
  };
}
