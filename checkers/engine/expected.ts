/** The names that `--expect` takes, and which of them a report bears out. */

import { AlibiError } from "../../histories/errors.ts";
import { plainName } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import type { ModelCore } from "./model.ts";
import type { Anomaly, Report } from "./report.ts";
import { SERVICE_LEVEL_TYPES } from "./service-levels.ts";

/** Longer than any built-in name. It bounds the work of finding the nearest. */
const COMPARED_LENGTH = 100;

/** Refuses a name that no report can hold. One of another model is taken, since a check may have several files. */
export function validateExpected(names: readonly string[], models: readonly ModelCore[]): void {
  const signatures = ({ name, anomalyTypes }: ModelCore): string[] =>
    [...anomalyTypes, ...SERVICE_LEVEL_TYPES].flatMap((type) => [type.split(":")[0]!, `${name}:${type}`]);
  const known = [...models.flatMap(signatures), ...models.flatMap((model) => model.anomalyFamilies?.names ?? [])];
  const stranger = names.find((name) => !known.some((each) => each.toLowerCase() === plainName(name)));
  if (stranger === undefined) return;
  const distances = known.map((each) =>
    editDistance(each.toLowerCase(), plainName(stranger).slice(0, COMPARED_LENGTH)),
  );
  const nearest = known[distances.indexOf(Math.min(...distances))];
  const message = `--expect names ${brief(stranger)}, which is no anomaly or signature; the nearest is ${nearest}`;
  throw new AlibiError("usage", message);
}

export function expectations(
  { anomalyFamilies }: ModelCore,
  names: readonly string[],
  anomalies: readonly Anomaly[],
): Report["expected"] {
  const matches = (name: string, { type, signature }: Anomaly): boolean =>
    name === type.toLowerCase() || name === signature?.toLowerCase() || Boolean(anomalyFamilies?.has(name, type));
  return Object.fromEntries(names.map((name) => [name, anomalies.some((one) => matches(plainName(name), one))]));
}

/** Levenshtein's, a row at a time. */
function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      row.push(Math.min(row[j]! + 1, above[j + 1]! + 1, above[j]! + Number(a[i] !== b[j])));
    }
    above = row;
  }
  return above[b.length]!;
}
