/** JSON text for values and reports, which `JSON.stringify` cannot give once they hold a `bigint`. */

import type { Value } from "./history.ts";

/** As `JSON.stringify`, with big integers in full. */
export function toJson(value: unknown): string {
  if (typeof value !== "object" || value === null) return scalarJson(value);
  if (Array.isArray(value)) return `[${value.map(toJson).join(",")}]`;
  const fields: string[] = [];
  // `Object.entries` takes twice as long on a map with many keys.
  for (const name of Object.keys(value)) {
    const item = (value as Record<string, unknown>)[name];
    if (item !== undefined) fields.push(`${JSON.stringify(name)}:${toJson(item)}`);
  }
  return `{${fields.join(",")}}`;
}

/** A value as it is quoted in a message: JSON, cut in the middle if it is long. */
export function brief(value: unknown, maxLength = 80): string {
  const text = toJson(value);
  if (text.length <= maxLength) return text;
  return `${text.slice(0, maxLength / 2)} … ${text.slice(-maxLength / 2)}`.toWellFormed();
}

function scalarJson(value: unknown): string {
  if (typeof value === "bigint") return value.toString();
  if (typeof value !== "number" || Number.isFinite(value)) return JSON.stringify(value) ?? "null";
  // Too large for a double, so every parser reads it back as infinity. NaN has no spelling at all.
  return Number.isNaN(value) ? '"NaN"' : `${Math.sign(value)}e999`;
}

/** Whether it is a map, and neither a list nor a scalar. */
export function isRecord(value: unknown): value is { readonly [name: string]: Value } {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Text that is equal for two values exactly when a report spells them alike, whatever the order of their fields. */
export function spell(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(spell)}]`;
  if (!isRecord(value)) return value === undefined ? "" : toJson(value);
  const fields = Object.entries(value).map(([name, item]) => `${JSON.stringify(name)}:${spell(item)}`);
  return `{${fields.sort()}}`;
}
