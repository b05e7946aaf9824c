/** The names that `--expect` takes, and which of them a report bears out. */

import { AlibiError } from "../../histories/errors.ts";
import { plainName } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import {
  FAMILY_TYPES,
  isCaseOf,
  isTransactional,
  parseType,
  REPORTED_TYPES,
} from "../models/transactions/spec/anomaly-types.ts";
import { MODELS } from "../registry.ts";
import type { ModelEntry } from "./model.ts";
import type { Anomaly, Report } from "./report.ts";

const nonlinearizable = (...variants: string[]): string[] => [
  "nonlinearizable",
  ...variants.map((variant) => `nonlinearizable:${variant}`),
];

const OF_CELLS = nonlinearizable("stale", "unwritten");
const OF_EVERY_MODEL = ["high-latency", "low-availability", "slow-recovery"];

/** What may follow a model's name in a signature. Any other model, such as the user's own, is only `nonlinearizable`. */
const OF_MODEL = new Map([
  ["list-append", REPORTED_TYPES],
  ["rw-register", REPORTED_TYPES],
  ["register", OF_CELLS],
  ["cas-register", OF_CELLS],
  ["fifo-queue", nonlinearizable("duplicate", "skipped", "unwritten")],
  [
    "rados",
    nonlinearizable(
      ...["data", "header", "object", "snapshot", "version", "ending", "answer"],
      ...["omap", "xattr"].flatMap((part) => [`${part}-extra`, `${part}-lost`, `${part}-wrong`]),
    ),
  ],
  ["set", ["lost-element", "unexpected-element"]],
  ["set-full", ["lost-element", "unexpected-element", "stale-element", "duplicate-element"]],
  ["total-queue", ["lost-element", "unexpected-element", "duplicate-element"]],
  ["counter", ["counter-too-low", "counter-too-high", "nonlinearizable"]],
  ["bank", ["wrong-total", "unexpected-key", "nil-balance", "negative-value", "changed-balance"]],
  ["long-fork", ["long-fork"]],
  ["unique-ids", ["duplicate-id"]],
]);

/** Longer than any built-in name. It bounds the work of finding the nearest. */
const COMPARED_LENGTH = 100;

/** Refuses a name that no report can hold. One of another model is taken, since a check may have several files. */
export function validateExpected(names: readonly string[] | undefined, own: ModelEntry | undefined): void {
  if (!names) return;
  const signatures = (model: string, endings: readonly string[] = nonlinearizable()): string[] =>
    [...endings, ...OF_EVERY_MODEL].flatMap((ending) => [ending.split(":")[0]!, `${model}:${ending}`]);
  const known = [
    ...MODELS.flatMap(({ name }) => signatures(name, OF_MODEL.get(name))),
    ...(own ? signatures(own.name) : []),
    ...FAMILY_TYPES,
  ];
  const stranger = names.find((name) => !known.some((each) => each.toLowerCase() === plainName(name)));
  if (stranger === undefined) return;
  const distances = known.map((each) =>
    editDistance(each.toLowerCase(), plainName(stranger).slice(0, COMPARED_LENGTH)),
  );
  const nearest = known[distances.indexOf(Math.min(...distances))];
  const message = `--expect names ${brief(stranger)}, which is no anomaly or signature; the nearest is ${nearest}`;
  throw new AlibiError("usage", message);
}

export function expectations(names: readonly string[], anomalies: readonly Anomaly[]): Report["expected"] {
  const isFamily = (name: string): boolean => FAMILY_TYPES.some((family) => family.toLowerCase() === name);
  const matches = (name: string, { type, signature }: Anomaly): boolean =>
    name === type.toLowerCase() ||
    name === signature?.toLowerCase() ||
    (isFamily(name) && isTransactional(type) && isCaseOf(parseType(type), parseType(name)));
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
