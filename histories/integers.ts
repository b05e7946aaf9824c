/** The integers in a history, and their exact sums. */

/** An integer, as a `bigint` only where a `number` could not hold it. */
export type Integer = number | bigint;

export function isInteger(value: unknown): value is Integer {
  return typeof value === "bigint" || Number.isInteger(value);
}

export function plus(a: Integer, b: Integer): Integer {
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a + b)) return a + b;
  const sum = BigInt(a) + BigInt(b);
  return Number.isSafeInteger(Number(sum)) ? Number(sum) : sum;
}
