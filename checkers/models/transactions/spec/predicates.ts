/** What a scan asks for. The spellings are those of Elle's closed-predicate test, and `key-range` is our own. */

import { plainName, type Value } from "../../../../histories/history.ts";
import { type Integer, isInteger, plus } from "../../../../histories/integers.ts";

type Bound = Integer | string | null;

export type Predicate =
  | { readonly kind: "true" }
  | { readonly kind: "="; readonly value: Value }
  | { readonly kind: "mod"; readonly modulus: Integer; readonly remainder: Integer }
  /** It excludes `to`. Null is no bound. */
  | { readonly kind: "key-range"; readonly from: Bound; readonly to: Bound };

export const PREDICATE_SPELLINGS = '"true", ["=", value], ["mod", modulus, remainder] or ["key-range", from, to]';

/** Gives nothing for a value that spells no predicate. */
export function predicateOf(spelt: Value): Predicate | undefined {
  if (spelt === true || (typeof spelt === "string" && plainName(spelt) === "true")) return { kind: "true" };
  if (!Array.isArray(spelt) || typeof spelt[0] !== "string") return undefined;
  const [name, first, second] = spelt as [string, Value, Value];
  const kind = plainName(name);
  if (kind === "=") return spelt.length === 2 && typeof first !== "object" ? { kind, value: first } : undefined;
  if (spelt.length !== 3) return undefined;
  if (kind === "mod" && isInteger(first) && isInteger(second) && first > 0)
    return { kind, modulus: plus(first, 0), remainder: plus(second, 0) };
  return kind === "key-range" && isBound(first) && isBound(second) ? { kind, from: first, to: second } : undefined;
}

/** Whether the scan looks at this key at all. */
export function covers(predicate: Predicate, key: Value): boolean {
  if (predicate.kind !== "key-range") return true;
  const { from, to } = predicate;
  return (from === null || compareKeys(from, key) <= 0) && (to === null || compareKeys(key, to) < 0);
}

/** Whether the scan returns a key that it covers and that holds this value. Null is no row. */
export function matches(predicate: Predicate, value: Value): boolean {
  if (value === null) return false;
  if (predicate.kind === "=") return value === predicate.value;
  if (predicate.kind !== "mod") return true;
  return isInteger(value) && remainderOf(value, predicate.modulus) === predicate.remainder;
}

/** As in Clojure, it is never negative. */
export function remainderOf(value: Integer, modulus: Integer): Integer {
  if (typeof value === "number" && typeof modulus === "number" && value >= 0) return value % modulus;
  const remainder = BigInt(value) % BigInt(modulus);
  return plus(remainder, remainder < 0 ? modulus : 0);
}

/** Numbers come before strings, which are in the order of their code points, and any other key comes after both. */
export function compareKeys(a: Value, b: Value): number {
  const rank = rankOf(a);
  if (rank !== rankOf(b) || rank === OTHER) return rank - rankOf(b);
  if (typeof a !== "string" || typeof b !== "string") return Number(a! > b!) - Number(a! < b!);
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

const OTHER = 2;

function rankOf(key: Value): number {
  return typeof key === "bigint" || (typeof key === "number" && !Number.isNaN(key))
    ? 0
    : typeof key === "string"
      ? 1
      : OTHER;
}

function isBound(value: Value): value is Bound {
  return value === null || rankOf(value) !== OTHER;
}
