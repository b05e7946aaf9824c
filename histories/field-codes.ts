/**
 * Codes for the names that mean something in an event. 0 is any other name. The scanners in formats/assembly/ import
 * this too, so it must stay valid AssemblyScript.
 */

export const TYPE = 1;
export const PROCESS = 2;
export const F = 3;
export const INDEX = 4;
export const TIME = 5;
export const KEY = 6;
export const VALUE = 7;
/** The four types follow, in the order of `TYPE_NAMES`. */
export const FIRST_TYPE = 8;
/** From here on, the fields of a record of a whole operation or of one of etcd's watches, which needs no type. */
export const FIRST_OF_RECORDS = 12;
export const NOT_LOOKED_UP = 255;
