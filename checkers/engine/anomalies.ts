/** Adds to each anomaly that a report shows its signature, its context and any hints. */

import { contextOf } from "./context.ts";
import type { FaultInterval } from "./faults.ts";
import { failureHints, retryHint } from "./hints.ts";
import type { Checker, CheckInput, Judgement } from "./model.ts";
import type { Anomaly } from "./report.ts";
import { Scene } from "./scene.ts";
import { signatureOf } from "./signature.ts";

export interface Case {
  readonly model: string;
  readonly checker: Checker;
  readonly input: CheckInput;
  readonly faults: readonly FaultInterval[];
  /** What `checker` found, without the service levels. */
  readonly ofModel: Judgement;
}

export function withContext(
  anomalies: readonly Anomaly[],
  { model, checker, input, faults, ofModel }: Case,
): Anomaly[] {
  if (anomalies.length === 0) return [];
  const scene = new Scene(input);
  const proved = failureHints(scene, checker, ofModel);
  return anomalies.map((anomaly) => {
    const hint = proved.get(anomaly) ?? retryHint(scene, anomaly);
    return {
      ...anomaly,
      count: anomaly.count ?? 1,
      signature: signatureOf(model, anomaly),
      context: contextOf(scene, faults, anomaly),
      hints: hint ? [hint] : [],
    };
  });
}
