/** How an operation ended. Only the user can say that an error is a definite failure; every other is `info`. */

import { messageOf } from "../../histories/errors.ts";

export type Outcome<Result> =
  { readonly type: "ok"; readonly value: Result } | { readonly type: "fail" | "info"; readonly error: unknown };

/** The values of `error.code` or `error.errno` that prove an operation had no effect, or a test of the error. */
export type FailOn = readonly (string | number)[] | ((error: unknown) => boolean);

/** Throw this from an action that certainly had no effect, such as a `cas` that did not match. */
export class DefiniteFailure extends Error {
  override readonly name = "DefiniteFailure";
}

/** Runs a step that cannot make the operation take effect, such as connecting. Any error in it is a `fail`. */
export async function beforeEffect<Result>(step: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await step();
  } catch (error) {
    throw error instanceof DefiniteFailure ? error : new DefiniteFailure(messageOf(error), { cause: error });
  }
}

export function isDefinite(error: unknown, failOn: FailOn): boolean {
  if (error instanceof DefiniteFailure) return true;
  if (typeof failOn === "function") return failOn(error) === true;
  const { code, errno } = Object(error);
  return failOn.includes(code) || failOn.includes(errno);
}

const MAX_ERROR_LENGTH = 500;

/** `error` is the code where there is one, since models such as RADOS check it. */
export function errorFields(error: unknown): { error: string; message?: string } {
  const { code } = Object(error instanceof DefiniteFailure ? error.cause : error);
  const message = messageOf(error).slice(0, MAX_ERROR_LENGTH).toWellFormed();
  return typeof code === "string" ? { error: code, message } : { error: message };
}
