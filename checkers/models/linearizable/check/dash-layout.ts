/** What a dash shares with its host. assembly/dash.ts imports this too, so it must stay valid AssemblyScript. */

/** A row is the events between which an operation may take effect, and the numbers of the values it needs and leaves. */
export const ROW = 4;
export const START = 0;
/** -1 if its outcome is unknown. */
export const END = 1;
/** `ANY` for a write. */
export const NEEDS = 2;
/** `ANY` for a mismatch, which needs any other value and changes nothing. */
export const LEAVES = 3;
export const ANY = -1;
/** It gives up where more are open at once. */
export const MAX_OPEN = 30;

/** The room that its tables take. */
export const TABLE_INTS = 1 << 15;

/** Where a dash stands. */
export const GAVE_UP = 0;
export const EXPLAINED = 1;
export const PAUSED = 2;
