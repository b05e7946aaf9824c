/** What lies at a path, and the errors that a user gets when a file cannot be read or written. */

import { existsSync, statSync } from "node:fs";
import { AlibiError, messageOf } from "../histories/errors.ts";

/** `act` completes "cannot", in the error. */
export function orUnwritable<Result>(act: string, write: () => Result): Result {
  return orError("unwritable", act, write);
}

export function orUnreadable<Result>(act: string, read: () => Result): Result {
  return orError("unreadable", act, read);
}

function orError<Result>(code: "unreadable" | "unwritable", act: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw new AlibiError(code, `cannot ${act}: ${messageOf(error)}`);
  }
}

/** Any text may be asked about, even one that could not be a path. */
export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}
