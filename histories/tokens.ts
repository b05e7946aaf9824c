/**
 * Values are stored as 32-bit tokens on one tape, in the order they are written.
 *
 *   token >= 0    that integer
 *   ~(id << 2)    atom `id`: any other scalar, interned, so that equal scalars have equal tokens
 *   ~(n << 2 | 1) a list, whose items fill the next n tokens
 *   ~(n << 2 | 2) a map, whose keys and values alternate in the next n tokens
 *
 * Tag 3 never appears on a tape. `Values.identity` uses it to name whole lists and maps.
 */

export const MAX_INLINE_INTEGER = 2 ** 31 - 1;
export const MAX_PAYLOAD = 2 ** 29 - 1;

export const atomToken = (id: number): number => ~(id << 2);
export const listToken = (span: number): number => ~((span << 2) | 1);
export const mapToken = (span: number): number => ~((span << 2) | 2);
export const compoundToken = (id: number): number => ~((id << 2) | 3);

export const isAtom = (token: number): boolean => token < 0 && (token & 3) === 3;
export const isList = (token: number): boolean => token < 0 && (token & 3) === 2;
export const isMap = (token: number): boolean => token < 0 && (token & 3) === 1;
export const isScalar = (token: number): boolean => token >= 0 || (token & 3) === 3;

/** An atom's id, or the number of tokens inside a list or map. */
export const payloadOf = (token: number): number => ~token >> 2;

/** The position just after the value that starts at `at`. */
export function after(tape: Int32Array, at: number): number {
  const token = tape[at]!;
  return isScalar(token) ? at + 1 : at + 1 + payloadOf(token);
}

/** Stands in a column for a field that the event does not have. */
export const ABSENT = -1;
export const NULL = -5;
export const FALSE = -9;
export const TRUE = -13;
/** The atoms above have the ids below this. */
export const FIRST_FREE_ATOM = 4;
