import { brief } from "../../../../histories/json.ts";
import { noActivity } from "../../../engine/activity.ts";
import { Anomalies, type Evidence } from "../../../engine/report.ts";
import type { InvariantWitness } from "../spec/witness.ts";
import type { Subject } from "./subject.ts";

export type InvariantEvidence = Evidence<InvariantWitness>;

/** Where an invariant puts what it finds in the subject at hand. */
export class Findings {
  readonly anomalies = new Anomalies();
  readonly doubts = new Remarks();
  readonly warnings = new Remarks();
  /** An invariant need only say that a write which timed out was seen, and note an answer that is no `ok`. */
  readonly activity = noActivity();
  readonly coverage: Record<string, number>;
  subject: Subject | undefined;

  constructor(measures: readonly string[]) {
    this.coverage = Object.fromEntries(measures.map((measure) => [measure, 0]));
  }

  anomaly(type: string, describe: () => InvariantEvidence): void {
    this.anomalies.addOnKey(type, this.subject?.key, describe);
  }

  /** Makes the verdict `unknown`, unless there is an anomaly. */
  doubt(why: string, example?: () => string): void {
    this.doubts.add(why, this.subject, example);
  }

  warn(what: string, example?: () => string): void {
    this.warnings.add(what, this.subject, example);
  }

  count(measure: string, more = 1): void {
    this.coverage[measure]! += more;
  }
}

/** Says each thing once, with its first example, however often it comes up. */
class Remarks {
  private readonly byText = new Map<string, { count: number; readonly example: string }>();

  add(text: string, subject: Subject | undefined, example?: () => string): void {
    const remark = this.byText.get(text);
    if (remark) {
      remark.count++;
      return;
    }
    const key = subject?.key;
    const parts = [example?.(), key === undefined ? undefined : `on key ${brief(key)}`];
    this.byText.set(text, { count: 1, example: parts.filter(Boolean).join(" ") });
  }

  lines(): string[] {
    return [...this.byText].map(([text, { count, example }]) =>
      example ? `${text} (${example}${count > 1 ? `, and ${count - 1} more` : ""})` : text,
    );
  }
}
