/** The limits on input. docs/formats.md states them to users. */

import { AlibiError } from "./errors.ts";

const MIB = 2 ** 20;

/** The most bytes from the end of one event to the end of the next. */
export const MAX_EVENT_BYTES = 64 * MIB;
export const MAX_NESTING_DEPTH = 128;
/** The time to read or print an integer grows faster than its length. */
export const MAX_NUMBER_LENGTH = 100_000;
/** The same for an integer in binary, with its sign. */
export const MAX_NUMBER_BITS = Math.ceil(MAX_NUMBER_LENGTH * Math.log2(10)) + 1;
export const MAX_HISTORY_BYTES = 16 * 1024 * MIB;
/** Columns are indexed by 32-bit integers. */
export const MAX_COLUMN_LENGTH = 2 ** 31 - 1;
/** A gzip file may expand to this size whatever its ratio, and past it by at most `MAX_GZIP_RATIO`. */
export const FREE_GZIP_BYTES = 256 * MIB;
export const MAX_GZIP_RATIO = 200;

export function eventTooLong(line: number): AlibiError {
  return new AlibiError("limit", `no event ends within ${MAX_EVENT_BYTES / MIB} MiB, the limit for one event`, line);
}

export function nestedTooDeep(line: number): AlibiError {
  return new AlibiError("limit", `a value is nested more than ${MAX_NESTING_DEPTH} levels deep`, line);
}

export function numberTooLong(line: number, most = MAX_NUMBER_LENGTH): AlibiError {
  return new AlibiError("limit", `a number has more than ${most} characters; record it as a string`, line);
}

export function historyTooLarge(): AlibiError {
  const limit = `${MAX_HISTORY_BYTES / 1024 / MIB} GiB, 2^31 values, or 2 GiB of distinct strings and numbers`;
  return new AlibiError("limit", `the history is past the limit of ${limit}; record it as several runs`);
}
