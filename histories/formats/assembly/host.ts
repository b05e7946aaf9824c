/**
 * What every scanner imports from ../wasm-scanner.ts. The scanners know the syntax and the common values. What is rare
 * or an error, they leave to the host. Positions are addresses, and a function that refuses the input never returns.
 */

export declare const MAX_EVENT_BYTES: usize;
export declare const MAX_NESTING_DEPTH: i32;
export declare const MAX_NUMBER_LENGTH: usize;

export declare function codeOfName(token: i32): i32;
/** Both fill their columns if they can. The second says whether those now hold all that the field did. */
export declare function readIndex(token: i32): void;
export declare function readTime(token: i32): bool;
/** Puts the value that these bytes spell on the tape. */
export declare function addRareValue(start: usize, stop: usize): void;

export declare function unexpected(at: usize, expected: string): void;
export declare function notUtf8(): void;
export declare function eventTooLong(): void;
export declare function nestedTooDeep(): void;
export declare function numberTooLong(): void;
export declare function outOfMemory(): void;
export declare function fieldTwice(code: i32): void;
export declare function badField(code: i32, tapeIndex: i32): void;
export declare function noType(): void;
